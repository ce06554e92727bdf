package postgres

import (
	"slices"

	"github.com/freshetdb/freshet/external/filter"
	"github.com/freshetdb/freshet/external/remote"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/types"
)

// request is a planned scan: one SELECT, whose clauses are filled in the order in which SQL applies
// them. A node that would have to come before a clause already filled stays local.
type request struct {
	engine *Engine
	table  *catalog.Relation
	where  filter.Pushed
	// computed is nil until an aggregate is absorbed. It then has the SQL of each output column.
	computed map[*plan.Column]string
	groupBy  []string
	orderBy  []string
	// limited says that the last two of the scan's Args are LIMIT and OFFSET.
	limited bool
}

// aggregates are those that run remotely. Their results do not depend on the order of the rows.
var aggregates = []string{"count", "sum", "avg", "min", "max", "bool_and", "bool_or", "every"}

// Estimate implements [plug.Request].
func (r request) Estimate() float64 {
	const reducedRows = 1000
	if r.computed != nil || r.limited {
		return reducedRows
	}
	return remote.AssumedRows * r.where.Selectivity()
}

// Absorb implements [plug.Absorber].
func (r request) Absorb(above plan.Node, scan *plan.Foreign) plan.Node {
	if r.limited {
		return nil
	}
	switch above := above.(type) {
	case *plan.Filter:
		where, narrowed, local := r.where.Take(above.Condition, scan, filter.Exact)
		if narrowed != nil && r.computed == nil {
			r.where = where
			return plan.Where(r.in(narrowed), local...)
		}
	case *plan.Aggregate:
		if aggregated, ok := r.withAggregate(above, scan); ok && r.computed == nil && above.Sets == nil {
			grouped := aggregated.in(scan)
			grouped.Columns = above.Output()
			return grouped
		}
	case *plan.Sort:
		if sorted, ok := r.withOrder(above.Keys, scan); ok {
			return sorted.in(scan)
		}
	case *plan.Limit:
		if narrowed := remote.WithLimitArgs(scan, above); narrowed != nil {
			r.limited = true
			return r.in(narrowed)
		}
	}
	return nil
}

// in gives a copy of scan that has this request.
func (r request) in(scan *plan.Foreign) *plan.Foreign {
	changed := *scan
	changed.Request = r
	return &changed
}

// Hint implements [plug.Absorber].
func (r request) Hint(scan *plan.Foreign, column, keys *plan.Column) *plan.Foreign {
	where, narrowed := r.where.Hint(scan, column, keys)
	if narrowed == nil || r.computed != nil || r.limited {
		return scan
	}
	r.where = where
	return r.in(narrowed)
}

// Explain implements [plug.Explainer].
func (r request) Explain(scan *plan.Foreign, args []*types.Value) (lines []plug.Property) {
	q := r.query(scan, args)
	if q.shownFilter != "" {
		lines = append(lines, plug.Property{Name: "Remote Filter", Value: q.shownFilter})
	}
	return append(lines, plug.Property{Name: "Remote SQL", Value: q.sql})
}

func (r request) withAggregate(node *plan.Aggregate, scan *plan.Foreign) (request, bool) {
	computed := map[*plan.Column]string{}
	r.groupBy, r.orderBy = nil, nil
	for _, key := range node.Keys {
		sql, ok := r.comparable(key.Expr, scan)
		if !ok {
			return r, false
		}
		computed[key.Column], r.groupBy = sql, append(r.groupBy, sql)
	}
	for _, call := range node.Calls {
		sql, ok := r.call(call, scan)
		if !ok {
			return r, false
		}
		computed[call.Column] = sql
	}
	r.computed = computed
	return r, len(computed) > 0
}

func (r request) call(call plan.FuncCall, scan *plan.Foreign) (sql string, ok bool) {
	if !slices.Contains(aggregates, call.Func.Name) || call.Filter != nil || len(call.Order) > 0 || !isShared(call.Column.T) {
		return "", false
	}
	argument, ok := "*", len(call.Args) == 0
	if len(call.Args) == 1 {
		argument, ok = r.comparable(call.Args[0], scan)
	}
	if call.Distinct {
		argument = "DISTINCT " + argument
	}
	// Engines differ in the types that their aggregates give.
	return call.Func.Name + "(" + argument + ")::" + castName(call.Column.T, types.NoMod), ok
}

func (r request) withOrder(keys []plan.SortKey, scan *plan.Foreign) (request, bool) {
	var terms []string
	for _, key := range keys {
		sql, ok := r.comparable(key.Expr, scan)
		if !ok {
			return r, false
		}
		if key.Descending {
			sql += " DESC"
		}
		if key.NullsFirst {
			terms = append(terms, sql+" NULLS FIRST")
		} else {
			terms = append(terms, sql+" NULLS LAST")
		}
	}
	// Sorting is stable, so an earlier order breaks the ties.
	r.orderBy = append(terms, r.orderBy...)
	return r, true
}

// comparable is the SQL of one of the scan's columns, if the remote orders it as Freshet does.
func (r request) comparable(e plan.Expr, scan *plan.Foreign) (sql string, ok bool) {
	if e.Type() != plan.Unwrap(e).Type() && e.Type().Category == types.CategoryNumeric || !filter.Comparable(e.Type()) {
		return "", false
	}
	if r.computed != nil {
		column, _ := plan.Unwrap(e).(*plan.Column)
		sql, ok = r.computed[column]
		return sql, ok
	}
	column, ok := filter.ColumnOf(scan, e)
	if !ok {
		return "", false
	}
	return collated(r.table.Column(column.Name)), true
}
