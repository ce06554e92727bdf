package window

import (
	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/exec/flow"
	"github.com/freshetdb/freshet/sql/exec/group"
	"github.com/freshetdb/freshet/sql/exec/spill"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// windowCall is one call. It is the [builtin.Partition] of the present row.
type windowCall struct {
	input  *group.CallInput
	frames *frames
	// args has the arguments of each row of the chunk, and then a column that is NULL if the row does not count.
	args    *spill.Rows
	counts  *types.Vector
	columns []*types.Vector
	places  []int32

	// Either function is set, with a reader for each argument, or aggregate is.
	function  builtin.Window
	readers   []*spill.Reader
	aggregate *frameAggregate
}

func newCall(b flow.Builder, call plan.FuncCall, input []*plan.Column, frames *frames) *windowCall {
	c := &windowCall{
		input: group.NewCallInput(b, call, input), frames: frames, function: call.Func.Window,
		args: b.Rows(append(flow.TypesOf(call.Args), types.Bool)), counts: types.NewVector(types.Bool),
	}
	if c.function == nil {
		c.aggregate = newFrameAggregate(b, call, c.args.NewReader())
		return c
	}
	for range call.Args {
		c.readers = append(c.readers, c.args.NewReader())
	}
	return c
}

func (c *windowCall) add(batch *types.Batch) error {
	if err := c.input.Load(batch); err != nil {
		return err
	}
	counted := c.input.Batch.Rows
	c.places = c.places[:0]
	for _, i := range batch.Rows {
		place := int32(flow.NoRow)
		if len(counted) > 0 && counted[0] == i {
			place, counted = i, counted[1:]
		}
		c.places = append(c.places, place)
	}
	c.counts.Reset(batch.Rows.Span())
	c.columns = append(append(c.columns[:0], c.input.Values...), c.counts)
	return c.args.Append(c.columns, c.places)
}

func (c *windowCall) compute() (types.Value, error) {
	f := c.frames
	if c.function != nil {
		return c.function(c, f.row-f.partition.start)
	}
	if f.row == f.partition.start {
		c.aggregate.forget()
	}
	return c.aggregate.over(f.frame())
}

func (c *windowCall) Len() int { return c.frames.partition.len() }

func (c *windowCall) Arg(arg, row int) types.Value {
	return c.readers[arg].Value(arg, c.frames.partition.start+row)
}

func (c *windowCall) Peers() (start, end, group int) {
	f := c.frames
	return f.peers.start - f.partition.start, f.peers.end - f.partition.start, f.group - f.groups.start
}

func (c *windowCall) FrameRow(n int) (int, bool) {
	frame := c.frames.frame()
	if n < 0 {
		n += frame[0].len() + frame[1].len() + frame[2].len()
	}
	for _, part := range frame {
		if n >= 0 && n < part.len() {
			return part.start + n - c.frames.partition.start, true
		}
		n -= part.len()
	}
	return 0, false
}
