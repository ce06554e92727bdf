package builtin

import (
	"math"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/calendar"
)

func init() {
	register(
		percentiles("percentile_disc", types.AnyElement, types.AnyArray, discretePercentile),
		percentiles("percentile_cont", types.Float8, types.Float8.Array, continuousPercentile(betweenFloats)),
		percentiles("percentile_cont", types.Interval, types.Interval.Array, continuousPercentile(betweenIntervals)),
		[]Function{aggregateFn("mode", types.AnyElement, Fold(countRun, commonestValue), types.AnyElement).withinGroup()},
	)
}

func (f Function) withinGroup() Function { f.OrderedSet = true; return f }

// percentile finds the value at a fraction of the way through some sorted values.
type percentile func(sorted []types.Value, fraction float64) (types.Value, error)

// sortedGroup is a group's values and its direct argument.
type sortedGroup struct {
	fractions types.Value
	values    []types.Value
}

// percentiles declares the overloads for one fraction and for an array of them.
func percentiles(name string, elem, array *types.Type, find percentile) []Function {
	collect := func(_ *Call, g *sortedGroup, args []types.Value) error {
		g.fractions, g.values = args[0], append(types.Grow(g.values, 1), args[1])
		return checkValueCount(len(g.values))
	}
	one := func(_ *Call, g *sortedGroup) (types.Value, error) { return find.checked(g.values, g.fractions) }
	many := func(call *Call, g *sortedGroup) (types.Value, error) {
		return outcome(len(g.values) > 0, func() (_ *types.Array, err error) {
			fractions := types.As[*types.Array](g.fractions)
			found := make([]types.Value, len(fractions.Values))
			for i := 0; i < len(found) && err == nil; i++ {
				found[i], err = find.checked(g.values, fractions.Values[i])
			}
			return &types.Array{Elem: call.Result.Elem, Dims: fractions.Dims, Values: found}, err
		})
	}
	return []Function{
		aggregateFn(name, elem, Fold(collect, one), types.Float8, elem).withinGroup(),
		aggregateFn(name, array, Fold(collect, many), types.Float8.Array, elem).withinGroup(),
	}
}

func (find percentile) checked(sorted []types.Value, fraction types.Value) (types.Value, error) {
	switch f := fraction.Float(); {
	case fraction.IsNull():
		return types.Null, nil
	case f < 0 || f > 1 || math.IsNaN(f):
		return types.Null, pgerr.New(pgerr.NumericValueOutOfRange, "percentile value %.6g is not between 0 and 1", f)
	default:
		return find(sorted, f)
	}
}

func discretePercentile(sorted []types.Value, fraction float64) (types.Value, error) {
	return sorted[max(int(math.Ceil(fraction*float64(len(sorted)))), 1)-1], nil
}

func continuousPercentile(between func(low, high types.Value, share float64) (types.Value, error)) percentile {
	return func(sorted []types.Value, fraction float64) (types.Value, error) {
		below, share := math.Modf(fraction * float64(len(sorted)-1))
		if share == 0 {
			return sorted[int(below)], nil
		}
		return between(sorted[int(below)], sorted[int(below)+1], share)
	}
}

func betweenFloats(low, high types.Value, share float64) (types.Value, error) {
	return types.Of(low.Float() + float64(share*(high.Float()-low.Float()))), nil
}

func betweenIntervals(low, high types.Value, share float64) (types.Value, error) {
	from := types.As[calendar.Interval](low)
	span, err := types.As[calendar.Interval](high).Sub(from)
	if err == nil {
		span, err = span.Mul(share)
	}
	if err == nil {
		span, err = span.Add(from)
	}
	return types.Of(span), err
}

// runs follows the runs of equal values in sorted input, and remembers the first of the longest.
type runs struct {
	current, longest           types.Value
	currentCount, longestCount int64
}

func countRun(call *Call, r *runs, args []types.Value) error {
	if r.current.IsNull() || call.Args[0].Compare(r.current, args[0]) != 0 {
		r.current, r.currentCount = args[0], 0
	}
	if r.currentCount++; r.currentCount > r.longestCount {
		r.longest, r.longestCount = r.current, r.currentCount
	}
	return nil
}

func commonestValue(_ *Call, r *runs) (types.Value, error) { return r.longest, nil }
