package exec

import (
	"bytes"
	"math"
	"slices"

	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// rowRange is the rows [start, end) of a partition.
type rowRange struct{ start, end int }

func (r rowRange) len() int { return max(0, r.end-r.start) }

// frame is a row's frame, in order. EXCLUDE can cut it in two and leave the row itself between.
type frame [3]rowRange

// frames finds the peers and the frame of each row of one partition.
type frames struct {
	spec       plan.Frame
	order      plan.SortKey
	head, tail frameBound

	// rows has the position of arrival of each row of the partition.
	rows []int32
	keys *keyList
	// groups numbers each row's peer group, and group n is the rows [firsts[n], firsts[n+1]). They are
	// empty until a call asks for them.
	groups, firsts []int32
}

// frameBound is one end of the frames.
type frameBound struct {
	plan.FrameBound
	// past is 1 for the end, which lies just past the row or group that the bound names.
	past   int
	offset *eval.Expr
	// step is a ROWS or GROUPS offset, negative if it is PRECEDING.
	step int

	// For a RANGE with an offset: each row's edge and key by arrival, and its bound in the partition.
	exprs  *eval.List
	values *buffer
	found  []int32
}

func (b builder) frames(n *plan.Window) *frames {
	bound := func(spec plan.FrameBound, past int) frameBound {
		bound := frameBound{FrameBound: spec, past: past, offset: b.scope.Compile(spec.Offset, nil)}
		if spec.Edge != nil {
			exprs := []plan.Expr{spec.Edge, spec.EdgeKey}
			bound.exprs, bound.values = b.scope.CompileList(exprs, n.Input.Output()), bufferOf(typesOf(exprs))
		}
		return bound
	}
	f := &frames{spec: n.Frame, head: bound(n.Frame.Start, 0), tail: bound(n.Frame.End, 1)}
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
		b.values.reset()
		return checkRangeOffset(b.Offset.Type(), offset)
	case offset.Int() < 0:
		return pgerr.New(pgerr.InvalidPrecedingOrFollowingSize, "frame %s offset must not be negative", which)
	}
	if b.step = int(min(offset.Int(), math.MaxInt32)); !b.Following {
		b.step = -b.step
	}
	return nil
}

func checkRangeOffset(t *types.Type, offset types.Value) error {
	zero := types.NewVector(t)
	zero.Reset(1)
	if t.Compare(offset, zero.Get(0)) < 0 || t.Text(types.UTC, offset) == "NaN" {
		return pgerr.New(pgerr.InvalidPrecedingOrFollowingSize, "invalid preceding or following size in window function")
	}
	return nil
}

func (f *frames) add(batch *types.Batch, memory *account) error {
	for _, bound := range [...]*frameBound{&f.head, &f.tail} {
		if bound.exprs == nil {
			continue
		}
		values, err := bound.exprs.Eval(batch)
		if err == nil {
			err = bound.values.hold(values, batch.Rows, memory)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// start moves on to a partition.
func (f *frames) start(rows []int32, keys *keyList) {
	f.rows, f.keys, f.groups, f.firsts = rows, keys, f.groups[:0], f.firsts[:0]
	f.findEdges(&f.head)
	f.findEdges(&f.tail)
}

func (f *frames) group(row int) int {
	if len(f.groups) == 0 {
		f.findPeers()
	}
	return int(f.groups[row])
}

func (f *frames) findPeers() {
	// Keys are fetched some at a time, so that the processor waits for them together.
	var keys [64][]byte
	var previous []byte
	for chunk := range slices.Chunk(f.rows, len(keys)) {
		for i, position := range chunk {
			keys[i] = f.keys.at(position)
		}
		for _, key := range keys[:len(chunk)] {
			f.keys.touch(key)
		}
		for _, key := range keys[:len(chunk)] {
			if len(f.groups) == 0 || !bytes.Equal(key, previous) {
				f.firsts = append(f.firsts, int32(len(f.groups)))
			}
			f.groups, previous = append(f.groups, int32(len(f.firsts)-1)), key
		}
	}
	f.firsts = append(f.firsts, int32(len(f.rows)))
}

// findEdges places a RANGE bound for every row. It only ever moves forwards.
func (f *frames) findEdges(b *frameBound) {
	if b.values == nil {
		return
	}
	edges, keys := b.values.columns[0], b.values.columns[1]
	compare := keys.Comparer(edges)
	before := func(key, edge int32) bool {
		switch {
		case keys.Nulls[key]:
			return f.order.NullsFirst
		case f.order.Descending:
			return -compare(key, edge) < b.past
		}
		return compare(key, edge) < b.past
	}
	b.found = b.found[:0]
	at := 0
	for row, position := range f.rows {
		if edges.Nulls[position] {
			group := f.group(row)
			b.found = append(b.found, f.firsts[group+b.past])
			continue
		}
		for at < len(f.rows) && before(f.rows[at], position) {
			at++
		}
		b.found = append(b.found, int32(at))
	}
}

func (f *frames) peers(row int) rowRange {
	group := f.group(row)
	return rowRange{int(f.firsts[group]), int(f.firsts[group+1])}
}

func (f *frames) place(b *frameBound, row int) int {
	switch {
	case b.Unbounded:
		return b.past * len(f.rows)
	case b.values != nil:
		return int(b.found[row])
	case f.spec.Unit == plan.Rows:
		return min(max(row+b.step+b.past, 0), len(f.rows))
	}
	group := f.group(row)
	return int(f.firsts[min(max(group+b.step+b.past, 0), len(f.firsts)-1)])
}

func (f *frames) of(row int) frame {
	whole := rowRange{f.place(&f.head, row), f.place(&f.tail, row)}
	if f.spec.Exclude == plan.ExcludeNone {
		return frame{whole}
	}
	self, excluded := rowRange{row, row + 1}, f.peers(row)
	if f.spec.Exclude == plan.ExcludeCurrentRow {
		excluded = self
	}
	if f.spec.Exclude != plan.ExcludeTies || row < whole.start || row >= whole.end {
		self = rowRange{}
	}
	return frame{{whole.start, min(whole.end, excluded.start)}, self, {max(whole.start, excluded.end), whole.end}}
}
