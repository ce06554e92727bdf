package builtin

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/calendar"
	"github.com/freshetdb/freshet/sql/types/decimal"
)

func init() {
	register(
		percentile{}.declare("percentile_disc", types.AnyElement, types.AnyArray),
		percentile{betweenFloats}.declare("percentile_cont", types.Float8, types.Float8.Array),
		percentile{betweenIntervals}.declare("percentile_cont", types.Interval, types.Interval.Array),
	)
}

// percentile finds the value at a fraction of the way through a group. It picks the ranks that it
// needs out of the unsorted values, which takes a fraction of the time of a sort.
type percentile struct {
	// between is nil for a discrete percentile.
	between func(low, high types.Value, share float64) (types.Value, error)
}

// declare gives the overloads for one fraction and for an array of them.
func (p percentile) declare(name string, elem, array *types.Type) []Function {
	one := aggregateFn(name, elem, p.accumulator, types.Float8, elem).withinGroup()
	many := aggregateFn(name, array, p.accumulator, types.Float8.Array, elem).withinGroup()
	one.TakesUnsorted, many.TakesUnsorted = true, true
	return []Function{one, many}
}

func (p percentile) accumulator(call *Call) Accumulator {
	switch t := call.Args[1]; t.Rep {
	case types.RepFloat:
		return collectSample(call, p, types.As[float64], types.Of[float64], types.CompareFloats)
	case types.RepInt:
		return collectSample(call, p, types.As[int64], types.Of[int64], cmp.Compare[int64])
	case types.RepDecimal:
		return collectSample(call, p, types.As[decimal.Decimal], types.Of[decimal.Decimal], decimal.Decimal.Cmp)
	default:
		boxed := func(v types.Value) types.Value { return v }
		return collectSample(call, p, boxed, boxed, t.Compare)
	}
}

// collectSample keeps each group's values as T, with its direct argument.
func collectSample[T any](
	call *Call, p percentile, unbox func(types.Value) T, box func(T) types.Value, ascending func(a, b T) int,
) Accumulator {
	type sample struct {
		fractions types.Value
		values    []T
	}
	compare := ascending
	if call.Order[0].Descending {
		compare = func(a, b T) int { return ascending(b, a) }
	}
	stop := InterruptionOf(call.Env)
	add := func(samples []sample, groups []int32, args []*types.Vector, rows types.Selection) error {
		for _, i := range rows {
			s := &samples[groups[i]]
			if s.values == nil {
				s.fractions = args[0].Get(int(i))
			}
			s.values = append(types.Grow(s.values, 1), unbox(args[1].Get(int(i))))
			if err := checkValueCount(len(s.values)); err != nil {
				return err
			}
		}
		return nil
	}
	return foldBatches(add, func(s *sample) (types.Value, error) {
		place := func(ranks []int) error { return placeRanks(s.values, 0, ranks, compare, stop) }
		return p.result(call, s.fractions, ranked{
			len(s.values), place, func(rank int) types.Value { return box(s.values[rank]) },
		})
	})(call)
}

// ranked is a group's values. at may be asked for the ranks that place has been given.
type ranked struct {
	count int
	place func(ranks []int) error
	at    func(rank int) types.Value
}

func (p percentile) result(call *Call, fractions types.Value, values ranked) (types.Value, error) {
	if values.count == 0 {
		return types.Null, nil
	}
	if call.Args[0] == types.Float8 {
		found, err := p.find([]types.Value{fractions}, values)
		return found[0], err
	}
	array := types.As[*types.Array](fractions)
	found, err := p.find(array.Values, values)
	return types.Of(&types.Array{Elem: call.Result.Elem, Dims: array.Dims, Values: found}), err
}

func (p percentile) find(fractions []types.Value, values ranked) (found []types.Value, err error) {
	found = make([]types.Value, len(fractions))
	var ranks []int
	for _, fraction := range fractions {
		if f := fraction.Float(); f < 0 || f > 1 || math.IsNaN(f) {
			return found, pgerr.New(pgerr.NumericValueOutOfRange, "percentile value %.6g is not between 0 and 1", f)
		}
		rank, share := p.locate(fraction.Float(), values.count)
		ranks = append(ranks, rank)
		if share > 0 {
			ranks = append(ranks, rank+1)
		}
	}
	slices.Sort(ranks)
	err = values.place(ranks)
	for i := 0; i < len(found) && err == nil; i++ {
		switch rank, share := p.locate(fractions[i].Float(), values.count); {
		case fractions[i].IsNull():
		case share == 0:
			found[i] = values.at(rank)
		default:
			found[i], err = p.between(values.at(rank), values.at(rank+1), share)
		}
	}
	return found, err
}

// locate gives the rank at or below a fraction, and how far the fraction lies towards the next.
func (p percentile) locate(fraction float64, count int) (rank int, share float64) {
	if p.between == nil {
		return max(int(math.Ceil(fraction*float64(count))), 1) - 1, 0
	}
	below, share := math.Modf(fraction * float64(count-1))
	return int(below), share
}

// placeRanks is a quicksort that leaves alone the parts without any of some sorted ranks. values[0]
// has the rank first. It recurses only into the shorter part.
func placeRanks[T any](values []T, first int, ranks []int, compare func(a, b T) int, stop Interruption) error {
	for len(ranks) > 0 && len(values) > 1 {
		start, end := partitionAround(values, values[rand.IntN(len(values))], compare)
		below, _ := slices.BinarySearch(ranks, first+start)
		above, _ := slices.BinarySearch(ranks, first+end)
		var err error
		if start < len(values)-end {
			err = placeRanks(values[:start], first, ranks[:below], compare, stop)
			values, first, ranks = values[end:], first+end, ranks[above:]
		} else {
			err = placeRanks(values[end:], first+end, ranks[above:], compare, stop)
			values, ranks = values[:start], ranks[:below]
		}
		if err = cmp.Or(err, stop()); err != nil {
			return err
		}
	}
	return nil
}

// partitionAround gathers the values that equal the pivot in [start, end), after the lesser ones.
func partitionAround[T any](values []T, pivot T, compare func(a, b T) int) (start, end int) {
	end = len(values)
	for i := 0; i < end; {
		switch order := compare(values[i], pivot); {
		case order < 0:
			values[start], values[i] = values[i], values[start]
			start, i = start+1, i+1
		case order > 0:
			end--
			values[end], values[i] = values[i], values[end]
		default:
			i++
		}
	}
	return start, end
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
