package system

import (
	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/types"
)

// request is a scan of a view. It takes over equality filters, which is what keeps the correlated
// subqueries of catalog queries from reading a whole relation for each row.
type request struct {
	view *servedView
	// keys are the columns that must equal the scan's Args.
	keys []catalog.ColumnID
}

func (q request) Estimate() float64 { return either(q.keys == nil, 1000.0, 100.0) }

// Absorb leaves the filter in place, since a scan makes use of only the best of its keys.
func (q request) Absorb(above plan.Node, scan *plan.Foreign) plan.Node {
	filter, ok := above.(*plan.Filter)
	if !ok || !q.view.fromCatalog || q.keys != nil {
		return nil
	}
	keyed, own := *scan, plan.SetOf(scan.Columns...)
	for _, condition := range plan.Conjuncts(filter.Condition) {
		if column, value := equality(condition, own); column != nil {
			q.keys, keyed.Args = append(q.keys, column.ID), append(keyed.Args, value)
		}
	}
	if q.keys == nil {
		return nil
	}
	keyed.Request = q
	return &plan.Filter{Input: &keyed, Condition: filter.Condition}
}

// equality reads a condition as one of the columns being equal to a value known before the scan.
func equality(condition plan.Expr, columns plan.ColumnSet) (*plan.Column, plan.Expr) {
	call, ok := condition.(*plan.Call)
	if !ok || call.Func.Comparison != builtin.Equal {
		return nil, nil
	}
	for side, arg := range call.Args {
		column, _ := plan.Unwrap(arg).(*plan.Column)
		value := call.Args[1-side]
		if columns[column] && types.SameKeys(column.T, value.Type()) && !plan.Uses(value).
			Meets(columns) && isCheap(value) {
			return column, value
		}
	}
	return nil, nil
}

// isCheap reports whether an expression may be evaluated once more than it was written.
func isCheap(e plan.Expr) bool {
	cheap := plan.VolatilityOf(e) < builtin.Volatile
	plan.Visit(e, func(e plan.Expr) bool {
		_, isSubquery := e.(*plan.Subquery)
		cheap = cheap && !isSubquery
		return cheap
	})
	return cheap
}

func (request) Hint(*plan.Foreign, *plan.Column, *plan.Column) *plan.Foreign { return nil }

func (q request) Open(session *run.Frame, scan *plan.Foreign, args []types.Value) (plan.Batches, error) {
	rows, err := q.view.read(session)
	if err != nil {
		return nil, err
	}
	c := &cursor{pending: rows.everyRow}
	for i, key := range q.keys {
		if found := rows.matching(int(key-1), args[i]); len(found) < len(c.pending) {
			c.pending = found
		}
	}
	for _, column := range scan.Columns {
		c.from = append(c.from, rows.columns[column.ID-1])
		c.batch.Columns = append(c.batch.Columns, types.NewVector(column.T))
	}
	return c, nil
}

// cursor copies rows out of a view's contents, a batch at a time.
type cursor struct {
	from    []*types.Vector
	pending []int32
	batch   types.Batch
}

func (c *cursor) Next() (*types.Batch, error) {
	n := min(len(c.pending), types.BatchSize)
	if n == 0 {
		return nil, nil
	}
	for i, column := range c.batch.Columns {
		column.Reset(0)
		column.Gather(c.from[i], c.pending[:n])
	}
	c.batch.Rows, c.pending = types.All(n), c.pending[n:]
	return &c.batch, nil
}

func (c *cursor) Close() { c.pending = nil }
