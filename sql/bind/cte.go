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
	// bind is set until binding starts. In WITH RECURSIVE a query is bound when it is first needed.
	bind func()
	// isSelf marks what a recursive query's name means inside it.
	isSelf bool
	// hidden counts the last columns, which a recursive query's own reference does not offer.
	hidden int
	// lastScan is the latest reference.
	lastScan *plan.SharedScan
}

func (c *cte) writes() bool { return c.def.Ctequery.GetSelectStmt() == nil }

// maxInlined bounds the queries of one WITH that are planned as part of their readers. Planning a
// chain of them takes time by the square of its length.
const maxInlined = 250

// with binds a WITH clause, which may be absent, around the statement that body binds.
func (b *binder) with(clause *pg.WithClause, outer *scope, place placement, body func(*scope) output) output {
	if clause == nil {
		return body(outer)
	}
	s := newScope(outer)
	// bound has each query after those that it reads.
	var bound []*cte
	for _, node := range clause.Ctes {
		c := newCTE(node.GetCommonTableExpr(), s, place)
		b.renamer.withQuery(c.def.Ctename)
		c.bind = func() {
			c.bind = nil
			if clause.Recursive && !c.writes() {
				c.define(b.recursive(c.def, s), b)
			} else {
				c.define(b.plainCTE(c.def, s), b)
			}
			bound = append(bound, c)
		}
		if !clause.Recursive {
			c.bind()
		}
		s.ctes = append(s.ctes, c)
	}
	for _, c := range s.ctes {
		c.ensureBound()
	}
	result := body(s)
	for i, c := range slices.Backward(bound) {
		b.checkCancelled()
		result.node = c.attach(result.node, len(bound)-i <= maxInlined)
	}
	return result
}

func newCTE(def *pg.CommonTableExpr, s *scope, place placement) *cte {
	c := &cte{def: def, shared: &plan.Shared{Name: def.Ctename}}
	if slices.ContainsFunc(s.ctes, func(earlier *cte) bool { return earlier.def.Ctename == def.Ctename }) {
		fail(pgerr.DuplicateAlias, def.Location, "WITH query name \"%s\" specified more than once", def.Ctename)
	}
	if c.writes() && place != asStatement {
		fail(pgerr.FeatureNotSupported, def.Location,
			"WITH clause containing a data-modifying statement must be at the top level")
	}
	return c
}

func (c *cte) ensureBound() {
	if c.bind != nil {
		c.bind()
	}
}

func (b *binder) plainCTE(def *pg.CommonTableExpr, s *scope) output {
	requireNoTrail(def)
	return b.query(def.Ctequery, s, asSubquery)
}

func (c *cte) define(query output, b *binder) {
	names := words(c.def.Aliascolnames)
	if len(names) > len(query.columns) {
		fail(pgerr.InvalidColumnReference, c.def.Location,
			"WITH query \"%s\" has %d columns available but %d columns specified", c.def.Ctename,
			len(query.columns), len(names))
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
func (c *cte) attach(input plan.Node, mayInline bool) plan.Node {
	switch {
	case c.writes():
	case c.scans == 0:
		return input
	case !mayInline:
	case c.scans == 1 && c.def.Ctematerialized != pg.CTEMaterialize_CTEMaterializeAlways &&
		plan.TreeVolatility(c.body) < builtin.Volatile:
		return plan.Transform(input, func(node plan.Node) plan.Node {
			if scan, ok := node.(*plan.SharedScan); ok && scan.Shared == c.shared {
				return project(c.body, scan.Columns, exprsOf(c.body.Output()))
			}
			return node
		})
	}
	return &plan.With{Shared: c.shared, Body: c.body, Input: input, Writes: c.writes()}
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
	c.ensureBound()
	switch {
	case c.body == nil && !c.isSelf && !c.writes():
		fail(pgerr.FeatureNotSupported, name.Location, "mutual recursion between WITH items is not implemented")
	case c.body == nil:
		fail(pgerr.InvalidRecursion, name.Location,
			"recursive query \"%s\" does not have the form non-recursive-term UNION [ALL] recursive-term", name.Relname)
	case c.columns == nil:
		fail(pgerr.FeatureNotSupported, name.Location,
			"WITH query \"%s\" does not have a RETURNING clause", name.Relname)
	}
	c.scans++
	scan := &plan.SharedScan{Shared: c.shared, Columns: b.copyColumns(c.columns)}
	for i := range scan.Columns {
		scan.Positions = append(scan.Positions, i)
	}
	c.lastScan = scan
	return scan, newItem(name.Relname, scan.Columns[:len(scan.Columns)-c.hidden]).rename(name.Alias)
}
