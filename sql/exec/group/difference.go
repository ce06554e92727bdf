package group

import (
	"github.com/freshetdb/freshet/sql/eval/keyset"
	"github.com/freshetdb/freshet/sql/exec/flow"
	"github.com/freshetdb/freshet/sql/exec/partition"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// Difference makes the operator of an INTERSECT or an EXCEPT.
func Difference(b flow.Builder, n *plan.SetOp) flow.Operator {
	keys := make([]plan.Expr, len(n.Columns))
	for i, column := range n.Columns {
		keys[i] = column
	}
	partitions, columns := partition.New(b, keys), flow.TypesOf(keys)
	return partitions.Drive(&difference{
		left: partitions.Feed(b.Build(n.Inputs[0]), columns), right: partitions.Feed(b.Build(n.Inputs[1]), columns),
		intersect: n.Kind == plan.Intersect, all: n.All, keys: b.KeyIndex(columns, partitions.CanSplit),
	})
}

// difference is INTERSECT or EXCEPT. It counts the right's rows, which the left's then use up.
// Once its index is full, it spills the rows of either side whose keys are not in it.
type difference struct {
	left, right    *partition.Feed
	intersect, all bool
	keys           *flow.KeyIndex
	counts         []int64
	out            types.Batch
}

func (d *difference) Open() error {
	d.keys.Reset()
	d.counts = nil
	err := flow.Drain(d.right, func(batch *types.Batch) error {
		rows, err := d.number(batch, d.right, true)
		if err != nil {
			return err
		}
		for _, i := range rows {
			d.counts[d.keys.IDs[i]]++
		}
		return nil
	})
	if err != nil {
		return err
	}
	return d.left.Open()
}

// number finds or adds the keys of a batch, and returns the rows that are for this pass.
func (d *difference) number(batch *types.Batch, from *partition.Feed, add bool) (types.Selection, error) {
	switch {
	case d.keys.Full:
		known, unknown := d.keys.Sift(batch.Columns, batch.Rows)
		return known, from.Spill(batch.Columns, batch.Columns, unknown)
	case !add:
		d.keys.Find(batch.Columns, batch.Rows)
		return batch.Rows, nil
	}
	fresh, err := d.keys.Add(batch.Columns, batch.Rows)
	d.counts = append(d.counts, make([]int64, len(fresh))...)
	d.keys.Full = from.Partitions.ShouldSpill(d.keys.Memory.Bytes)
	return batch.Rows, err
}

func (d *difference) Next() (*types.Batch, error) {
	for {
		batch, err := d.left.Next()
		if batch == nil || err != nil {
			return nil, err
		}
		rows, err := d.number(batch, d.left, !d.intersect && !d.all)
		if err != nil {
			return nil, err
		}
		d.out = types.Batch{Columns: batch.Columns, Rows: d.out.Rows[:0]}
		for _, i := range rows {
			if d.keeps(d.keys.IDs[i]) {
				d.out.Rows = append(d.out.Rows, i)
			}
		}
		if len(d.out.Rows) > 0 {
			return &d.out, nil
		}
	}
}

// keeps decides on a left row, and leaves its key's count ready for the next such row.
func (d *difference) keeps(id int32) bool {
	if id == keyset.Absent {
		return !d.intersect
	}
	matched := d.counts[id] > 0
	switch {
	case d.all:
		d.counts[id]--
	case d.intersect:
		d.counts[id] = 0
	default:
		d.counts[id] = 1
	}
	return matched == d.intersect
}

func (d *difference) Close() { d.left.Close() }
