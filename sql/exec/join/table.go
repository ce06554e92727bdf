package join

import (
	"slices"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/eval/keyset"
	"github.com/freshetdb/freshet/sql/exec/flow"
	"github.com/freshetdb/freshet/sql/exec/parallel"
	"github.com/freshetdb/freshet/sql/exec/partition"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/geo"
)

// maxCodedRows bounds the lists, by code, that operators above a join may keep.
const maxCodedRows = 1 << 18

// indexedRows is a join's right input, held and indexed.
type indexedRows struct {
	rows *flow.Buffer
	// In a hash join the rows of key n are byKey[starts[n]:starts[n+1]]. In a nested loop byKey has
	// every row, and keys is nil.
	keys          *keyset.Set
	starts, byKey []int32
	shapes        *geo.Index
	// books has one for each column, made anew with each filling, unless there are more than maxCodedRows.
	books []types.Codebook
	// seen has an array, or NULL, for each key that tells the left its values.
	seen []types.Value
	// versions are those of the sources when the table was built. They are nil while it is not whole.
	versions []uint64
}

func (t *indexedRows) isUnique() bool { return len(t.byKey) == t.keys.Len() }

func (t *indexedRows) rowsOf(key int32) []int32 { return t.byKey[t.starts[key]:t.starts[key+1]] }

// tableInput fills a table, unless what it holds is still good.
type tableInput struct {
	input   *partition.Feed
	workers *parallel.Workers
	scope   *eval.Scope
	stamp   uint64
	memory  *flow.Account
	table   *indexedRows
	// sources is nil unless the rows depend on nothing but versioned sources.
	sources []plan.Versioned

	pairs    []plan.KeyPair
	keyTypes []*types.Type
	// keys is the right's keys, or its geometry in a spatial join.
	keys    *eval.List
	spatial bool
	seen    []*seenKeys
	// keepsUnmatched says that even a row which can match nothing is wanted, and keysOnly that one
	// row for each key is enough.
	keepsUnmatched, keysOnly bool
	// spilled says that the rows have been spilled, and the table left empty.
	spilled bool
	// optional says that the owner would rather do without the table than spill.
	optional bool

	// rowKeys has each held row's key number.
	rowKeys, ids    []int32
	shapes          []*geo.Shape
	strict          []*types.Vector
	matchable, held types.Selection
	keyBytes        *flow.Account
}

func newTableInput(
	b flow.Builder, n *plan.Join, leftScope *eval.Scope, partitions *partition.Partitions, lasting *LastingTables,
) *tableInput {
	b = b.Nested(nil)
	_, keys := flow.SplitPairs(n.Keys)
	in := &tableInput{
		scope: b.Scope, keyTypes: flow.TypesOf(keys), pairs: n.Keys, spatial: isSpatial(n),
		keepsUnmatched: flow.KeepsRight(n.Kind), keysOnly: onlyTests(n.Kind) && n.On == nil,
	}
	canSpill := func() bool { return in.optional || partitions.CanSplit() }
	in.memory, in.keyBytes = b.Account(canSpill), b.Account(canSpill)
	in.input = partitions.Feed(in.buildInput(b, n), flow.TypesOf(n.Right.Output()))
	in.table = &indexedRows{rows: flow.NewBuffer(n.Right.Output())}
	if in.keysOnly && len(keys) == 0 {
		in.table.rows = flow.NewBuffer(nil)
	}
	if len(keys) > 0 {
		in.table.keys = keyset.New(in.keyTypes...)
	}
	if in.spatial {
		keys = []plan.Expr{n.Spatial.Shape}
	}
	in.keys = b.Scope.CompileList(keys, n.Right.Output())
	for k, pair := range n.Keys {
		if pair.Seen != nil {
			in.seen = append(in.seen, &seenKeys{
				key: k, pair: pair, slot: leftScope.Declare(pair.Seen),
				index: b.KeyIndex(flow.TypesOf(keys[k:k+1]), nil),
			})
		}
	}
	sources, versioned := versionedSources(n.Right)
	if versioned && !slices.ContainsFunc(keys, variesByRun) && !b.Scope.ReadsOuter() {
		in.sources, in.table = sources, lasting.tableFor(n, in.table)
	}
	return in
}

// LastingTables keeps the tables of joins over versioned sources from one set of operators to the next.
type LastingTables struct{ byJoin map[*plan.Join]*indexedRows }

func (l *LastingTables) tableFor(n *plan.Join, fresh *indexedRows) *indexedRows {
	if l.byJoin == nil {
		l.byJoin = map[*plan.Join]*indexedRows{}
	}
	if l.byJoin[n] == nil {
		l.byJoin[n] = fresh
	}
	return l.byJoin[n]
}

// versionedSources lists the sources of a tree, if their versions settle its rows.
func versionedSources(node plan.Node) (sources []plan.Versioned, ok bool) {
	switch n := node.(type) {
	case *plan.Foreign:
		source, versioned := n.Request.(plan.Versioned)
		sources, ok = []plan.Versioned{source}, versioned
	case *plan.Filter, *plan.Project, *plan.Join, *plan.Aggregate, *plan.Distinct, *plan.Sort, *plan.Limit, *plan.SetOp:
		for _, input := range plan.Inputs(node) {
			var more []plan.Versioned
			more, ok = versionedSources(input)
			if !ok {
				break
			}
			sources = append(sources, more...)
		}
	}
	return sources, ok && !slices.ContainsFunc(plan.Exprs(node), variesByRun)
}

func variesByRun(e plan.Expr) bool {
	return plan.VolatilityOf(e) != builtin.Immutable || plan.Contains(e, func(e plan.Expr) bool {
		_, isParam := e.(*plan.Param)
		return isParam
	})
}

func (in *tableInput) refresh() error {
	stamp, current := in.scope.Stamp(), in.table.versions != nil
	versions := make([]uint64, len(in.sources))
	for i, source := range in.sources {
		versions[i] = source.Version()
	}
	in.spilled = false
	if !current || !slices.Equal(versions, in.table.versions) || in.sources == nil && stamp != in.stamp {
		in.table.versions = nil
		if err := in.fill(); err != nil {
			return err
		}
		if !in.spilled && in.input.Partitions.FirstPass() {
			in.stamp, in.table.versions = stamp, versions
		}
	}
	for i, seen := range in.seen {
		seen.slot.Set(in.table.seen[i])
	}
	return nil
}

func (in *tableInput) clear() {
	table := in.table
	if in.memory.Reset() {
		table.rows.Release()
		table.starts, table.byKey, in.rowKeys = nil, nil, nil
	}
	table.rows.Reset()
	if in.keyBytes.Reset() {
		table.keys = keyset.New(in.keyTypes...)
	}
	if table.keys != nil {
		table.keys.Reset()
	}
	in.rowKeys, in.shapes = in.rowKeys[:0], nil
}

func (in *tableInput) fill() error {
	table := in.table
	in.clear()
	for _, seen := range in.seen {
		seen.reset()
	}
	if err := in.workers.Drain(in.input, in.add); err != nil {
		return err
	}
	switch {
	case table.keys != nil:
		table.groupRows(in.rowKeys)
	case in.spatial:
		table.shapes = geo.NewIndex(in.shapes)
	default:
		table.byKey = flow.Sequence(table.byKey, table.rows.Len)
	}
	table.books = nil
	if table.rows.Len <= maxCodedRows {
		table.books = make([]types.Codebook, len(table.rows.Columns))
	}
	table.seen = table.seen[:0]
	for _, seen := range in.seen {
		table.seen = append(table.seen, seen.array())
	}
	return nil
}

func (in *tableInput) add(batch *types.Batch) error {
	if in.spilled {
		return in.spill(batch)
	}
	err := in.hold(batch)
	switch bytes := in.memory.Bytes + in.keyBytes.Bytes; {
	case in.optional && (err != nil || flow.ShouldSpill(bytes)):
		err = ErrNoRoom
	case err != nil || !in.input.Partitions.ShouldSpill(bytes):
		return err
	default:
		in.spilled, err = true, in.table.rows.Each(in.spill)
	}
	in.clear()
	return err
}

func (in *tableInput) spill(batch *types.Batch) error {
	keys, rows, err := in.matchableKeys(batch)
	if err != nil {
		return err
	}
	if in.keepsUnmatched {
		rows = batch.Rows
	}
	return in.input.Spill(keys, batch.Columns, rows)
}

// matchableKeys computes a batch's keys, and leaves out the rows whose NULLs match nothing.
func (in *tableInput) matchableKeys(batch *types.Batch) ([]*types.Vector, types.Selection, error) {
	keys, err := in.keys.Eval(batch)
	if err != nil {
		return nil, nil, err
	}
	in.strict = in.strict[:0]
	for k, pair := range in.pairs {
		if !pair.NullsMatch {
			in.strict = append(in.strict, keys[k])
		}
	}
	matchable := eval.WithoutNulls(in.strict, batch.Rows, &in.matchable)
	for _, seen := range in.seen {
		if err := seen.add(keys, matchable); err != nil {
			return nil, nil, err
		}
	}
	return keys, matchable, nil
}

func (in *tableInput) hold(batch *types.Batch) error {
	keys, rows, err := in.matchableKeys(batch)
	if err != nil {
		return err
	}
	if in.spatial {
		for _, i := range rows {
			in.shapes = append(in.shapes, types.As[*geo.Shape](keys[0].Get(int(i))))
		}
	} else if len(keys) > 0 {
		rows = in.index(keys, batch.Rows, rows)
		if err := in.keyBytes.Resize(in.table.keys.Bytes()); err != nil {
			return err
		}
	}
	return in.table.rows.Hold(batch.Columns, rows, in.memory)
}

// index adds the keys of the matchable rows, so that no probe can find the others, and returns the
// rows to hold.
func (in *tableInput) index(keys []*types.Vector, rows, matchable types.Selection) types.Selection {
	fresh := int32(in.table.keys.Len())
	in.ids, in.held = in.table.keys.Add(keys, matchable, in.ids), in.held[:0]
	for _, i := range rows {
		id := int32(keyset.Absent)
		if len(matchable) > 0 && matchable[0] == i {
			id, matchable = in.ids[i], matchable[1:]
		}
		if id == fresh {
			fresh++
		} else if in.keysOnly || id == keyset.Absent && !in.keepsUnmatched {
			continue
		}
		in.held, in.rowKeys = append(in.held, i), append(in.rowKeys, id)
	}
	return in.held
}

// groupRows is a counting sort of the rows by key number.
func (t *indexedRows) groupRows(rowKeys []int32) {
	t.starts = flow.Zeroed(t.starts, t.keys.Len()+1)
	for _, id := range rowKeys {
		if id != keyset.Absent {
			t.starts[id]++
		}
	}
	for id := range t.keys.Len() {
		t.starts[id+1] += t.starts[id]
	}
	t.byKey = flow.Zeroed(t.byKey, int(t.starts[t.keys.Len()]))
	for row, id := range slices.Backward(rowKeys) {
		if id != keyset.Absent {
			t.starts[id]--
			t.byKey[t.starts[id]] = int32(row)
		}
	}
}

// seenKeys collects the distinct values of one key, until there are too many to be of use.
type seenKeys struct {
	key    int
	pair   plan.KeyPair
	slot   *eval.Slot
	index  *flow.KeyIndex
	values []types.Value
}

func (s *seenKeys) reset() {
	s.index.Reset()
	s.values = nil
}

func (s *seenKeys) add(keys []*types.Vector, rows types.Selection) error {
	if len(s.values) > plan.MaxSeenKeys {
		return nil
	}
	fresh, err := s.index.Add(keys[s.key:s.key+1], rows)
	for _, i := range fresh {
		s.values = append(s.values, keys[s.key].Get(int(i)))
	}
	return err
}

// array is NULL also when NULL is among the keys, since no array can ask for that.
func (s *seenKeys) array() types.Value {
	if len(s.values) > plan.MaxSeenKeys || slices.ContainsFunc(s.values, types.Value.IsNull) {
		return types.Null
	}
	return types.Of(types.NewArray(s.pair.Seen.T.Elem, s.values))
}
