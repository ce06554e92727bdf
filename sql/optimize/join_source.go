package optimize

import (
	"slices"

	"github.com/freshetdb/freshet/sql/plan"
)

// joinAtSource offers a join of two implemented nodes to the source that both are scans of. It gives nil, or the one
// scan and the conditions that are left to apply.
func (o *optimizer) joinAtSource(kind plan.JoinKind, left, right plan.Node, on []plan.Expr) (plan.Node, []plan.Expr) {
	if !canJoin(left) || !canJoin(right) {
		return nil, nil
	}
	leftScan, rightScan := left.(*plan.Foreign), right.(*plan.Foreign)
	offered, kept := partition(on, isPlain)
	joined, refused := leftScan.Request.(plan.Joiner).Join(kind, leftScan, rightScan, offered)
	if joined == nil {
		return nil, nil
	}
	_, taken := partition(offered, func(e plan.Expr) bool { return slices.Contains(refused, e) })
	joined.Local = o.buildJoin(kind, left, right, taken)
	return joined, append(kept, refused...)
}

// joinAtSources merges those inputs of a tree of inner joins that their sources can join. It takes and gives the
// inputs, the same as implemented, and the conditions.
func (o *optimizer) joinAtSources(inputs, nodes []plan.Node, all []plan.Expr) (_, _ []plan.Node, _ []plan.Expr) {
	for i := 0; i < len(nodes); i++ {
		for j := i + 1; j < len(nodes); j++ {
			if !canJoin(nodes[i]) || !canJoin(nodes[j]) {
				continue
			}
			on, elsewhere := partition(all, func(e plan.Expr) bool { return usesOnly(e, nodes, i, j) })
			if joined, rest := o.joinAtSource(plan.Inner, nodes[i], nodes[j], on); joined != nil {
				inputs[i], nodes[i], all = joined, joined, append(elsewhere, rest...)
				inputs, nodes = slices.Delete(inputs, j, j+1), slices.Delete(nodes, j, j+1)
				j = i // Those that were passed over may be joined to the new part.
			}
		}
	}
	return inputs, nodes, all
}

func canJoin(n plan.Node) bool {
	scan, ok := n.(*plan.Foreign)
	if ok {
		_, ok = scan.Request.(plan.Joiner)
	}
	return ok
}

// usesOnly reports whether a condition uses both of two nodes, and no other.
func usesOnly(condition plan.Expr, nodes []plan.Node, i, j int) bool {
	uses := plan.Uses(condition)
	for k, node := range nodes {
		if uses.Meets(outputSet(node)) != (k == i || k == j) {
			return false
		}
	}
	return true
}
