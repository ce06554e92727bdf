package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

func (b *binder) aggregateCall(node *pg.FuncCall, s *scope) plan.Expr {
	var call plan.FuncCall
	home := s.owner(func() { call = b.aggregate(node, s.in("aggregate function calls")) })
	uses := plan.Uses(slices.Concat(call.Args, sortExprs(call.Order), []plan.Expr{call.Filter})...)
	isNested := slices.ContainsFunc(home.level.aggregates, func(inner plan.FuncCall) bool { return uses[inner.Column] })
	switch {
	case isNested || home.clause == "aggregate function calls":
		fail(pgerr.GroupingError, node.Location, "aggregate function calls cannot be nested")
	case home.permits&permitAggregates == 0:
		fail(pgerr.GroupingError, node.Location, "aggregate functions are not allowed in %s", home.clause)
	case call.Func.Aggregate == nil:
		fail(pgerr.WrongObjectType, node.Location, "window function %s requires an OVER clause", call.Func.Name)
	}
	return addCall(&home.level.aggregates, call)
}

// owner binds an aggregate's arguments, and gives the query that it belongs to: the innermost whose columns they use.
func (s *scope) owner(bind func()) *scope {
	var references []int
	for outer := s; outer != nil; outer = outer.parent {
		references = append(references, outer.level.references)
	}
	bind()
	for i, outer := 0, s; outer != nil; i, outer = i+1, outer.parent {
		if outer.level.references != references[i] {
			return outer
		}
	}
	return s
}

// addCall appends a call unless its twin is there, and returns the column of the one that stays.
func addCall(calls *[]plan.FuncCall, call plan.FuncCall) *plan.Column {
	for _, earlier := range *calls {
		if sameFunction(earlier.Func, call.Func) && earlier.Distinct == call.Distinct &&
			sameExprs(earlier.Args, call.Args) && plan.Equal(earlier.Filter, call.Filter) &&
			sameOrder(earlier.Order, call.Order) {
			return earlier.Column
		}
	}
	*calls = append(*calls, call)
	return call.Column
}

func sameOrder(a, b []plan.SortKey) bool {
	return slices.EqualFunc(a, b, func(x, y plan.SortKey) bool {
		return x.Descending == y.Descending && x.NullsFirst == y.NullsFirst && plan.Equal(x.Expr, y.Expr)
	})
}

// aggregate binds the call of an aggregate or window function, apart from any OVER clause.
func (b *binder) aggregate(node *pg.FuncCall, s *scope) plan.FuncCall {
	args, names := b.arguments(node, s)
	order := b.sortKeys(node.AggOrder, func(key *pg.Node) plan.Expr { return b.expr(key, s) })
	if node.AggWithinGroup {
		args = append(args, sortExprs(order)...)
	}
	resolved := b.resolveCall(node, args, names, "function")
	checkAggregateForm(node, resolved.function)
	b.noteFunction(node, resolved.function)
	if resolved.function.Hypothetical {
		resolved.args = b.hypotheticalArgs(node, args, len(order))
	}
	call := plan.FuncCall{
		Column: resultColumn(resolved.function.Name, resolved.result, args), Func: resolved.function,
		Args:     resolved.args,
		Distinct: node.AggDistinct, Order: order, Filter: b.condition(node.AggFilter, s.in("FILTER"), "FILTER"),
	}
	if fields := b.fieldsAmong(args); fields != nil && call.Func.ID == 0 {
		b.rowFields[call.Column] = fields
	}
	if call.Distinct {
		for _, arg := range call.Args {
			b.ordered(arg, "equality", node.Location)
		}
		if !containsAll(args, sortExprs(order)) {
			fail(pgerr.InvalidColumnReference, location(node.AggOrder[0].GetSortBy().Node),
				"in an aggregate with DISTINCT, ORDER BY expressions must appear in argument list")
		}
		call.Args = b.distinctArgs(call)
	}
	call.Order = b.keyedOrder(order)
	return call
}

// distinctArgs are in the order of their collations, in which the aggregate then sees them.
func (b *binder) distinctArgs(call plan.FuncCall) []plan.Expr {
	use := builtin.UsesOrder
	if call.Column.T == types.Int8 { // a count shows no order
		use = builtin.UsesEquality
	}
	return b.keys(mapped(call.Args, plan.Unkeyed), use)
}

// hypotheticalArgs gives each direct argument and its sort key their common type.
func (b *binder) hypotheticalArgs(node *pg.FuncCall, args []plan.Expr, keys int) []plan.Expr {
	if len(args) != 2*keys {
		fail(pgerr.UndefinedFunction, node.Location,
			"a hypothetical-set aggregate needs one direct argument for each ordering column")
	}
	for i := range keys {
		pair := b.unify([]plan.Expr{args[i], args[keys+i]}, "WITHIN GROUP", node.Location)
		c := b.collation(node.Location, pair...)
		args[i], args[keys+i] = plan.Keyed(pair[0], c), plan.Keyed(pair[1], c)
	}
	return args
}

func checkAggregateForm(node *pg.FuncCall, function *builtin.Function) {
	refuse := func(format string) { fail(pgerr.WrongObjectType, node.Location, format, function.Name) }
	switch {
	case function.Aggregate == nil && function.Window == nil:
		refuse("OVER specified, but %s is not a window function nor an aggregate function")
	case function.OrderedSet && !node.AggWithinGroup:
		refuse("WITHIN GROUP is required for ordered-set aggregate %s")
	case !function.OrderedSet && node.AggWithinGroup:
		refuse("%s is not an ordered-set aggregate, so it cannot have WITHIN GROUP")
	case function.Aggregate != nil && len(function.Args) == 0 && !node.AggStar:
		refuse("%s(*) must be used to call a parameterless aggregate function")
	}
}

func indexOf(exprs []plan.Expr, e plan.Expr) int {
	return slices.IndexFunc(exprs, func(other plan.Expr) bool { return plan.Equal(other, e) })
}

func containsAll(exprs, wanted []plan.Expr) bool {
	return !slices.ContainsFunc(wanted, func(e plan.Expr) bool { return indexOf(exprs, e) < 0 })
}
