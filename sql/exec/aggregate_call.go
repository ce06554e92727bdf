package exec

import (
	"slices"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// callInput is the rows of a batch that count for one aggregate call, and their arguments.
type callInput struct {
	filter   *eval.Expr
	args     *eval.List
	seesNull bool

	batch  types.Batch
	values []*types.Vector
	known  types.Selection
}

func (b builder) callInput(call plan.FuncCall, input []*plan.Column) *callInput {
	return &callInput{
		filter: b.scope.Compile(call.Filter, input), args: b.scope.CompileList(call.Args, input),
		seesNull: call.Func.SeesNull || call.Func.Window != nil,
	}
}

func (c *callInput) load(batch *types.Batch) (err error) {
	if c.batch = *batch; c.filter != nil {
		if c.batch.Rows, err = c.filter.Filter(batch); err != nil {
			return err
		}
	}
	if c.values, err = c.args.Eval(&c.batch); err == nil && !c.seesNull {
		c.batch.Rows = eval.WithoutNulls(c.values, c.batch.Rows, &c.known)
	}
	return err
}

// callState is one call's accumulator in one grouping, with what DISTINCT and ORDER BY put before it.
type callState struct {
	accumulator builtin.Accumulator
	// memory is charged for the arguments, if the accumulator collects them, and is otherwise nil.
	memory *account
	// boxedBytes is what the accumulator takes for a collected value beyond the value's own size.
	boxedBytes int
	// direct counts an ordered-set call's leading arguments, which are kept once for a group and not collected.
	direct int
	// picked is charged instead if the accumulator keeps one text for each group, as max does. The
	// first text of each of the groups below nextGroup stands for it.
	picked    *account
	nextGroup int32

	// distinct and sorter, either of which may be nil, take the arguments and then the group's
	// number. For distinct that is left out when there is only one group, as a lone key hashes faster.
	distinct *keyIndex
	sorter   *externalSort
	grouped  bool
	group    *types.Vector
	tagged   []*types.Vector
	batch    types.Batch
	ids      []int32

	// overflow takes the rows that distinct has no room for: their tagged arguments, and then, if
	// the sorter will need them for its keys, the input's columns.
	overflow *feed
	stored   []*types.Vector

	// kept, in a helper, takes the tagged arguments of a DISTINCT call in place of the accumulator.
	kept *buffer
}

func (b builder) accumulator(call plan.FuncCall) builtin.Accumulator {
	site := &builtin.Call{Args: typesOf(call.Args), Result: call.Column.T, Env: b.run.session}
	for _, key := range call.Order {
		site.Order = append(site.Order, builtin.Direction{Descending: key.Descending, NullsFirst: key.NullsFirst})
	}
	return call.Func.Aggregate(site)
}

func (b builder) callState(call plan.FuncCall, input []*plan.Column, grouped bool) *callState {
	s := &callState{accumulator: b.accumulator(call), direct: len(call.DirectArgs()), grouped: grouped, group: types.NewVector(types.Int4)}
	tagged, order := append(typesOf(call.Args), types.Int4), call.Order
	if collects(call, s.accumulator) {
		if s.memory = b.account(); call.Column.T.Rep != types.RepText {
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
		s.picked = b.account()
	}
	stored := tagged
	if len(order) > 0 && !call.Func.TakesUnsorted {
		s.sorter, stored = b.externalSort(order, input, tagged), slices.Concat(tagged, typesOf(input))
	}
	if call.Distinct {
		// The arguments are stored, not computed again, so even volatile ones can be split by.
		backlog := &backlog{run: b.run, buffers: b.account(), splittable: true}
		s.distinct, s.overflow = b.keyIndex(distinctKey(tagged, grouped)), backlog.feed(nil, stored)
	}
	return s
}

func distinctKey[T any](tagged []T, grouped bool) []T {
	if grouped {
		return tagged
	}
	return tagged[:len(tagged)-1]
}

// collects reports whether an aggregate's state grows with its input, as array_agg's does.
func collects(call plan.FuncCall, accumulator builtin.Accumulator) bool {
	_, summarises := accumulator.(merger)
	rep := call.Column.T.Rep
	return call.Func.OrderedSet || !summarises && (rep == types.RepText || rep == types.RepArray || rep == types.RepJSON)
}

func (s *callState) reset() {
	s.accumulator.Reset()
	if s.memory != nil {
		s.memory.reset()
	}
	if s.nextGroup = 0; s.picked != nil {
		s.picked.reset()
	}
	if s.distinct != nil {
		s.distinct.reset()
		s.overflow.backlog.clear()
	}
	if s.sorter != nil {
		s.sorter.reset()
	}
}

func (s *callState) add(groups []int32, in *callInput) error {
	rows := in.batch.Rows
	if len(rows) == 0 {
		return nil
	}
	if s.picked != nil {
		if err := s.chargePicked(groups, in.values[0], rows); err != nil {
			return err
		}
	}
	if s.distinct != nil || s.sorter != nil {
		s.tag(groups, in)
		return s.addTagged(s.tagged, in.batch.Columns, rows)
	}
	if err := s.charge(in.values, rows); err != nil {
		return err
	}
	return s.accumulator.Add(groups, in.values, rows)
}

func (s *callState) addTagged(tagged, input []*types.Vector, rows types.Selection) (err error) {
	if s.distinct != nil {
		s.stored = append(append(s.stored[:0], tagged...), input...)
		if rows, err = s.distinct.firsts(distinctKey(tagged, s.grouped), s.stored, rows, s.overflow); len(rows) == 0 || err != nil {
			return err
		}
	}
	// Charging before the sort spares a call that cannot fit from filling the disk first.
	if err := s.charge(tagged[:len(tagged)-1], rows); err != nil {
		return err
	}
	if s.kept != nil {
		s.kept.add(tagged, rows)
		return nil
	}
	if s.sorter == nil {
		return s.accumulateTagged(tagged, rows)
	}
	s.batch = types.Batch{Columns: input, Rows: rows}
	return s.sorter.add(&s.batch, tagged)
}

func (s *callState) accumulateTagged(tagged []*types.Vector, rows types.Selection) error {
	last := len(tagged) - 1
	groups := types.Data[int64](tagged[last])
	s.ids = zeroed(s.ids, rows.Span())
	for _, i := range rows {
		s.ids[i] = int32(groups[i])
	}
	return s.accumulator.Add(s.ids, tagged[:last], rows)
}

func (s *callState) charge(args []*types.Vector, rows types.Selection) error {
	if s.memory == nil {
		return nil
	}
	return s.memory.grow(batchBytes(args[s.direct:], rows) + s.boxedBytes*len(rows))
}

func (s *callState) chargePicked(groups []int32, arg *types.Vector, rows types.Selection) error {
	texts, bytes := types.Data[string](arg), 0
	for _, i := range rows {
		if groups[i] >= s.nextGroup {
			if s.nextGroup = groups[i] + 1; len(texts[i]) > longTextBytes {
				bytes += len(texts[i])
			}
		}
	}
	return s.picked.grow(bytes)
}

func (s *callState) tag(groups []int32, in *callInput) {
	s.group.Reset(in.batch.Rows.Span())
	numbers := types.Data[int64](s.group)
	for _, i := range in.batch.Rows {
		numbers[i] = int64(groups[i])
	}
	s.tagged = append(append(s.tagged[:0], in.values...), s.group)
}

// finish feeds the accumulator the rows that were put off or held back for sorting.
func (s *callState) finish() error {
	if s.distinct != nil {
		if err := s.finishDistinct(); err != nil {
			return err
		}
	}
	if s.sorter == nil {
		return nil
	}
	defer s.sorter.reset()
	if err := s.sorter.finish(); err != nil {
		return err
	}
	return pull(s.sorter.next, func(batch *types.Batch) error { return s.accumulateTagged(batch.Columns, batch.Rows) })
}

func (s *callState) finishDistinct() error {
	width := len(s.tagged)
	for {
		s.distinct.reset()
		if more, err := s.overflow.backlog.advance(); !more {
			return err
		}
		err := pull(s.overflow.next, func(batch *types.Batch) error {
			return s.addTagged(batch.Columns[:width], batch.Columns[width:], batch.Rows)
		})
		if err != nil {
			return err
		}
	}
}
