package optimize

import (
	"slices"

	"github.com/freshetdb/freshet/sql/plan"
)

// A filter shows a condition only the rows that have passed those before it. So once conditions have come to rest,
// a barrier over a filtered scan can become that order, and the table's indexes serve the conditions from both sides
// of it. Later passes must keep the order: they may move only a leakproof condition ahead of another.

// passBarrier gives the conditions that may go beneath a barrier, and the others. A circuit needs none there.
func (o *optimizer) passBarrier(conditions []plan.Expr) (below, above []plan.Expr) {
	return partition(conditions, func(e plan.Expr) bool { return !o.blind && plan.Leakproof(e) })
}

func guardsScan(barrier *plan.Barrier) bool {
	input, _ := splitFilter(barrier.Input)
	_, isScan := input.(*plan.Scan)
	return isScan
}

func dissolveBarriers(root plan.Node) plan.Node {
	return plan.Transform(root, func(n plan.Node) plan.Node {
		switch n := n.(type) {
		case *plan.Barrier:
			if guardsScan(n) {
				return n.Input
			}
		case *plan.Filter:
			if input, earlier := splitFilter(n.Input); earlier != nil {
				return plan.Where(input, append(earlier, n.Condition)...)
			}
		}
		return n
	})
}

// leadingPlain picks the plain conditions that may be applied ahead of the rest.
func leadingPlain(conditions []plan.Expr) (plain, rest []plan.Expr) {
	first := slices.IndexFunc(conditions, func(e plan.Expr) bool { return !isPlain(e) })
	if first < 0 {
		return conditions, nil
	}
	plain, rest = partition(conditions[first:], plan.Leakproof)
	return slices.Concat(conditions[:first], plain), rest
}
