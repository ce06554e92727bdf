// Package direct is what the engines that query a database share: the SELECT that a scan grows as it takes over the
// filters, joins, aggregates, sorts and limits above it.
//
// An engine supplies a [Dialect], which must make each clause mean just what it would here, or else decline. It is
// asked twice. The planner asks without the server, on the assumption that the columns are as declared. The scan asks
// again when it opens and knows both the server's types and its own arguments. If the dialect declines then, the last
// piece of work is done here after all, by [plan.Foreign.Local].
package direct

import (
	"cmp"
	"strings"

	"github.com/freshetdb/freshet/external/filter"
	"github.com/freshetdb/freshet/external/remote"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/types"
)

// Engine is a kind of database.
type Engine interface {
	// Joins reports whether one SELECT can read both tables.
	Joins(a, b *catalog.Relation) bool
	// Draft writes a query without asking the server. ok is false if the engine would decline it.
	Draft(q *Query) (sql string, ok bool)
	// Open starts a query, or gives [plan.ErrDeclined].
	Open(f *run.Frame, q *Query) (plan.Batches, error)
}

// Select is a planned scan. Its clauses are filled in the order in which SQL applies them, so a node that would have
// to come before a clause already filled stays local.
type Select struct {
	engine Engine
	from   relation
	// computed is nil until an aggregate is absorbed. It then has the term of each output column.
	computed map[*plan.Column]Term
	groupBy  []Term
	orderBy  []SortKey
	// limited says that the last two of the scan's Args are LIMIT and OFFSET.
	limited bool
}

// NewSelect reads the whole of a table.
func NewSelect(engine Engine, table *catalog.Relation) Select {
	return Select{engine: engine, from: relation{table: table, where: noConditions}}
}

var noConditions = filter.Pushed{Enums: true}

// Estimate implements [run.Request].
func (s Select) Estimate() float64 {
	const reducedRows = 1000
	if s.computed != nil || s.limited {
		return reducedRows
	}
	return s.from.estimate()
}

// Open implements [run.Request].
func (s Select) Open(f *run.Frame, scan *plan.Foreign, args []types.Value) (plan.Batches, error) {
	switch {
	case s.limited && args[len(args)-1].Int() < 0:
		return nil, pgerr.New(pgerr.InvalidRowCountInResultOffsetClause, "OFFSET must not be negative")
	case s.limited && args[len(args)-2].Int() < 0:
		return nil, pgerr.New(pgerr.InvalidRowCountInLimitClause, "LIMIT must not be negative")
	}
	known := make([]*types.Value, len(args))
	for i := range args {
		known[i] = &args[i]
	}
	return s.engine.Open(f, s.query(scan, known))
}

// Explain implements [plan.Explainer].
func (s Select) Explain(scan *plan.Foreign, args []*types.Value) (lines []plan.Property) {
	q := s.query(scan, args)
	sql, ok := s.engine.Draft(q)
	if !ok {
		return []plan.Property{{Name: "Done Locally", Value: "the server cannot be given one of the values"}}
	}
	if len(s.from.joins) > 0 {
		lines = append(lines, plan.Property{Name: "Relations", Value: s.from.String()})
	}
	if shown := q.shownConditions(); shown != nil {
		lines = append(lines, plan.Property{Name: "Remote Filter", Value: strings.Join(shown, " AND ")})
	}
	return append(lines, plan.Property{Name: "Remote SQL", Value: sql})
}

// Absorb implements [plan.Absorber].
func (s Select) Absorb(above plan.Node, scan *plan.Foreign) plan.Node {
	if s.limited {
		return nil
	}
	s = s.knowing(scan)
	var absorbed *plan.Foreign
	switch above := above.(type) {
	case *plan.Filter:
		return s.absorbFilter(above.Condition, scan)
	case *plan.Aggregate:
		absorbed = s.absorbAggregate(above, scan)
	case *plan.Sort:
		absorbed = s.absorbSort(above, scan)
	case *plan.Limit:
		s.limited = true
		absorbed = s.in(remote.WithLimitArgs(scan, above))
	}
	if absorbed == nil {
		return nil
	}
	absorbed.Local = above
	return absorbed
}

// knowing notes the columns of a scan that has taken over nothing yet.
func (s Select) knowing(scan *plan.Foreign) Select {
	if s.from.columns == nil {
		s.from.columns = scan.Columns
	}
	return s
}

// in gives a copy of scan that has this request. It is nil if scan is, or if the engine declines.
func (s Select) in(scan *plan.Foreign) *plan.Foreign {
	if scan == nil {
		return nil
	}
	changed := *scan
	changed.Request = s
	if _, ok := s.engine.Draft(s.query(&changed, make([]*types.Value, len(scan.Args)))); !ok {
		return nil
	}
	return &changed
}

// narrowed gives the scan with one more condition, or nil if it cannot take it.
func narrowed(scan *plan.Foreign, condition plan.Expr, trust filter.Trust) *plan.Foreign {
	s := scan.Request.(Select).knowing(scan)
	where, extended, _ := s.from.where.Take(condition, scan, trust)
	s.from.where = where
	return s.in(extended)
}

// maxConjuncts bounds the work of planning, since the query is drafted anew for each.
const maxConjuncts = 200

func (s Select) absorbFilter(condition plan.Expr, scan *plan.Foreign) plan.Node {
	if s.computed != nil {
		return nil
	}
	exact, relaxed := scan, scan
	var taken, local []plan.Expr
	for i, conjunct := range plan.Conjuncts(condition) {
		var next *plan.Foreign
		if i < maxConjuncts {
			next = narrowed(exact, conjunct, filter.Exact)
		}
		if next == nil {
			local = append(local, conjunct)
			continue
		}
		exact, relaxed = next, cmp.Or(narrowed(relaxed, conjunct, filter.Recheck), relaxed)
		taken = append(taken, conjunct)
	}
	if taken == nil {
		return nil
	}
	exact.Local = plan.Where(relaxed, taken...)
	return plan.Where(exact, local...)
}

// Hint implements [plan.Absorber].
func (s Select) Hint(scan *plan.Foreign, column, keys *plan.Column) *plan.Foreign {
	if s.computed != nil || s.limited {
		return scan
	}
	s = s.knowing(scan)
	where, narrowed := s.from.where.Hint(scan, column, keys)
	s.from.where = where
	hinted := s.in(narrowed)
	if hinted == nil {
		return scan
	}
	if local, ok := scan.Local.(*plan.Filter); ok {
		relaxed := local.Input.(*plan.Foreign)
		hinted.Local = plan.Where(relaxed.Request.(Select).Hint(relaxed, column, keys), local.Condition)
	}
	return hinted
}

func (s Select) absorbAggregate(node *plan.Aggregate, scan *plan.Foreign) *plan.Foreign {
	if s.computed != nil || node.Sets != nil {
		return nil
	}
	t, computed := s.newTranslator(scan), map[*plan.Column]Term{}
	for _, key := range node.Keys {
		computed[key.Column] = t.groupKey(key.Expr)
		s.groupBy = append(s.groupBy, computed[key.Column])
	}
	for _, call := range node.Calls {
		computed[call.Column] = t.aggregate(call)
	}
	s.computed, s.orderBy, t.scan.Columns = computed, nil, node.Output()
	return s.in(t.result())
}

func (s Select) absorbSort(node *plan.Sort, scan *plan.Foreign) *plan.Foreign {
	t := s.newTranslator(scan)
	var keys []SortKey
	for _, key := range node.Keys {
		keys = append(keys, SortKey{t.term(key.Expr), key.Descending, key.NullsFirst})
	}
	// Sorting is stable, so an earlier order breaks the ties.
	s.orderBy = append(keys, s.orderBy...)
	return s.in(t.result())
}
