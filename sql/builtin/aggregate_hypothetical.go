package builtin

import "github.com/freshetdb/freshet/sql/types"

func init() { register(hypotheticalAggregates) }

// These rank a row made of the direct arguments, as if it were added to the group.
var hypotheticalAggregates = []Function{
	hypothetical("rank", types.Int8, func(s *standing) types.Value { return types.Int(s.before + 1) }),
	hypothetical("dense_rank", types.Int8, func(s *standing) types.Value { return types.Int(s.distinctBefore + 1) }),
	hypothetical("percent_rank", types.Float8, func(s *standing) types.Value {
		return types.Of(float64(s.before) / float64(max(s.rows, 1)))
	}),
	hypothetical("cume_dist", types.Float8, func(s *standing) types.Value {
		return types.Of(float64(s.before+s.peers+1) / float64(s.rows+1))
	}),
}

func hypothetical(name string, result *types.Type, final func(*standing) types.Value) Function {
	fold := Fold(addToStanding, func(_ *Call, s *standing) (types.Value, error) { return final(s), nil })
	function := aggregateFn(name, result, fold, types.Any).variadic().seesNull().withinGroup()
	function.Hypothetical = true
	return function
}

// standing counts a group's rows by where they sort relative to the hypothetical row.
type standing struct {
	rows, before, distinctBefore, peers int64
	previous                            []types.Value
}

func addToStanding(call *Call, s *standing, args []types.Value) error {
	wanted, row := args[:len(call.Order)], args[len(call.Order):]
	s.rows++
	switch order := compareSortKeys(call, row, wanted); {
	case order == 0:
		s.peers++
	case order < 0:
		s.before++
		if s.before == 1 || compareSortKeys(call, row, s.previous) != 0 {
			s.distinctBefore, s.previous = s.distinctBefore+1, append(s.previous[:0], row...)
		}
	}
	return nil
}

func compareSortKeys(call *Call, a, b []types.Value) int {
	for i, direction := range call.Order {
		if order := direction.compare(call.Args[i], a[i], b[i]); order != 0 {
			return order
		}
	}
	return 0
}

func (d Direction) compare(t *types.Type, a, b types.Value) int {
	switch {
	case a.IsNull() && b.IsNull():
		return 0
	case a.IsNull() || b.IsNull():
		if a.IsNull() == d.NullsFirst {
			return -1
		}
		return 1
	case d.Descending:
		return t.Compare(b, a)
	}
	return t.Compare(a, b)
}
