package postgres

import (
	"github.com/freshetdb/freshet/external/filter"
	"github.com/freshetdb/freshet/external/remote"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// request is a planned scan: one SELECT, whose clauses are filled in the order in which SQL applies
// them. A node that would have to come before a clause already filled stays local.
type request struct {
	engine *Engine
	table  *catalog.Relation
	where  filter.Pushed
	// computed is nil until an aggregate is absorbed. It then has the SQL of each output column.
	computed map[*plan.Column]fragment
	groupBy  []fragment
	orderBy  []fragment
	// constants lists those of the scan's Args that the three above refer to as $1, $2, ...
	constants []int
	// limited says that the last two of the scan's Args are LIMIT and OFFSET.
	limited bool
}

// Estimate implements [run.Request].
func (r request) Estimate() float64 {
	const reducedRows = 1000
	if r.computed != nil || r.limited {
		return reducedRows
	}
	return remote.AssumedRows * r.where.Selectivity()
}

// Absorb implements [plan.Absorber].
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
		if r.computed == nil && above.Sets == nil {
			return r.absorbAggregate(above, scan)
		}
	case *plan.Sort:
		return r.absorbSort(above, scan)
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

// Hint implements [plan.Absorber].
func (r request) Hint(scan *plan.Foreign, column, keys *plan.Column) *plan.Foreign {
	where, narrowed := r.where.Hint(scan, column, keys)
	if narrowed == nil || r.computed != nil || r.limited {
		return scan
	}
	r.where = where
	return r.in(narrowed)
}

// Explain implements [plan.Explainer].
func (r request) Explain(scan *plan.Foreign, args []*types.Value) (lines []plan.Property) {
	q := r.query(scan, args, &layout{})
	if q.shownFilter != "" {
		lines = append(lines, plan.Property{Name: "Remote Filter", Value: q.shownFilter})
	}
	return append(lines, plan.Property{Name: "Remote SQL", Value: q.sql})
}

func (r request) absorbAggregate(node *plan.Aggregate, scan *plan.Foreign) plan.Node {
	w, computed := r.newExprWriter(scan), map[*plan.Column]fragment{}
	for _, key := range node.Keys {
		computed[key.Column] = w.groupKey(key.Expr)
		w.groupBy = append(w.groupBy, computed[key.Column])
	}
	for _, call := range node.Calls {
		computed[call.Column] = w.aggregate(call)
	}
	w.computed, w.orderBy, w.scan.Columns = computed, nil, node.Output()
	return w.result()
}

func (r request) absorbSort(node *plan.Sort, scan *plan.Foreign) plan.Node {
	w := r.newExprWriter(scan)
	w.orderBy = nil
	for _, key := range node.Keys {
		w.orderBy = append(w.orderBy, w.sortKey(key))
	}
	// Sorting is stable, so an earlier order breaks the ties.
	w.orderBy = append(w.orderBy, r.orderBy...)
	return w.result()
}
