package write

import (
	"bytes"
	"cmp"
	"encoding/binary"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/inverted"
	"github.com/freshetdb/freshet/sql/longwork"
	"github.com/freshetdb/freshet/storage/kv"
)

// Mend compares an invalid index with its table, and reports whether they agree. If not, it repairs the index. It locks
// nothing, so a repair can cross with a write: only a later comparison tells.
func Mend(env Env, table *catalog.Relation, descriptor *catalog.Index) (sound bool, err error) {
	w, err := newUnreferenced(env, table)
	if err != nil {
		return false, err
	}
	defer w.track(longwork.BuildIndex, table, descriptor.Name)()
	x, flaws, found := w.index(descriptor.ID), w.txn().NewScratch(), uint64(0)
	defer flaws.Discard()
	// Strays sort first, as one may hold the unique key that a missing row needs.
	note := func(rank byte, entry, rowKey []byte) error {
		found++
		key := append(binary.BigEndian.AppendUint64([]byte{rank}, found), rowKey...)
		return flaws.Put(key, 0, entry)
	}
	a := auditor{
		Writer:  w,
		stray:   func(_ *index, entry, rowKey []byte) error { return note(0, entry, rowKey) },
		missing: func(_ *index, _ int, rowKey []byte) error { return note(1, nil, rowKey) },
	}
	w.indexes, w.building = []*index{x}, true
	w.txn().BeginStatement()
	if err := a.run(w.indexes, indexedColumns(table, w.rules, x.ID), func(int, []byte, uint64) {}); err != nil {
		return false, Error(err)
	}
	it := flaws.Scan(kv.Span{})
	defer it.Close()
	w.txn().BeginStatement() // the comparison may have taken long
	for err == nil && it.Next() {
		err = cmp.Or(w.interrupted(), w.repair(x, it.Record().Value, it.Record().Key[1+8:]))
	}
	return found == 0, Error(cmp.Or(err, it.Err()))
}

// repair removes a stray entry, which may be empty, and writes the entries that its row now has.
func (w *Writer) repair(x *index, stray, rowKey []byte) error {
	txn := w.txn()
	if len(stray) > 0 {
		entry, found, err := txn.Get(x.space, stray)
		if found && (x.Inverted || bytes.Equal(entry.Value, rowKey)) {
			err = txn.Delete(x.space, stray)
		}
		if err != nil {
			return err
		}
	}
	row, err := w.reread(x, txn, rowKey)
	switch {
	case err != nil:
		return err
	case x.Inverted:
		if err := txn.Put(x.space, inverted.VoidKey(nil, rowKey), nil); err != nil {
			return err
		}
		return w.addTerms(x, row.fresh.terms, rowKey)
	case !row.fresh.present:
		return nil
	}
	return w.restoreEntry(x, row, rowKey)
}

func (w *Writer) restoreEntry(x *index, row *otherRow, rowKey []byte) error {
	if err := checkKeySize(x, row.fresh.keyColumns()); err != nil {
		return err
	}
	key, rowID := bytes.Clone(row.fresh.key), row.record.RowID
	holder, taken, err := w.txn().Get(x.space, key)
	if taken && holder.RowID != rowID {
		if taken, err = w.belongs(x, w.txn(), &holder); taken {
			return w.errDuplicate(row.index, 0)
		}
	}
	if err != nil {
		return err
	}
	return w.txn().InsertRow(kv.Table{Space: x.space}, key, rowID, rowKey)
}
