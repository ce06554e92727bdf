package exec

import (
	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/types"
)

// merger is an accumulator that can fold one group, of later rows, into another.
type merger interface {
	Merge(into, from int) error
}

// minRowsToSlide is the widest frame that is cheaper to add up afresh than to piece together.
const minRowsToSlide = 24

// frameAggregate computes an aggregate over the frames of a partition's rows, in turn.
//
// Group zero holds the rows [pivot, end), and grows while the frames' start stays put. When the
// start moves, a wide frame is cut at a pivot: the groups from 1 up hold each suffix of the rows
// [base, pivot), so a frame is one of them plus group zero, until its start reaches the pivot.
// Each row is thus added at most twice, and nothing needs to be subtracted.
type frameAggregate struct {
	run         *run
	accumulator builtin.Accumulator
	// args has the partition's rows that count, in order, and ranks[row] of them come before a row.
	// The other fields count in those rows.
	args      *buffer
	ranks     []int32
	positions []int32
	ids       []int32

	base, pivot, end int
	groups           int
	last             frame
	result           types.Value
	hasResult        bool
}

func (a *frameAggregate) start(args *buffer, places, partition []int32) {
	a.positions, a.ranks = a.positions[:0], append(a.ranks[:0], 0)
	for _, position := range partition {
		if place := places[position]; place != noRow {
			a.positions = append(a.positions, place)
		}
		a.ranks = append(a.ranks, int32(len(a.positions)))
	}
	a.args.reset()
	a.args.add(args.columns, a.positions)
	a.positions, a.ids = sequence(a.positions, a.args.len), zeroed(a.ids, a.args.len)
	a.hasResult = false
	a.restart(0)
}

func (a *frameAggregate) restart(at int) {
	a.accumulator.Reset()
	a.accumulator.Grow(1)
	a.base, a.pivot, a.end, a.groups = at, at, at, 1
}

func (a *frameAggregate) over(f frame) (_ types.Value, err error) {
	for i, part := range f {
		if f[i] = (rowRange{}); part.len() > 0 {
			f[i] = rowRange{int(a.ranks[part.start]), int(a.ranks[part.end])}
		}
	}
	if !a.hasResult || f != a.last {
		if f[1].len()+f[2].len() > 0 {
			a.result, err = a.afresh(f)
		} else {
			a.result, err = a.slide(f[0])
		}
		a.last, a.hasResult = f, true
	}
	return a.result, err
}

func (a *frameAggregate) add(rows rowRange) error {
	if rows.len() == 0 {
		return nil
	}
	if err := a.run.tick(0); err != nil {
		return err
	}
	return a.accumulator.Add(a.ids, a.args.columns, a.positions[rows.start:rows.end])
}

func (a *frameAggregate) afresh(f frame) (types.Value, error) {
	a.restart(noRow)
	for _, part := range f {
		if err := a.add(part); err != nil {
			return types.Null, err
		}
	}
	return a.accumulator.Result(0)
}

func (a *frameAggregate) slide(rows rowRange) (types.Value, error) {
	if rows.start < a.base || rows.start > a.pivot || rows.end < a.end {
		a.restart(rows.start)
		if m, ok := a.accumulator.(merger); ok && rows.len() > minRowsToSlide {
			if err := a.cut(m, rows); err != nil {
				return types.Null, err
			}
		}
	}
	if err := a.add(rowRange{a.end, rows.end}); err != nil {
		return types.Null, err
	}
	if a.end = rows.end; rows.start == a.pivot {
		return a.accumulator.Result(0)
	}
	m, sum := a.accumulator.(merger), a.groups
	a.groups++
	a.accumulator.Grow(a.groups)
	for _, group := range [...]int{1 + rows.start - a.base, 0} {
		if err := m.Merge(sum, group); err != nil {
			return types.Null, err
		}
	}
	return a.accumulator.Result(sum)
}

// cut puts the pivot at the end of rows.
func (a *frameAggregate) cut(m merger, rows rowRange) error {
	a.pivot, a.end, a.groups = rows.end, rows.end, 1+rows.len()
	a.accumulator.Grow(a.groups)
	ids := a.ids[rows.start:rows.end]
	for i := range ids {
		ids[i] = int32(1 + i)
	}
	err := a.add(rows)
	clear(ids)
	for group := rows.len() - 1; group > 0 && err == nil; group-- {
		err = m.Merge(group, group+1)
	}
	return err
}
