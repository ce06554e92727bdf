package optimize

import (
	"slices"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// pushFilters moves each condition down to the lowest node that has its columns.
func (o *optimizer) pushFilters(root plan.Node) plan.Node { return o.push(root, nil) }

// push gives n filtered by conditions, none of which is volatile.
func (o *optimizer) push(n plan.Node, conditions []plan.Expr) plan.Node {
	if filter, ok := n.(*plan.Filter); ok {
		volatile, movable := partition(plan.Conjuncts(o.enterSubqueries(filter.Condition)), isVolatile)
		return where(o.push(filter.Input, slices.Concat(movable, conditions)), volatile)
	}
	n = plan.MapNode(n, nil, o.enterSubqueries)
	_, conditions = partition(conditions, func(e plan.Expr) bool { return isBool(e, true) })
	if slices.ContainsFunc(conditions, neverTrue) && plan.TreeVolatility(n) != builtin.Volatile {
		return &plan.Values{Columns: n.Output()}
	}
	switch n := n.(type) {
	case *plan.Join:
		return o.pushIntoJoin(*n, conditions)
	case *plan.SetOp:
		if !slices.ContainsFunc(conditions, plan.HasSubquery) {
			return o.pushIntoSetOp(*n, conditions)
		}
	case *plan.With:
		return &plan.With{
			Shared: n.Shared, Body: o.push(n.Body, nil), Input: o.push(n.Input, conditions), Writes: n.Writes,
		}
	}
	var below []plan.Expr
	if len(conditions) > 0 {
		below, conditions = o.passThrough(n, conditions)
	}
	return where(plan.MapNode(n, func(input plan.Node) plan.Node { return o.push(input, below) }, nil), conditions)
}

func (o *optimizer) enterSubqueries(e plan.Expr) plan.Expr { return mapSubqueries(e, o.pushFilters) }

func mapSubqueries(e plan.Expr, f func(plan.Node) plan.Node) plan.Expr {
	return plan.Rewrite(e, func(e plan.Expr) plan.Expr {
		if subquery, ok := e.(*plan.Subquery); ok {
			return subquery.WithPlan(f(subquery.Plan))
		}
		return e
	})
}

// where filters n, with the conditions that run subqueries last.
func where(n plan.Node, conditions []plan.Expr) plan.Node {
	if len(conditions) == 0 {
		return n
	}
	n, earlier := splitFilter(n)
	costly, cheap := partition(slices.Concat(earlier, conditions), plan.HasSubquery)
	return plan.Where(n, append(cheap, costly...)...)
}

// passThrough restates, over a node's only input, the conditions that may as well be applied there.
func (o *optimizer) passThrough(n plan.Node, conditions []plan.Expr) (below, above []plan.Expr) {
	var through []plan.Item
	switch n := n.(type) {
	case *plan.Project:
		through = n.Items
	case *plan.Sort:
		return conditions, nil
	case *plan.Barrier:
		return o.passBarrier(conditions)
	case *plan.Expand:
		through = plan.Pass(n.Input.Output()...)
	case *plan.Distinct:
		through = passColumns(n.Keys)
	case *plan.Window:
		through = passColumns(n.Partition)
	case *plan.Aggregate:
		if n.Sets == nil {
			through = n.Keys
		}
	}
	if len(through) == 0 {
		return nil, conditions
	}
	blocked := outputSet(n)
	for _, item := range through {
		if repeatable(item.Expr) {
			delete(blocked, item.Column)
		}
	}
	below, above = partition(conditions, func(e plan.Expr) bool { return !plan.Uses(e).Meets(blocked) })
	return o.restate(below, definitions(through)), above
}

func passColumns(exprs []plan.Expr) (items []plan.Item) {
	for _, e := range exprs {
		if column, ok := e.(*plan.Column); ok {
			items = append(items, plan.Item{Column: column, Expr: column})
		}
	}
	return items
}

func (o *optimizer) restate(conditions []plan.Expr, values map[*plan.Column]plan.Expr) (restated []plan.Expr) {
	for _, condition := range conditions {
		restated = append(restated, plan.Conjuncts(o.simplifyExpr(plan.Substitute(condition, values)))...)
	}
	return restated
}

// pushIntoSetOp also makes one node of a chain of UNION ALLs.
func (o *optimizer) pushIntoSetOp(set plan.SetOp, conditions []plan.Expr) plan.Node {
	inputs := set.Inputs
	set.Inputs = nil
	for _, input := range inputs {
		values := map[*plan.Column]plan.Expr{}
		for i, column := range input.Output() {
			values[set.Columns[i]] = column
		}
		input = o.push(input, o.restate(conditions, values))
		if inner, ok := input.(*plan.SetOp); ok && inner.Kind == plan.Union && set.Kind == plan.Union {
			set.Inputs = append(set.Inputs, inner.Inputs...)
		} else {
			set.Inputs = append(set.Inputs, input)
		}
	}
	return &set
}

func (o *optimizer) pushIntoJoin(join plan.Join, above []plan.Expr) plan.Node {
	left, right := outputSet(join.Left), outputSet(join.Right)
	join.Kind = narrowKind(join.Kind, above, left, right)
	on := plan.Conjuncts(join.On)
	if join.Kind == plan.Inner {
		on, above = slices.Concat(on, above), nil
	}
	avoids := func(side plan.ColumnSet) func(plan.Expr) bool {
		return func(e plan.Expr) bool { return !plan.Uses(e).Meets(side) && !isVolatile(e) }
	}
	var toLeft, toRight, more []plan.Expr
	// A condition from above can go to a side whose rows are never made up of NULLs.
	switch leftKept, rightKept := preserves(join.Kind); {
	case leftKept:
		toLeft, above = partition(above, avoids(right))
	case rightKept:
		toRight, above = partition(above, avoids(left))
	}
	on = append(on, o.impliedEqualities(on, slices.Concat(on, toLeft, toRight))...)
	// The join's own condition can go to a side whose unmatched rows are dropped.
	if join.Kind == plan.Inner || join.Kind == plan.Semi || join.Kind == plan.RightOuter {
		more, on = partition(on, avoids(right))
		toLeft = append(toLeft, more...)
	}
	if join.Kind != plan.RightOuter && join.Kind != plan.FullOuter {
		more, on = partition(on, avoids(left))
		toRight = append(toRight, more...)
	}
	join.Left, join.Right, join.On = o.push(join.Left, toLeft), o.push(join.Right, toRight), plan.And(on...)
	return where(o.sinkFilteringJoin(&join), above)
}

// narrowKind drops the NULL-extension of a side when the conditions above would reject those rows.
func narrowKind(kind plan.JoinKind, above []plan.Expr, left, right plan.ColumnSet) plan.JoinKind {
	if kind != plan.LeftOuter && kind != plan.RightOuter && kind != plan.FullOuter {
		return kind
	}
	rejects := func(side plan.ColumnSet) bool {
		return slices.ContainsFunc(above, func(e plan.Expr) bool { return rejectsNulls(e, side) })
	}
	keepsLeft, keepsRight := kind != plan.RightOuter && !rejects(right), kind != plan.LeftOuter && !rejects(left)
	switch {
	case keepsLeft && keepsRight:
		return plan.FullOuter
	case keepsLeft:
		return plan.LeftOuter
	case keepsRight:
		return plan.RightOuter
	}
	return plan.Inner
}

// rejectsNulls reports whether a condition cannot be true when all of the columns are NULL.
func rejectsNulls(e plan.Expr, columns plan.ColumnSet) bool {
	switch e := e.(type) {
	case *plan.Logic:
		if e.Or {
			return !slices.ContainsFunc(e.Args, func(arg plan.Expr) bool { return !rejectsNulls(arg, columns) })
		}
		return slices.ContainsFunc(e.Args, func(arg plan.Expr) bool { return rejectsNulls(arg, columns) })
	case *plan.Test:
		return e.Negated == (e.Is == plan.IsNull) && turnsNull(e.Arg, columns)
	case *plan.Quantified:
		return !e.All && !e.Op.SeesNull && turnsNull(e.Left, columns)
	}
	return turnsNull(e, columns)
}

// turnsNull reports whether an expression is NULL when all of the columns are.
func turnsNull(e plan.Expr, columns plan.ColumnSet) bool {
	switch e := e.(type) {
	case *plan.Column:
		return columns[e]
	case *plan.Cast:
		return turnsNull(e.Arg, columns)
	case *plan.Not:
		return turnsNull(e.Arg, columns)
	case *plan.Call:
		return !e.Func.SeesNull && slices.ContainsFunc(e.Args, func(arg plan.Expr) bool {
			return turnsNull(arg, columns)
		})
	}
	return false
}

// impliedEqualities derives b = 5 from a = b among a join's conditions and a = 5 among those known.
func (o *optimizer) impliedEqualities(on, known []plan.Expr) (implied []plan.Expr) {
	fixed := map[plan.Expr]plan.Expr{}
	for _, condition := range known {
		for _, c := range plan.Comparisons(condition) {
			if c.Op == builtin.Equal && is[*plan.Column](c.Subject) &&
				(is[*plan.Const](c.Value) || is[*plan.Param](c.Value)) {
				fixed[c.Subject] = c.Value
			}
		}
	}
	for _, condition := range on {
		for _, c := range plan.Comparisons(condition) {
			if c.Op != builtin.Equal || !is[*plan.Column](c.Subject) || fixed[c.Value] == nil ||
				fixed[c.Subject] != nil {
				continue
			}
			if equal := o.comparer(builtin.Equal,
				[]*types.Type{c.Subject.Type(), fixed[c.Value].Type()}); equal != nil {
				fixed[c.Subject] = fixed[c.Value]
				implied = append(implied, &plan.Call{
					Func: equal, Args: []plan.Expr{c.Subject, fixed[c.Value]}, T: types.Bool,
				})
			}
		}
	}
	return implied
}

// sinkFilteringJoin moves a semi or anti join to the input of an inner join that has all it needs.
// It stays where the inner join leaves it far fewer rows than that input has, and than it must search.
func (o *optimizer) sinkFilteringJoin(join *plan.Join) plan.Node {
	inner, ok := join.Left.(*plan.Join)
	if !ok || !isFiltering(join.Kind) || join.Lateral || inner.Kind != plan.Inner || inner.Lateral {
		return join
	}
	uses, swapped, sunk := plan.Uses(join.On), *inner, *join
	side := &swapped.Left
	if uses.Meets(outputSet(inner.Right)) {
		side = &swapped.Right
		if uses.Meets(outputSet(inner.Left)) {
			return join
		}
	}
	if !o.blind && o.rows(inner)*seekCost < min(o.rows(*side), o.rows(join.Right)) {
		return join
	}
	sunk.Left = *side
	*side = o.sinkFilteringJoin(&sunk)
	return &swapped
}
