package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// trail is the columns that SEARCH and CYCLE add to a recursive query.
type trail struct {
	*binder
	self    *cte
	columns []trailColumn
	// goOn says whether the recursion continues from a row, given its added columns. It may be nil.
	goOn func(added []plan.Expr) plan.Expr
}

// trailColumn computes its value in a row. added has the added columns of the row from which this
// one was reached, and is nil in the first round.
type trailColumn func(row, added []plan.Expr) plan.Expr

func requireNoTrail(def *pg.CommonTableExpr) {
	if def.SearchClause != nil || def.CycleClause != nil {
		fail(pgerr.SyntaxError, def.Location, "WITH query is not recursive")
	}
}

// newTrail declares the added columns, so that the query's reference to itself carries them.
func (b *binder) newTrail(self *cte) *trail {
	t := &trail{binder: b, self: self}
	if self.def.SearchClause != nil || self.def.CycleClause != nil {
		checkTerms(self.def)
	}
	if search := self.def.SearchClause; search != nil {
		key := t.keyOf(search.SearchColList, search.Location)
		if search.SearchBreadthFirst {
			t.declare(search.SearchSeqColumn, t.depth(key))
		} else {
			t.declare(search.SearchSeqColumn, t.path(key, 0))
		}
	}
	if cycle := self.def.CycleClause; cycle != nil {
		t.declareCycle(cycle)
	}
	return t
}

// checkTerms requires plain terms, of which the second itself reads the rows of the round before.
func checkTerms(def *pg.CommonTableExpr) {
	const message = "with a SEARCH or CYCLE clause, the %s side of the UNION must be a SELECT"
	hides := func(node *pg.Node) bool { return node.GetCommonTableExpr().Ctename == def.Ctename }
	switch union := def.Ctequery.GetSelectStmt(); {
	case union.Larg.Larg != nil:
		fail(pgerr.FeatureNotSupported, def.Location, message, "left")
	case union.Rarg.Larg != nil:
		fail(pgerr.SyntaxError, def.Location, message, "right")
	case slices.ContainsFunc(union.Rarg.WithClause.GetCtes(), hides):
		panic(errNotAtTopLevel(def.Location))
	}
}

func errNotAtTopLevel(at int32) failure {
	return unsupported(at, "SEARCH or CYCLE with a recursive reference that is not at the top level of its term")
}

func (t *trail) declare(name string, value trailColumn) {
	if slices.ContainsFunc(t.self.columns, func(c *plan.Column) bool { return c.Name == name }) {
		fail(pgerr.SyntaxError, t.self.def.Location, "column name \"%s\" already used in WITH query column list", name)
	}
	t.self.columns = append(t.self.columns, t.columnFor(name, value(exprsOf(t.self.columns), nil)))
	t.columns = append(t.columns, value)
	t.self.hidden++
}

// keyOf gives the function that picks the listed columns from a row.
func (t *trail) keyOf(list []*pg.Node, at int32) func(row []plan.Expr) []plan.Expr {
	positions := mapped(words(list), func(name string) int {
		position := slices.IndexFunc(t.self.columns, func(c *plan.Column) bool { return c.Name == name })
		if position < 0 {
			fail(pgerr.SyntaxError, at, "column \"%s\" not in WITH query column list", name)
		}
		return position
	})
	if len(slices.Compact(slices.Sorted(slices.Values(positions)))) < len(positions) {
		fail(pgerr.DuplicateColumn, at, "a column of SEARCH or CYCLE is specified more than once")
	}
	return func(row []plan.Expr) []plan.Expr { return mapped(positions, func(i int) plan.Expr { return row[i] }) }
}

// path is the array of the keys on the way to a row. position is its own among the added columns.
func (t *trail) path(key func([]plan.Expr) []plan.Expr, position int) trailColumn {
	return func(row, added []plan.Expr) plan.Expr {
		here := makeArray(types.Row.Array, []plan.Expr{makeRow(key(row))})
		if added == nil {
			return here
		}
		return t.callBuiltin("array_cat", nowhere, added[position], here)
	}
}

// depth is a row value of the round's number and the key.
func (t *trail) depth(key func([]plan.Expr) []plan.Expr) trailColumn {
	return func(row, added []plan.Expr) plan.Expr {
		var round plan.Expr = &plan.Const{Value: types.Int(0), T: types.Int8}
		if added != nil {
			round = t.operator("+", nowhere, fieldOf(added[0], 0, types.Int8),
				&plan.Const{Value: types.Int(1), T: types.Int8})
		}
		return makeRow(append([]plan.Expr{round}, key(row)...))
	}
}

func (t *trail) declareCycle(cycle *pg.CTECycleClause) {
	at, key, mark := cycle.Location, t.keyOf(cycle.CycleColList, cycle.Location), len(t.columns)
	marks := t.unify(t.exprs([]*pg.Node{cycle.CycleMarkValue, cycle.CycleMarkDefault}, newScope(nil).in("CYCLE")),
		"CYCLE", at)
	t.declare(cycle.CycleMarkColumn, func(row, added []plan.Expr) plan.Expr {
		if added == nil {
			return marks[1]
		}
		seen := t.quantified("=", makeRow(key(row)), added[mark+1], false, at)
		return &plan.Case{Whens: []plan.When{{If: seen, Then: marks[0]}}, Else: marks[1]}
	})
	t.declare(cycle.CyclePathColumn, t.path(key, mark+1))
	t.goOn = func(added []plan.Expr) plan.Expr { return t.predicate("<>", added[mark], marks[0], at) }
}

// addTo computes the added columns in both terms.
func (t *trail) addTo(node *plan.Recursive) {
	if len(t.columns) == 0 {
		return
	}
	width := len(node.Columns)
	added := t.self.lastScan.Columns[width:]
	step := exposing(node.Step, added, t.self.def.Location)
	if t.goOn != nil {
		step = plan.Where(step, t.goOn(exprsOf(added)))
	}
	node.Seed, node.Step = t.extend(node.Seed, width, nil), t.extend(step, width, exprsOf(added))
	node.Columns = append(node.Columns, t.copyColumns(t.self.columns[width:])...)
}

func (t *trail) extend(term plan.Node, width int, added []plan.Expr) plan.Node {
	row := exprsOf(term.Output()[:width])
	values := slices.Concat(row, mapped(t.columns, func(column trailColumn) plan.Expr { return column(row, added) }))
	return project(term, t.copyColumns(t.self.columns), values)
}

// exposing passes columns up through the projections that would drop them.
func exposing(node plan.Node, columns []*plan.Column, at int32) plan.Node {
	if slices.Contains(node.Output(), columns[0]) {
		return node
	}
	projection, ok := node.(*plan.Project)
	if !ok {
		panic(errNotAtTopLevel(at))
	}
	return &plan.Project{
		Input: exposing(projection.Input, columns, at), Items: slices.Concat(projection.Items, plan.Pass(columns...)),
	}
}
