// Package window computes window functions, and aggregates over frames, for partitions of any size.
package window

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/freshetdb/freshet/sql/exec/flow"
	"github.com/freshetdb/freshet/sql/exec/sort"
	"github.com/freshetdb/freshet/sql/exec/spill"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// maxResultBytes ends a batch of large results early.
const maxResultBytes = 256 << 10

// window computes its calls over sorted rows, a chunk at a time. A chunk is whole partitions: one of
// any length, and those that end in the same batch of the input. All that is kept of it can spill.
type window struct {
	run    *flow.Run
	input  flow.Operator
	calls  []*windowCall
	frames *frames

	// pending is the rows of the input's batch that are in no chunk yet, and changes says how each
	// differs from the row before it.
	pending          types.Batch
	changes          []change
	partition, order keyChange
	started, ended   bool

	// rows is the chunk, of which so many have been yielded.
	rows    *spill.Rows
	reader  *spill.Reader
	yielded int

	results []*types.Vector
	out     types.Batch
}

// change is what starts at a row.
type change uint8

const (
	noChange change = iota
	newPeers
	newPartition
)

// keyChange notices when some columns differ from one row to the next.
type keyChange struct {
	positions []int
	last, key []byte
}

func (k *keyChange) at(columns []*types.Vector, row int32) bool {
	k.last, k.key = k.key, k.last[:0]
	for _, position := range k.positions {
		k.key = sort.AppendKey(k.key, columns[position], row, plan.SortKey{})
	}
	return !bytes.Equal(k.key, k.last)
}

// New makes the operator of the calls that share one window.
func New(b flow.Builder, n *plan.Window) flow.Operator {
	columns := n.Input.Output()
	sorted, keys := sortedInput(n)
	w := &window{run: b.Run, input: b.Build(sorted), frames: newFrames(b, n), rows: b.Rows(flow.TypesOf(columns))}
	w.reader = w.rows.NewReader()
	w.partition.positions, w.order.positions = keys[:len(n.Partition)], keys[len(n.Partition):]
	for _, call := range n.Calls {
		w.calls = append(w.calls, newCall(b, call, columns, w.frames))
		w.results = append(w.results, types.NewVector(call.Column.T))
	}
	return w
}

// sortedInput orders a window's input, and gives the positions of its keys. Those that are not among
// the input's columns follow them.
func sortedInput(n *plan.Window) (_ plan.Node, positions []int) {
	var keys []plan.SortKey
	for _, key := range n.Partition {
		keys = append(keys, plan.SortKey{Expr: key})
	}
	keys = append(keys, n.Order...)
	if len(keys) == 0 {
		return n.Input, nil
	}
	items := plan.Pass(n.Input.Output()...)
	for k, key := range keys {
		position := slices.IndexFunc(items, func(item plan.Item) bool { return plan.Expr(item.Column) == key.Expr })
		if position < 0 {
			position = len(items)
			items = append(items, plan.Item{Column: plan.NewColumn("key", key.Expr.Type()), Expr: key.Expr})
		}
		keys[k].Expr, positions = items[position].Column, append(positions, position)
	}
	return &plan.Sort{Input: &plan.Project{Input: n.Input, Items: items}, Keys: keys}, positions
}

func (w *window) Open() error {
	w.pending, w.started, w.ended = types.Batch{}, false, false
	if err := w.frames.open(); err != nil {
		return err
	}
	return w.input.Open()
}

func (w *window) Close() {
	w.input.Close()
	w.forgetChunk()
}

func (w *window) forgetChunk() {
	w.rows.Reset()
	w.frames.reset()
	for _, call := range w.calls {
		call.args.Reset()
	}
	w.yielded = 0
}

func (w *window) loadChunk() error {
	w.forgetChunk()
	for whole := false; !whole && !w.ended; {
		if len(w.pending.Rows) == 0 {
			if err := w.loadBatch(); err != nil {
				return err
			}
		}
		n := len(w.pending.Rows)
		// The batch's last partition may go on, so it is left for the next chunk, unless it is all of this one.
		for i, change := range slices.Backward(w.changes) {
			if change == newPartition && w.rows.Len()+i > 0 {
				n, whole = i, true
				break
			}
		}
		if err := w.take(n); err != nil {
			return err
		}
	}
	return w.frames.endChunk()
}

func (w *window) loadBatch() error {
	batch, err := w.input.Next()
	w.changes, w.ended = w.changes[:0], batch == nil
	if batch == nil || err != nil {
		return err
	}
	w.pending = *batch
	for _, i := range batch.Rows {
		change := noChange
		if w.order.at(batch.Columns, i) {
			change = newPeers
		}
		if w.partition.at(batch.Columns, i) || !w.started {
			change, w.started = newPartition, true
		}
		w.changes = append(w.changes, change)
	}
	return nil
}

// take moves some pending rows to the chunk.
func (w *window) take(n int) error {
	if n == 0 {
		return nil
	}
	batch := &w.out
	batch.Columns, batch.Rows = append(batch.Columns[:0], w.pending.Columns...), w.pending.Rows[:n]
	for _, call := range w.calls {
		if err := call.add(batch); err != nil {
			return err
		}
	}
	if err := w.frames.add(batch, w.changes[:n]); err != nil {
		return err
	}
	w.pending.Rows, w.changes = w.pending.Rows[n:], slices.Delete(w.changes, 0, n)
	return w.rows.Append(batch.Columns, batch.Rows)
}

func (w *window) Next() (*types.Batch, error) {
	if w.yielded == w.rows.Len() {
		if err := w.loadChunk(); err != nil || w.rows.Len() == 0 {
			return nil, err
		}
	}
	page, err := w.reader.From(w.yielded)
	if err != nil {
		return nil, err
	}
	rows, err := w.compute(page.Rows)
	// A value that could not be read is the cause of whatever else has gone wrong.
	for _, call := range w.calls {
		err = cmp.Or(call.args.Err(), err)
	}
	if err := cmp.Or(w.frames.err(), err); err != nil {
		return nil, err
	}
	w.out = types.Batch{Columns: append(append(w.out.Columns[:0], page.Columns...), w.results...), Rows: rows}
	return &w.out, w.run.Tick(0)
}

// compute fills in the results of some rows, or of the first few if they are large, and returns those rows.
func (w *window) compute(rows types.Selection) (types.Selection, error) {
	for c, results := range w.results {
		if results.Type.CanBeLarge() {
			w.results[c] = types.NewVector(results.Type) // or old values would linger at other positions
		}
		w.results[c].Reset(rows.Span())
	}
	bytes := 0
	for n, i := range rows {
		w.frames.moveTo(w.yielded)
		w.yielded++
		for c, call := range w.calls {
			value, err := call.compute()
			if err != nil {
				return nil, err
			}
			results := w.results[c]
			if results.Type.CanBeLarge() && (n == 0 || value != results.Get(int(rows[n-1]))) {
				bytes += value.Bytes()
			}
			results.Set(int(i), value)
		}
		if bytes > maxResultBytes {
			return rows[:n+1], nil
		}
	}
	return rows, nil
}
