package builtin

import (
	"slices"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
)

// These are the steps of PostgreSQL's own aggregates, on which users build theirs.
func init() {
	state := types.Float8.Array
	register([]Function{
		fn("float8_accum", state, onMoments(3, addToMoments), state, types.Float8),
		fn("float8_combine", state, onMoments(3, combineMoments), state, state),
		fn("float8_regr_accum", state, onMoments(6, addToPairMoments), state, types.Float8, types.Float8),
		fn("float8_regr_combine", state, onMoments(6, combinePairMoments), state, state),
		fn("float8_avg", types.Float8, onMoments(3, func(m []pairMoments, _ []types.Value) (types.Value, error) {
			return valueIf(m[0].x.count > 0, m[0].x.sum/m[0].x.count), nil
		}), state),
		fn("int2_sum", types.Int8, OnValues(addToSum), types.Int8, types.Int2).seesNull(),
		fn("int4_sum", types.Int8, OnValues(addToSum), types.Int8, types.Int4).seesNull(),
	})
	for _, s := range spreads {
		if s.name != "variance" && s.name != "stddev" {
			final := func(m []pairMoments, _ []types.Value) (types.Value, error) { return s.float(&m[0].x) }
			register([]Function{fn("float8_"+s.name, types.Float8, onMoments(3, final), state)})
		}
	}
}

// onMoments reads each array among the arguments as moments: the count, x's sum and deviations, and in an array of
// six also y's and the products.
func onMoments(size int, f func([]pairMoments, []types.Value) (types.Value, error)) Scalar {
	return OnValues(func(call *Call, args []types.Value) (types.Value, error) {
		var moments []pairMoments
		for i := 0; i < len(args) && call.Args[i].IsArray(); i++ {
			values := types.As[*types.Array](args[i]).Values
			if len(values) != size || slices.ContainsFunc(values, types.Value.IsNull) {
				return types.Null, pgerr.New(pgerr.InvalidParameterValue, "expected %d-element float8 array", size)
			}
			var n [6]float64
			for j, value := range values {
				n[j] = value.Float()
			}
			moments = append(moments, pairMoments{floatMoments{n[0], n[1], n[2]}, floatMoments{n[0], n[3], n[4]}, n[5]})
		}
		return f(moments, args)
	})
}

func (m *pairMoments) array(size int) types.Value {
	numbers := []float64{m.x.count, m.x.sum, m.x.deviations, m.y.sum, m.y.deviations, m.products}
	values := make([]types.Value, size)
	for i := range values {
		values[i] = types.Of(numbers[i])
	}
	return types.Of(types.NewArray(types.Float8, values))
}

func addToMoments(m []pairMoments, args []types.Value) (types.Value, error) {
	err := m[0].x.addWhole(args[1].Float())
	return m[0].array(3), err
}

func combineMoments(m []pairMoments, _ []types.Value) (types.Value, error) {
	err := m[0].x.merge(&m[1].x)
	return m[0].array(3), err
}

func addToPairMoments(m []pairMoments, args []types.Value) (types.Value, error) {
	err := m[0].add(args[1].Float(), args[2].Float())
	return m[0].array(6), err
}

func combinePairMoments(m []pairMoments, _ []types.Value) (types.Value, error) {
	err := m[0].merge(&m[1])
	return m[0].array(6), err
}

// addToSum takes NULL for the sum of no values.
func addToSum(_ *Call, args []types.Value) (types.Value, error) {
	switch {
	case args[0].IsNull():
		return args[1], nil
	case args[1].IsNull():
		return args[0], nil
	}
	sum, err := bigintRange.add(args[0].Int(), args[1].Int())
	return types.Int(sum), err
}
