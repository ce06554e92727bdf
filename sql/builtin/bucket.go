package builtin

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/decimal"
)

func init() { register(bucketFunctions) }

var bucketFunctions = []Function{
	fn("width_bucket", types.Int4, OnValues(numericLine.widthBucket), types.Numeric, types.Numeric,
		types.Numeric, types.Int4),
	fn("width_bucket", types.Int4, OnValues(floatLine.widthBucket), types.Float8, types.Float8,
		types.Float8, types.Int4),
	fn("width_bucket", types.Int4, OnValues(thresholdBucket), types.AnyCompatible, types.AnyCompatibleArray),
}

// numberLine is what width_bucket asks of its type.
type numberLine[T types.Native] struct {
	compare      func(a, b T) int
	isNaN, isInf func(T) bool
	// inside counts the whole buckets before a value that lies within the bounds.
	inside func(x, from, to T, count int64) (int64, error)
}

var (
	numericLine = numberLine[decimal.Decimal]{
		decimal.Decimal.Cmp, decimal.Decimal.IsNaN, decimal.Decimal.IsInf, numericBucket,
	}
	floatLine = numberLine[float64]{cmp.Compare[float64], math.IsNaN, isInfinite, floatBucket}
)

// widthBucket checks the bounds, and places the values outside them.
func (l numberLine[T]) widthBucket(_ *Call, args []types.Value) (types.Value, error) {
	x, from, to, count := types.As[T](args[0]), types.As[T](args[1]), types.As[T](args[2]), args[3].Int()
	var problem string
	switch direction := l.compare(to, from); {
	case count <= 0:
		problem = "count must be greater than zero"
	case l.isNaN(x) || l.isNaN(from) || l.isNaN(to):
		problem = "operand, lower bound, and upper bound cannot be NaN"
	case l.isInf(from) || l.isInf(to):
		problem = "lower and upper bounds must be finite"
	case direction == 0:
		problem = "lower bound cannot equal upper bound"
	case l.compare(x, from) == -direction:
		return types.Int(0), nil
	case l.compare(x, to) != -direction:
		bucket, err := rangeOf(types.Int4).add(count, 1)
		return types.Int(bucket), err
	default:
		bucket, err := l.inside(x, from, to, count)
		return types.Int(min(bucket+1, count)), err
	}
	return types.Null, pgerr.New(pgerr.InvalidArgumentForWidthBucketFunction, "%s", problem)
}

func numericBucket(x, from, to decimal.Decimal, count int64) (int64, error) {
	stretched, err := x.Sub(from).Mul(decimal.FromInt(count))
	if err != nil {
		return 0, err
	}
	bucket, err := stretched.DivTrunc(to.Sub(from))
	return bucket.Coefficient, err
}

func floatBucket(x, from, to float64, count int64) (int64, error) {
	if isInfinite(to - from) {
		x, from, to = x/2, from/2, to/2
	}
	return int64(float64(count) * ((x - from) / (to - from))), nil
}

// thresholdBucket counts the sorted thresholds that a value has reached.
func thresholdBucket(call *Call, args []types.Value) (types.Value, error) {
	t, thresholds := call.Args[0], types.As[*types.Array](args[1])
	switch {
	case len(thresholds.Dims) > 1:
		return types.Null, pgerr.New(pgerr.ArraySubscriptError, "thresholds must be one-dimensional array")
	case slices.ContainsFunc(thresholds.Values, types.Value.IsNull):
		return types.Null, pgerr.New(pgerr.NullValueNotAllowed, "thresholds array must not contain NULLs")
	case !t.Ordered():
		return types.Null, errUnordered(t)
	}
	return types.Int(sort.Search(len(thresholds.Values), func(i int) bool {
		return t.Compare(args[0], thresholds.Values[i]) < 0
	})), nil
}
