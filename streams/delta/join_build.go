package delta

import (
	"slices"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/streams/delta/reduce"
)

var joinNames = map[plan.JoinKind]string{
	plan.Inner: "Join", plan.LeftOuter: "Left Join", plan.FullOuter: "Full Join", plan.Semi: "Semi Join",
	plan.Anti: "Anti Join",
}

func (b *builder) join(n *plan.Join, want demand) weighted {
	if n.Lateral {
		return b.rowByRow(n.Left, want, func(left plan.Node) plan.Node {
			return &plan.Join{Kind: n.Kind, Left: left, Right: n.Right, On: n.On, Lateral: true}
		})
	}
	halves, conditions := [2]plan.Node{n.Left, n.Right}, plan.Conjuncts(n.On)
	if n.Kind == plan.Inner {
		inputs, inner := flatten(n)
		conditions = slices.Concat(inner, want.conditions)
		halves = splitLast(inputs, conditions)
	}
	terms := sortTerms(n.Kind, conditions, halves)
	if n.Kind == plan.Inner {
		// No row depends on whether it has a match, so the pairs can be judged by the segment that gets them.
		want.conditions, terms.residue = terms.residue, nil
	}
	if (n.Kind == plan.Semi || n.Kind == plan.Anti) && len(terms.residue) == 0 {
		halves[1] = terms.distinctRight(halves[1])
	}
	return b.newJoin(n.Kind, halves, terms, want).out.scan().where(want.conditions)
}

func (b *builder) newJoin(kind plan.JoinKind, halves [2]plan.Node, terms joinTerms, want demand) *join {
	j := &join{store: &b.store, givesPairs: kind != plan.Semi && kind != plan.Anti, nullsMatch: terms.nullsMatch}
	var given, judged, stored [2][]*plan.Column
	for i, half := range halves {
		judged[i] = reduce.Among(half.Output(), plan.Uses(terms.residue...))
		if i == 0 || j.givesPairs {
			given[i] = want.pick(half.Output())
		}
		stored[i] = reduce.Among(half.Output(), plan.SetOf(slices.Concat(given[i], judged[i])...))
	}
	defer b.show("%s on %s = %s%s, storing %s and %s", joinNames[kind], b.spell(terms.keys[0]...),
		b.spell(terms.keys[1]...), terms.near.describe(b), b.spellColumns(stored[0]), b.spellColumns(stored[1]))()
	j.out = b.newOutlet(want.segment, slices.Concat(given[:]...))
	if len(terms.residue) > 0 {
		b.addJudge(j, slices.Concat(judged[:]...), terms.residue)
	}
	for i, half := range halves {
		s := &j.sides[i]
		*s = side{join: j, prefix: b.newPrefix(), layout: b.stored(stored[i]), alone: aloneWhen(kind, i)}
		s.given = filler{s.layout.decoder(given[i]), j.out.vectors[i*len(given[0]):][:len(given[i])]}
		if j.judge != nil {
			s.judged = filler{s.layout.decoder(judged[i]), j.judge.vectors[i*len(judged[0]):][:len(judged[i])]}
		}
		s.index = terms.near.indexes[i]
		values := slices.Concat(reduce.Values(stored[i]), terms.keys[i], terms.near.values[i])
		b.connect(half, terms.own[i], values, s.take)
	}
	b.settlers = append(b.settlers, func(bool) error { return j.settle() })
	return j
}

// addJudge gives a join a segment that tells it which pairs meet the residue. It knows them by their numbers.
func (b *builder) addJudge(j *join, columns []*plan.Column, residue []plan.Expr) {
	number, judge := plan.NewColumn("pair", types.Int8), &segment{sink: j.approve}
	j.judge = b.newOutlet(judge, append(columns, number))
	j.judge.culprit = layoutOf(columns) // a pair has another number when it goes
	b.compile(judge, j.judge.scan().where(residue).project(plan.Pass(number)).node)
}

func aloneWhen(kind plan.JoinKind, side int) alone {
	switch {
	case kind == plan.Semi && side == 0:
		return whenMatched
	case kind == plan.FullOuter, kind != plan.Inner && side == 0:
		return whenUnmatched
	}
	return never
}

// flatten lists the inputs and the conditions of a tree of inner joins.
func flatten(n plan.Node) (inputs []plan.Node, conditions []plan.Expr) {
	switch n := n.(type) {
	case *plan.Filter:
		inputs, conditions = flatten(n.Input)
		return inputs, append(conditions, plan.Conjuncts(n.Condition)...)
	case *plan.Join:
		if n.Kind == plan.Inner && !n.Lateral {
			lefts, leftConditions := flatten(n.Left)
			rights, rightConditions := flatten(n.Right)
			return slices.Concat(lefts, rights), slices.Concat(leftConditions, rightConditions, plan.Conjuncts(n.On))
		}
	}
	return []plan.Node{n}, nil
}

// splitLast orders inputs so that each has an equality with those before it, or else any condition, where it can.
// It returns the join of all but the last, and the last.
func splitLast(inputs []plan.Node, conditions []plan.Expr) [2]plan.Node {
	joined, rest := inputs[0], inputs[1:]
	for len(rest) > 1 {
		next, best := 0, 0
		for i, input := range rest {
			if ties := sortTerms(plan.Inner, conditions, [2]plan.Node{joined, input}).strength(); ties > best {
				next, best = i, ties
			}
		}
		joined = &plan.Join{Left: joined, Right: rest[next]}
		rest = slices.Delete(rest, next, next+1)
	}
	return [2]plan.Node{joined, rest[0]}
}

// joinTerms are conditions as a join applies them: to one half alone, as equal keys, or to the pairs.
type joinTerms struct {
	own, keys  [2][]plan.Expr
	nullsMatch []bool
	residue    []plan.Expr
	// near narrows the pairs on which the residue is tried.
	near nearness
}

func (t joinTerms) strength() int {
	switch {
	case len(t.keys[0]) > 0:
		return 2
	case t.near.values[0] != nil:
		return 1
	}
	return 0
}

func sortTerms(kind plan.JoinKind, conditions []plan.Expr, halves [2]plan.Node) (terms joinTerms) {
	sides := [2]plan.ColumnSet{plan.SetOf(halves[0].Output()...), plan.SetOf(halves[1].Output()...)}
	for _, condition := range conditions {
		switch {
		case reduce.Within(condition, sides[1]) && aloneWhen(kind, 1) == never:
			terms.own[1] = append(terms.own[1], condition)
		case reduce.Within(condition, sides[0]) && aloneWhen(kind, 0) != whenUnmatched:
			terms.own[0] = append(terms.own[0], condition)
		case !terms.addKey(condition, sides):
			terms.residue = append(terms.residue, condition)
		}
	}
	terms.near = findNearness(terms.residue, sides)
	return terms
}

// addKey takes an equality that holds just when the keys of its operands are the same bytes.
func (t *joinTerms) addKey(condition plan.Expr, sides [2]plan.ColumnSet) bool {
	same, nullsMatch := condition.(*plan.Same)
	if nullsMatch {
		condition = &plan.Call{Func: same.Equal, Args: []plan.Expr{same.Left, same.Right}, T: types.Bool}
	}
	c, found := across(condition, sides)
	if !found || c.Op != builtin.Equal {
		return false
	}
	t.keys = [2][]plan.Expr{append(t.keys[0], c.Subject), append(t.keys[1], c.Value)}
	t.nullsMatch = append(t.nullsMatch, nullsMatch)
	return true
}

// across reads a condition as a comparison of the left side with the right.
func across(condition plan.Expr, sides [2]plan.ColumnSet) (plan.Comparison, bool) {
	for _, c := range plan.Comparisons(condition) {
		if !c.List && reduce.Within(c.Subject, sides[0]) && reduce.Within(c.Value, sides[1]) {
			return c, true
		}
	}
	return plan.Comparison{}, false
}

// distinctRight leaves the right side one row for each key, so that the left hears only of a key's first and last.
func (t *joinTerms) distinctRight(right plan.Node) plan.Node {
	keys := &plan.Aggregate{Input: plan.Where(right, t.own[1]...), Keys: reduce.Items(t.keys[1]...)}
	t.own[1], t.keys[1] = nil, reduce.Values(keys.Output())
	return keys
}
