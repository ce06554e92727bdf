package ranges

import (
	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
)

// Each operator is also a function, whose name is made of a verb and its operands' kinds.

type predicate func(l line, a, b set) bool

func (p predicate) reversed() predicate { return func(l line, a, b set) bool { return p(l, b, a) } }

var (
	contains    = predicate(line.contains)
	containedBy = contains.reversed()
)

var relations = []struct {
	symbol, verb string
	holds        predicate
}{
	{"@>", "contains", contains},
	{"<@", "contained_by", containedBy},
	{"&&", "overlaps", line.overlaps},
	{"<<", "before", line.before},
	{">>", "after", predicate(line.before).reversed()},
	{"&<", "overleft", line.endsBy},
	{"&>", "overright", predicate(line.startsBy).reversed()},
	{"-|-", "adjacent", line.adjacent},
}

var nouns = map[*types.Type]string{types.AnyRange: "range", types.AnyMultirange: "multirange", types.AnyElement: "elem"}

func predicates() (list []builtin.Function) {
	add := func(symbol, verb string, holds predicate, left, right *types.Type) {
		name := nouns[left] + "_" + verb
		if left != types.AnyRange || right != types.AnyRange {
			name += "_" + nouns[right]
		}
		scalar := onSets(left, right, func(l line, a, b set) (bool, error) { return holds(l, a, b), nil })
		list = append(list, builtin.Fn(symbol, types.Bool, scalar, left, right),
			builtin.Fn(name, types.Bool, scalar, left, right))
	}
	for _, left := range kinds {
		for _, right := range kinds {
			for _, relation := range relations {
				add(relation.symbol, relation.verb, relation.holds, left, right)
			}
		}
		add("@>", "contains", contains, left, types.AnyElement)
		add("<@", "contained_by", containedBy, types.AnyElement, left)
	}
	return list
}

func setOperators() (list []builtin.Function) {
	for _, t := range kinds {
		add := func(symbol, verb string, scalar builtin.Scalar) {
			list = append(list, builtin.Fn(symbol, t, scalar, t, t), builtin.Fn(nouns[t]+"_"+verb, t, scalar, t, t))
		}
		add("+", "union", combining(t, "union", line.union))
		add("*", "intersect", combining(t, "intersection", line.intersection))
		add("-", "minus", combining(t, "difference", line.difference))
	}
	single := types.AnyRange
	return append(list, builtin.Fn("range_merge", single, combining(single, "merge", line.hull), single, single))
}

func combining(t *types.Type, noun string, combine func(l line, a, b set) set) builtin.Scalar {
	return onSets(t, t, func(l line, a, b set) (string, error) {
		result := combine(l, a, b)
		if t == types.AnyRange && len(result) > 1 {
			return "", pgerr.New(pgerr.DataException, "result of range %s would not be contiguous", noun)
		}
		return l.Hold(result...), nil
	})
}

// onSets lifts a function of two sets. An argument that is declared as an element is the set of that alone.
func onSets[R types.Native](left, right *types.Type, f func(l line, a, b set) (R, error)) builtin.Scalar {
	return func(call *builtin.Call) builtin.Kernel {
		l := line{call.Args[0].Range}
		if left == types.AnyElement {
			l.Range = call.Args[1].Range
		}
		var a, b set
		return func(args []*types.Vector, rows types.Selection, out *types.Vector) (err error) {
			results := types.Data[R](out)
			for _, i := range rows {
				a, b = l.read(a[:0], left, args[0].Get(int(i))), l.read(b[:0], right, args[1].Get(int(i)))
				if results[i], err = f(l, a, b); err != nil {
					return err
				}
			}
			return nil
		}
	}
}

func (l line) read(room set, declared *types.Type, v types.Value) set {
	if declared == types.AnyElement {
		return append(room, types.Span{Lower: types.Cut{Value: v}, Upper: types.Cut{Value: v, After: true}})
	}
	return l.AppendSpans(room, v.Text())
}
