package scan

import (
	"math"
	"slices"

	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/exec/flow"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/row"
	"github.com/freshetdb/freshet/sql/segment"
	"github.com/freshetdb/freshet/sql/types"
)

// orderedChoice gives a filter's rows in the order of an index. When many are wanted, or few pass the
// filter, it sorts a scan instead. The sort breaks ties by the primary key, as the index does, so it can
// take over part way and skip the rows that have been given. Without a primary key it can only do so
// before the first.
type orderedChoice struct {
	choice
	ordered   flow.Operator
	condition plan.Expr
	// wanted is that of the LIMIT above, or nil.
	wanted *int
	// given counts rows, and is then what is left to skip.
	given int

	// sorted is built when it is first chosen, and keep tells it how many rows are wanted.
	sorted flow.Operator
	keep   *eval.Slot
	out    types.Batch
}

func (c *orderedChoice) Open() error {
	c.Operator, c.given, c.index.pauseAt = c.ordered, 0, fewLookups
	if sorting, err := c.sortIfManyAreWanted(); sorting || err != nil {
		return err
	}
	c.index.lookups = 0
	return c.ordered.Open()
}

// sortIfManyAreWanted goes by a LIMIT alone. Without one, a cursor may want the first rows soon and the rest never.
func (c *orderedChoice) sortIfManyAreWanted() (bool, error) {
	if c.wanted == nil || *c.wanted < fewLookups || c.index.space == c.node.Table.Space() {
		return false, nil
	}
	if found, err := c.count(fewLookups); found < fewLookups || err != nil {
		return false, err
	}
	return c.sortIfQuicker(func(limit int) (int, error) { return c.count(min(limit, *c.wanted)) })
}

func (c *orderedChoice) Next() (*types.Batch, error) {
	for c.Operator == c.ordered {
		batch, err := c.ordered.Next()
		if batch != nil {
			c.given += len(batch.Rows)
		}
		if batch != nil || err != nil || !c.index.paused() {
			return batch, err
		}
		c.index.pauseAt *= 2
		if c.given == 0 || row.KeyIndex(c.node.Table) != nil {
			if _, err := c.sortIfQuicker(func(int) (int, error) { return c.expectedLookups(), nil }); err != nil {
				return nil, err
			}
		}
	}
	for {
		batch, err := c.sorted.Next()
		if batch == nil || err != nil {
			return nil, err
		}
		skipped := min(c.given, len(batch.Rows))
		c.given -= skipped
		if skipped < len(batch.Rows) {
			c.out = types.Batch{Columns: batch.Columns, Rows: batch.Rows[skipped:]}
			return &c.out, nil
		}
	}
}

// expectedLookups goes by the rate of rows so far, but only so far ahead, as the index's range may be about to end.
func (c *orderedChoice) expectedLookups() int {
	const furthest = 8
	if c.wanted == nil {
		return int(c.index.lookups)
	}
	return int(c.index.lookups * min(furthest, float64(*c.wanted)/float64(c.given+1)))
}

func (c *orderedChoice) sortIfQuicker(count func(limit int) (int, error)) (bool, error) {
	whole, use := withoutIndex(c.node), segment.Streamed
	rows := plan.Where(whole.Scan, append(whole.conditions(0), plan.Conjuncts(c.condition)...)...)
	keep := plan.NewColumn("keep", types.Int8)
	sort := &plan.Sort{Input: rows, Keys: whole.order(), Keep: keep}
	if len(sort.Keys) == 0 {
		return false, nil
	}
	if c.wanted == nil && !c.builder.ReadsAll {
		use = segment.Sorted // perhaps for a few more rows
	}
	if beaten, err := c.beaten(whole.Scan, use, count); !beaten || err != nil {
		return false, err
	}
	if c.sorted == nil {
		b := c.builder.Nested(nil)
		c.keep = b.Scope.Declare(keep)
		c.sorted = b.Build(whole.project(sort))
	}
	return c.startSorted(), nil
}

// startSorted leaves a failure to the index, which may never come to the row that caused it.
func (c *orderedChoice) startSorted() bool {
	if c.wanted != nil {
		c.keep.Set(types.Int(*c.wanted))
	}
	if c.sorted.Open() != nil {
		c.sorted.Close()
		c.index.pauseAt = math.Inf(1)
		return false
	}
	c.ordered.Close()
	c.Operator = c.sorted
	c.reportSkipped()
	return true
}

// order is that in which the index is read, but for the leading keys that have one value.
func (w wholeScan) order() (order []plan.SortKey) {
	access := w.indexed.Access
	keys := access.Index.Keys[w.fixedKeys():]
	if primary := row.KeyIndex(w.Table); primary != nil && access.Index.Space != 0 {
		keys = slices.Concat(keys, primary.Keys)
	}
	for _, key := range keys {
		order = append(order, plan.SortKey{
			Expr: plan.Keyed(w.column(key), key.Order), Descending: key.Descending != access.Backward,
			NullsFirst: key.NullsFirst != access.Backward,
		})
	}
	return order
}

// fixedKeys counts the leading keys that the access gives a single value.
func (w wholeScan) fixedKeys() int {
	equal := w.indexed.Access.Equal
	if listed := slices.IndexFunc(equal, func(p plan.Probe) bool { return p.List }); listed >= 0 {
		return listed
	}
	return len(equal)
}
