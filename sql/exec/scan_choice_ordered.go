package exec

import (
	"math"
	"slices"

	"github.com/freshetdb/freshet/sql/eval"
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
	ordered   operator
	condition plan.Expr
	limit     *limit
	// given counts rows, and is then what is left to skip.
	given int

	// sorted is built when it is first chosen, and keep tells it how many rows are wanted.
	sorted operator
	keep   *eval.Slot
	out    types.Batch
}

func (c *orderedChoice) open() error {
	c.operator, c.given, c.index.pauseAt = c.ordered, 0, fewLookups
	if sorting, err := c.sortIfManyAreWanted(); sorting || err != nil {
		return err
	}
	c.index.lookups = 0
	return c.ordered.open()
}

// sortIfManyAreWanted goes by a LIMIT alone. Without one, a cursor may want the first rows soon and the rest never.
func (c *orderedChoice) sortIfManyAreWanted() (bool, error) {
	if c.limit == nil || c.limit.wanted < fewLookups || c.index.space == c.node.Table.Space {
		return false, nil
	}
	if found, err := c.count(fewLookups); found < fewLookups || err != nil {
		return false, err
	}
	return c.sortIfQuicker(func(limit int) (int, error) { return c.count(min(limit, c.limit.wanted)) })
}

func (c *orderedChoice) next() (*types.Batch, error) {
	for c.operator == c.ordered {
		batch, err := c.ordered.next()
		if batch != nil {
			c.given += len(batch.Rows)
		}
		if batch != nil || err != nil || !c.index.paused() {
			return batch, err
		}
		if c.index.pauseAt *= 2; c.given == 0 || row.KeyIndex(c.node.Table) != nil {
			if _, err := c.sortIfQuicker(func(int) (int, error) { return c.expectedLookups(), nil }); err != nil {
				return nil, err
			}
		}
	}
	for {
		batch, err := c.sorted.next()
		if batch == nil || err != nil {
			return nil, err
		}
		skipped := min(c.given, len(batch.Rows))
		if c.given -= skipped; skipped < len(batch.Rows) {
			c.out = types.Batch{Columns: batch.Columns, Rows: batch.Rows[skipped:]}
			return &c.out, nil
		}
	}
}

// expectedLookups goes by the rate of rows so far, but only so far ahead, as the index's range may be about to end.
func (c *orderedChoice) expectedLookups() int {
	const furthest = 8
	if c.limit == nil {
		return int(c.index.lookups)
	}
	return int(c.index.lookups * min(furthest, float64(c.limit.wanted)/float64(c.given+1)))
}

func (c *orderedChoice) sortIfQuicker(count func(limit int) (int, error)) (bool, error) {
	whole, use := withoutIndex(c.node), segment.Streamed
	rows := plan.Where(whole.Scan, append(whole.conditions(0), plan.Conjuncts(c.condition)...)...)
	keep := plan.NewColumn("keep", types.Int8)
	sort := &plan.Sort{Input: rows, Keys: whole.order(), Keep: keep}
	if len(sort.Keys) == 0 {
		return false, nil
	}
	if c.limit == nil && !c.builder.readsAll {
		use = segment.Sorted // perhaps for a few more rows
	}
	if beaten, err := c.beaten(whole.Scan, use, count); !beaten || err != nil {
		return false, err
	}
	if c.sorted == nil {
		b := c.builder.nested(nil)
		c.keep = b.scope.Declare(keep)
		c.sorted = b.build(whole.project(sort))
	}
	return c.startSorted(), nil
}

// startSorted leaves a failure to the index, which may never come to the row that caused it.
func (c *orderedChoice) startSorted() bool {
	if c.limit != nil {
		c.keep.Set(types.Int(c.limit.wanted))
	}
	if c.sorted.open() != nil {
		c.sorted.close()
		c.index.pauseAt = math.Inf(1)
		return false
	}
	c.ordered.close()
	c.operator = c.sorted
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
		order = append(order, plan.SortKey{Expr: w.column(key), Descending: key.Descending != access.Backward, NullsFirst: key.NullsFirst != access.Backward})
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
