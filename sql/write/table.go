package write

import (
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

// The functions of this file work on a whole table, which the caller has locked against writers.
// They read its newest rows, whatever the isolation level.

// Respace gives a copy of a table's descriptor new, empty spaces for its rows and indexes.
func Respace(txn *storage.Txn, table *catalog.Relation) {
	table.Stored().Space = txn.NewSpace()
	for i := range table.Indexes() {
		if table.Indexes()[i].Space != 0 {
			table.Indexes()[i].Space = txn.NewSpace()
		}
	}
}

// Truncate empties a table, without regard to foreign keys, and returns the descriptor to put in
// its place.
func Truncate(env Env, table *catalog.Relation) (*catalog.Relation, error) {
	var rows uint64
	w := &Writer{env: env}
	err := w.eachRecord(table.Space(), func(*kv.Record) error {
		rows++
		return nil
	})
	if err == nil {
		err = w.txn().Truncate(row.Table(table), rows)
	}
	if err != nil {
		return nil, Error(err)
	}
	table.RetireIndexes(w.txn())
	emptied := catalog.Clone(table)
	Respace(w.txn(), emptied)
	return emptied, nil
}

// BuildIndex fills the empty space of one of a table's indexes.
func BuildIndex(env Env, table *catalog.Relation, index *catalog.Index) error {
	w, err := newUnreferenced(env, table)
	if err != nil {
		return err
	}
	defer w.track(longwork.BuildIndex, table, index.Name)()
	x := w.index(index.ID)
	w.indexes, w.building = append(w.indexes[:0], x), true
	w.txn().MarkRebuilt(x.space)
	if x.Inverted {
		return w.pack(x)
	}
	err = w.eachBatch(table, indexedColumns(table, w.rules, x.ID), func(b *storedBatch) error {
		err := x.evaluate(&b.Batch)
		if err == nil {
			err = w.considerLoad(false)
		}
		for n := 0; err == nil && n < len(x.members.Rows); n++ {
			i := int(x.members.Rows[n])
			err = w.buildEntry(x, i, b.rowIDs[i], b.key(i))
		}
		return err
	})
	if err != nil {
		return err
	}
	return w.Flush()
}

func (w *Writer) buildEntry(x *index, i int, rowID uint64, rowKey []byte) error {
	switch loaded, err := w.nextRow(); {
	case err != nil:
		return err
	case loaded:
		return w.loadEntry(0, i, rowID, rowKey)
	}
	x.fresh.load(x, i, rowKey)
	return w.addEntry(x, i, rowID, rowKey)
}

// Rewrite copies the rows of old into the empty spaces of next, checks them against next's rules but
// for foreign keys, and retires old's spaces. The rows keep their ids, and nothing is logged.
//
// values match next.Columns, and name old's columns by ID. Where values or an entry of it is nil, a
// column keeps what old has under its id, or else takes its default.
func Rewrite(env Env, old, next *catalog.Relation, values []plan.Expr) error {
	w, err := newUnreferenced(env, next)
	if err != nil {
		return err
	}
	defer w.track(longwork.RewriteTable, old, old.Name)()
	w.stored.Log, w.building = 0, true
	w.rowRules.skipUnvalidatedChecks()
	all := w.indexes
	w.indexes = slices.DeleteFunc(slices.Clone(all), func(x *index) bool { return x.Inverted })
	convert := w.compileConversion(old, values)
	for _, space := range next.Spaces() {
		w.txn().MarkRebuilt(space)
	}
	old.Retire(w.txn())
	err = w.eachBatch(old, nil, func(b *storedBatch) error {
		columns, err := convert.Eval(&b.Batch)
		if err == nil {
			err = w.prepare(&types.Batch{Columns: columns, Rows: b.Rows})
		}
		if err == nil {
			err = w.considerLoad(true)
		}
		for i := 0; err == nil && i < len(b.Rows); i++ {
			if err = w.checkExistingRow(i); err == nil {
				err = w.insert(i, b.rowIDs[i])
			}
		}
		return err
	})
	if err == nil {
		err = w.Flush()
	}
	for _, x := range all {
		if err == nil && x.Inverted {
			err = w.pack(x)
		}
	}
	return err
}

func (w *Writer) compileConversion(old *catalog.Relation, values []plan.Expr) *eval.List {
	input := make([]*plan.Column, len(old.Columns))
	for i, column := range old.Columns {
		input[i] = plan.NewColumn(column.Name, column.Type)
	}
	inputs := map[*plan.Column]plan.Expr{}
	for column := range plan.Uses(values...) {
		inputs[column] = input[old.Position(column.ID)]
	}
	exprs := make([]plan.Expr, len(w.table.Columns))
	for i, column := range w.table.Columns {
		switch kept := old.Position(column.ID); {
		case values != nil && values[i] != nil && !column.Generated:
			exprs[i] = plan.Substitute(values[i], inputs)
		case column.Generated:
			exprs[i] = plan.Null(column.Type)
		case kept >= 0:
			exprs[i] = input[kept]
		default:
			exprs[i] = w.rules.Defaults[i]
		}
	}
	return eval.NewScope(w.env).CompileList(exprs, input)
}

// CheckRows checks a table's rows against its NOT NULL columns, and its checks but for those that are NOT VALID.
func CheckRows(env Env, table *catalog.Relation) error {
	w, err := newUnreferenced(env, table)
	if err != nil {
		return err
	}
	defer w.track(longwork.CheckConstraint, table, table.Name)()
	w.indexes, w.rowRules.generated = nil, nil
	w.rowRules.skipUnvalidatedChecks()
	return w.eachBatch(table, nil, func(b *storedBatch) error {
		err := w.prepare(&b.Batch)
		for i := 0; err == nil && i < len(b.Rows); i++ {
			err = w.checkExistingRow(i)
		}
		return err
	})
}

// CheckForeignKey checks that each row of a table has its parent.
func CheckForeignKey(env Env, table *catalog.Relation, key *catalog.ForeignKey) error {
	if table.IsPartitioned() {
		return nil // each leaf has its part of the key
	}
	w, r := &Writer{env: env}, newReference(env, table, key)
	// With the parent's writers shut out, its rows need no locks of their own.
	if err := r.lockTable(key.Table, lock.Share); err != nil {
		return err
	}
	r.parentLock = lock.Share
	defer w.track(longwork.CheckConstraint, table, table.Name)()
	decoder := row.NewDecoder(table, key.Columns)
	var values []types.Value
	return Error(w.eachRecord(table.Space(), func(rec *kv.Record) (err error) {
		if values, err = decoder.Values(values, rec.Value); err != nil {
			return err
		}
		orphan, err := r.lookUp(values, false)
		if orphan != nil {
			return r.errNoParent(values)
		}
		return err
	}))
}
