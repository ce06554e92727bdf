package optimize

import (
	"slices"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

func shortlistAllRanks(root plan.Node) plan.Node {
	return plan.Transform(root, func(n plan.Node) plan.Node {
		if filter, ok := n.(*plan.Filter); ok {
			return shortlistRanks(filter)
		}
		return n
	})
}

// shortlistRanks spares a window the rows whose rank the filter above it would reject, as in "the largest three
// of each".
func shortlistRanks(filter *plan.Filter) *plan.Filter {
	window, ok := filter.Input.(*plan.Window)
	if !ok || len(window.Order) == 0 || reachOf(window) == toEnd || !arePlain(plan.Exprs(window)) {
		return filter
	}
	conditions := plan.Conjuncts(filter.Condition)
	for i, condition := range conditions {
		if last := lastRank(window, condition); last != nil {
			shortened := *window
			shortened.Input = shortlist(window.Input, window.Partition, window.Order, last)
			// Rows past that rank may come through with wrong results, which no other condition must see.
			rankFirst := slices.Concat(conditions[i:i+1], conditions[:i], conditions[i+1:])
			return &plan.Filter{Input: &shortened, Condition: plan.And(rankFirst...)}
		}
	}
	return filter
}

// lastRank gives a number past which a condition rejects every row_number or rank of the window, or nil.
func lastRank(window *plan.Window, condition plan.Expr) plan.Expr {
	for _, c := range plan.Comparisons(condition) {
		isRank := func(call plan.FuncCall) bool {
			return c.Subject == call.Column && isRanking(call) && call.Func.Name != "dense_rank"
		}
		bounds := c.Op == builtin.Less || c.Op == builtin.LessOrEqual || c.Op == builtin.Equal && !c.List
		if bounds && (is[*plan.Const](c.Value) || is[*plan.Param](c.Value)) &&
			slices.ContainsFunc(window.Calls, isRank) {
			return c.Value
		}
	}
	return nil
}

// shortlistDistinct spares the implemented sort of a DISTINCT ON the rows that are not first in their groups.
func shortlistDistinct(distinct *plan.Distinct) *plan.Distinct {
	sort, ok := distinct.Input.(*plan.Sort)
	if !ok || !arePlain(distinct.Keys) || !arePlain(plan.Exprs(sort)) {
		return distinct
	}
	order := slices.DeleteFunc(slices.Clone(sort.Keys), func(key plan.SortKey) bool {
		return containsEqual(distinct.Keys, key.Expr)
	})
	if len(order) == 0 {
		return distinct
	}
	first := shortlist(sort.Input, distinct.Keys, order, &plan.Const{Value: types.Int(1), T: types.Int8})
	return &plan.Distinct{Input: &plan.Sort{Input: first, Keys: sort.Keys}, Keys: distinct.Keys}
}

func shortlist(input plan.Node, group []plan.Expr, order []plan.SortKey, keep plan.Expr) plan.Node {
	if len(group) == 0 {
		group = []plan.Expr{plan.Bool(true)}
	}
	return &plan.Shortlist{Input: input, Group: group, Order: order, Keep: keep}
}
