package exec

import (
	"slices"

	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// aggregate reads its input once, into one grouping for each grouping set. A grouping that
// has outgrown its share of memory goes on with the groups that it has, and puts off other rows.
type aggregate struct {
	run       *run
	input     *feed
	keys      *eval.List
	calls     []*callInput
	groupings []*grouping
	hasIndex  bool
	crew      *crew

	// A row that is put off has one more column, set: the position of the grouping that it is for.
	set      *types.Vector
	stored   []*types.Vector
	own      types.Selection
	narrowed types.Batch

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
const groupBytesPerCall = 48

// oneGroup puts every row of a batch in group zero.
var oneGroup = make([]int32, types.BatchSize)

func (b builder) aggregate(n *plan.Aggregate) operator {
	backlog := b.backlog(exprsOf(n.Keys))
	a := b.newAggregate(n, backlog)
	if a.splits() {
		a.input.input, a.crew = b.lead(a, n, n.Input)
	} else {
		a.input.input = b.build(n.Input)
	}
	return backlog.drive(a)
}

// newAggregate leaves its input to the caller.
func (b builder) newAggregate(n *plan.Aggregate, backlog *backlog) *aggregate {
	input, keys := n.Input.Output(), exprsOf(n.Keys)
	a := &aggregate{
		input: backlog.feed(nil, append(typesOf(input), types.Int4)), set: types.NewVector(types.Int4),
		run: b.run, keys: b.scope.CompileList(keys, input),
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
		g.reset(a.input.backlog.current == nil)
	}
	if err := a.crew.drain(a.input, a.add); err != nil {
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

// closeFullGroupings first takes in the helpers' groups, since no row of those may be put off.
func (a *aggregate) closeFullGroupings() error {
	for _, g := range a.groupings {
		if !g.index.full && len(g.keys) > 0 && a.input.backlog.relieves(g.bytes()) {
			if err := a.crew.gather(); err != nil {
				return err
			}
			g.index.full = true
		}
	}
	return nil
}

// admit returns the rows that a grouping takes in this pass, and each one's group at its position.
func (a *aggregate) admit(set int, keys []*types.Vector, batch *types.Batch) (rows types.Selection, ids []int32, err error) {
	g, rows := a.groupings[set], a.rowsFor(set, batch)
	if g.vectors = pick(g.vectors, keys, g.keys); !g.index.full {
		ids, err = g.assign(rows)
		return rows, ids, err
	}
	known, unknown := g.index.sift(g.vectors, rows)
	a.set.Fill(rows.Span(), types.Int(set))
	a.stored = append(append(a.stored[:0], batch.Columns[:len(a.input.stored)-1]...), a.set)
	return known, g.index.ids, a.input.putOff(g.vectors, a.stored, unknown)
}

// rowsFor leaves out the rows that another grouping has put off.
func (a *aggregate) rowsFor(set int, batch *types.Batch) types.Selection {
	if a.input.backlog.current == nil {
		return batch.Rows
	}
	sets := types.Data[int64](batch.Columns[len(batch.Columns)-1])
	a.own = slices.DeleteFunc(append(a.own[:0], batch.Rows...), func(i int32) bool { return sets[i] != int64(set) })
	return a.own
}

func (a *aggregate) load(columns []*types.Vector, rows types.Selection) error {
	a.narrowed = types.Batch{Columns: columns, Rows: rows}
	for _, call := range a.calls {
		if err := call.load(&a.narrowed); err != nil {
			return err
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

func (g *grouping) reset(firstPass bool) {
	g.index.reset()
	g.groups.reset()
	g.memory.reset()
	if len(g.keys) == 0 && firstPass {
		g.groups.len = 1
	}
	for _, state := range g.states {
		state.reset()
		state.accumulator.Grow(g.groups.len)
	}
}

func (g *grouping) bytes() int {
	bytes := g.index.memory.bytes + g.memory.bytes
	for _, state := range g.states {
		if state.memory != nil {
			bytes += state.memory.bytes
		}
	}
	return bytes
}

// assign gives each row's group, at the row's position.
func (g *grouping) assign(rows types.Selection) ([]int32, error) {
	if len(g.keys) == 0 {
		return oneGroup, nil
	}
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
