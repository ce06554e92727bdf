package exec

import (
	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// aggregate reads its input once, into one grouping for each grouping set.
type aggregate struct {
	run       *run
	input     operator
	keys      *eval.List
	calls     []*callInput
	groupings []*grouping
	hasIndex  bool

	// The next row to yield is this group of this grouping.
	grouping, group int
	positions       []int32
	out             *buffer
}

// grouping is the groups of one set of keys, numbered in order of appearance.
type grouping struct {
	// keys are positions among the aggregate's. With none there is always one group.
	keys    []int
	vectors []*types.Vector
	index   *keyIndex
	groups  *buffer
	memory  *account
	states  []*callState
}

// groupBytesPerCall estimates an accumulator's state for one group.
const groupBytesPerCall = 32

// oneGroup puts every row of a batch in group zero.
var oneGroup = make([]int32, types.BatchSize)

func (b builder) aggregate(n *plan.Aggregate) operator {
	input, keys := n.Input.Output(), exprsOf(n.Keys)
	a := &aggregate{
		run: b.run, input: b.build(n.Input), keys: b.scope.CompileList(keys, input),
		hasIndex: n.SetIndex != nil, out: newBuffer(n.Output()),
	}
	for _, call := range n.Calls {
		a.calls = append(a.calls, b.callInput(call, input))
	}
	sets := n.Sets
	if sets == nil {
		sets = [][]int{nil}
		for k := range keys {
			sets[0] = append(sets[0], k)
		}
	}
	for _, set := range sets {
		keyTypes := pick(nil, typesOf(keys), set)
		g := &grouping{keys: set, index: b.keyIndex(keyTypes), groups: bufferOf(keyTypes), memory: b.account()}
		for _, call := range n.Calls {
			g.states = append(g.states, b.callState(call, input, len(set) > 0))
		}
		a.groupings = append(a.groupings, g)
	}
	return a
}

func (a *aggregate) open() error {
	a.grouping, a.group = 0, 0
	for _, g := range a.groupings {
		g.reset()
	}
	if err := drain(a.input, a.add); err != nil {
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

func (a *aggregate) add(batch *types.Batch) error {
	keys, err := a.keys.Eval(batch)
	if err != nil {
		return err
	}
	for _, call := range a.calls {
		if err := call.load(batch); err != nil {
			return err
		}
	}
	for _, g := range a.groupings {
		ids, err := g.assign(keys, batch.Rows)
		if err != nil {
			return err
		}
		for c, state := range g.states {
			if err := state.add(ids, a.calls[c]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (a *aggregate) next() (*types.Batch, error) {
	for a.grouping < len(a.groupings) && a.group == a.groupings[a.grouping].groups.len {
		a.grouping, a.group = a.grouping+1, 0
	}
	if a.grouping == len(a.groupings) {
		return nil, nil
	}
	g := a.groupings[a.grouping]
	a.positions = a.positions[:0]
	for ; a.group < g.groups.len && len(a.positions) < types.BatchSize; a.group++ {
		a.positions = append(a.positions, int32(a.group))
	}
	a.out.len = len(a.positions)
	columns := a.out.columns
	if a.hasIndex {
		columns[len(columns)-1].Fill(a.out.len, types.Int(a.grouping))
		columns = columns[:len(columns)-1]
	}
	if err := g.write(columns, a.positions); err != nil {
		return nil, err
	}
	return a.out.batch(), a.run.tick(0)
}

func (a *aggregate) close() {}

func (g *grouping) reset() {
	g.index.reset()
	g.groups.reset()
	g.memory.reset()
	if len(g.keys) == 0 {
		g.groups.len = 1
	}
	for _, state := range g.states {
		state.reset()
		state.accumulator.Grow(g.groups.len)
	}
}

// assign gives each row's group, at the row's position.
func (g *grouping) assign(keys []*types.Vector, rows types.Selection) ([]int32, error) {
	if len(g.keys) == 0 {
		return oneGroup, nil
	}
	g.vectors = pick(g.vectors, keys, g.keys)
	fresh, err := g.index.add(g.vectors, rows)
	if len(fresh) == 0 || err != nil {
		return g.index.ids, err
	}
	if err := g.groups.hold(g.vectors, fresh, g.memory); err != nil {
		return nil, err
	}
	for _, state := range g.states {
		state.accumulator.Grow(g.groups.len)
	}
	return g.index.ids, g.memory.grow(len(fresh) * len(g.states) * groupBytesPerCall)
}

// write fills columns, which are all the aggregate's keys and then its calls, for some groups.
func (g *grouping) write(columns []*types.Vector, groups []int32) error {
	keys, results := columns[:len(columns)-len(g.states)], columns[len(columns)-len(g.states):]
	for _, key := range keys {
		key.Fill(len(groups), types.Null)
	}
	for k, position := range g.keys {
		keys[position].Reset(0)
		keys[position].Gather(g.groups.columns[k], groups)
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
