package exec

import (
	"bytes"
	"sort"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// window sorts its whole input and computes its calls a partition at a time. If the input
// outgrows memory it is all put off, so that each later pass has some whole partitions.
type window struct {
	run   *run
	input *feed
	// partition is compiled apart from the sorter's keys for putting rows off, which overflowed says is under way.
	partition  *eval.List
	overflowed bool

	sorter *sorter
	frames *frames
	calls  []*windowCall
	memory *account

	// replay yields the input's columns. yielded counts its rows, which is where the results for the next ones start.
	replay    replay
	yielded   int
	positions []int32
	results   *buffer
	out       types.Batch
}

// windowCall is one call.
type windowCall struct {
	input *callInput
	// args has the rows that count for the call, in order of arrival. places says where each row is in it, or noRow.
	args   *buffer
	places []int32
	// sorted has a window function's arguments for the present partition, and results is in sorted order too: fetching
	// many scattered values at once is much quicker than each as it is needed.
	sorted  *buffer
	results *types.Vector

	// One of these is set.
	function  builtin.Window
	aggregate *frameAggregate

	frames *frames
}

// windowBytesPerCall covers a row's result and its places in a call's lists.
const windowBytesPerCall = 40

func (b builder) window(n *plan.Window) operator {
	input := n.Input.Output()
	var order []plan.SortKey
	for _, key := range n.Partition {
		order = append(order, plan.SortKey{Expr: key})
	}
	backlog := b.backlog(n.Partition)
	w := &window{
		input: backlog.feed(b.build(n.Input), typesOf(input)), partition: b.scope.CompileList(n.Partition, input),
		run: b.run, sorter: b.sorter(append(order, n.Order...), input, typesOf(input)),
		frames: b.frames(n), memory: b.account(), replay: replay{out: newBuffer(input)}, results: newBuffer(n.Output()[len(input):]),
	}
	w.sorter.leading = len(n.Partition)
	for _, call := range n.Calls {
		c := &windowCall{
			input: b.callInput(call, input), args: bufferOf(typesOf(call.Args)), results: types.NewVector(call.Column.T),
			sorted: bufferOf(typesOf(call.Args)), function: call.Func.Window, frames: w.frames,
		}
		if c.function == nil {
			c.aggregate = &frameAggregate{run: b.run, accumulator: b.accumulator(call), args: bufferOf(typesOf(call.Args))}
		}
		w.calls = append(w.calls, c)
	}
	return backlog.drive(w)
}

func (w *window) reset() {
	w.sorter.reset()
	w.memory.reset()
	for _, call := range w.calls {
		call.args.reset()
		call.places = call.places[:0]
	}
}

func (w *window) open() error {
	w.reset()
	w.overflowed = false
	if err := w.frames.open(); err != nil {
		return err
	}
	if err := drain(w.input, w.add); err != nil {
		return err
	}
	order, err := w.sorter.sorted()
	if err != nil {
		return err
	}
	for _, call := range w.calls {
		call.results.Reset(len(order))
	}
	w.replay.start(w.sorter.rows.columns, order)
	w.yielded = 0
	for start, end := 0, 0; start < len(order); start = end {
		end += w.partitionLen(order[start:])
		if err := w.compute(order[start:end], start); err != nil {
			return err
		}
	}
	return nil
}

func (w *window) add(batch *types.Batch) error {
	if w.overflowed {
		return w.putOff(batch)
	}
	if err := w.hold(batch); err != nil || !w.input.backlog.relieves(w.memory.bytes+w.sorter.memory.bytes) {
		return err
	}
	w.overflowed = true
	defer w.reset()
	return w.sorter.rows.each(w.putOff)
}

func (w *window) putOff(batch *types.Batch) error {
	keys, err := w.partition.Eval(batch)
	if err != nil {
		return err
	}
	return w.input.putOff(keys, batch.Columns, batch.Rows)
}

func (w *window) hold(batch *types.Batch) error {
	for _, call := range w.calls {
		if err := call.add(batch, w.memory); err != nil {
			return err
		}
	}
	if err := w.frames.add(batch, w.memory); err != nil {
		return err
	}
	return w.sorter.add(batch, batch.Columns)
}

// partitionLen counts the rows at the start of order that share their partition keys.
func (w *window) partitionLen(order []int32) int {
	if w.sorter.leading == 0 {
		return len(order)
	}
	keys, reach := &w.sorter.keys, 1
	prefix := keys.at(order[0])[:w.sorter.splits[order[0]]]
	differs := func(n int) bool { return !bytes.HasPrefix(keys.at(order[n]), prefix) }
	for reach < len(order) && !differs(reach) {
		reach *= 2
	}
	return reach/2 + sort.Search(min(reach, len(order))-reach/2, func(n int) bool { return differs(reach/2 + n) })
}

// compute puts a partition's results at the positions from start on.
func (w *window) compute(partition []int32, start int) error {
	w.frames.start(partition, &w.sorter.keys)
	for _, call := range w.calls {
		if call.aggregate != nil {
			call.aggregate.start(call.args, call.places, partition)
		} else {
			call.sorted.reset()
			call.sorted.add(call.args.columns, partition)
		}
		for row := range partition {
			value, err := call.compute(row)
			if err == nil && row%types.BatchSize == 0 {
				err = w.run.tick(0)
			}
			if err == nil && call.aggregate != nil && len(value.Text()) > longTextBytes && (row == 0 || value != call.results.Get(start+row-1)) {
				err = w.memory.grow(len(value.Text()))
			}
			if err != nil {
				return err
			}
			call.results.Set(start+row, value)
		}
	}
	return nil
}

func (w *window) next() (*types.Batch, error) {
	batch := w.replay.next()
	if batch == nil {
		return nil, nil
	}
	w.positions = w.positions[:0]
	for range batch.Rows {
		w.positions, w.yielded = append(w.positions, int32(w.yielded)), w.yielded+1
	}
	w.results.reset()
	for c, call := range w.calls {
		w.results.columns[c].Gather(call.results, w.positions)
	}
	w.out = types.Batch{Columns: append(append(w.out.Columns[:0], batch.Columns...), w.results.columns...), Rows: batch.Rows}
	return &w.out, w.run.tick(0)
}

func (w *window) close() {}

func (c *windowCall) add(batch *types.Batch, memory *account) error {
	if err := c.input.load(batch); err != nil {
		return err
	}
	counted, next := c.input.batch.Rows, int32(c.args.len)
	c.places = types.Grow(c.places, len(batch.Rows))
	for _, i := range batch.Rows {
		place := int32(noRow)
		if len(counted) > 0 && counted[0] == i {
			place, next, counted = next, next+1, counted[1:]
		}
		c.places = append(c.places, place)
	}
	if err := memory.grow(windowBytesPerCall * len(batch.Rows)); err != nil {
		return err
	}
	return c.args.hold(c.input.values, c.input.batch.Rows, memory)
}

func (c *windowCall) compute(row int) (types.Value, error) {
	if c.function != nil {
		return c.function(c, row)
	}
	return c.aggregate.over(c.frames.of(row))
}

// Len implements builtin.Partition.
func (c *windowCall) Len() int { return len(c.frames.rows) }

// Arg implements builtin.Partition.
func (c *windowCall) Arg(arg, row int) types.Value { return c.sorted.columns[arg].Get(row) }

// Peers implements builtin.Partition.
func (c *windowCall) Peers(row int) (start, end, group int) {
	peers := c.frames.peers(row)
	return peers.start, peers.end, c.frames.group(row)
}

// FrameRow implements builtin.Partition.
func (c *windowCall) FrameRow(row, n int) (int, bool) {
	frame := c.frames.of(row)
	if n < 0 {
		n += frame[0].len() + frame[1].len() + frame[2].len()
	}
	for _, part := range frame {
		if n >= 0 && n < part.len() {
			return part.start + n, true
		}
		n -= part.len()
	}
	return 0, false
}
