package jsonpath

import (
	"strings"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/types/jsonb"
)

// truth is ordered so that && gives the lesser of two, and || the greater.
type truth int8

const (
	no truth = iota - 1
	unknown
	yes
)

func truthOf(holds bool) truth {
	if holds {
		return yes
	}
	return no
}

// unknownFor is the outcome of a predicate whose operand has failed.
func unknownFor(err error) (truth, error) {
	if IsMismatch(err) {
		return unknown, nil
	}
	return unknown, err
}

func (r *run) test(n *node, it Item) (truth, error) {
	defer r.ascend()
	if err := r.descend(); err != nil {
		return unknown, err
	}
	switch n.kind {
	case comparison, startsWith, likeRegex:
		return r.testPairs(n, it)
	case exists:
		found, err := r.finds(n.operands[0], it)
		if err != nil {
			return unknownFor(err)
		}
		return truthOf(found), nil
	}
	left, err := r.test(n.operands[0], it)
	switch {
	case err != nil || n.kind == and && left == no || n.kind == or && left == yes:
		return left, err
	case n.kind == not:
		return -left, nil
	case n.kind == isUnknown:
		return truthOf(left == unknown), nil
	}
	right, err := r.test(n.operands[1], it)
	if n.kind == and {
		return min(left, right), err
	}
	return max(left, right), err
}

// testPairs holds if any item on the left passes with any on the right. In strict mode, a pair that cannot be
// compared outweighs those that pass.
func (r *run) testPairs(n *node, it Item) (truth, error) {
	lefts, err := r.operand(n.operands[0], it)
	if err != nil {
		return unknownFor(err)
	}
	rights := sequence{unwraps: r.lax && n.kind == comparison}
	if n.kind == likeRegex {
		rights.items = []Item{{}}
	} else if err := r.apply(n.operands[1], it, &rights); err != nil {
		return unknownFor(err)
	}
	result := no
	for _, left := range lefts {
		for _, right := range rights.items {
			outcome, err := r.testPair(n, left, right)
			if err != nil || outcome == yes && r.lax || outcome == unknown && !r.lax {
				return outcome, err
			}
			result = max(result, outcome)
		}
	}
	return result, nil
}

func (r *run) testPair(n *node, left, right Item) (truth, error) {
	switch err := r.tick(); {
	case err != nil:
		return unknown, err
	case n.kind == comparison:
		return r.compare(comparisons[n.text], left, right)
	case !left.is(jsonb.String) || n.kind == startsWith && !right.is(jsonb.String):
		return unknown, nil
	case n.kind == startsWith:
		return truthOf(strings.HasPrefix(left.JSON.Text(), right.JSON.Text())), nil
	}
	matches, err := n.pattern.StoppedBy(r.Stop).Matches(left.JSON.Text())
	return truthOf(matches), err
}

var comparisons = map[string]builtin.Comparison{
	"==": builtin.Equal, "!=": builtin.NotEqual, "<": builtin.Less, "<=": builtin.LessOrEqual,
	">": builtin.Greater, ">=": builtin.GreaterOrEqual,
}

// compare knows only scalars of one type, and that null differs from everything else.
func (r *run) compare(wanted builtin.Comparison, a, b Item) (truth, error) {
	switch {
	case a.is(jsonb.Null) != b.is(jsonb.Null):
		return truthOf(wanted == builtin.NotEqual), nil
	case a.stamp != nil && b.stamp != nil:
		return r.compareStamps(wanted, *a.stamp, *b.stamp)
	case a.stamp != nil || !b.is(a.JSON.Kind()) || !a.JSON.IsScalar():
		return unknown, nil
	}
	return truthOf(wanted.Holds(a.JSON.Compare(b.JSON))), nil
}
