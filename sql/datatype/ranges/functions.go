package ranges

import (
	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/types"
)

func accessors(t *types.Type) []builtin.Function {
	test := func(name string, holds func(types.Span) bool) builtin.Function {
		return builtin.Fn(name, types.Bool, onHull(types.Of(false), func(_ line, s types.Span) types.Value {
			return types.Of(holds(s))
		}), t)
	}
	return []builtin.Function{
		builtin.Fn("isempty", types.Bool, builtin.Pure(func(held string) bool { return held == "" }), t),
		builtin.Fn("lower", types.AnyElement,
			onHull(types.Null, func(_ line, s types.Span) types.Value { return s.Lower.Value }), t),
		builtin.Fn("upper", types.AnyElement,
			onHull(types.Null, func(_ line, s types.Span) types.Value { return s.Upper.Value }), t),
		test("lower_inc", types.Span.HasLower),
		test("upper_inc", types.Span.HasUpper),
		test("lower_inf", func(s types.Span) bool { return s.Lower.Value.IsNull() }),
		test("upper_inf", func(s types.Span) bool { return s.Upper.Value.IsNull() }),
	}
}

// onHull lifts a function of the span from a value's start to its end.
func onHull(ifEmpty types.Value, f func(l line, hull types.Span) types.Value) builtin.Scalar {
	return builtin.PerCall(func(call *builtin.Call) builtin.Scalar {
		l := line{call.Args[0].Range}
		var spans set
		return builtin.OnValues(func(_ *builtin.Call, args []types.Value) (types.Value, error) {
			if spans = l.AppendSpans(spans[:0], args[0].Text()); len(spans) == 0 {
				return ifEmpty, nil
			}
			return f(l, types.Span{Lower: spans.lower(), Upper: spans.upper()}), nil
		})
	})
}

var conversions = []builtin.Function{
	builtin.Fn("multirange", types.AnyMultirange, builtin.OnValues(makeMultirange), types.AnyRange),
	builtin.Fn("range_merge", types.AnyRange,
		onHull(types.Of(""), func(l line, s types.Span) types.Value { return types.Of(l.Hold(s)) }),
		types.AnyMultirange),
	builtin.RowsFn("unnest", types.AnyRange, unnest, types.AnyMultirange),
}

func unnest(call *builtin.Call, args []types.Value) (builtin.Generator, error) {
	r := call.Args[0].Range
	spans := r.AppendSpans(nil, args[0].Text())
	return func(out []*types.Vector, limit int) (int, error) {
		n := min(limit, len(spans))
		for _, span := range spans[:n] {
			out[0].Append(types.Of(r.Hold(span)))
		}
		spans = spans[n:]
		return n, nil
	}, nil
}

var aggregates = []builtin.Function{
	builtin.AggregateFn("range_agg", types.AnyMultirange, builtin.Fold(gather, gathered), types.AnyRange),
	builtin.AggregateFn("range_agg", types.AnyMultirange, builtin.Fold(gather, gathered), types.AnyMultirange),
	builtin.AggregateFn("range_intersect_agg", types.AnyRange, intersectAll, types.AnyRange),
	builtin.AggregateFn("range_intersect_agg", types.AnyMultirange, intersectAll, types.AnyMultirange),
}

// gathering is the state of range_agg: its values end to end, which are united whenever they have doubled.
type gathering struct {
	joined []byte
	united int
	seen   bool
}

func gather(call *builtin.Call, g *gathering, args []types.Value) error {
	const worthUniting = 4 << 10
	g.joined, g.seen = append(g.joined, args[0].Text()...), true
	if len(g.joined) < max(worthUniting, 2*g.united) {
		return nil
	}
	held, err := call.Result.Range.Unite(string(g.joined))
	g.joined, g.united = append(g.joined[:0], held...), len(held)
	return err
}

func gathered(call *builtin.Call, g *gathering) (types.Value, error) {
	if !g.seen {
		return types.Null, nil
	}
	held, err := call.Result.Range.Unite(string(g.joined))
	return types.Of(held), err
}

func intersectAll(call *builtin.Call) builtin.Accumulator {
	l := line{call.Result.Range}
	return builtin.Reduce(func(kept, next string) string {
		return l.Hold(l.intersection(l.AppendSpans(nil, kept), l.AppendSpans(nil, next))...)
	})(call)
}
