package write

import (
	"bytes"
	"fmt"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/kv"
)

// Verify reports each way in which a table's rows and indexes disagree, and returns how many rows it has. Every row
// must have its entries, and no index may have more than those. An error means that it could not read on.
func Verify(env Env, table *catalog.Relation, report storage.Report) (rows uint64, err error) {
	if table.IsPartitioned() {
		return 0, Error(verifyCombined(env, table, report))
	}
	w, err := newUnreferenced(env, table)
	if err != nil {
		return 0, err
	}
	v := verifier{Writer: w, report: report, found: map[*index]uint64{}}
	err = w.eachBatch(table, nil, func(b *storedBatch) error {
		rows += uint64(len(b.Rows))
		w.written = b.Batch
		err := w.evaluateIndexes(&b.Batch)
		for i := 0; err == nil && i < len(b.Rows); i++ {
			err = v.verifyRow(i, b.key(i), b.rowIDs[i])
		}
		return err
	})
	for _, x := range w.indexes {
		if err == nil && x != w.keyIndex {
			err = v.countEntries(x)
		}
	}
	return rows, Error(err)
}

type verifier struct {
	*Writer
	report storage.Report
	found  map[*index]uint64 // the entries that belong to a row
}

func (v *verifier) verifyRow(i int, key []byte, rowID uint64) error {
	complain := func(format string, name string) {
		v.report(fmt.Errorf("row %s "+format, describeRow(v.env, v.written.Columns, i), name))
	}
	if !bytes.Equal(key, v.rowKey(i, rowID)) {
		complain("is stored under the wrong key of table %q", v.table.Name)
	}
	for n := range v.table.Columns {
		if column := &v.table.Columns[n]; column.NotNull && v.written.Columns[n].Nulls[i] {
			complain("has a null in the NOT NULL column %q", column.Name)
		}
	}
	for _, x := range v.indexes {
		if x == v.keyIndex || !x.fresh.load(x, i, key) {
			continue
		}
		rec, found, err := v.txn().Get(x.space, x.fresh.key)
		switch {
		case err != nil:
			return err
		case found && rec.RowID == rowID && bytes.Equal(rec.Value, key):
			v.found[x]++
		default:
			complain("is missing from index %q", x.Name)
		}
	}
	return nil
}

func (v *verifier) countEntries(x *index) error {
	var entries uint64
	err := v.eachRecord(x.space, func(*kv.Record) error {
		entries++
		return nil
	})
	if err == nil && entries > v.found[x] {
		v.report(fmt.Errorf("index %q has entries that match no row: %d", x.Name, entries-v.found[x]))
	}
	return err
}
