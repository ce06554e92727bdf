package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
)

// cte is a query named by WITH.
type cte struct {
	def    *pg.CommonTableExpr
	shared *plan.Shared
	// columns is nil until the query is bound, and for a write without RETURNING.
	columns []*plan.Column
	body    plan.Node
	scans   int
}

func (c *cte) writes() bool { return c.def.Ctequery.GetSelectStmt() == nil }

// with binds a WITH clause, which may be absent, around the statement that body binds.
func (b *binder) with(clause *pg.WithClause, outer *scope, place placement, body func(*scope) output) output {
	if clause == nil {
		return body(outer)
	}
	s := newScope(outer)
	for _, node := range clause.Ctes {
		def := node.GetCommonTableExpr()
		c := &cte{def: def, shared: &plan.Shared{Name: def.Ctename}}
		switch {
		case slices.ContainsFunc(s.ctes, func(earlier *cte) bool { return earlier.def.Ctename == def.Ctename }):
			fail(pgerr.DuplicateAlias, def.Location, "WITH query name \"%s\" specified more than once", def.Ctename)
		case c.writes() && place != asStatement:
			fail(pgerr.FeatureNotSupported, def.Location, "WITH clause containing a data-modifying statement must be at the top level")
		case def.SearchClause != nil || def.CycleClause != nil:
			panic(unsupported(def.Location, "SEARCH or CYCLE"))
		case clause.Recursive && !c.writes():
			c.define(b.recursive(def, s), b)
		default:
			c.define(b.query(def.Ctequery, s, asSubquery), b)
		}
		s.ctes = append(s.ctes, c)
	}
	result := body(s)
	for _, c := range slices.Backward(s.ctes) {
		result.node = c.attach(result.node)
	}
	return result
}

func (c *cte) define(query output, b *binder) {
	names := words(c.def.Aliascolnames)
	if len(names) > len(query.columns) {
		fail(pgerr.InvalidColumnReference, c.def.Location, "WITH query \"%s\" has %d columns available but %d columns specified", c.def.Ctename, len(query.columns), len(names))
	}
	c.body = query.node
	if query.columns != nil {
		c.columns = b.copyColumns(query.columns)
	}
	for i, name := range names {
		c.columns[i].Name = name
	}
}

// attach makes the query available to its readers. One that is read once, and has no effects,
// takes its reader's place, where the optimiser can see into it.
func (c *cte) attach(input plan.Node) plan.Node {
	switch {
	case c.writes():
	case c.scans == 0:
		return input
	case c.scans == 1 && c.def.Ctematerialized != pg.CTEMaterialize_CTEMaterializeAlways && plan.TreeVolatility(c.body) < builtin.Volatile:
		return plan.Transform(input, func(node plan.Node) plan.Node {
			if scan, ok := node.(*plan.SharedScan); ok && scan.Shared == c.shared {
				return project(c.body, scan.Columns, exprsOf(c.body.Output()))
			}
			return node
		})
	}
	return &plan.With{Shared: c.shared, Body: c.body, Input: input, Writes: c.writes()}
}

// recursive binds a query of WITH RECURSIVE, which need not in fact refer to itself.
func (b *binder) recursive(def *pg.CommonTableExpr, outer *scope) output {
	stmt, self := def.Ctequery.GetSelectStmt(), &cte{def: def, shared: &plan.Shared{Name: def.Ctename}}
	s := newScope(outer)
	s.ctes = []*cte{self}
	if stmt.Op != pg.SetOperation_SETOP_UNION {
		return b.selectStmt(stmt, s, asSubquery)
	}
	return b.with(stmt.WithClause, s, asSubquery, func(s *scope) output {
		seed := b.selectStmt(stmt.Larg, s, asSubquery)
		self.define(seed, b)
		step := b.selectStmt(stmt.Rarg, s, asOperand)
		switch {
		case self.scans == 0:
			return b.orderResult(stmt, b.combine(stmt, seed, step), s)
		case self.scans > 1:
			fail(pgerr.InvalidRecursion, def.Location, "recursive reference to query \"%s\" must not appear more than once", def.Ctename)
		case len(stmt.SortClause) > 0 || stmt.LimitCount != nil || stmt.LimitOffset != nil:
			panic(unsupported(def.Location, "ORDER BY, LIMIT or OFFSET in a recursive query"))
		}
		checkRecursion(step.node, self)
		_, steps, columns := b.align(stmt, seed, step)
		for i, column := range columns {
			if first := seed.columns[i]; first.T.OID != column.T.OID {
				panic(problem(pgerr.DatatypeMismatch, def.Location, "recursive query \"%s\" column %d has type %s in non-recursive term but type %s overall",
					def.Ctename, i+1, first.T.Display, column.T.Display).hint("Cast the output of the non-recursive term to the correct type."))
			}
		}
		node := &plan.Recursive{Shared: self.shared, Seed: seed.node, Step: b.operand(step, steps), Distinct: !stmt.All, Columns: columns}
		return output{node: node, columns: columns}
	})
}

// checkRecursion refuses a self-reference in the places where working round by round gives wrong rows.
func checkRecursion(step plan.Node, self *cte) {
	refuse := func(within plan.Node, place string) {
		plan.Walk(within, func(node plan.Node) {
			if scan, ok := node.(*plan.SharedScan); ok && scan.Shared == self.shared {
				fail(pgerr.InvalidRecursion, self.def.Location, "recursive reference to query \"%s\" must not appear within %s", self.def.Ctename, place)
			}
		})
	}
	plan.Walk(step, func(node plan.Node) {
		switch node := node.(type) {
		case *plan.Aggregate:
			if len(node.Calls) > 0 {
				refuse(node.Input, "an aggregation")
			}
		case *plan.Join:
			if node.Kind == plan.RightOuter || node.Kind == plan.FullOuter {
				refuse(node.Left, "an outer join")
			}
			if node.Kind != plan.Inner && node.Kind != plan.RightOuter {
				refuse(node.Right, "an outer join")
			}
		}
		for _, e := range plan.Exprs(node) {
			plan.Visit(e, func(e plan.Expr) bool {
				if subquery, ok := e.(*plan.Subquery); ok {
					refuse(subquery.Plan, "a subquery")
				}
				return true
			})
		}
	})
}

// findCTE looks for the WITH query that a relation's name means.
func (s *scope) findCTE(name *pg.RangeVar) *cte {
	for ; s != nil && name.Schemaname == ""; s = s.parent {
		for _, c := range s.ctes {
			if c.def.Ctename == name.Relname {
				return c
			}
		}
	}
	return nil
}

func (b *binder) scanCTE(c *cte, name *pg.RangeVar) (plan.Node, *fromItem) {
	switch {
	case c.body == nil:
		fail(pgerr.InvalidRecursion, name.Location, "recursive query \"%s\" does not have the form non-recursive-term UNION [ALL] recursive-term", name.Relname)
	case c.columns == nil:
		fail(pgerr.FeatureNotSupported, name.Location, "WITH query \"%s\" does not have a RETURNING clause", name.Relname)
	}
	c.scans++
	scan := &plan.SharedScan{Shared: c.shared, Columns: b.copyColumns(c.columns)}
	for i := range scan.Columns {
		scan.Positions = append(scan.Positions, i)
	}
	return scan, newItem(name.Relname, scan.Columns).rename(name.Alias)
}
