package optimize

import (
	"maps"
	"slices"

	"github.com/freshetdb/freshet/sql/plan"
)

// unnestSubqueries turns the EXISTS, NOT EXISTS and IN conditions of a filter into joins, and has
// other uncorrelated INs hash their rows. It works from the top, while inner queries are still flat.
func (o *optimizer) unnestSubqueries(n plan.Node) plan.Node {
	if barrier, ok := n.(*plan.Barrier); ok && guardsScan(barrier) && !o.blind {
		// As a join, this would keep the conditions above it from the table's indexes.
		return &plan.Barrier{Input: o.hashSubqueries(barrier.Input)}
	}
	if filter, ok := n.(*plan.Filter); ok && plan.HasSubquery(filter.Condition) {
		input := filter.Input
		_, rest := partition(plan.Conjuncts(filter.Condition), func(condition plan.Expr) bool {
			join := asJoin(input, condition)
			if join != nil {
				input = join
			}
			return join != nil
		})
		n = plan.Where(input, rest...)
	}
	return o.hashSubqueries(n)
}

func (o *optimizer) hashSubqueries(n plan.Node) plan.Node {
	n = plan.MapNode(n, nil, func(e plan.Expr) plan.Expr { return plan.Rewrite(e, hashSubquery(n)) })
	return plan.MapChildren(n, o.unnestSubqueries)
}

// asJoin gives the join that does a condition's work, or nil.
func asJoin(input plan.Node, condition plan.Expr) *plan.Join {
	join := &plan.Join{Kind: plan.Semi, Left: input}
	if not, ok := condition.(*plan.Not); ok {
		join.Kind, condition = plan.Anti, not.Arg
	}
	subquery, ok := condition.(*plan.Subquery)
	// NOT IN is no anti join: one NULL among the rows makes it unknown.
	if !ok || subquery.Kind != plan.Exists && (subquery.Kind != plan.AnyRow || join.Kind == plan.Anti) ||
		isVolatile(subquery) {
		return nil
	}
	outer := outputSet(input)
	if !plan.Uses(subquery).Meets(outer) {
		return nil
	}
	join.Right, join.On = searchedRows(subquery.Plan, subquery.Test)
	if plan.OuterRefs(join.Right).Meets(outer) {
		return nil
	}
	return join
}

// searchedRows strips a subquery to the rows that are searched and the condition sought in them.
func searchedRows(n plan.Node, test plan.Expr) (plan.Node, plan.Expr) {
	switch n := n.(type) {
	case *plan.Project:
		if test == nil {
			return searchedRows(n.Input, nil)
		}
		if inlinable(n) != nil {
			return searchedRows(n.Input, plan.Substitute(test, definitions(n.Items)))
		}
	case *plan.Filter:
		return searchedRows(n.Input, plan.And(n.Condition, test))
	case *plan.Sort:
		return searchedRows(n.Input, test)
	case *plan.Limit:
		if count, ok := n.Count.(*plan.Const); ok && test == nil && n.Offset == nil && count.Value.Int() > 0 {
			return searchedRows(n.Input, nil)
		}
	}
	return n, test
}

// hashSubquery sets the keys of an IN whose rows do not depend on the rows of the node that asks.
func hashSubquery(asker plan.Node) func(plan.Expr) plan.Expr {
	return func(e plan.Expr) plan.Expr {
		subquery, ok := e.(*plan.Subquery)
		if !ok || subquery.Kind != plan.AnyRow {
			return e
		}
		current := outputSet(asker)
		for _, input := range plan.Inputs(asker) {
			current.Add(input.Output()...)
		}
		if insert, ok := asker.(*plan.Insert); ok && insert.Conflict != nil {
			current.Add(insert.Conflict.Excluded...)
		}
		if plan.OuterRefs(subquery.Plan).Meets(current) {
			return e
		}
		inner, hashed := outputSet(subquery.Plan), *subquery
		for _, test := range plan.Conjuncts(subquery.Test) {
			key, isKey := keyPair(test, current, inner)
			if !isKey || plan.Uses(key.Left).Meets(inner) {
				return e
			}
			hashed.Keys = append(hashed.Keys, key)
		}
		return &hashed
	}
}

// hashCorrelation serves a filter that compares rows with outer references, and that no index
// serves, by a hash join with one row. The join keeps its table from one outer row to the next,
// so a correlated subquery reads its input once rather than once for each of them.
func hashCorrelation(n plan.Node) plan.Node {
	input, conditions := splitFilter(n)
	if len(conditions) == 0 {
		return n
	}
	own, outer := outputSet(input), plan.Uses(conditions...)
	maps.DeleteFunc(outer, func(column *plan.Column, _ bool) bool { return own[column] })
	if len(outer) == 0 || !sameEachRun(input) || slices.ContainsFunc(conditions, isVolatile) {
		return n
	}
	correlated, local := partition(conditions, func(e plan.Expr) bool { return plan.Uses(e).Meets(outer) })
	join := &plan.Join{Kind: plan.Inner, Left: plan.OneRow(), Right: plan.Where(input, local...)}
	_, rest := partition(correlated, func(e plan.Expr) bool {
		key, isKey := keyPair(e, outer, own)
		if isKey {
			join.Keys = append(join.Keys, key)
		}
		return isKey
	})
	if len(join.Keys) == 0 {
		return n
	}
	return plan.Where(join, rest...)
}

// sameEachRun reports whether n reads a table, and the same rows of it whatever the outer row.
func sameEachRun(n plan.Node) bool {
	switch n.(type) {
	case *plan.Scan, *plan.Foreign:
		return len(plan.OuterRefs(n)) == 0
	}
	return false
}
