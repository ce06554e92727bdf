// Package delta turns changes to a query's tables into changes to its result.
//
// A change is a row with a weight: 1 for a row that came, -1 for one that went. Filters,
// projections and UNION ALL treat each row alone, so the ordinary executor runs them, with the
// weight as one more column. A join and a GROUP BY must remember what they have seen, and keep it
// in a storage space of their own. They never read the tables, so their cost does not depend on
// the tables' indexes, and loading a table is no different from inserting its rows.
package delta

import (
	"slices"

	"github.com/freshetdb/freshet/internal/memory"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/row"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage/kv"
)

// Version must grow with any change to what a circuit stores, or to the circuit that a query gets.
// What an earlier version stored is then thrown away and built again.
const Version = 2

// Sink takes rows whose last column is their weight.
type Sink func(*types.Batch) error

// Circuit is a query set up to follow changes. A round is Begin, any number of Feeds, and Settle,
// within one transaction. After an error or a rollback the circuit must not be used again.
type Circuit struct {
	env    Env
	inputs map[catalog.OID][]input
	// settlers are in the order in which rows flow.
	settlers []func() error
	state    kv.SpaceID
	memory   *memory.Account
}

// input is one mention of a table in the query.
type input struct {
	*outlet
	decoder *row.Decoder
}

// Begin starts a round. state holds what earlier rounds remembered, and is empty before the first.
// What the round gathers is charged to memory, which the caller releases after it.
func (c *Circuit) Begin(state kv.SpaceID, account *memory.Account) {
	c.state, c.memory = state, account
}

// Feed gives the circuit a stored row of a table.
func (c *Circuit) Feed(table catalog.OID, stored []byte, weight int64) error {
	for _, in := range c.inputs[table] {
		if err := in.decoder.Append(in.vectors, stored); err != nil {
			return err
		}
		if err := in.endRow(weight, len(stored)); err != nil {
			return err
		}
	}
	return nil
}

// Settle passes all that has been fed on to the sink.
func (c *Circuit) Settle() error {
	for _, settle := range c.settlers {
		if err := settle(); err != nil {
			return err
		}
	}
	return nil
}

func (c *Circuit) recall(key []byte) (value []byte, found bool, err error) {
	record, found, err := c.env.Txn().Latest().Get(c.state, key)
	return record.Value, found, err
}

// segment is a part of the query that remembers nothing. It reads outlets, and ends in a sink.
type segment struct {
	program *run.Program
	sink    Sink
}

func (s *segment) run() error { return s.program.Run(nil, s.sink) }

// maxOutletBytes ends a batch of wide rows early.
const maxOutletBytes = 4 << 20

// outlet gathers the rows of a table or an operator into batches for a segment. As a run.Request
// it has rows only during its own flush, so the other branches of a UNION ALL are then empty.
type outlet struct {
	to *segment
	// columns and vectors end with the weight.
	columns  []*plan.Column
	vectors  []*types.Vector
	bytes    int
	flushing bool
}

func newOutlet(to *segment, columns []*plan.Column) *outlet {
	o := &outlet{to: to, columns: append(slices.Clip(columns), newWeight())}
	for _, column := range o.columns {
		o.vectors = append(o.vectors, types.NewVector(column.T))
	}
	return o
}

func newWeight() *plan.Column { return plan.NewColumn("weight", types.Int8) }

func last[T any](items []T) T { return items[len(items)-1] }

// Weights gives the last column of a batch that a Sink has been given.
func Weights(batch *types.Batch) []int64 { return types.Data[int64](last(batch.Columns)) }

func (o *outlet) scan() weighted {
	return weighted{&plan.Foreign{Table: shapeOf(o.columns), Columns: o.columns, Request: o}, last(o.columns)}
}

// endRow completes a row of about this size whose values have been appended to the vectors.
func (o *outlet) endRow(weight int64, bytes int) error {
	weights := last(o.vectors)
	weights.Append(types.Int(weight))
	o.bytes += bytes
	if weights.Len() < types.BatchSize && o.bytes < maxOutletBytes {
		return nil
	}
	return o.flush()
}

func (o *outlet) flush() error {
	if last(o.vectors).Len() == 0 {
		return nil
	}
	o.flushing = true
	err := o.to.run()
	o.flushing, o.bytes = false, 0
	for _, vector := range o.vectors {
		vector.Reset(0)
	}
	return err
}

func (o *outlet) Estimate() float64 { return types.BatchSize }

func (o *outlet) Open(_ *run.Frame, scan *plan.Foreign, _ []types.Value) (plan.Batches, error) {
	if !o.flushing {
		return &oneBatch{}, nil
	}
	batch := &types.Batch{Rows: types.All(last(o.vectors).Len())}
	for _, column := range scan.Columns {
		batch.Columns = append(batch.Columns, o.vectors[slices.Index(o.columns, column)])
	}
	return &oneBatch{batch}, nil
}

type oneBatch struct{ batch *types.Batch }

func (r *oneBatch) Next() (batch *types.Batch, _ error) {
	batch, r.batch = r.batch, nil
	return batch, nil
}

func (r *oneBatch) Close() {}

// shapeOf makes up a table of these columns, so that their rows can be stored as a table's are.
func shapeOf(columns []*plan.Column) *catalog.Relation {
	shape := &catalog.Relation{Header: catalog.Header{Name: "changes"}}
	for _, column := range columns {
		shape.AddColumn(catalog.Column{Name: column.Name, Type: column.T, Mod: types.NoMod})
	}
	return shape
}

func appendKey(dst []byte, keys []*types.Vector, i int) []byte {
	for _, key := range keys {
		dst = row.AppendKeyAt(dst, catalog.IndexKey{}, key, i)
	}
	return dst
}
