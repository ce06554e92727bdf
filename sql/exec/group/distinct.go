package group

import (
	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/exec/flow"
	"github.com/freshetdb/freshet/sql/exec/partition"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

type distinct struct {
	*partition.Feed
	keys *eval.List
	seen *flow.KeyIndex
	out  types.Batch
}

// Distinct makes the operator that keeps the first row of each key.
func Distinct(b flow.Builder, n *plan.Distinct) flow.Operator {
	input, number := partition.NumberIfOrdered(n.Input)
	columns, partitions := input.Output(), partition.New(b, n.Keys)
	d := &distinct{
		Feed: partitions.Feed(b.Build(input), flow.TypesOf(columns)), keys: b.Scope.CompileList(n.Keys, columns),
		seen: b.KeyIndex(flow.TypesOf(n.Keys), partitions.CanSplit),
	}
	return partition.InOrder(b, d, partitions, columns, number)
}

func (d *distinct) Open() error {
	d.seen.Reset()
	return d.Feed.Open()
}

func (d *distinct) Next() (*types.Batch, error) {
	for {
		batch, err := d.Feed.Next()
		if batch == nil || err != nil {
			return nil, err
		}
		keys, err := d.keys.Eval(batch)
		if err != nil {
			return nil, err
		}
		fresh, err := d.Firsts(d.seen, keys, batch.Columns, batch.Rows)
		if err != nil {
			return nil, err
		}
		if len(fresh) > 0 {
			d.out = types.Batch{Columns: batch.Columns, Rows: fresh}
			return &d.out, nil
		}
	}
}
