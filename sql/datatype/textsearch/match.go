package textsearch

import (
	"slices"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/types"
)

func matchFunctions() (functions []builtin.Function) {
	for _, name := range []string{"@@", "@@@"} {
		functions = append(functions,
			builtin.Fn(name, types.Bool, matcher(false), Vector, Query),
			builtin.Fn(name, types.Bool, matcher(true), Query, Vector))
	}
	for _, t := range []*types.Type{Query, types.Text} {
		functions = append(functions,
			builtin.Fn("@@", types.Bool, builtin.OnValues(matchText), types.Text, t).With(builtin.Stable))
	}
	return append(functions,
		builtin.Fn("ts_match_vq", types.Bool, matcher(false), Vector, Query),
		builtin.Fn("ts_match_qv", types.Bool, matcher(true), Query, Vector))
}

func matcher(queryFirst bool) builtin.Scalar {
	return builtin.PerCall(func(*builtin.Call) builtin.Scalar {
		var last lastQuery
		var v vector
		return builtin.Pure2(func(document, query string) bool {
			if queryFirst {
				document, query = query, document
			}
			v = vector(document)
			return last.unpack(query).matches(&v)
		})
	})
}

func matchText(call *builtin.Call, args []types.Value) (types.Value, error) {
	l, err := defaultLanguage(call.Env)
	if err != nil {
		return types.Null, err
	}
	query := args[1].Text()
	if call.Args[1] != Query {
		if query, err = newAnalyzer(call.Env, l).plainQuery(query); err != nil {
			return types.Null, err
		}
	}
	document, err := Analyze(call.Env, l, args[0].Text())
	return types.Of(unpack(query).matches(vector(document))), err
}

// document is what a query is matched against.
type document interface {
	has(operand *node) bool
	// places gives those of an operand in order. They are unknown if it has some lexeme that has no positions.
	places(operand *node) (places []int, known bool)
}

func (v vector) has(operand *node) bool {
	for _, list := range v.matching(operand) {
		for p := range list.all {
			if operand.weights.admits(p) {
				return true
			}
		}
		if list == "" {
			return true
		}
	}
	return false
}

func (v vector) places(operand *node) (places []int, known bool) {
	for _, list := range v.matching(operand) {
		if list == "" {
			return nil, false
		}
		for p := range list.all {
			if operand.weights.admits(p) {
				places = append(places, p.place())
			}
		}
	}
	slices.Sort(places)
	return slices.Compact(places), true
}

func (n *node) matches(d document) bool {
	switch {
	case n == nil:
		return false
	case n.op == operand:
		return d.has(n)
	case n.op == not:
		return !n.right.matches(d)
	case n.op == and:
		return n.left.matches(d) && n.right.matches(d)
	case n.op == or:
		return n.left.matches(d) || n.right.matches(d)
	}
	found := n.locate(d)
	return !found.unknown && !found.isNone()
}

// spots are the places where a part of a phrase ends, or if negated all the others. It starts width places earlier.
type spots struct {
	ends             []int
	width            int
	negated, unknown bool
}

func (s spots) isNone() bool { return len(s.ends) == 0 && !s.negated && !s.unknown }

func (n *node) locate(d document) spots {
	switch n.op {
	case operand:
		ends, known := d.places(n)
		return spots{ends: ends, unknown: !known}
	case not:
		found := n.right.locate(d)
		found.negated = !found.negated
		return found
	}
	left, right := n.left.locate(d), n.right.locate(d)
	switch {
	case n.op != or && (left.isNone() || right.isNone()):
		return spots{}
	case left.unknown || right.unknown:
		return spots{unknown: true}
	case n.op == followedBy:
		width := left.width + n.distance + right.width
		return combine(left.widened(width), right.widened(right.width), width, false)
	}
	width := max(left.widthIfAny(), right.widthIfAny())
	return combine(left.widened(width), right.widened(width), width, n.op == or)
}

func (s spots) widthIfAny() int {
	if s.isNone() {
		return 0
	}
	return s.width
}

// widened moves the ends to where they would be if the matches had the same starts and another width.
func (s spots) widened(width int) spots {
	s.ends = slices.Clone(s.ends)
	for i := range s.ends {
		s.ends[i] += width - s.width
	}
	return s
}

// combine gives the places that are in both, or in either.
func combine(a, b spots, width int, either bool) spots {
	holds := func(inA, inB bool) bool {
		if either {
			return inA != a.negated || inB != b.negated
		}
		return inA != a.negated && inB != b.negated
	}
	result := spots{width: width, negated: holds(false, false)}
	for len(a.ends)+len(b.ends) > 0 {
		inA := len(b.ends) == 0 || len(a.ends) > 0 && a.ends[0] <= b.ends[0]
		inB := len(a.ends) == 0 || len(b.ends) > 0 && b.ends[0] <= a.ends[0]
		var end int
		if inA {
			end, a.ends = a.ends[0], a.ends[1:]
		}
		if inB {
			end, b.ends = b.ends[0], b.ends[1:]
		}
		if holds(inA, inB) != result.negated {
			result.ends = append(result.ends, end)
		}
	}
	return result
}
