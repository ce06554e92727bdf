package exec

import (
	"bytes"
	"math"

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
	// groups numbers each row's peer group, and group n is the rows [firsts[n], firsts[n+1]).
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
	f.rows, f.groups, f.firsts = rows, f.groups[:0], f.firsts[:0]
	for row, position := range rows {
		if row == 0 || !bytes.Equal(keys.at(position), keys.at(rows[row-1])) {
			f.firsts = append(f.firsts, int32(row))
		}
		f.groups = append(f.groups, int32(len(f.firsts)-1))
	}
	f.firsts = append(f.firsts, int32(len(rows)))
	f.findEdges(&f.head)
	f.findEdges(&f.tail)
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
			b.found = append(b.found, f.firsts[int(f.groups[row])+b.past])
			continue
		}
		for at < len(f.rows) && before(f.rows[at], position) {
			at++
		}
		b.found = append(b.found, int32(at))
	}
}

func (f *frames) peers(row int) rowRange {
	group := f.groups[row]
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
	return int(f.firsts[min(max(int(f.groups[row])+b.step+b.past, 0), len(f.firsts)-1)])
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
