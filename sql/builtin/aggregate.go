package builtin

import (
	"slices"
	"strings"

	"github.com/freshetdb/freshet/internal/valuesize"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/decimal"
)

func init() {
	for _, t := range []*types.Type{
		types.Int2, types.Int4, types.Int8, types.Float4, types.Float8, types.Numeric, types.Text, types.Bpchar,
		types.Bytea,
		types.Date, types.Time, types.Timestamp, types.Timestamptz, types.Interval, types.Oid, types.AnyArray,
		types.AnyEnum, types.Row,
	} {
		register(MinMax(t))
	}
	for _, t := range integerTypes {
		register([]Function{
			aggregateFn("bit_and", t, reduce(func(a, b int64) int64 { return a & b }), t),
			aggregateFn("bit_or", t, reduce(func(a, b int64) int64 { return a | b }), t),
			aggregateFn("bit_xor", t, reduce(func(a, b int64) int64 { return a ^ b }), t),
		})
	}
	register(generalAggregates)
}

var generalAggregates = []Function{
	aggregateFn("bool_and", types.Bool, reduce(func(a, b bool) bool { return a && b }), types.Bool).picks(Less),
	aggregateFn("every", types.Bool, reduce(func(a, b bool) bool { return a && b }), types.Bool).picks(Less),
	aggregateFn("bool_or", types.Bool, reduce(func(a, b bool) bool { return a || b }), types.Bool).picks(Greater),
	aggregateFn("any_value", types.AnyElement, keepOne(func(_, _ types.Value) (bool, error) { return false, nil }),
		types.AnyElement).picks(Equal),
	aggregateFn("string_agg", types.Text, Fold(joinString, joinedString), types.Text, types.Text).seesNull(),
	aggregateFn("string_agg", types.Bytea, Fold(joinString, joinedString), types.Bytea, types.Bytea).seesNull(),
	aggregateFn("array_agg", types.AnyArray, Fold(collectElement, collectedArray), types.AnyNonArray).seesNull(),
	aggregateFn("array_agg", types.AnyArray, Fold(stackArray, stackedArray), types.AnyArray).seesNull(),
}

// MinMax declares the aggregates min and max of an ordered type.
func MinMax(t *types.Type) []Function {
	return []Function{
		aggregateFn("min", t, keepBest(Less), t).picks(Less),
		aggregateFn("max", t, keepBest(Greater), t).picks(Greater),
	}
}

// reduce starts with a group's first value and combines it with each of the others.
func reduce[T types.Native](combine func(kept, next T) T) Aggregate {
	type state struct {
		kept T
		seen bool
	}
	add := func(s *state, next T) {
		if s.seen {
			next = combine(s.kept, next)
		}
		*s = state{next, true}
	}
	addBatch := func(states []state, groups []int32, args []*types.Vector, rows types.Selection) error {
		values := types.Data[T](args[0])
		for _, i := range rows {
			add(&states[groups[i]], values[i])
		}
		return nil
	}
	final := func(s *state) (types.Value, error) { return valueIf(s.seen, s.kept), nil }
	return merging(foldBatches(addBatch, final), func(into, later *state) error {
		if later.seen {
			add(into, later.kept)
		}
		return nil
	})
}

// ReduceOrFail is [Reduce] for a combination that can fail.
func ReduceOrFail[T types.Native](combine func(kept, next T) (T, error)) Aggregate {
	return foldValues(func(kept, next types.Value) (types.Value, error) {
		result, err := combine(types.As[T](kept), types.As[T](next))
		return types.Of(result), err
	})
}

// keepOne keeps one of a group's values: the first, until a later one replaces it.
func keepOne(replaces func(kept, next types.Value) (bool, error)) Aggregate {
	return foldValues(func(kept, next types.Value) (types.Value, error) {
		if replace, err := replaces(kept, next); !replace {
			return kept, err
		}
		return next, nil
	})
}

// foldValues is reduce over boxed values, none of which is NULL.
func foldValues(combine func(kept, next types.Value) (types.Value, error)) Aggregate {
	offer := func(kept, next *types.Value) (err error) {
		if kept.IsNull() {
			*kept = *next
		} else if !next.IsNull() {
			*kept, err = combine(*kept, *next)
		}
		return err
	}
	return merging(Fold(
		func(_ *Call, kept *types.Value, args []types.Value) error { return offer(kept, &args[0]) },
		func(_ *Call, kept *types.Value) (types.Value, error) { return *kept, nil },
	), offer)
}

// keepBest keeps the value that beats all others. Of equal values it keeps the last, as PostgreSQL does.
func keepBest(beats Comparison) Aggregate {
	return func(call *Call) Accumulator {
		t := call.Args[0]
		switch {
		case t.Rep == types.RepInt && beats == Less:
			return reduce(func(kept, next int64) int64 { return min(kept, next) })(call)
		case t.Rep == types.RepInt:
			return reduce(func(kept, next int64) int64 { return max(kept, next) })(call)
		case t == types.Text:
			return reduceToBest(beats, strings.Compare)(call)
		case t.Rep == types.RepFloat:
			return reduceToBest(beats, types.CompareFloats)(call)
		case t == types.Numeric:
			return reduceToBest(beats, decimal.Decimal.Cmp)(call)
		}
		return keepOne(func(kept, next types.Value) (bool, error) {
			if !t.Ordered() {
				return false, errUnordered(t)
			}
			return !beats.Holds(t.Compare(kept, next)), nil
		})(call)
	}
}

func reduceToBest[T types.Native](beats Comparison, compare func(a, b T) int) Aggregate {
	return reduce(func(kept, next T) T {
		if beats.Holds(compare(kept, next)) {
			return kept
		}
		return next
	})
}

// joinString keeps the text nil until there is a value.
func joinString(_ *Call, text *[]byte, args []types.Value) error {
	switch {
	case args[0].IsNull():
		return nil
	case *text == nil:
		*text = append([]byte{}, args[0].Text()...)
	default:
		*text = append(append(*text, args[1].Text()...), args[0].Text()...)
	}
	return checkValueLength(len(*text))
}

func joinedString(_ *Call, text *[]byte) (types.Value, error) {
	return valueIf(*text != nil, string(*text)), nil
}

func checkValueLength(bytes int) error {
	if bytes > types.MaxValueBytes {
		return pgerr.New(pgerr.ProgramLimitExceeded, "requested length too large")
	}
	return valuesize.Check(bytes)
}

// reserveValue is checkValueLength for a value that is about to be made whole.
func reserveValue(bytes int) error {
	if err := checkValueLength(bytes); err != nil {
		return err
	}
	return valuesize.Reserve(bytes)
}

func checkValueCount(count int) error {
	if count > types.MaxArrayValues {
		return pgerr.New(pgerr.ProgramLimitExceeded, "array size exceeds the maximum allowed (%d)",
			types.MaxArrayValues)
	}
	return nil
}

func collectElement(_ *Call, values *[]types.Value, args []types.Value) error {
	// Growth by doubling leaves the heap few holes, and the old and new lists must fit side by side.
	if len(*values) == cap(*values) {
		if err := valuesize.Check(2 * len(*values) * types.BoxBytes); err != nil {
			return err
		}
	}
	*values = append(types.Grow(*values, 1), args[0])
	return checkValueCount(len(*values))
}

func collectedArray(call *Call, values *[]types.Value) (types.Value, error) {
	return valueIf(len(*values) > 0, types.NewArray(call.Args[0], slices.Clip(*values))), nil
}

// stackArray gathers arrays of one shape into an array with one more dimension.
func stackArray(_ *Call, stack *types.Array, args []types.Value) error {
	next := types.As[*types.Array](args[0])
	switch {
	case next == nil:
		return pgerr.New(pgerr.NullValueNotAllowed, "cannot accumulate null arrays")
	case stack.Dims == nil && len(next.Dims) == 0:
		return pgerr.New(pgerr.ArraySubscriptError, "cannot accumulate empty arrays")
	case stack.Dims == nil && len(next.Dims) == types.MaxArrayDims:
		return pgerr.New(pgerr.ProgramLimitExceeded, "number of array dimensions (%d) exceeds the maximum allowed (%d)",
			types.MaxArrayDims+1, types.MaxArrayDims)
	case stack.Dims == nil:
		stack.Elem, stack.Dims = next.Elem, append([]types.Dim{{Lower: 1}}, next.Dims...)
	case !slices.Equal(stack.Dims[1:], next.Dims):
		return pgerr.New(pgerr.ArraySubscriptError, "cannot accumulate arrays of different dimensionality")
	}
	stack.Dims[0].Len++
	stack.Values = append(stack.Values, next.Values...)
	return checkValueCount(len(stack.Values))
}

func stackedArray(_ *Call, stack *types.Array) (types.Value, error) {
	return valueIf(stack.Dims != nil, &types.Array{
		Elem: stack.Elem, Dims: slices.Clone(stack.Dims), Values: slices.Clip(stack.Values),
	}), nil
}
