package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
)

// unhashable are the types whose duplicates PostgreSQL refuses to remove in a recursion.
var unhashable = []string{"bit", "varbit", "money", "tsvector", "tsquery"}

// recursive binds a query of WITH RECURSIVE, which need not in fact refer to itself.
func (b *binder) recursive(def *pg.CommonTableExpr, outer *scope) output {
	stmt, self := def.Ctequery.GetSelectStmt(), &cte{def: def, shared: &plan.Shared{Name: def.Ctename}, isSelf: true}
	s := newScope(outer)
	s.ctes = []*cte{self}
	if stmt.Op != pg.SetOperation_SETOP_UNION {
		return b.plainCTE(def, s)
	}
	return b.with(stmt.WithClause, s, asSubquery, func(s *scope) output {
		seed := b.selectStmt(stmt.Larg, s, asSubquery)
		self.define(seed, b)
		trail := b.newTrail(self)
		step := b.selectStmt(stmt.Rarg, s, asOperand)
		if self.scans == 0 {
			requireNoTrail(def)
			return b.orderResult(stmt, b.combine(stmt, seed, step), s)
		}
		checkRecursion(stmt, step.node, self)
		_, steps, columns := b.align(stmt, seed, step)
		for i, column := range columns {
			if !stmt.All && slices.Contains(unhashable, elementOf(column.T.Base()).Name) {
				panic(unsupported(def.Location, "a recursive UNION without ALL over the type %s", column.T.Display))
			}
			if first := seed.columns[i]; first.T.OID != column.T.OID || first.Mod != column.Mod {
				panic(problem(pgerr.DatatypeMismatch, def.Location,
					"recursive query \"%s\" column %d has type %s in non-recursive term but type %s overall",
					def.Ctename, i+1, first.T.Format(first.Mod), column.T.Format(column.Mod)).
					hint("Cast the output of the non-recursive term to the correct type."))
			}
			b.checkRecursiveCollation(def, seed.columns[i], column, !stmt.All)
		}
		node := &plan.Recursive{
			Shared: self.shared, Seed: seed.node, Step: b.operand(step, steps), Distinct: !stmt.All, Columns: columns,
		}
		trail.addTo(node)
		return output{node: node, columns: node.Columns}
	})
}

func (b *binder) checkRecursiveCollation(def *pg.CommonTableExpr, first, overall *plan.Column, distinct bool) {
	if plan.CollatingOf(first).Collation.OID() != plan.CollatingOf(overall).Collation.OID() {
		panic(problem(pgerr.CollationMismatch, def.Location,
			`recursive query "%s" column "%s" has another collation in its non-recursive term than overall`,
			def.Ctename, first.Name).hint("Use the COLLATE clause to set the collation of the non-recursive term."))
	}
	if distinct && b.key(overall, builtin.UsesEquality) != plan.Expr(overall) {
		panic(unsupported(def.Location, "a recursive UNION under a nondeterministic collation"))
	}
}

// checkRecursion refuses a self-reference in the places where working round by round gives wrong rows.
func checkRecursion(stmt *pg.SelectStmt, step plan.Node, self *cte) {
	if self.scans > 1 {
		fail(pgerr.InvalidRecursion, self.def.Location,
			"recursive reference to query \"%s\" must not appear more than once", self.def.Ctename)
	}
	if len(stmt.SortClause) > 0 || stmt.LimitCount != nil || stmt.LimitOffset != nil {
		panic(unsupported(self.def.Location, "ORDER BY, LIMIT or OFFSET in a recursive query"))
	}
	if len(stmt.LockingClause)+len(stmt.Larg.LockingClause)+len(stmt.Rarg.LockingClause) > 0 {
		fail(pgerr.FeatureNotSupported, nowhere, "FOR UPDATE/SHARE in a recursive query is not implemented")
	}
	refuse := func(within plan.Node, place string) {
		plan.Walk(within, func(node plan.Node) {
			if scan, ok := node.(*plan.SharedScan); ok && scan.Shared == self.shared {
				fail(pgerr.InvalidRecursion, self.def.Location,
					"recursive reference to query \"%s\" must not appear within %s", self.def.Ctename, place)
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
