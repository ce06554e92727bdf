package builtin

import (
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/decimal"
)

func init() { register(summingAggregates) }

var summingAggregates = []Function{
	aggregateFn("count", types.Int8, countRows),
	aggregateFn("count", types.Int8, countRows, types.Any),

	aggregateFn("sum", types.Int8, exactly(addIntegers, (*exactTotal).bigint), types.Int2),
	aggregateFn("sum", types.Int8, exactly(addIntegers, (*exactTotal).bigint), types.Int4),
	aggregateFn("sum", types.Numeric, exactly(addIntegers, (*exactTotal).numeric), types.Int8),
	aggregateFn("sum", types.Numeric, exactly(addDecimals, (*exactTotal).numeric), types.Numeric),
	aggregateFn("sum", types.Float4, inFloats[float32]((*floatTotal).total), types.Float4),
	aggregateFn("sum", types.Float8, inFloats[float64]((*floatTotal).total), types.Float8),

	aggregateFn("avg", types.Numeric, exactly(addIntegers, (*exactTotal).mean), types.Int2),
	aggregateFn("avg", types.Numeric, exactly(addIntegers, (*exactTotal).mean), types.Int4),
	aggregateFn("avg", types.Numeric, exactly(addIntegers, (*exactTotal).mean), types.Int8),
	aggregateFn("avg", types.Numeric, exactly(addDecimals, (*exactTotal).mean), types.Numeric),
	aggregateFn("avg", types.Float8, inFloats[float64]((*floatTotal).mean), types.Float4),
	aggregateFn("avg", types.Float8, inFloats[float64]((*floatTotal).mean), types.Float8),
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

// exactTotal adds up in an int64, at the scale of the latest value, and moves that into carried
// when it would overflow or the scale changes.
type exactTotal struct {
	count, running int64
	scale          int32
	carried        decimal.Decimal
}

func (t *exactTotal) add(coefficient int64, scale int32) {
	t.count++
	sum := t.running + coefficient
	if scale != t.scale || (sum^t.running)&(sum^coefficient) < 0 {
		t.carried, t.scale, sum = t.sum(), scale, coefficient
	}
	t.running = sum
}

func (t *exactTotal) sum() decimal.Decimal {
	return t.carried.Add(decimal.Decimal{Coefficient: t.running, Scale: t.scale})
}

func exactly(add batchStep[exactTotal], final func(*exactTotal) (types.Value, error)) Aggregate {
	return merging(foldBatches(add, final), func(into, later *exactTotal) error {
		into.count, into.carried = into.count+later.count, into.carried.Add(later.sum())
		return nil
	})
}

func addIntegers(totals []exactTotal, groups []int32, args []*types.Vector, rows types.Selection) error {
	values := types.Data[int64](args[0])
	for _, i := range rows {
		totals[groups[i]].add(values[i], 0)
	}
	return nil
}

func addDecimals(totals []exactTotal, groups []int32, args []*types.Vector, rows types.Selection) error {
	values := types.Data[decimal.Decimal](args[0])
	for _, i := range rows {
		total, value := &totals[groups[i]], &values[i]
		if value.Big == nil {
			total.add(value.Coefficient, value.Scale)
		} else {
			total.count++
			total.carried = total.carried.Add(*value)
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

func inFloats[F float32 | float64](final func(*floatTotal) (types.Value, error)) Aggregate {
	return combining(foldBatches(addToFloatTotals[F], final), func(into, later *floatTotal) (err error) {
		into.count += later.count
		into.sum, err = addFloats[F](into.sum, later.sum)
		return err
	})
}

func addToFloatTotals[F float32 | float64](totals []floatTotal, groups []int32, args []*types.Vector, rows types.Selection) (err error) {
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
