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

	// distinct and sorter, either of which may be nil, take the arguments and then the group's
	// number. For distinct that is left out when there is only one group, as a lone key hashes faster.
	distinct *keyIndex
	sorter   *sorter
	grouped  bool
	group    *types.Vector
	tagged   []*types.Vector
	batch    types.Batch
	replay   replay
	ids      []int32
}

func (b builder) accumulator(call plan.FuncCall) builtin.Accumulator {
	site := &builtin.Call{Args: typesOf(call.Args), Result: call.Column.T, Env: b.run.session}
	for _, key := range call.Order {
		site.Order = append(site.Order, builtin.Direction{Descending: key.Descending, NullsFirst: key.NullsFirst})
	}
	return call.Func.Aggregate(site)
}

func (b builder) callState(call plan.FuncCall, input []*plan.Column, grouped bool) *callState {
	s := &callState{accumulator: b.accumulator(call), grouped: grouped, group: types.NewVector(types.Int4)}
	tagged, order := append(typesOf(call.Args), types.Int4), call.Order
	if collects(call, s.accumulator) {
		s.memory = b.account()
		if call.Distinct && len(order) == 0 {
			// PostgreSQL finds duplicates by sorting, and people rely on the order that leaves.
			for _, arg := range call.Args {
				order = append(order, plan.SortKey{Expr: arg})
			}
		}
	}
	if call.Distinct {
		s.distinct = b.keyIndex(distinctKey(tagged, grouped))
	}
	if len(order) > 0 {
		s.sorter, s.replay.out = b.sorter(order, input, tagged), bufferOf(tagged)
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
	if s.distinct != nil {
		s.distinct.reset()
	}
	if s.sorter != nil {
		s.sorter.reset()
	}
}

func (s *callState) add(groups []int32, in *callInput) (err error) {
	rows := in.batch.Rows
	if len(rows) > 0 && (s.distinct != nil || s.sorter != nil) {
		s.tag(groups, in)
		if s.distinct != nil {
			rows, err = s.distinct.add(distinctKey(s.tagged, s.grouped), rows)
		}
	}
	if len(rows) == 0 || err != nil {
		return err
	}
	if s.memory != nil {
		if err := s.memory.grow(batchBytes(in.values, rows)); err != nil {
			return err
		}
	}
	if s.sorter != nil {
		s.batch = types.Batch{Columns: in.batch.Columns, Rows: rows}
		return s.sorter.add(&s.batch, s.tagged)
	}
	return s.accumulator.Add(groups, in.values, rows)
}

func (s *callState) tag(groups []int32, in *callInput) {
	s.group.Reset(in.batch.Rows.Span())
	numbers := types.Data[int64](s.group)
	for _, i := range in.batch.Rows {
		numbers[i] = int64(groups[i])
	}
	s.tagged = append(append(s.tagged[:0], in.values...), s.group)
}

// finish feeds the accumulator the rows that were held back for sorting.
func (s *callState) finish() error {
	if s.sorter == nil {
		return nil
	}
	order, err := s.sorter.sorted()
	if err != nil {
		return err
	}
	s.replay.start(s.sorter.rows.columns, order)
	for batch := s.replay.next(); batch != nil; batch = s.replay.next() {
		last := len(batch.Columns) - 1
		s.ids = slices.Grow(s.ids[:0], len(batch.Rows))
		for _, group := range types.Data[int64](batch.Columns[last]) {
			s.ids = append(s.ids, int32(group))
		}
		if err := s.accumulator.Add(s.ids, batch.Columns[:last], batch.Rows); err != nil {
			return err
		}
		if err := s.sorter.run.tick(0); err != nil {
			return err
		}
	}
	return nil
}
