package window

import (
	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/exec/flow"
	"github.com/freshetdb/freshet/sql/exec/group"
	"github.com/freshetdb/freshet/sql/exec/spill"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

const (
	// minRowsToSlide is the widest frame that is cheaper to add up afresh than to piece together.
	minRowsToSlide = 24
	blockRows      = types.BatchSize
)

// The groups of a frameAggregate's accumulator. Those for blocks follow those for rows.
const (
	tailGroup = iota
	sumGroup
	firstRowGroup
)

// frameAggregate computes an aggregate over the frames of a partition's rows, in turn.
//
// The tail group holds the rows [pivot, end), and grows while the frames' start stays put. When the
// start moves, a wide frame is cut at a pivot, and is then a suffix of the rows [base, pivot) plus the
// tail, until its start reaches the pivot. There is a group for the suffix that starts at each block of
// those rows, and at each row of the one block that the start is in. So each row is added three times at
// most, nothing needs to be subtracted, and a frame takes a thousandth as many groups as it has rows.
type frameAggregate struct {
	run         *flow.Run
	accumulator builtin.Accumulator
	// merger is nil unless frames can be pieced together, and memory unless the accumulator collects its rows.
	merger builtin.Merger
	memory *flow.Account
	args   *spill.Reader
	rows   types.Selection
	ids    []int32

	base, pivot, end int
	// block is the rows that have groups of their own.
	block span

	last      frame
	result    types.Value
	hasResult bool
}

func newFrameAggregate(b flow.Builder, call plan.FuncCall, args *spill.Reader) *frameAggregate {
	a := &frameAggregate{run: b.Run, accumulator: group.NewAccumulator(b, call), args: args}
	a.merger, _ = a.accumulator.(builtin.Merger)
	if group.Collects(call, a.accumulator) {
		a.memory = b.Account(nil)
	}
	return a
}

// forget readies the aggregate for another partition.
func (a *frameAggregate) forget() {
	a.hasResult = false
	a.restart(flow.NoRow)
}

func (a *frameAggregate) restart(at int) {
	a.accumulator.Reset()
	a.accumulator.Grow(1)
	a.base, a.pivot, a.end, a.block = at, at, at, span{}
	if a.memory != nil {
		a.memory.Reset()
	}
}

func (a *frameAggregate) over(f frame) (_ types.Value, err error) {
	if a.hasResult && f == a.last {
		return a.result, nil
	}
	if f[0].len() == 0 || f[1].len()+f[2].len() > 0 {
		a.result, err = a.afresh(f)
	} else {
		a.result, err = a.slide(f[0])
	}
	a.last, a.hasResult = f, true
	return a.result, err
}

// add folds rows into a group. If spread is 1, each row goes to the group after that of the row before.
func (a *frameAggregate) add(rows span, group, spread int) error {
	for rows.len() > 0 {
		page, err := a.args.From(rows.start)
		if err != nil {
			return err
		}
		positions, last := page.Rows[:min(rows.len(), len(page.Rows))], len(page.Columns)-1
		rows.start += len(positions)
		a.rows, a.ids = a.rows[:0], types.Resized(a.ids, positions.Span())
		for _, i := range positions {
			if !page.Columns[last].Nulls[i] {
				a.rows, a.ids[i] = append(a.rows, i), int32(group)
			}
			group += spread
		}
		if err := a.addCounted(page.Columns[:last]); err != nil {
			return err
		}
	}
	return nil
}

func (a *frameAggregate) addCounted(args []*types.Vector) error {
	if err := a.run.Tick(0); err != nil || len(a.rows) == 0 {
		return err
	}
	if a.memory != nil {
		if err := a.memory.Grow(spill.BatchBytes(args, a.rows) + types.BoxBytes*len(a.rows)); err != nil {
			return err
		}
	}
	return a.accumulator.Add(a.ids, args, a.rows)
}

func (a *frameAggregate) afresh(f frame) (types.Value, error) {
	a.restart(flow.NoRow)
	for _, part := range f {
		if err := a.add(part, tailGroup, 0); err != nil {
			return types.Null, err
		}
	}
	return a.accumulator.Result(tailGroup)
}

func (a *frameAggregate) slide(rows span) (types.Value, error) {
	if rows.start < a.base || rows.start > a.pivot || rows.end < a.end {
		if err := a.cut(rows); err != nil {
			return types.Null, err
		}
	}
	if err := a.add(span{a.end, rows.end}, tailGroup, 0); err != nil {
		return types.Null, err
	}
	a.end = rows.end
	if rows.start == a.pivot {
		return a.accumulator.Result(tailGroup)
	}
	if rows.start < a.block.start || rows.start >= a.block.end {
		if err := a.enterBlock((rows.start - a.base) / blockRows); err != nil {
			return types.Null, err
		}
	}
	a.merger.Clear(sumGroup)
	for _, group := range [...]int{firstRowGroup + rows.start - a.block.start, tailGroup} {
		if err := a.merger.Merge(sumGroup, group); err != nil {
			return types.Null, err
		}
	}
	return a.accumulator.Result(sumGroup)
}

// cut starts anew, with the pivot at the end of rows if that is of use, and else at their start.
func (a *frameAggregate) cut(rows span) error {
	isFirst := a.base == flow.NoRow // and so, perhaps, has a start that will never move
	a.restart(rows.start)
	if a.merger == nil || isFirst || rows.len() <= minRowsToSlide {
		return nil
	}
	a.pivot, a.end = rows.end, rows.end
	blocks := (rows.len() + blockRows - 1) / blockRows
	a.accumulator.Grow(a.blockGroup(blocks) + 1)
	for n := blocks - 1; n > 0; n-- {
		if err := a.add(a.blockAt(n), a.blockGroup(n), 0); err != nil {
			return err
		}
		if err := a.merger.Merge(a.blockGroup(n), a.blockGroup(n+1)); err != nil {
			return err
		}
	}
	return nil
}

func (a *frameAggregate) blockAt(n int) span {
	return span{a.base + n*blockRows, min(a.base+(n+1)*blockRows, a.pivot)}
}

func (a *frameAggregate) blockGroup(n int) int { return firstRowGroup + a.blockAt(0).len() + n }

// enterBlock computes the suffixes that start at the rows of a block.
func (a *frameAggregate) enterBlock(n int) error {
	a.block = a.blockAt(n)
	for i := range a.block.len() {
		a.merger.Clear(firstRowGroup + i)
	}
	err := a.add(a.block, firstRowGroup, 1)
	later := a.blockGroup(n + 1)
	for group := firstRowGroup + a.block.len() - 1; group >= firstRowGroup && err == nil; group-- {
		err, later = a.merger.Merge(group, later), group
	}
	return err
}
