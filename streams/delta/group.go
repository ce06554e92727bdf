package delta

import (
	"bytes"
	"slices"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/row"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage/kv"
	"github.com/freshetdb/freshet/streams/delta/reduce"
)

// groupBy adjusts each group's aggregates for the rows that come and go. In the state, its prefix and a group's
// key lead to the group.
type groupBy struct {
	*store
	prefix  []byte
	keys    layout
	decoder *row.Decoder
	calls   []plan.FuncCall
	// choices has a prefix for each call that picks a value. Under it, each group's values are filed best first.
	choices [][]byte
	out     *outlet

	// touched are the groups whose rows have been taken back, and will be given anew.
	touched []*group
	byKey   map[string]*group
	held    holding
	// candidates are changes to the choices.
	candidates bag[candidacy]
}

// candidacy says for which call of which group a value is filed.
type candidacy struct {
	group *group
	call  int
}

func (b *builder) aggregate(n plan.Aggregate, want demand) weighted {
	used := want.uses()
	n.Calls = slices.DeleteFunc(slices.Clone(n.Calls), func(call plan.FuncCall) bool { return !used[call.Column] })
	var keys []plan.Expr
	for _, key := range n.Keys {
		keys = append(keys, key.Expr)
	}
	if slices.ContainsFunc(n.Calls, func(call plan.FuncCall) bool { return !reduce.Adjustable(call) }) {
		return b.regroup(&n, keys, nil, leading{}, want)
	}
	// Of the keys, only those that are wanted are stored as values.
	spelled := want.pick(n.Output()[:len(n.Keys)])
	g := &groupBy{store: &b.store, prefix: b.newPrefix(), keys: b.stored(spelled), calls: n.Calls}
	var values, results []plan.Expr
	for _, column := range spelled {
		values = append(values, keys[slices.Index(n.Output(), column)])
	}
	for _, call := range n.Calls {
		values = append(values, argumentOf(call))
		results = append(results, &plan.Call{Func: call.Func, Args: call.Args, T: call.Column.T})
		g.choices = append(g.choices, b.newPrefix())
	}
	defer b.show("Group by %s, storing %s and %s", b.spell(keys...), b.spellColumns(spelled), b.spell(results...))()
	g.decoder = g.keys.decoder(spelled)
	g.out = b.newOutlet(want.segment, b.stored(slices.Concat(spelled, n.Output()[len(n.Keys):])).columns)
	b.connect(n.Input, nil, append(values, keys...), g.take)
	b.settlers = append(b.settlers, func(bool) error { return g.settle() })
	return g.out.scan().where(want.conditions)
}

// argumentOf is what a call takes from a row, which is NULL if it passes over the row.
func argumentOf(call plan.FuncCall) plan.Expr {
	var argument plan.Expr = plan.Bool(true)
	if len(call.Args) > 0 {
		argument = call.Args[0]
	}
	if call.Filter == nil {
		return argument
	}
	return &plan.Case{Whens: []plan.When{{If: call.Filter, Then: argument}}, Else: plan.Null(argument.Type())}
}

// take is the Sink for rows of the stored keys, each call's argument, and all the keys.
func (g *groupBy) take(batch *types.Batch) error {
	arguments := batch.Columns[len(g.keys.columns):][:len(g.calls)]
	keys := batch.Columns[len(g.keys.columns)+len(g.calls) : len(batch.Columns)-1]
	var key, spelling []byte
	for _, position := range batch.Rows {
		i, weight := int(position), Weights(batch)[position]
		key = appendKeys(append(key[:0], g.prefix...), keys, i)
		group, err := g.touch(key)
		if err != nil {
			return err
		}
		spelling = g.keys.appendRow(spelling[:0], batch.Columns, i)
		group.count(spelling, weight)
		for c, argument := range arguments {
			if err := g.fold(group, c, argument, i, weight); err != nil {
				return err
			}
		}
	}
	if g.held.crowded(g.memory, maxHeldBytes) || g.candidates.crowded(g.memory, maxHeldBytes) {
		return g.settle()
	}
	return nil
}

func (g *groupBy) fold(group *group, call int, argument *types.Vector, i int, weight int64) error {
	function := g.calls[call].Func
	switch {
	case argument.Nulls[i]:
		return nil
	case function.Inverse != nil:
		return function.Inverse.Add(&group.calls[call].tally, argument.Get(i), weight)
	}
	key := g.choicesOf(group, call)
	if function.Picks != builtin.Equal {
		key = appendKey(key, argument, i, catalog.IndexKey{Descending: function.Picks == builtin.Greater})
	}
	g.candidates.add(Change{key, argument.AppendStored(nil, i), weight}, candidacy{group, call})
	return nil
}

func (g *groupBy) choicesOf(group *group, call int) []byte {
	return slices.Concat(g.choices[call], group.key[len(g.prefix):])
}

func (g *groupBy) touch(key []byte) (*group, error) {
	if known := g.byKey[string(key)]; known != nil {
		return known, nil
	}
	stored, err := g.get(key)
	if err != nil {
		return nil, err
	}
	touched, err := loadGroup(slices.Clone(key), stored, g.calls)
	if err != nil {
		return nil, err
	}
	if g.byKey == nil {
		g.byKey = map[string]*group{}
	}
	g.touched, g.byKey[string(key)] = append(g.touched, touched), touched
	g.held.bytes += 2*(len(key)+len(stored)) + (2+len(g.calls))*entryOverheadBytes
	return touched, g.give(touched, -1)
}

func (g *groupBy) settle() error {
	if err := g.chooseAnew(); err != nil {
		return err
	}
	for _, group := range g.touched {
		if slices.ContainsFunc(group.spellings, func(s spelling) bool { return s.rows < 0 }) {
			return errCorruptState()
		}
		if err := g.give(group, 1); err != nil {
			return err
		}
		if now := group.encode(); !bytes.Equal(now, group.stored) {
			if err := g.replace(group.key, group.stored, now); err != nil {
				return err
			}
		}
	}
	g.touched, g.byKey = nil, nil
	g.held.release(g.memory)
	return g.out.flush()
}

// chooseAnew stores the candidates. Where one is as good as a call's choice, it looks for the best from there, and
// so never passes over what earlier choices have left deleted.
func (g *groupBy) chooseAnew() error {
	var contested []candidacy
	for _, change := range g.candidates.drain(g.memory) {
		if err := g.add(nil, change.Change, 0); err != nil {
			return err
		}
		state := &change.note.group.calls[change.note.call]
		if state.rank == nil || bytes.Compare(change.Key, state.rank) <= 0 {
			if !state.contested {
				contested = append(contested, change.note)
			}
			state.rank, state.contested = change.Key, true
		}
	}
	if len(contested) == 0 {
		return nil
	}
	choices := g.open(kv.Forward)
	defer choices.Close()
	for _, c := range contested {
		state := &c.group.calls[c.call]
		best, err := choices.first(kv.Span{Start: state.rank, End: kv.PrefixEnd(g.choicesOf(c.group, c.call))})
		if err != nil {
			return err
		}
		*state = callState{}
		if best.weight != 0 {
			*state = callState{rank: slices.Clone(best.filed()), choice: slices.Clone(best.row)}
		}
	}
	return nil
}

// give gives a group's row, if it has any rows, or takes it back.
func (g *groupBy) give(group *group, weight int64) error {
	if len(group.spellings) == 0 {
		return nil
	}
	results := make([]types.Value, len(g.calls))
	for c, call := range g.calls {
		var err error
		if results[c], err = group.calls[c].result(call); err != nil && IsFault(err) {
			return g.noteFault(group.key, err, weight)
		} else if err != nil {
			return err
		}
	}
	spelling := group.spellings[0].keys
	if err := g.decoder.Append(g.out.vectors, spelling); err != nil {
		return err
	}
	for c, result := range results {
		g.out.vectors[len(g.keys.columns)+c].Append(result)
	}
	return g.out.endRow(weight, len(spelling)+len(group.stored))
}
