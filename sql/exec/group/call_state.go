package group

import (
	"slices"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/exec/flow"
	"github.com/freshetdb/freshet/sql/exec/partition"
	"github.com/freshetdb/freshet/sql/exec/sort"
	"github.com/freshetdb/freshet/sql/exec/spill"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// longTextBytes is a value that is charged for by itself, beyond the estimate for its group.
const longTextBytes = 1 << 10

// callState is one call's accumulator in one grouping, with what DISTINCT and ORDER BY put before it.
type callState struct {
	accumulator builtin.Accumulator
	// memory is charged for the arguments, if the accumulator collects them, and is otherwise nil.
	memory *flow.Account
	// boxedBytes is what the accumulator takes for a collected value beyond the value's own size.
	boxedBytes int
	// direct counts an ordered-set call's leading arguments, which are kept once for a group and not collected.
	direct int
	// picked is charged instead if the accumulator keeps one text for each group, as max does. The
	// first text of each of the groups below nextGroup stands for it.
	picked    *flow.Account
	nextGroup int32

	// distinct and sorter, either of which may be nil, take the arguments and then the group's
	// number. For distinct that is left out when there is only one group, as a lone key hashes faster.
	distinct *flow.KeyIndex
	sorter   *sort.External
	grouped  bool
	group    *types.Vector
	tagged   []*types.Vector
	batch    types.Batch
	ids      []int32

	// overflow takes the rows that distinct has no room for: their tagged arguments, and then, if
	// the sorter will need them for its keys, the input's columns.
	overflow *partition.Feed
	stored   []*types.Vector

	// fresh, in a worker, takes the tagged arguments of a DISTINCT call in place of the accumulator.
	fresh *flow.Buffer
}

func newCallState(
	b flow.Builder, call plan.FuncCall, input []*plan.Column, grouped bool, canSpill func() bool,
) *callState {
	s := &callState{
		accumulator: NewAccumulator(b, call), direct: len(call.DirectArgs()), grouped: grouped,
		group: types.NewVector(types.Int4),
	}
	tagged, order := append(flow.TypesOf(call.Args), types.Int4), call.Order
	if Collects(call, s.accumulator) {
		s.memory = b.Account(canSpill)
		if call.Column.T.Rep != types.RepText {
			s.boxedBytes = types.BoxBytes
		}
		if call.Distinct && len(order) == 0 {
			// PostgreSQL finds duplicates by sorting, and people rely on the order that leaves.
			for _, arg := range call.Args {
				order = append(order, plan.SortKey{Expr: arg})
			}
		}
	}
	if s.memory == nil && grouped && call.Column.T.Rep == types.RepText {
		s.picked = b.Account(canSpill)
	}
	stored := tagged
	if len(order) > 0 && !call.Func.TakesUnsorted {
		s.sorter, stored = sort.NewExternal(b, order, input, tagged), slices.Concat(tagged, flow.TypesOf(input))
	}
	if call.Distinct {
		// The arguments are stored, not computed again, so even volatile ones can be split by.
		partitions := partition.New(b, nil)
		partitions.Splittable = true
		s.distinct = b.KeyIndex(distinctKey(tagged, grouped), partitions.CanSplit)
		s.overflow = partitions.Feed(nil, stored)
	}
	return s
}

func distinctKey[T any](tagged []T, grouped bool) []T {
	if grouped {
		return tagged
	}
	return tagged[:len(tagged)-1]
}

func (s *callState) reset() {
	s.accumulator.Reset()
	if s.memory != nil {
		s.memory.Reset()
	}
	s.nextGroup = 0
	if s.picked != nil {
		s.picked.Reset()
	}
	if s.distinct != nil {
		s.distinct.Reset()
		s.overflow.Partitions.Clear()
	}
	if s.sorter != nil {
		s.sorter.Reset()
	}
}

func (s *callState) add(groups []int32, in *CallInput) error {
	rows := in.Batch.Rows
	if len(rows) == 0 {
		return nil
	}
	if s.picked != nil {
		if err := s.chargePicked(groups, in.Values[0], rows); err != nil {
			return err
		}
	}
	if s.distinct != nil || s.sorter != nil {
		s.tag(groups, in)
		return s.addTagged(s.tagged, in.Batch.Columns, rows)
	}
	if err := s.charge(in.Values, rows); err != nil {
		return err
	}
	return s.accumulator.Add(groups, in.Values, rows)
}

func (s *callState) addTagged(tagged, input []*types.Vector, rows types.Selection) (err error) {
	if s.distinct != nil {
		s.stored = append(append(s.stored[:0], tagged...), input...)
		rows, err = s.overflow.Firsts(s.distinct, distinctKey(tagged, s.grouped), s.stored, rows)
		if len(rows) == 0 || err != nil {
			return err
		}
	}
	// Charging before the sort spares a call that cannot fit from filling the disk first.
	if err := s.charge(tagged[:len(tagged)-1], rows); err != nil {
		return err
	}
	if s.fresh != nil {
		s.fresh.Add(tagged, rows)
		return nil
	}
	if s.sorter == nil {
		return s.accumulateTagged(tagged, rows)
	}
	s.batch = types.Batch{Columns: input, Rows: rows}
	return s.sorter.Add(&s.batch, tagged)
}

func (s *callState) accumulateTagged(tagged []*types.Vector, rows types.Selection) error {
	last := len(tagged) - 1
	groups := types.Data[int64](tagged[last])
	s.ids = flow.Zeroed(s.ids, rows.Span())
	for _, i := range rows {
		s.ids[i] = int32(groups[i])
	}
	return s.accumulator.Add(s.ids, tagged[:last], rows)
}

func (s *callState) charge(args []*types.Vector, rows types.Selection) error {
	if s.memory == nil {
		return nil
	}
	return s.memory.Grow(spill.BatchBytes(args[s.direct:], rows) + s.boxedBytes*len(rows))
}

func (s *callState) chargePicked(groups []int32, arg *types.Vector, rows types.Selection) error {
	texts, bytes := types.Data[string](arg), 0
	for _, i := range rows {
		if groups[i] >= s.nextGroup {
			s.nextGroup = groups[i] + 1
			if len(texts[i]) > longTextBytes {
				bytes += len(texts[i])
			}
		}
	}
	return s.picked.Grow(bytes)
}

func (s *callState) tag(groups []int32, in *CallInput) {
	s.group.Reset(in.Batch.Rows.Span())
	numbers := types.Data[int64](s.group)
	for _, i := range in.Batch.Rows {
		numbers[i] = int64(groups[i])
	}
	s.tagged = append(append(s.tagged[:0], in.Values...), s.group)
}

// finish feeds the accumulator the rows that were spilled or held back for sorting.
func (s *callState) finish() error {
	if s.distinct != nil {
		if err := s.finishDistinct(); err != nil {
			return err
		}
	}
	if s.sorter == nil {
		return nil
	}
	defer s.sorter.Reset()
	if err := s.sorter.Finish(); err != nil {
		return err
	}
	return flow.Pull(s.sorter.Next, func(batch *types.Batch) error {
		return s.accumulateTagged(batch.Columns, batch.Rows)
	})
}

func (s *callState) finishDistinct() error {
	width := len(s.tagged)
	for {
		s.distinct.Reset()
		if more, err := s.overflow.Partitions.Advance(); !more {
			return err
		}
		err := flow.Pull(s.overflow.Next, func(batch *types.Batch) error {
			return s.addTagged(batch.Columns[:width], batch.Columns[width:], batch.Rows)
		})
		if err != nil {
			return err
		}
	}
}
