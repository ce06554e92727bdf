package bind

import (
	"fmt"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// target is an entry of a select list or of RETURNING.
type target struct {
	name string
	expr plan.Expr
}

func (b *binder) selectStmt(stmt *pg.SelectStmt, outer *scope, place placement) output {
	b.descend()
	defer b.ascend()
	if stmt.IntoClause != nil {
		fail(pgerr.SyntaxError, stmt.IntoClause.Rel.Location, "SELECT ... INTO is not allowed here")
	}
	return b.with(stmt.WithClause, outer, place, func(outer *scope) output {
		switch {
		case stmt.Op != pg.SetOperation_SETOP_NONE:
			return b.orderResult(stmt, b.setOperation(stmt, outer), outer)
		case len(stmt.ValuesLists) > 0:
			return b.orderResult(stmt, b.values(stmt.ValuesLists, outer), outer)
		}
		return b.plainSelect(stmt, newScope(outer), place)
	})
}

// plainSelect binds all the expressions first, since they decide which operators are needed, and
// then stacks the operators in SQL's order of evaluation.
func (b *binder) plainSelect(stmt *pg.SelectStmt, s *scope, place placement) output {
	level := s.level
	level.windowDefs = uniqueWindows(stmt.WindowClause)
	input := b.from(stmt.FromClause, s)
	where := b.where(stmt.WhereClause, s, place == asStatement)
	if len(stmt.GroupClause) > 0 || len(stmt.DistinctClause) > 0 {
		level.subqueries = map[string]output{}
	}
	targets := b.targets(&stmt.TargetList, s.in("the select list", permitAll))
	untyped := b.settleTargets(targets, place)
	having := b.condition(stmt.HavingClause, s.in("HAVING", permitAggregates), "HAVING")
	tail := b.tail(stmt, targets, s)
	groups := b.groupBy(stmt, targets, s)
	isGrouped := len(stmt.GroupClause) > 0 || having != nil || len(level.aggregates) > 0 || len(level.groupings) > 0
	tail.lock = b.locking(stmt, s, isGrouped, plan.And(where, joinConditions(input)), targets)
	keysUseSets := level.sets.supplyAny(slices.Concat(sortExprs(tail.order), tail.distinct, groups.keys))

	node := plan.Where(input, where)
	if isGrouped {
		node = groups.aggregateOver(node)
	}
	aggregated := node
	node = plan.Where(node, having)
	for _, window := range level.windows {
		window.Input = node
		node = window
	}
	// As in PostgreSQL, an ordered query sorts and picks its rows first, unless that takes a set's elements.
	if len(stmt.SortClause) > 0 && !keysUseSets {
		tail.sets = level.sets
	} else {
		node = level.sets.over(node)
	}
	if isGrouped {
		node = restateAbove(node, aggregated, groups.restate)
		tail.restate(groups.restate)
		tail.sets.restate(groups.restate)
		for i := range targets {
			targets[i].expr = groups.restate(targets[i].expr)
		}
	}
	width := len(targets)
	if stmt == b.cursorQuery {
		targets = append(targets, b.placeTargets(s, tail, isGrouped)...)
	}
	result := b.finish(node, targets, tail)
	result.columns = result.columns[:width]
	result.from = s
	for i := 0; i < len(result.columns) && place != asOperand; i++ {
		result.columns[i].Collating = result.columns[i].Collating.Weakened()
	}
	for i, literal := range untyped {
		if result.untyped == nil {
			result.untyped = map[*plan.Column]plan.Expr{}
		}
		result.untyped[result.columns[i]] = literal
	}
	return result
}

// restateAbove rewrites the expressions of the nodes that stand on base.
func restateAbove(node, base plan.Node, restate func(plan.Expr) plan.Expr) plan.Node {
	if node == base {
		return node
	}
	return plan.MapNode(node, func(input plan.Node) plan.Node { return restateAbove(input, base, restate) }, restate)
}

func (b *binder) where(node *pg.Node, s *scope, lift bool) plan.Expr {
	if lift {
		return b.condition(node, s.in("WHERE", permitLifting), "WHERE")
	}
	return b.condition(node, s.in("WHERE"), "WHERE")
}

// maxTargets is PostgreSQL's limit on a select list.
const maxTargets = 1664

// targets takes the list by address so that the renamer can spell out its stars.
func (b *binder) targets(list *[]*pg.Node, s *scope) (targets []target) {
	var spelled []*pg.Node
	for _, node := range *list {
		entry := node.GetResTarget()
		if fields, expanded := b.expandStar(entry.Val, s); expanded {
			targets = append(targets, mapped(fields, func(f field) target { return target{f.name, f.expr} })...)
			spelled = append(spelled, b.renamer.star(node, fields, s)...)
			continue
		}
		name := targetLabel(entry)
		targets = append(targets, target{name, b.expr(entry.Val, s)})
		spelled = append(spelled, b.renamer.keepLabel(node, name))
	}
	if len(targets) > maxTargets {
		fail(pgerr.TooManyColumns, nowhere, "target lists can have at most %d entries", maxTargets)
	}
	if b.renamer != nil {
		*list = spelled
	}
	return targets
}

// settleTargets makes text of untyped literals, or for an operand sets them aside by position.
func (b *binder) settleTargets(targets []target, place placement) (untyped map[int]plan.Expr) {
	for i, t := range targets {
		switch {
		case t.expr.Type() != types.Unknown:
		case place != asOperand:
			targets[i].expr = b.known(t.expr)
		default:
			if untyped == nil {
				untyped = map[int]plan.Expr{}
			}
			untyped[i], targets[i].expr = t.expr, plan.Null(types.Text)
		}
	}
	return untyped
}

// findTarget reads a position or a result column's name, and gives nil for any other expression.
func findTarget(node *pg.Node, targets []target, clause string) (found plan.Expr) {
	if constant := node.GetAConst(); constant != nil {
		if constant.GetIval() == nil {
			fail(pgerr.SyntaxError, constant.Location, "non-integer constant in %s", clause)
		}
		position := int(constant.GetIval().Ival)
		if position < 1 || position > len(targets) {
			fail(pgerr.InvalidColumnReference, constant.Location, "%s position %d is not in select list",
				clause, position)
		}
		return targets[position-1].expr
	}
	name := bareName(node)
	for _, t := range targets {
		if name == "" || t.name != name {
			continue
		}
		if found != nil && !plan.Equal(found, t.expr) {
			fail(pgerr.AmbiguousColumn, location(node), "%s \"%s\" is ambiguous", clause, name)
		}
		found = t.expr
	}
	return found
}

// projectTargets makes the result columns.
func (b *binder) projectTargets(input plan.Node, targets []target) output {
	columns := mapped(targets, func(t target) *plan.Column { return b.columnFor(t.name, t.expr) })
	return output{node: project(input, columns, targetExprs(targets)), columns: columns}
}

func targetExprs(targets []target) []plan.Expr {
	return mapped(targets, func(t target) plan.Expr { return t.expr })
}

func (b *binder) values(lists []*pg.Node, outer *scope) output {
	s, first := newScope(outer).in("VALUES"), lists[0].GetList().Items
	rows := mapped(lists, func(list *pg.Node) []plan.Expr { return b.starredList(&list.GetList().Items, s) })
	for i, row := range rows {
		if len(row) != len(rows[0]) {
			fail(pgerr.SyntaxError, location(lists[i].GetList().Items[0]), "VALUES lists must all be the same length")
		}
	}
	node := &plan.Values{Rows: rows}
	for i := range rows[0] {
		cells := b.unify(mapped(rows, func(row []plan.Expr) plan.Expr { return row[i] }), "VALUES",
			location(first[min(i, len(first)-1)]))
		for r, cell := range cells {
			rows[r][i] = cell
		}
		node.Columns = append(node.Columns, b.commonColumn(fmt.Sprint("column", i+1), cells))
	}
	return output{node: node, columns: node.Columns}
}

// commonColumn makes a column that takes its values from several expressions of one type.
func (b *binder) commonColumn(name string, sources []plan.Expr) *plan.Column {
	column := &plan.Column{Name: name, T: sources[0].Type(), Mod: plan.CommonMod(sources)}
	column.Collating = collatingOf(nowhere, sources...).Weakened()
	if fields := b.fieldsAmong(sources); fields != nil {
		b.rowFields[column] = fields
	}
	return column
}
