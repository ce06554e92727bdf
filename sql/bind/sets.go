package bind

import (
	"slices"

	"github.com/freshetdb/freshet/sql/plan"
)

// setCalls are the set-returning calls of a select list, by depth of nesting. Those of one depth run in step.
type setCalls [][]plan.SetCall

// over puts the calls over an input.
func (sets setCalls) over(input plan.Node) plan.Node {
	for _, calls := range sets {
		if len(calls) > 0 {
			input = &plan.Expand{Input: input, Calls: calls}
		}
	}
	return input
}

// split parts the calls that some expressions need, however deeply, from the others.
func (sets setCalls) split(exprs []plan.Expr) (needed, others setCalls) {
	uses := plan.Uses(exprs...)
	needed, others = make(setCalls, len(sets)), make(setCalls, len(sets))
	for depth, calls := range slices.Backward(sets) {
		for _, call := range calls {
			if !uses.Meets(plan.SetOf(call.Columns...)) {
				others[depth] = append(others[depth], call)
				continue
			}
			needed[depth] = append(needed[depth], call)
			for _, arg := range call.Args {
				uses.AddUses(arg)
			}
		}
	}
	return needed, others
}

// supplyAny reports whether any of these expressions uses a call's result.
func (sets setCalls) supplyAny(exprs []plan.Expr) bool {
	needed, _ := sets.split(exprs)
	return len(slices.Concat(needed...)) > 0
}

// restate rewrites the calls' arguments.
func (sets setCalls) restate(f func(plan.Expr) plan.Expr) {
	for _, calls := range sets {
		for i := range calls {
			calls[i].Args = mapped(calls[i].Args, f)
		}
	}
}
