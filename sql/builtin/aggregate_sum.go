package builtin

import (
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/decimal"
)

func init() { register(summingAggregates) }

var summingAggregates = []Function{
	aggregateFn("count", types.Int8, countRows).invertible(0, countOf),
	aggregateFn("count", types.Int8, countRows, types.Any).invertible(0, countOf),

	summing("sum", types.Int8, addIntegers, (*exactTotal).bigint, types.Int2),
	summing("sum", types.Int8, addIntegers, (*exactTotal).bigint, types.Int4),
	summing("sum", types.Numeric, addIntegers, (*exactTotal).numeric, types.Int8),
	summing("sum", types.Numeric, addDecimals, (*exactTotal).numeric, types.Numeric),
	floatSum[float32]("sum", types.Float4, (*floatTotal).total, types.Float4),
	floatSum[float64]("sum", types.Float8, (*floatTotal).total, types.Float8),

	summing("avg", types.Numeric, addIntegers, (*exactTotal).mean, types.Int2),
	summing("avg", types.Numeric, addIntegers, (*exactTotal).mean, types.Int4),
	summing("avg", types.Numeric, addIntegers, (*exactTotal).mean, types.Int8),
	summing("avg", types.Numeric, addDecimals, (*exactTotal).mean, types.Numeric),
	floatSum[float64]("avg", types.Float8, (*floatTotal).mean, types.Float4),
	floatSum[float64]("avg", types.Float8, (*floatTotal).mean, types.Float8),
}

var countRows = merging(foldBatches(
	func(counts []int64, groups []int32, _ []*types.Vector, rows types.Selection) error {
		for _, i := range rows {
			counts[groups[i]]++
		}
		return nil
	},
	func(count *int64) (types.Value, error) { return types.Int(*count), nil },
), func(into, later *int64) error {
	*into += *later
	return nil
})

// exactTotal adds up in an int64, at the greatest scale so far, and moves that into carried when
// it would overflow.
type exactTotal struct {
	count, running int64
	scale          int32
	carried        decimal.Decimal
}

// addQuickly does the usual case, or else nothing. It is small enough to be inlined.
func (t *exactTotal) addQuickly(coefficient int64, scale int32) bool {
	sum := t.running + coefficient
	if scale != t.scale || (sum^t.running)&(sum^coefficient) < 0 {
		return false
	}
	t.count, t.running = t.count+1, sum
	return true
}

func (t *exactTotal) add(value decimal.Decimal) {
	t.count++
	if sum := value.Add(decimal.Decimal{Coefficient: t.running, Scale: t.scale}); sum.Big == nil {
		t.running, t.scale = sum.Coefficient, sum.Scale
	} else {
		t.carried, t.running, t.scale = t.carried.Add(sum), 0, 0
	}
}

func (t *exactTotal) sum() decimal.Decimal {
	return t.carried.Add(decimal.Decimal{Coefficient: t.running, Scale: t.scale})
}

func summing(
	name string, result *types.Type, add batchStep[exactTotal], final func(*exactTotal) (types.Value, error),
	arg *types.Type,
) Function {
	return aggregateFn(name, result, merging(foldBatches(add, final), (*exactTotal).merge), arg).
		invertible(1, summed(final))
}

func (t *exactTotal) merge(later *exactTotal) error {
	t.count, t.carried = t.count+later.count, t.carried.Add(later.sum())
	return nil
}

func addIntegers(totals []exactTotal, groups []int32, args []*types.Vector, rows types.Selection) error {
	values := types.Data[int64](args[0])
	for _, i := range rows {
		if total := &totals[groups[i]]; !total.addQuickly(values[i], 0) {
			total.add(decimal.FromInt(values[i]))
		}
	}
	return nil
}

func addDecimals(totals []exactTotal, groups []int32, args []*types.Vector, rows types.Selection) error {
	values := types.Data[decimal.Decimal](args[0])
	for _, i := range rows {
		if total, value := &totals[groups[i]], &values[i]; value.Big != nil ||
			!total.addQuickly(value.Coefficient, value.Scale) {
			total.add(*value)
		}
	}
	return nil
}

func (t *exactTotal) bigint() (types.Value, error) {
	return outcome(t.count > 0, func() (int64, error) { return bigintRange.fromNumeric(t.sum()) })
}

var bigintRange = rangeOf(types.Int8)

func (t *exactTotal) numeric() (types.Value, error) { return outcome(t.count > 0, t.sum().Checked) }

func (t *exactTotal) mean() (types.Value, error) {
	return outcome(t.count > 0, func() (decimal.Decimal, error) { return t.sum().Div(decimal.FromInt(t.count)) })
}

type floatTotal struct{ count, sum float64 }

func floatSum[F float32 | float64](
	name string, result *types.Type, final func(*floatTotal) (types.Value, error), arg *types.Type,
) Function {
	aggregate := combining(foldBatches(addToFloatTotals[F], final), func(into, later *floatTotal) (err error) {
		into.count += later.count
		into.sum, err = addFloats[F](into.sum, later.sum)
		return err
	})
	return aggregateFn(name, result, aggregate, arg).invertible(1, rounded[F](final))
}

func addToFloatTotals[F float32 | float64](
	totals []floatTotal, groups []int32, args []*types.Vector, rows types.Selection,
) (err error) {
	values := types.Data[float64](args[0])
	for _, i := range rows {
		total := &totals[groups[i]]
		total.count++
		if total.sum, err = addFloats[F](total.sum, values[i]); err != nil {
			return err
		}
	}
	return nil
}

func (t *floatTotal) total() (types.Value, error) { return valueIf(t.count > 0, t.sum), nil }
func (t *floatTotal) mean() (types.Value, error)  { return valueIf(t.count > 0, t.sum/t.count), nil }
