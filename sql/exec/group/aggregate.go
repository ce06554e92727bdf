// Package group has the operators that bring equal keys together by hashing: aggregates, DISTINCT, INTERSECT and
// EXCEPT. Each keeps the keys that it has room for, and spills the rows of any others to partitions.
package group

import (
	"slices"

	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/exec/flow"
	"github.com/freshetdb/freshet/sql/exec/parallel"
	"github.com/freshetdb/freshet/sql/exec/partition"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// aggregate reads its input once, into one grouping for each grouping set. A grouping that
// has outgrown its share of memory goes on with the groups that it has, and spills other rows.
type aggregate struct {
	run       *flow.Run
	input     *partition.Feed
	keys      *eval.List
	calls     []*CallInput
	groupings []*grouping
	hasIndex  bool
	workers   *parallel.Workers

	// A row that is spilled has one more column, set: the position of the grouping that it is for.
	set      *types.Vector
	stored   []*types.Vector
	own      types.Selection
	narrowed types.Batch

	// The next row to yield is this group of this grouping.
	grouping, group int
	positions       []int32
	out             *flow.Buffer
}

// grouping is the groups of one set of keys, numbered in order of appearance.
type grouping struct {
	// keys are positions among the aggregate's. With none there is always one group.
	keys    []int
	vectors []*types.Vector
	index   *flow.KeyIndex
	groups  *flow.Buffer
	memory  *flow.Account
	states  []*callState
}

// groupBytesPerCall estimates an accumulator's state for one group.
const groupBytesPerCall = 48

// oneGroup puts every row of a batch in group zero.
var oneGroup = make([]int32, types.BatchSize)

// Aggregate makes the operator of GROUP BY, or of aggregate calls without one.
func Aggregate(b flow.Builder, n *plan.Aggregate) flow.Operator {
	partitions := partition.New(b, flow.ExprsOf(n.Keys))
	a := newAggregate(b, n, partitions)
	if a.splits() {
		a.input.Input, a.workers = parallel.Lead(b, a, n, n.Input)
	} else {
		a.input.Input = b.Build(n.Input)
	}
	return partitions.Drive(a)
}

// newAggregate leaves its input to the caller.
func newAggregate(b flow.Builder, n *plan.Aggregate, partitions *partition.Partitions) *aggregate {
	input, keys := n.Input.Output(), flow.ExprsOf(n.Keys)
	a := &aggregate{
		input: partitions.Feed(nil, append(flow.TypesOf(input), types.Int4)), set: types.NewVector(types.Int4),
		run: b.Run, keys: b.Scope.CompileList(keys, input),
		hasIndex: n.SetIndex != nil, out: flow.NewBuffer(n.Output()),
	}
	for _, call := range n.Calls {
		a.calls = append(a.calls, NewCallInput(b, call, input))
	}
	sets := n.Sets
	if sets == nil {
		sets = [][]int{nil}
		for k := range keys {
			sets[0] = append(sets[0], k)
		}
	}
	for _, set := range sets {
		keyTypes := flow.Pick(nil, flow.TypesOf(keys), set)
		g := &grouping{keys: set, groups: flow.BufferOf(keyTypes)}
		canSpill := func() bool { return len(set) > 0 && !g.index.Full && partitions.CanSplit() }
		g.index, g.memory = b.KeyIndex(keyTypes, canSpill), b.Account(canSpill)
		for _, call := range n.Calls {
			g.states = append(g.states, newCallState(b, call, input, len(set) > 0, canSpill))
		}
		a.groupings = append(a.groupings, g)
	}
	return a
}

func (a *aggregate) Open() error {
	a.grouping, a.group = 0, 0
	for _, g := range a.groupings {
		g.reset(a.input.Partitions.FirstPass())
	}
	if err := a.workers.Drain(a.input, a.Add); err != nil {
		return err
	}
	for _, g := range a.groupings {
		for _, state := range g.states {
			if err := state.finish(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (a *aggregate) Add(batch *types.Batch) error {
	keys, err := a.keys.Eval(batch)
	if err != nil {
		return err
	}
	loadedAll := false
	for set, g := range a.groupings {
		rows, ids, err := a.admit(set, keys, batch)
		if err != nil {
			return err
		}
		if len(rows) == 0 {
			continue
		}
		if all := len(rows) == len(batch.Rows); !all || !loadedAll {
			if err := a.load(batch.Columns, rows); err != nil {
				return err
			}
			loadedAll = all
		}
		for c, state := range g.states {
			if err := state.add(ids, a.calls[c]); err != nil {
				return err
			}
		}
	}
	return a.closeFullGroupings()
}

// closeFullGroupings first takes in the workers' groups, since no row of those may be spilled.
func (a *aggregate) closeFullGroupings() error {
	for _, g := range a.groupings {
		if !g.index.Full && len(g.keys) > 0 && a.input.Partitions.ShouldSpill(g.bytes()) {
			if err := a.workers.Gather(); err != nil {
				return err
			}
			g.index.Full = true
		}
	}
	return nil
}

// admit returns the rows that a grouping takes in this pass, and each one's group at its position.
func (a *aggregate) admit(
	set int, keys []*types.Vector, batch *types.Batch,
) (rows types.Selection, ids []int32, err error) {
	g, rows := a.groupings[set], a.rowsFor(set, batch)
	g.vectors = flow.Pick(g.vectors, keys, g.keys)
	if !g.index.Full {
		ids, err = g.assign(rows)
		return rows, ids, err
	}
	known, unknown := g.index.Sift(g.vectors, rows)
	a.set.Fill(rows.Span(), types.Int(set))
	a.stored = append(append(a.stored[:0], batch.Columns[:len(a.input.Stored)-1]...), a.set)
	return known, g.index.IDs, a.input.Spill(g.vectors, a.stored, unknown)
}

// rowsFor leaves out the rows that another grouping has spilled.
func (a *aggregate) rowsFor(set int, batch *types.Batch) types.Selection {
	if a.input.Partitions.FirstPass() {
		return batch.Rows
	}
	sets := types.Data[int64](batch.Columns[len(batch.Columns)-1])
	a.own = slices.DeleteFunc(append(a.own[:0], batch.Rows...), func(i int32) bool { return sets[i] != int64(set) })
	return a.own
}

func (a *aggregate) load(columns []*types.Vector, rows types.Selection) error {
	a.narrowed = types.Batch{Columns: columns, Rows: rows}
	for _, call := range a.calls {
		if err := call.Load(&a.narrowed); err != nil {
			return err
		}
	}
	return nil
}

func (a *aggregate) Next() (*types.Batch, error) {
	for a.grouping < len(a.groupings) && a.group == a.groupings[a.grouping].groups.Len {
		a.grouping, a.group = a.grouping+1, 0
	}
	if a.grouping == len(a.groupings) {
		return nil, nil
	}
	g := a.groupings[a.grouping]
	a.positions = a.positions[:0]
	for ; a.group < g.groups.Len && len(a.positions) < types.BatchSize; a.group++ {
		a.positions = append(a.positions, int32(a.group))
	}
	a.out.Len = len(a.positions)
	columns := a.out.Columns
	if a.hasIndex {
		columns[len(columns)-1].Fill(a.out.Len, types.Int(a.grouping))
		columns = columns[:len(columns)-1]
	}
	if err := g.write(columns, a.positions); err != nil {
		return nil, err
	}
	return a.out.Batch(), a.run.Tick(0)
}

func (a *aggregate) Close() {}

func (g *grouping) reset(firstPass bool) {
	g.index.Reset()
	if g.memory.Reset() {
		g.groups.Release()
	}
	g.groups.Reset()
	if len(g.keys) == 0 && firstPass {
		g.groups.Len = 1
	}
	for _, state := range g.states {
		state.reset()
		state.accumulator.Grow(g.groups.Len)
	}
}

func (g *grouping) bytes() int {
	bytes := g.index.Memory.Bytes + g.memory.Bytes
	for _, state := range g.states {
		if state.memory != nil {
			bytes += state.memory.Bytes
		}
		if state.picked != nil {
			bytes += state.picked.Bytes
		}
	}
	return bytes
}

// assign gives each row's group, at the row's position.
func (g *grouping) assign(rows types.Selection) ([]int32, error) {
	if len(g.keys) == 0 {
		return oneGroup, nil
	}
	fresh, err := g.index.Add(g.vectors, rows)
	if len(fresh) == 0 || err != nil {
		return g.index.IDs, err
	}
	if err := g.groups.Hold(g.vectors, fresh, g.memory); err != nil {
		return nil, err
	}
	for _, state := range g.states {
		state.accumulator.Grow(g.groups.Len)
	}
	return g.index.IDs, g.memory.Grow(len(fresh) * len(g.states) * groupBytesPerCall)
}

// write fills columns, which are all the aggregate's keys and then its calls, for some groups.
func (g *grouping) write(columns []*types.Vector, groups []int32) error {
	keys, results := columns[:len(columns)-len(g.states)], columns[len(columns)-len(g.states):]
	for _, key := range keys {
		key.Fill(len(groups), types.Null)
	}
	for k, position := range g.keys {
		keys[position].Reset(0)
		keys[position].Gather(g.groups.Columns[k], groups)
	}
	for c, state := range g.states {
		results[c].Reset(len(groups))
		for i, group := range groups {
			value, err := state.accumulator.Result(int(group))
			if err != nil {
				return err
			}
			results[c].Set(i, value)
		}
	}
	return nil
}
