package optimize

import (
	"slices"

	"github.com/freshetdb/freshet/sql/plan"
)

// flatten dissolves the borders of views and subqueries. It lifts projections, and the conditions
// of inner joins, as high as they can go, which leaves each query as a Project over a Filter over
// joins of bare inputs. pushFilters later puts each condition where it does the most good.
func flatten(root plan.Node) plan.Node { return plan.Transform(root, flattenStep) }

func flattenStep(n plan.Node) plan.Node {
	switch n := n.(type) {
	case *plan.Join:
		return flattenJoin(n)
	case *plan.Project, *plan.Aggregate:
		if below := inlinable(plan.Inputs(n)[0]); below != nil {
			return flattenStep(inline(n, below))
		}
	case *plan.Filter, *plan.Barrier, *plan.Sort, *plan.Limit, *plan.Distinct:
		if below := inlinable(plan.Inputs(n)[0]); below != nil {
			return &plan.Project{Input: flattenStep(inline(n, below)), Items: below.Items}
		}
		if filter, ok := n.(*plan.Filter); ok {
			input, earlier := splitFilter(filter.Input)
			return plan.Where(input, append(earlier, filter.Condition)...)
		}
	}
	return n
}

// maxInlinedSize keeps stacked projections from doubling an expression at every level.
const maxInlinedSize = 32

// inlinable gives n if it is a projection whose expressions may be repeated or moved.
func inlinable(n plan.Node) *plan.Project {
	project, ok := n.(*plan.Project)
	if !ok || slices.ContainsFunc(project.Items, func(item plan.Item) bool { return !repeatable(item.Expr) }) {
		return nil
	}
	return project
}

func repeatable(e plan.Expr) bool {
	if is[*plan.Column](e) {
		return true
	}
	size := 0
	return !plan.Contains(e, func(e plan.Expr) bool {
		size++
		return size > maxInlinedSize || is[*plan.Subquery](e)
	}) && !isVolatile(e)
}

func definitions(items []plan.Item) map[*plan.Column]plan.Expr {
	values := make(map[*plan.Column]plan.Expr, len(items))
	for _, item := range items {
		values[item.Column] = item.Expr
	}
	return values
}

// inline makes n, whose only input is a projection, read that projection's input.
func inline(n plan.Node, below *plan.Project) plan.Node {
	values := definitions(below.Items)
	return plan.MapNode(n, func(plan.Node) plan.Node { return below.Input }, func(e plan.Expr) plan.Expr {
		return plan.Substitute(e, values)
	})
}

func flattenJoin(original *plan.Join) plan.Node {
	join := *original
	leftKept, rightKept := preserves(join.Kind)
	left, right := liftable(join.Left, leftKept), liftable(join.Right, rightKept || isFiltering(join.Kind))
	if left == nil && right == nil {
		return liftConditions(join)
	}
	items := plan.Pass(original.Output()...)
	for side, project := range map[*plan.Node]*plan.Project{&join.Left: left, &join.Right: right} {
		if project != nil {
			*side = project.Input
		}
	}
	for _, project := range []*plan.Project{right, left} {
		if project == nil {
			continue
		}
		values := definitions(project.Items)
		for i := range items {
			items[i].Expr = plan.Substitute(items[i].Expr, values)
		}
		if join.On != nil {
			join.On = plan.Substitute(join.On, values)
		}
		if join.Lateral && project == left {
			join.Right = plan.SubstituteIn(join.Right, values)
		}
	}
	return flattenStep(&plan.Project{Input: flattenJoin(&join), Items: items})
}

// preserves says which sides of a join never have their columns replaced by NULLs.
func preserves(kind plan.JoinKind) (left, right bool) {
	return kind != plan.RightOuter && kind != plan.FullOuter, kind == plan.Inner || kind == plan.RightOuter
}

func isFiltering(kind plan.JoinKind) bool { return kind == plan.Semi || kind == plan.Anti }

// liftable is inlinable, except that a side which may be NULL-extended can only lend its columns.
func liftable(side plan.Node, preserved bool) *plan.Project {
	project := inlinable(side)
	if project == nil || preserved {
		return project
	}
	own := outputSet(project.Input)
	for _, item := range project.Items {
		if column, ok := item.Expr.(*plan.Column); !ok || !own[column] {
			return nil
		}
	}
	return project
}

// liftConditions moves filters out of a join's inputs: above the join from a preserved side, and
// into its condition from the side that is only searched.
func liftConditions(join plan.Join) plan.Node {
	var above []plan.Expr
	take := func(side *plan.Node) []plan.Expr {
		input, conditions := splitFilter(*side)
		if slices.ContainsFunc(conditions, isVolatile) {
			return nil
		}
		*side = input
		return conditions
	}
	if leftKept, _ := preserves(join.Kind); leftKept {
		above = take(&join.Left)
	}
	switch join.Kind {
	case plan.Inner:
		above, join.On = slices.Concat(above, take(&join.Right), plan.Conjuncts(join.On)), nil
	case plan.LeftOuter, plan.Semi, plan.Anti:
		join.On = plan.And(append(take(&join.Right), join.On)...)
	}
	join.Lateral = join.Lateral && plan.OuterRefs(join.Right).Meets(outputSet(join.Left))
	return plan.Where(expandInPlace(&join), above...)
}

// expandInPlace has a function in FROM work on batches of the rows to its left, where a lateral join would
// start it anew for each.
func expandInPlace(join *plan.Join) plan.Node {
	if function, ok := join.Right.(*plan.Expand); ok && join.Lateral && join.Kind == plan.Inner {
		if source, ok := function.Input.(*plan.Values); ok && len(source.Rows) == 1 && len(source.Columns) == 0 {
			return &plan.Expand{Input: join.Left, Calls: function.Calls, Ordinality: function.Ordinality}
		}
	}
	return join
}
