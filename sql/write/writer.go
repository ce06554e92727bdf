// Package write changes a table's rows, keeping its indexes and constraints. Statements, COPY,
// schema changes and the consumers of the change log all write through it.
//
// Constraints are checked against the newest committed state, whatever the isolation level, under
// locks that keep the answer true: a key lock for a unique key, and a row lock on the row that a
// foreign key points at. NOT NULL, CHECK and plain unique keys are checked row by row. Foreign keys
// and deferrable unique keys are checked when the statement ends, or when the transaction does. An
// exclusion constraint is checked as a unique key is, under [Stakes] in place of a key lock. A
// statement that inserts very many rows goes over to a load, which checks their unique keys in bulk.
//
// BEFORE triggers fire as each row is written. AFTER triggers are queued in the statement's [Events], and fire once
// its foreign keys are settled. A view can be written too, if it has INSTEAD OF triggers to do the work.
//
// The writer of a partitioned table hands its rows to those of its leaves (router.go).
package write

import (
	"context"
	"slices"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/longwork"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/row"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/kv"
	"github.com/freshetdb/freshet/storage/lock"
)

// Writer writes to one table, which the caller has locked and may write to. Its batches have a
// vector for each of the table's columns, with values that fit their types; it computes generated
// columns itself. A statement's writes end with Finish. A Writer can serve later statements and
// transactions for as long as the catalog stays the same.
type Writer struct {
	// Screen, if set, may refuse new rows once triggers and generated columns have completed them.
	Screen func(rows *types.Batch) error

	env     Env
	table   *catalog.Relation
	stored  kv.Table
	rules   *plan.Rules
	decoder *row.Decoder

	rowRules rowRules
	keyIndex *index   // nil if rows are keyed by row id
	indexes  []*index // all of them, in the table's order
	outgoing []*reference
	incoming []*reference

	triggers *triggers // nil if there are none
	// survivors are the rows of a batch that BEFORE triggers have let through, and offered counts the statement's rows.
	survivors []*types.Vector
	offered   uint64

	nesting     *nesting
	changesSeen uint64
	disturbed   map[uint64]bool // by row id

	// router is set for a partitioned table, and routed for a leaf that is written through one.
	router *router
	routed *leaf
	// For a partition: the tables above it, their combined copies, and what is true of a row that does not belong.
	ancestors []*catalog.Relation
	copies    []*combinedCopy
	outside   *eval.Expr
	// assigned has the positions that the statement's updates set, and catalog is the version that New saw.
	assigned []int
	catalog  *catalog.Catalog

	locked   lockedRow
	written  types.Batch // the rows last written, generated columns included
	value    []byte
	key      []byte
	looseKey []byte
	pending  taskList // to meet at the statement's end
	loading

	progress *longwork.Progress // nil unless the writer works on a whole table
	// snapshot, if set, is what such work reads in place of the newest rows.
	snapshot kv.Reader
	// building is set while it fills new indexes with rows that the table already has.
	building bool
}

// New makes a writer of a table.
func New(env Env, table *catalog.Relation) (*Writer, error) {
	w, err := newUnreferenced(env, table)
	if err != nil {
		return nil, err
	}
	w.triggers, w.catalog = compileTriggers(env, w.rules), env.Catalog()
	if table.IsPartitioned() {
		w.router = &router{
			finder: finder{env: env, rules: w.rules, mode: lock.RowExclusive}, leaves: map[catalog.OID]*leaf{},
			gathered: w.decoder.NewVectors(),
		}
	} else {
		w.addReferences()
	}
	return w, w.joinTree()
}

func (w *Writer) addReferences() {
	table := w.table
	for i, key := range table.ForeignKeys() {
		if !slices.Contains(table.Table().IdleKeys, key.ID) {
			w.outgoing = append(w.outgoing, newReference(w.env, table, &table.ForeignKeys()[i]))
		}
	}
	for _, key := range w.catalog.ReferencesTo(table) {
		if !slices.Contains(table.Table().IdleKeys, key.ID) {
			r := newReference(w.env, key.From, key.ForeignKey)
			for _, position := range r.parentColumns {
				r.heldColumns = append(r.heldColumns, table.Position(table.Column(r.parent.Columns[position].Name).ID))
			}
			w.incoming = append(w.incoming, r)
		}
	}
}

// newUnreferenced makes a writer that ignores foreign keys and triggers.
func newUnreferenced(env Env, table *catalog.Relation) (*Writer, error) {
	rules, err := env.Rules(table)
	if err != nil {
		return nil, err
	}
	scope := eval.NewScope(env)
	w := &Writer{
		env: env, table: table, stored: row.Table(table), rules: rules, decoder: row.NewDecoder(table, nil),
		rowRules: compileRowRules(scope, table, rules), nesting: &env.Deferred().nesting,
	}
	for i := range table.Indexes() {
		if table.Indexes()[i].State == catalog.Dead {
			continue
		}
		x := compileIndex(eval.NewIndexScope(env), table, rules, i)
		if x.IsExclusion() {
			x.excludes = compileExclusion(env, x.Index, rules.Indexes[i].Keys)
		}
		w.indexes = append(w.indexes, x)
		if x.Space == 0 {
			w.keyIndex = x
		}
	}
	return w, nil
}

func (w *Writer) txn() *storage.Txn    { return w.env.Txn() }
func (w *Writer) ctx() context.Context { return w.env.Context() }

// Reset forgets a statement that failed before Finish.
func (w *Writer) Reset() {
	w.pending.discard()
	w.loading, w.offered, w.assigned = loading{}, 0, nil
	if w.router != nil {
		w.router.reset()
	}
	w.triggers.reset()
	for _, r := range w.outgoing {
		r.reset()
	}
	for _, r := range w.incoming {
		r.reset()
	}
}

// Written returns the rows of the last Insert, TryInsert, Update or Delete, as triggers have left them and with their
// generated columns. It leaves out those whose write a trigger has called off.
func (w *Writer) Written() *types.Batch { return &w.written }

// show makes some rows those that Written returns. nil is none.
func (w *Writer) show(batch *types.Batch) {
	w.written.Rows = nil
	if batch != nil {
		w.written.Columns = append(w.written.Columns[:0], batch.Columns[:len(w.table.Columns)]...)
		w.written.Rows = batch.Rows
	}
}

// isView reports whether triggers do all the writing.
func (w *Writer) isView() bool { return w.stored.Space == 0 }

// prepare computes, for a whole batch of new rows, all that writing each of them will need.
func (w *Writer) prepare(batch *types.Batch) error {
	w.show(batch)
	if err := w.rowRules.evaluate(&w.written); err != nil {
		return err
	}
	if named, rows := w.asNamed(&w.written); named.Screen != nil {
		if err := named.Screen(rows); err != nil {
			return err
		}
	}
	return w.evaluateIndexes(&w.written)
}

// asNamed gives the writer of the table that the statement names, whose policies and privileges count, and some
// rows as that has them.
func (w *Writer) asNamed(rows *types.Batch) (*Writer, *types.Batch) {
	if w.routed == nil {
		return w, rows
	}
	return w.routed.root, w.routed.up.of(rows, rows.Rows)
}

func (w *Writer) evaluateIndexes(batch *types.Batch) error {
	for _, x := range w.indexes {
		if err := x.evaluate(batch); err != nil {
			return err
		}
	}
	return nil
}

// Insert adds rows. An error that is one row's says which.
func (w *Writer) Insert(batch *types.Batch) error {
	if w.router != nil {
		return w.insertRouted(batch)
	}
	if w.triggers.intercepts(catalog.OnInsert) {
		return w.insertIntercepted(batch)
	}
	return w.insertAll(batch, w.inserted)
}

// insertAll adds rows that follow so many of the statement's.
func (w *Writer) insertAll(batch *types.Batch, earlier uint64) error {
	if w.isView() {
		w.show(batch)
		return nil
	}
	if err := w.prepare(batch); err != nil {
		return err
	}
	if err := w.considerLoad(true); err != nil {
		return Error(err)
	}
	stray, err := w.firstStray(&w.written)
	if err != nil {
		return err
	}
	firstID := w.txn().Store().NewRowIDs(len(batch.Rows))
	for n, i := range batch.Rows {
		err := w.checkNewRow(int(i), stray)
		if err == nil {
			err = w.insert(int(i), firstID+uint64(n))
		}
		if err != nil {
			return blame(err, earlier+uint64(n))
		}
	}
	return nil
}

// insert writes one prepared and checked row.
func (w *Writer) insert(i int, rowID uint64) error {
	loaded, err := w.nextRow()
	if err != nil {
		return err
	}
	key := w.rowKey(i, rowID)
	w.value = row.Append(w.value[:0], w.table, w.written.Columns, i)
	if loaded {
		err = w.loadRow(i, rowID, key)
	} else {
		err = w.putRow(i, rowID, key)
	}
	if err == nil && w.copies != nil {
		err = w.writeCopies(rowID, rowAt{}, rowAt{&w.written, i})
	}
	for n := 0; err == nil && n < len(w.outgoing); n++ {
		err = w.needParent(w.outgoing[n], i)
	}
	if err != nil || w.triggers == nil {
		return err
	}
	return w.triggers.after(catalog.OnInsert, rowAt{}, rowAt{&w.written, i})
}

// putRow is loadRow without a load: it claims each unique key first.
func (w *Writer) putRow(i int, rowID uint64, key []byte) error {
	if w.keyIndex != nil {
		if err := w.claim(w.keyIndex, key, i); err != nil {
			return err
		}
	}
	if err := w.txn().InsertRow(w.stored, key, rowID, w.value); err != nil {
		return err
	}
	for _, x := range w.indexes {
		if x != w.keyIndex && x.fresh.load(x, i, key) {
			if err := w.addEntry(x, i, rowID, key); err != nil {
				return err
			}
		}
	}
	return nil
}

// rowKey returns the key of a row whose indexes have been evaluated. It holds until the next call.
func (w *Writer) rowKey(i int, rowID uint64) []byte {
	switch {
	case w.keyIndex != nil:
		w.key, _ = w.keyIndex.appendKey(w.key[:0], i)
	case w.table.ContentKeyed():
		w.value = row.Append(w.value[:0], w.table, w.written.Columns, i)
		w.key = row.AppendRowID(row.AppendDigest(w.key[:0], w.written.Columns, i, w.value), rowID)
	default:
		w.key = row.AppendRowID(w.key[:0], rowID)
	}
	return w.key
}

func (w *Writer) index(id catalog.OID) *index {
	return w.indexes[slices.IndexFunc(w.indexes, func(x *index) bool { return x.ID == id })]
}
