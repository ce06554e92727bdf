package window

import (
	"cmp"
	"math"

	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/exec/flow"
	"github.com/freshetdb/freshet/sql/exec/spill"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// span is the rows, or the peer groups, from start up to end. Both are numbered within the chunk.
type span struct{ start, end int }

func (s span) len() int { return max(0, s.end-s.start) }

// frame is a row's frame, in order. EXCLUDE can cut it in two and leave the row itself between.
type frame [3]span

// frames goes through the rows of a chunk in order, and knows each one's partition, peers and frame.
type frames struct {
	spec       plan.Frame
	order      plan.SortKey
	head, tail frameBound

	// firsts has the first row of each peer group, and then the number of rows. starts is the same for
	// the partitions, of which a chunk has few.
	firsts *spill.Rows
	reader *spill.Reader
	fresh  []*types.Vector
	starts []partitionStart
	added  int

	// The present row is in this group of this partition, which is numbered within the chunk.
	row, group, number       int
	peers, partition, groups span
}

type partitionStart struct{ row, group int }

// frameBound is one end of the frames.
type frameBound struct {
	plan.FrameBound
	// past is 1 for the end, which lies just past the row or group that the bound names.
	past   int
	offset *eval.Expr
	// step is a ROWS or GROUPS offset, negative if it is PRECEDING.
	step   int
	firsts *spill.Reader

	// For a RANGE with an offset, values has each row's edge and key. The bound has come as far as at.
	exprs       *eval.List
	values      *spill.Rows
	edges, keys *spill.Reader
	at          int
}

func newFrames(b flow.Builder, n *plan.Window) *frames {
	f := &frames{spec: n.Frame, firsts: b.Rows([]*types.Type{types.Int8})}
	f.reader, f.fresh = f.firsts.NewReader(), []*types.Vector{types.NewVector(types.Int8)}
	bound := func(spec plan.FrameBound, past int) frameBound {
		bound := frameBound{
			FrameBound: spec, past: past, offset: b.Scope.Compile(spec.Offset, nil), firsts: f.firsts.NewReader(),
		}
		if spec.Edge != nil {
			exprs := []plan.Expr{spec.Edge, spec.EdgeKey}
			bound.exprs, bound.values = b.Scope.CompileList(exprs, n.Input.Output()), b.Rows(flow.TypesOf(exprs))
			bound.edges, bound.keys = bound.values.NewReader(), bound.values.NewReader()
		}
		return bound
	}
	f.head, f.tail = bound(n.Frame.Start, 0), bound(n.Frame.End, 1)
	if len(n.Order) > 0 {
		f.order = n.Order[0]
	}
	return f
}

func (f *frames) open() error {
	if err := f.head.open("starting"); err != nil {
		return err
	}
	return f.tail.open("ending")
}

func (b *frameBound) open(which string) error {
	if b.offset == nil {
		return nil
	}
	offset, err := b.offset.Value()
	switch {
	case err != nil:
		return err
	case offset.IsNull():
		return pgerr.New(pgerr.NullValueNotAllowed, "frame %s offset must not be null", which)
	case b.values != nil:
		return checkRangeOffset(b.Offset.Type(), offset)
	case offset.Int() < 0:
		return pgerr.New(pgerr.InvalidPrecedingOrFollowingSize, "frame %s offset must not be negative", which)
	}
	b.step = int(min(offset.Int(), math.MaxInt64/2))
	if !b.Following {
		b.step = -b.step
	}
	return nil
}

func checkRangeOffset(t *types.Type, offset types.Value) error {
	zero := types.NewVector(t)
	zero.Reset(1)
	if t.Compare(offset, zero.Get(0)) < 0 || t.Text(types.UTC, offset) == "NaN" {
		return pgerr.New(pgerr.InvalidPrecedingOrFollowingSize,
			"invalid preceding or following size in window function")
	}
	return nil
}

// reset forgets the chunk.
func (f *frames) reset() {
	f.firsts.Reset()
	for _, bound := range [...]*frameBound{&f.head, &f.tail} {
		if bound.values != nil {
			bound.values.Reset()
		}
	}
	f.starts, f.added = f.starts[:0], 0
	f.group, f.number, f.peers, f.partition = -1, -1, span{}, span{}
}

// add takes the chunk's next rows, with what starts at each.
func (f *frames) add(batch *types.Batch, changes []change) error {
	for _, bound := range [...]*frameBound{&f.head, &f.tail} {
		if bound.exprs == nil {
			continue
		}
		values, err := bound.exprs.Eval(batch)
		if err == nil {
			err = bound.values.Append(values, batch.Rows)
		}
		if err != nil {
			return err
		}
	}
	return f.note(changes)
}

func (f *frames) note(changes []change) error {
	f.fresh[0].Reset(len(changes))
	firsts := types.Data[int64](f.fresh[0])[:0]
	for _, change := range changes {
		if change == newPartition {
			f.starts = append(f.starts, partitionStart{f.added, f.firsts.Len() + len(firsts)})
		}
		if change != noChange {
			firsts = append(firsts, int64(f.added))
		}
		f.added++
	}
	return f.firsts.Append(f.fresh, types.All(len(firsts)))
}

func (f *frames) endChunk() error { return f.note([]change{newPartition}) }

// err is the first failure to read what has spilled. The frames since then are arbitrary.
func (f *frames) err() error {
	err := f.firsts.Err()
	for _, bound := range [...]*frameBound{&f.head, &f.tail} {
		if bound.values != nil {
			err = cmp.Or(err, bound.values.Err())
		}
	}
	return err
}

// moveTo goes on to the chunk's next row.
func (f *frames) moveTo(row int) {
	f.row = row
	if row == f.partition.end {
		f.number++
		this, next := f.starts[f.number], f.starts[f.number+1]
		f.partition, f.groups = span{this.row, next.row}, span{this.group, next.group}
		f.head.at, f.tail.at = row, row
	}
	if row == f.peers.end {
		f.group++
		f.peers = span{row, int(f.reader.Value(0, f.group+1).Int())}
	}
}

func (f *frames) place(b *frameBound) int {
	switch {
	case b.Unbounded:
		return f.partition.start + b.past*f.partition.len()
	case b.values != nil:
		return f.findEdge(b)
	case f.spec.Unit == plan.Rows:
		return min(max(f.row+b.step+b.past, f.partition.start), f.partition.end)
	case b.step == 0:
		return f.peers.start + b.past*f.peers.len()
	}
	return int(b.firsts.Value(0, min(max(f.group+b.step+b.past, f.groups.start), f.groups.end)).Int())
}

// findEdge places a RANGE bound, which only ever moves forwards.
func (f *frames) findEdge(b *frameBound) int {
	edge := b.edges.Value(0, f.row)
	if edge.IsNull() {
		return f.peers.start + b.past*f.peers.len()
	}
	for b.at < f.partition.end && f.isBefore(b.keys.Value(1, b.at), edge, b) {
		b.at++
	}
	return b.at
}

func (f *frames) isBefore(key, edge types.Value, b *frameBound) bool {
	switch {
	case key.IsNull():
		return f.order.NullsFirst
	case f.order.Descending:
		return b.Edge.Type().Compare(edge, key) < b.past
	}
	return b.Edge.Type().Compare(key, edge) < b.past
}

// frame is that of the present row.
func (f *frames) frame() frame {
	whole := span{f.place(&f.head), f.place(&f.tail)}
	if f.spec.Exclude == plan.ExcludeNone {
		return frame{whole}
	}
	self, excluded := span{f.row, f.row + 1}, f.peers
	if f.spec.Exclude == plan.ExcludeCurrentRow {
		excluded = self
	}
	if f.spec.Exclude != plan.ExcludeTies || f.row < whole.start || f.row >= whole.end {
		self = span{}
	}
	return frame{{whole.start, min(whole.end, excluded.start)}, self, {max(whole.start, excluded.end), whole.end}}
}
