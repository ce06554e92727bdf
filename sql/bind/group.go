package bind

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// maxGroupingSets is PostgreSQL's limit.
const maxGroupingSets = 4096

// grouper builds a query's Aggregate, and restates the expressions above it in terms of its output.
type grouper struct {
	*binder
	scope *scope
	node  *plan.Aggregate
	// keys are the grouped expressions as they were bound, matching node.Keys.
	keys []plan.Expr
	// ungrouped is the columns of the Aggregate's input.
	ungrouped plan.ColumnSet
	// bySet has the value of each call that depends on the row's grouping set, as GROUPING(...) does.
	bySet map[*plan.Column]plan.Expr
}

// groupingCall is a GROUPING(...) that waits for the grouping sets to be known.
type groupingCall struct {
	column *plan.Column
	args   []plan.Expr
	at     int32
}

func (b *binder) grouping(node *pg.GroupingFunc, s *scope) plan.Expr {
	call := groupingCall{column: plan.NewColumn("grouping", types.Int4), at: node.Location}
	s = s.owner(func() { call.args = b.exprs(node.Args, s) })
	if s.permits&permitAggregates == 0 {
		fail(pgerr.GroupingError, node.Location, "grouping operations are not allowed in %s", s.clause)
	}
	if len(node.Args) > 31 {
		fail(pgerr.TooManyArguments, node.Location, "GROUPING must have fewer than 32 arguments")
	}
	for _, earlier := range s.level.groupings {
		if sameExprs(earlier.args, call.args) {
			return earlier.column
		}
	}
	s.level.groupings = append(s.level.groupings, call)
	return call.column
}

// groupBy binds the GROUP BY clause, which may be empty.
func (b *binder) groupBy(stmt *pg.SelectStmt, targets []target, s *scope) *grouper {
	g := &grouper{binder: b, scope: s, node: &plan.Aggregate{}}
	sets := [][]int{{}}
	for _, element := range stmt.GroupClause {
		sets = crossSets(sets, g.element(element, targets))
	}
	if stmt.GroupDistinct {
		slices.SortStableFunc(sets, slices.Compare)
		sets = slices.CompactFunc(sets, slices.Equal)
	}
	if len(sets) > 1 {
		g.node.Sets, g.node.SetIndex = sets, plan.NewColumn("grouping set", types.Int4)
	}
	return g
}

// element gives the grouping sets that one element of GROUP BY stands for.
func (g *grouper) element(node *pg.Node, targets []target) (sets [][]int) {
	set := node.GetGroupingSet()
	if set == nil {
		return [][]int{g.keyList(node, targets)}
	}
	sets = [][]int{{}}
	switch set.Kind {
	case pg.GroupingSetKind_GROUPING_SET_SETS:
		sets = nil
		for _, inner := range set.Content {
			sets = append(sets, g.element(inner, targets)...)
		}
	case pg.GroupingSetKind_GROUPING_SET_ROLLUP:
		for _, inner := range set.Content {
			sets = slices.Insert(sets, 0, slices.Concat(sets[0], g.keyList(inner, targets)))
		}
	case pg.GroupingSetKind_GROUPING_SET_CUBE:
		for _, inner := range set.Content {
			sets = crossSets(sets, [][]int{g.keyList(inner, targets), {}})
		}
	}
	return sets
}

func crossSets(lefts, rights [][]int) (sets [][]int) {
	if len(lefts)*len(rights) > maxGroupingSets {
		fail(pgerr.StatementTooComplex, nowhere, "too many grouping sets present (maximum %d)", maxGroupingSets)
	}
	for _, left := range lefts {
		for _, right := range rights {
			sets = append(sets, slices.Compact(slices.Sorted(slices.Values(slices.Concat(left, right)))))
		}
	}
	return sets
}

// keyList binds an expression, or a list in parentheses, and gives the positions of the keys.
func (g *grouper) keyList(node *pg.Node, targets []target) (positions []int) {
	if row := node.GetRowExpr(); row != nil && row.RowFormat == pg.CoercionForm_COERCE_IMPLICIT_CAST {
		for _, arg := range row.Args {
			positions = append(positions, g.keyList(arg, targets)...)
		}
		return positions
	}
	var e plan.Expr
	// Unlike in ORDER BY, an input column's name wins over a result column's.
	if f, home := g.scope.findField(bareName(node), location(node)); f == nil || home != g.scope {
		e = findTarget(node, targets, "GROUP BY")
	}
	if e == nil {
		e = g.expr(node, g.scope.in("GROUP BY", permitSets))
	}
	g.scope.level.refuseComputed(e, "GROUP BY", location(node))
	return []int{g.key(g.ordered(e, "equality", location(node)))}
}

// refuseComputed checks a result column that a clause beneath the aggregation refers to.
func (l *level) refuseComputed(e plan.Expr, clause string, at int32) {
	uses := plan.Uses(e)
	isUsed := func(call plan.FuncCall) bool { return uses[call.Column] }
	if slices.ContainsFunc(l.aggregates, isUsed) {
		fail(pgerr.GroupingError, at, "aggregate functions are not allowed in %s", clause)
	}
	if slices.ContainsFunc(l.windows, func(w *plan.Window) bool { return slices.ContainsFunc(w.Calls, isUsed) }) {
		fail(pgerr.WindowingError, at, "window functions are not allowed in %s", clause)
	}
}

// key finds or adds a grouped expression.
func (g *grouper) key(e plan.Expr) int {
	if i := indexOf(g.keys, e); i >= 0 {
		return i
	}
	compared := g.binder.key(e, builtin.UsesEquality)
	column := g.columnFor("key", compared)
	if source, ok := e.(*plan.Column); ok {
		column.Name, column.Qualifier = source.Name, source.Qualifier
	}
	g.keys, g.node.Keys = append(g.keys, e), append(g.node.Keys, plan.Item{Column: column, Expr: compared})
	return len(g.keys) - 1
}

// aggregateOver finishes the Aggregate, once all the query's expressions have been bound.
func (g *grouper) aggregateOver(input plan.Node) plan.Node {
	level := g.scope.level
	grouped, later := level.sets.split(g.keys)
	input, level.sets = grouped.over(input), later
	g.node.Input, g.node.Calls = input, level.aggregates
	g.ungrouped = plan.SetOf(input.Output()...)
	g.bySet = map[*plan.Column]plan.Expr{}
	for _, call := range level.groupings {
		g.bySet[call.column] = g.groupingValue(call)
	}
	for _, call := range level.aggregates {
		if call.Func.OrderedSet {
			g.bySet[call.Column] = g.orderedSetValue(call)
		}
	}
	return g.node
}

// groupingValue has a bit for each argument that the row's grouping set leaves out.
func (g *grouper) groupingValue(call groupingCall) plan.Expr {
	if !containsAll(g.keys, call.args) {
		fail(pgerr.GroupingError, call.at,
			"arguments to GROUPING must be grouping expressions of the associated query level")
	}
	if g.node.Sets == nil {
		return &plan.Const{Value: types.Int(0), T: types.Int4}
	}
	return g.perSet(types.Int4, mapped(g.node.Sets, func(set []int) types.Value {
		mask := 0
		for _, arg := range call.args {
			mask <<= 1
			if !slices.Contains(set, indexOf(g.keys, arg)) {
				mask |= 1
			}
		}
		return types.Int(mask)
	}))
}

// perSet picks the value at the position of the row's grouping set.
func (g *grouper) perSet(t *types.Type, values []types.Value) plan.Expr {
	array := types.NewArray(t, values)
	array.Dims[0].Lower = 0
	return &plan.Subscript{
		Array: &plan.Const{Value: types.Of(array), T: t.Array}, Upper: []plan.Expr{g.node.SetIndex}, T: t,
	}
}

// restate rewrites an expression over the Aggregate's input as one over its output.
func (g *grouper) restate(e plan.Expr) plan.Expr {
	if _, isConst := e.(*plan.Const); isConst && g.node.Sets == nil {
		return e
	}
	if i := indexOf(g.keys, e); i >= 0 {
		return plan.Unkeyed(g.node.Keys[i].Column)
	}
	switch column, isColumn := e.(*plan.Column); {
	case !isColumn:
		return mapParts(e, g.restate)
	case g.ungrouped[column]:
		return g.dependentColumn(column)
	default:
		return cmp.Or(g.bySet[column], e)
	}
}

// mapParts rewrites an expression's operands, and the outer columns that it uses if it is a subquery.
func mapParts(e plan.Expr, rewrite func(plan.Expr) plan.Expr) plan.Expr {
	if subquery, ok := e.(*plan.Subquery); ok {
		outer := map[*plan.Column]plan.Expr{}
		for column := range plan.OuterRefs(subquery.Plan) {
			outer[column] = rewrite(column)
		}
		e = subquery.WithPlan(plan.SubstituteIn(subquery.Plan, outer))
	}
	return plan.MapOperands(e, rewrite)
}

// dependentColumn allows a column that is not grouped if its table's primary key is.
func (g *grouper) dependentColumn(column *plan.Column) plan.Expr {
	name := column.Name
	for _, item := range g.scope.items {
		i := slices.IndexFunc(item.fields, func(f field) bool { return f.expr == column && f.owner == item })
		if i < 0 {
			continue
		}
		name = item.alias + "." + item.fields[i].name
		if item.scan != nil && g.groupsPrimaryKey(item.scan) {
			g.mentions.relyOnKey(item.scan.Table)
			position := g.key(column)
			for i := range g.node.Sets {
				g.node.Sets[i] = append(g.node.Sets[i], position)
			}
			return plan.Unkeyed(g.node.Keys[position].Column)
		}
	}
	at := cmp.Or(g.scope.level.firstUse[column], nowhere)
	panic(problem(pgerr.GroupingError, at,
		"column \"%s\" must appear in the GROUP BY clause or be used in an aggregate function", name))
}

func (g *grouper) groupsPrimaryKey(scan *plan.Scan) bool {
	primary := scan.Table.PrimaryKey()
	return primary != nil && !primary.Deferrable && !slices.ContainsFunc(primary.Keys, func(key catalog.IndexKey) bool {
		position := indexOf(g.keys, scan.Columns[scan.Table.Position(key.Column)])
		return position < 0 ||
			slices.ContainsFunc(g.node.Sets, func(set []int) bool { return !slices.Contains(set, position) })
	})
}
