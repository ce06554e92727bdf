package builtin

import (
	"slices"
	"sort"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/decimal"
)

func init() { register(bucketFunctions) }

var bucketFunctions = []Function{
	fn("width_bucket", types.Int4, widthBucket(types.As[decimal.Decimal], numericBucket),
		types.Numeric, types.Numeric, types.Numeric, types.Int4),
	fn("width_bucket", types.Int4, widthBucket(exactDecimal, floatBucket), types.Float8, types.Float8, types.Float8, types.Int4),
	fn("width_bucket", types.Int4, OnValues(thresholdBucket), types.AnyCompatible, types.AnyCompatibleArray),
}

// exactDecimal keeps enough of a float's digits to tell it from every other float.
func exactDecimal(v types.Value) decimal.Decimal { return decimal.FromFloatDigits(v.Float(), 17) }

// widthBucket checks the bounds and places the values outside them; inside places the others.
func widthBucket(read func(types.Value) decimal.Decimal, inside func(args []types.Value) (int64, error)) Scalar {
	return OnValues(func(_ *Call, args []types.Value) (types.Value, error) {
		x, from, to, count := read(args[0]), read(args[1]), read(args[2]), args[3].Int()
		var problem string
		direction := to.Cmp(from)
		switch {
		case count <= 0:
			problem = "count must be greater than zero"
		case x.IsNaN() || from.IsNaN() || to.IsNaN():
			problem = "operand, lower bound, and upper bound cannot be NaN"
		case from.IsInf() || to.IsInf():
			problem = "lower and upper bounds must be finite"
		case direction == 0:
			problem = "lower bound cannot equal upper bound"
		case x.Cmp(from) == -direction:
			return types.Int(0), nil
		case x.Cmp(to) != -direction:
			bucket, err := rangeOf(types.Int4).add(count, 1)
			return types.Int(bucket), err
		default:
			bucket, err := inside(args)
			return types.Int(min(bucket+1, count)), err
		}
		return types.Null, pgerr.New(pgerr.InvalidArgumentForWidthBucketFunction, "%s", problem)
	})
}

func numericBucket(args []types.Value) (int64, error) {
	x, from, to := types.As[decimal.Decimal](args[0]), types.As[decimal.Decimal](args[1]), types.As[decimal.Decimal](args[2])
	stretched, err := x.Sub(from).Mul(decimal.FromInt(args[3].Int()))
	if err != nil {
		return 0, err
	}
	bucket, err := stretched.DivTrunc(to.Sub(from))
	return bucket.Coefficient, err
}

// floatBucket halves the values first, so that their differences cannot overflow.
func floatBucket(args []types.Value) (int64, error) {
	x, from, to := args[0].Float()/2, args[1].Float()/2, args[2].Float()/2
	return int64(float64(args[3].Int()) * ((x - from) / (to - from))), nil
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
	return types.Int(sort.Search(len(thresholds.Values), func(i int) bool { return t.Compare(args[0], thresholds.Values[i]) < 0 })), nil
}
