package builtin

import (
	"cmp"
	"math"

	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/decimal"
)

func init() {
	for _, s := range spreads {
		for _, t := range []*types.Type{types.Int2, types.Int4, types.Int8, types.Numeric} {
			register([]Function{
				aggregateFn(s.name, types.Numeric,
					merging(foldBatches(addExactMoments, s.exact), (*exactMoments).merge), t).invertible(2, s.exact),
			})
		}
		for _, t := range floatTypes {
			register([]Function{
				aggregateFn(s.name, types.Float8,
					combining(foldBatches(addFloatMoments, s.float), (*floatMoments).merge), t).invertible(2, s.rounded),
			})
		}
	}
	register(regressionAggregates)
}

// spread is a variance or a standard deviation.
type spread struct {
	name string
	// lost is the degrees of freedom that are lost: one for a sample, none for a population.
	lost int64
	root bool
}

var spreads = []spread{
	{"var_pop", 0, false}, {"var_samp", 1, false}, {"variance", 1, false},
	{"stddev_pop", 0, true}, {"stddev_samp", 1, true}, {"stddev", 1, true},
}

type exactMoments struct{ values, squares exactTotal }

func addExactMoments(moments []exactMoments, groups []int32, args []*types.Vector, rows types.Selection) error {
	number := func(i int32) decimal.Decimal { return types.Data[decimal.Decimal](args[0])[i] }
	if args[0].Type.Rep == types.RepInt {
		number = func(i int32) decimal.Decimal { return decimal.FromInt(types.Data[int64](args[0])[i]) }
	}
	for _, i := range rows {
		x := number(i)
		square, err := x.Mul(x)
		if err != nil {
			return err
		}
		moments[groups[i]].values.add(x)
		moments[groups[i]].squares.add(square)
	}
	return nil
}

func (m *exactMoments) merge(later *exactMoments) error {
	return cmp.Or(m.values.merge(&later.values), m.squares.merge(&later.squares))
}

func (s spread) exact(m *exactMoments) (types.Value, error) {
	return outcome(m.values.count > s.lost, func() (decimal.Decimal, error) {
		variance, err := m.variance(s.lost)
		if s.root && variance.IsFinite() {
			return variance.SqrtAt(int(variance.Scale)), err
		}
		return variance, err
	})
}

func (m *exactMoments) variance(lost int64) (decimal.Decimal, error) {
	n, sum := decimal.FromInt(m.values.count), m.values.sum()
	scaledSquares, err := n.Mul(m.squares.sum())
	if err != nil {
		return n, err
	}
	squaredSum, err := sum.Mul(sum)
	numerator := scaledSquares.Sub(squaredSum)
	if err != nil || numerator.IsZero() {
		return decimal.Decimal{}, err
	}
	denominator, _ := n.Mul(decimal.FromInt(m.values.count - lost)) // two counts cannot overflow a numeric
	return numerator.Div(denominator)
}

// floatMoments holds the sum of squared deviations from the mean, updated by the method of Youngs
// and Cramer, which does not lose it to cancellation.
type floatMoments struct{ count, sum, deviations float64 }

// add takes in x, but for its deviation, and returns its distance from the mean times the count.
func (m *floatMoments) add(x float64) (offset float64, err error) {
	m.count++
	m.sum, err = addFloats[float64](m.sum, x)
	return float64(x*m.count) - m.sum, err
}

func (m *floatMoments) addWhole(x float64) error {
	offset, err := m.add(x)
	if err == nil {
		m.deviations, err = addDeviation(m.deviations, offset*offset/m.weight(), m.sum)
	}
	return err
}

// weight divides the products of offsets. Those of a first value are zero, or NaN if it is infinite.
func (m *floatMoments) weight() float64 { return m.count * max(m.count-1, 1) }

func addFloatMoments(moments []floatMoments, groups []int32, args []*types.Vector, rows types.Selection) error {
	values := types.Data[float64](args[0])
	for _, i := range rows {
		if err := moments[groups[i]].addWhole(values[i]); err != nil {
			return err
		}
	}
	return nil
}

// gapTo gives the distance between two means, and the weight with which its square adds to the deviations of both.
func (m *floatMoments) gapTo(other *floatMoments) (gap, weight float64) {
	if m.count == 0 || other.count == 0 {
		return 0, 0
	}
	return m.sum/m.count - other.sum/other.count, m.count * other.count / (m.count + other.count)
}

func (m *floatMoments) merge(later *floatMoments) (err error) {
	gap, weight := m.gapTo(later)
	m.count += later.count
	if m.sum, err = addFloats[float64](m.sum, later.sum); err == nil {
		m.deviations, err = addDeviation(m.deviations, later.deviations+gap*gap*weight, m.sum)
	}
	return err
}

// addDeviation gives NaN once the values' sum is infinite, and refuses any other infinite result.
func addDeviation(deviations, more, sum float64) (float64, error) {
	if isInfinite(sum) {
		return math.NaN(), nil
	}
	return checkedFloat(deviations+more, false, true)
}

func (s spread) float(m *floatMoments) (types.Value, error) {
	result := m.deviations / (m.count - float64(s.lost))
	if s.root {
		result = math.Sqrt(result)
	}
	return valueIf(m.count > float64(s.lost), result), nil
}

// pairMoments describes a dependent variable y and an independent one x.
type pairMoments struct {
	x, y     floatMoments
	products float64
}

func addPairMoments(moments []pairMoments, groups []int32, args []*types.Vector, rows types.Selection) error {
	ys, xs := types.Data[float64](args[0]), types.Data[float64](args[1])
	for _, i := range rows {
		if err := moments[groups[i]].add(ys[i], xs[i]); err != nil {
			return err
		}
	}
	return nil
}

func (m *pairMoments) merge(later *pairMoments) error {
	xGap, weight := m.x.gapTo(&later.x)
	yGap, _ := m.y.gapTo(&later.y)
	m.products += later.products + xGap*yGap*weight
	return cmp.Or(m.y.merge(&later.y), m.x.merge(&later.x))
}

func (m *pairMoments) add(y, x float64) error {
	dy, yErr := m.y.add(y)
	dx, xErr := m.x.add(x)
	if err := cmp.Or(yErr, xErr); err != nil {
		return err
	}
	share := 1 / m.x.weight()
	m.y.deviations, yErr = addDeviation(m.y.deviations, dy*dy*share, m.y.sum)
	m.x.deviations, xErr = addDeviation(m.x.deviations, dx*dx*share, m.x.sum)
	m.products += dx * dy * share
	return cmp.Or(yErr, xErr)
}

// regression declares an aggregate of (y, x) that is NULL over no rows, and where f says so.
func regression(name string, f func(m *pairMoments) (result float64, defined bool)) Function {
	final := func(m *pairMoments) (types.Value, error) {
		result, defined := f(m)
		return valueIf(defined && m.x.count > 0, result), nil
	}
	return aggregateFn(name, types.Float8, combining(foldBatches(addPairMoments, final), (*pairMoments).merge),
		types.Float8, types.Float8)
}

var regressionAggregates = []Function{
	aggregateFn("regr_count", types.Int8, countRows, types.Float8, types.Float8),
	regression("regr_avgx", func(m *pairMoments) (float64, bool) { return m.x.sum / m.x.count, true }),
	regression("regr_avgy", func(m *pairMoments) (float64, bool) { return m.y.sum / m.y.count, true }),
	regression("regr_sxx", func(m *pairMoments) (float64, bool) { return m.x.deviations, true }),
	regression("regr_syy", func(m *pairMoments) (float64, bool) { return m.y.deviations, true }),
	regression("regr_sxy", func(m *pairMoments) (float64, bool) { return m.products, true }),
	regression("covar_pop", func(m *pairMoments) (float64, bool) { return m.products / m.x.count, true }),
	regression("covar_samp", func(m *pairMoments) (float64, bool) {
		return m.products / (m.x.count - 1), m.x.count > 1
	}),
	regression("regr_slope", func(m *pairMoments) (float64, bool) {
		return m.products / m.x.deviations, m.x.deviations != 0
	}),
	regression("regr_intercept", func(m *pairMoments) (float64, bool) {
		return (m.y.sum - m.x.sum*m.products/m.x.deviations) / m.x.count, m.x.deviations != 0
	}),
	regression("corr", func(m *pairMoments) (float64, bool) {
		return m.products / math.Sqrt(m.x.deviations*m.y.deviations), m.x.deviations != 0 && m.y.deviations != 0
	}),
	regression("regr_r2", func(m *pairMoments) (float64, bool) {
		if m.y.deviations == 0 {
			return 1, m.x.deviations != 0
		}
		return m.products * m.products / (m.x.deviations * m.y.deviations), m.x.deviations != 0
	}),
}
