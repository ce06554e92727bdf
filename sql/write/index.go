package write

import (
	"bytes"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/inverted"
	"github.com/freshetdb/freshet/sql/opclass"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/row"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/kv"
)

// maxKeyBytes bounds an index entry's key, of which Pebble keeps copies in memory.
const maxKeyBytes = 16 << 10

// index computes the entries of one index.
type index struct {
	*catalog.Index
	space     kv.SpaceID
	keyExprs  *eval.List
	predicate *eval.Expr
	// order has the keys' positions as an entry has them.
	order []int
	// inverters has one for each key of an inverted index, and excludes is set for an exclusion constraint.
	inverters []*opclass.Inverter
	excludes  *exclusion
	other     *otherRow // nil until it is needed

	// Of the batch last evaluated: the rows that the index holds, and their key columns.
	members types.Batch
	columns []*types.Vector

	stale, fresh entry // of a row's old and new version
}

func compileIndex(scope *eval.Scope, table *catalog.Relation, rules *plan.Rules, i int) *index {
	x := &index{
		order:     table.Indexes()[i].EntryOrder(),
		Index:     &table.Indexes()[i],
		space:     row.IndexSpace(table, &table.Indexes()[i]),
		keyExprs:  scope.CompileList(rules.Indexes[i].Keys, rules.Row),
		predicate: scope.Compile(rules.Indexes[i].Predicate, rules.Row),
	}
	for n := 0; x.Inverted && n < len(x.Keys); n++ {
		class := opclass.Of(x.Method, x.Keys[n].Class, rules.Indexes[i].Keys[n].Type())
		x.inverters = append(x.inverters, class.Inversion())
	}
	return x
}

// indexedColumns lists the columns that an index's keys and predicate read.
func indexedColumns(table *catalog.Relation, rules *plan.Rules, id catalog.OID) []catalog.ColumnID {
	index := rules.Indexes[slices.IndexFunc(table.Indexes(), func(x catalog.Index) bool { return x.ID == id })]
	used, ids := plan.Uses(index.Keys...), []catalog.ColumnID{}
	used.AddUses(index.Predicate)
	for i, column := range rules.Row {
		if used[column] {
			ids = append(ids, table.Columns[i].ID)
		}
	}
	return ids
}

func (x *index) evaluate(batch *types.Batch) (err error) {
	x.members = *batch
	if x.excludes != nil {
		x.excludes.cleared = false
	}
	if x.predicate != nil {
		if x.members.Rows, err = x.predicate.Filter(batch); err != nil {
			return err
		}
	}
	x.columns, err = x.keyExprs.Eval(&x.members)
	return err
}

// appendKey appends a row's key columns, and reports whether no other row may have the same.
func (x *index) appendKey(dst []byte, i int) (key []byte, unique bool) {
	unique = x.Unique
	for _, n := range x.order {
		dst = row.AppendKeyAt(dst, x.Keys[n], x.columns[n], i)
		unique = unique && (x.NullsNotDistinct || !x.columns[n].Nulls[i])
	}
	return dst, unique
}

// entry is one row's key in an index: its key columns, then the row's key unless those alone are
// unique at every moment.
type entry struct {
	present bool
	unique  bool
	key     []byte
	columns int // the length of the key columns
	// terms stand in for all that in an inverted index, and lie in gathered.
	terms    []string
	gathered inverted.Terms
}

// load makes e the entry of a row of the batch last evaluated, and reports whether it has one.
func (e *entry) load(x *index, i int, rowKey []byte) bool {
	e.present = true
	if x.predicate != nil {
		_, e.present = slices.BinarySearch(x.members.Rows, int32(i))
	}
	if e.terms = nil; e.present && x.Inverted {
		e.gathered.Reset()
		x.gatherTerms(&e.gathered, i)
		e.terms = e.gathered.List()
	} else if e.present {
		e.key, e.unique = x.appendKey(e.key[:0], i)
		e.columns = len(e.key)
		if !e.unique || x.Deferrable {
			e.key = append(e.key, rowKey...)
		}
	}
	return e.present
}

func (e *entry) keyColumns() []byte { return e.key[:e.columns] }

func (e *entry) sameColumns(other *entry) bool {
	return e.present == other.present && (!e.present || bytes.Equal(e.keyColumns(), other.keyColumns()))
}

// claim makes sure that a unique key is free, and stays so.
func (w *Writer) claim(x *index, key []byte, i int) error {
	if err := checkKeySize(x, key); err != nil {
		return err
	}
	holder, taken, err := w.txn().ClaimKey(w.ctx(), x.space, key)
	if taken && x.State == catalog.Invalid && !w.building { // the entry may be one that has yet to be mended
		taken, err = w.belongs(x, w.txn().Latest(), &holder)
	}
	if taken {
		return w.errDuplicate(x, i)
	}
	return err
}

func checkKeySize(x *index, key []byte) error {
	if len(key) <= maxKeyBytes {
		return nil
	}
	return pgerr.New(pgerr.ProgramLimitExceeded, "index row size %d exceeds maximum %d for index \"%s\"", len(key),
		maxKeyBytes, x.Name).
		WithHint("Consider an index on a hash of the value.")
}

// addEntry writes x.fresh for the row at position i.
func (w *Writer) addEntry(x *index, i int, rowID uint64, rowKey []byte) error {
	e := &x.fresh
	if x.Inverted {
		return w.addTerms(x, e.terms, rowKey)
	}
	err := checkKeySize(x, e.keyColumns())
	switch {
	case err == nil && x.excludes != nil:
		err = w.exclude(x, i, rowID, rowKey)
	case err != nil || !e.unique:
	case x.Deferrable:
		err = w.claimDeferrable(x, i)
	default:
		err = w.claim(x, e.key, i)
	}
	if err != nil {
		return err
	}
	// With the row's id in its entry, a row can be locked without reading it.
	return w.txn().InsertRow(kv.Table{Space: x.space}, e.key, rowID, rowKey)
}

// claimDeferrable locks a unique key that may be held twice for a while, and notes if it now will be.
func (w *Writer) claimDeferrable(x *index, i int) error {
	key := x.fresh.keyColumns()
	if err := w.txn().LockKey(w.ctx(), x.space, key); err != nil {
		return err
	}
	holders, err := countHolders(w.txn(), x.space, key)
	switch {
	case holders == 0 || err != nil:
		return err
	case w.building:
		return w.errDuplicate(x, i)
	}
	header := taskHeader{
		kind: duplicateKey, constraint: x.Constraint, table: w.table.ID, written: w.table.ID, deferral: x.Deferral,
	}
	return w.pending.add(w.txn(), &task{taskHeader: header, key: string(key), detail: w.duplicateDetail(x, i)})
}

// countHolders counts, up to two, the entries that have these key columns.
func countHolders(txn *storage.Txn, space kv.SpaceID, key []byte) (n int, err error) {
	it := txn.Latest().Scan(space, kv.PrefixSpan(key), kv.Forward)
	defer it.Close()
	for n < 2 && it.Next() {
		n++
	}
	return n, it.Err()
}

// removeEntry deletes x.stale. Whoever wants its unique key must wait to see if that commits.
func (w *Writer) removeEntry(x *index) error {
	if x.Inverted {
		_, err := w.removeTerms(x, nil)
		return err
	}
	if x.stale.unique {
		if err := w.txn().LockKey(w.ctx(), x.space, x.stale.keyColumns()); err != nil {
			return err
		}
	}
	return w.txn().Delete(x.space, x.stale.key)
}

// findHolder returns the key and id of the row that has a key in a unique index that is not deferrable.
func findHolder(r kv.Reader, table *catalog.Relation, x *catalog.Index, key []byte) (kv.Record, bool, error) {
	rec, found, err := r.Get(row.IndexSpace(table, x), key)
	return holderOf(x, rec), found, err
}

// holderOf returns the key and id of the row behind a record of an index's space.
func holderOf(x *catalog.Index, rec kv.Record) kv.Record {
	if x.Space == 0 {
		return rec
	}
	return kv.Record{Key: rec.Value, RowID: rec.RowID}
}

func (w *Writer) errDuplicate(x *index, i int) error {
	err := errDuplicateKey(w.env, w.table, x.Index, w.duplicateDetail(x, i))
	if w.building {
		err.Message = "could not create unique index \"" + x.Name + "\""
	}
	return err
}

func (w *Writer) duplicateDetail(x *index, i int) string {
	switch named, _ := w.asNamed(&w.written); {
	case !mayReadKey(w.env, named.table, w.table, x.Keys):
		return ""
	case w.building:
		return "Key " + w.describeKey(x, i) + " is duplicated."
	}
	return "Key " + w.describeKey(x, i) + " already exists."
}

func errDuplicateKey(env Env, table *catalog.Relation, index *catalog.Index, detail string) *pgerr.Error {
	err := pgerr.New(pgerr.UniqueViolation, "duplicate key value violates unique constraint \"%s\"", index.Name)
	err.Constraint, err.Detail = index.Name, detail
	return about(err, env, table)
}

// describeKey gives "(a, b)=(1, 2)".
func (w *Writer) describeKey(x *index, i int) string {
	names, values := keyNames(w.table, x.Keys), make([]string, len(x.Keys))
	for n, column := range x.columns {
		values[n] = describeValue(w.env, column.Type, column.Get(i))
	}
	return "(" + strings.Join(names, ", ") + ")=(" + strings.Join(values, ", ") + ")"
}

func keyNames(table *catalog.Relation, keys []catalog.IndexKey) (names []string) {
	for _, key := range keys {
		if key.Expr != nil {
			names = append(names, key.Expr.SQL)
		} else {
			names = append(names, syntax.QuoteName(table.Columns[table.Position(key.Column)].Name))
		}
	}
	return names
}
