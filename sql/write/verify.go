package write

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/inverted"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/kv"
)

// Verify reports each way in which a table's rows and valid indexes disagree, and returns how many rows it has. Every
// row must have its entries, and no index may have more than those. An error means that it could not read on.
func Verify(env Env, table *catalog.Relation, report storage.Report) (rows uint64, err error) {
	if table.IsPartitioned() {
		return 0, Error(verifyCombined(env, table, report))
	}
	w, err := newUnreferenced(env, table)
	if err != nil {
		return 0, err
	}
	complain := func(i int, format, name string) {
		report(fmt.Errorf("row %s "+format, describeRow(env, w.written.Columns, i), name))
	}
	strays := map[*index]int{}
	a := auditor{
		Writer: w,
		missing: func(x *index, i int, _ []byte) error {
			complain(i, "is missing from index %q", x.Name)
			return nil
		},
		stray: func(x *index, _, _ []byte) error { strays[x]++; return nil },
	}
	w.indexes = slices.DeleteFunc(w.indexes, func(x *index) bool { return x.State != catalog.Valid })
	audited := slices.DeleteFunc(slices.Clone(w.indexes), func(x *index) bool { return x == w.keyIndex })
	err = a.run(audited, nil, func(i int, key []byte, rowID uint64) {
		rows++
		if !bytes.Equal(key, w.rowKey(i, rowID)) {
			complain(i, "is stored under the wrong key of table %q", table.Name)
		}
		for n := range table.Columns {
			if column := &table.Columns[n]; column.NotNull && w.written.Columns[n].Nulls[i] {
				complain(i, "has a null in the NOT NULL column %q", column.Name)
			}
		}
	})
	for _, x := range audited {
		if strays[x] > 0 {
			report(fmt.Errorf("index %q has entries that match no row: %d", x.Name, strays[x]))
		}
	}
	return rows, Error(err)
}

// auditor compares indexes with their table, as the statement's snapshot has them.
type auditor struct {
	*Writer
	// missing is told of a row of w.written that an index lacks, and stray of an entry that no row has. A packed row
	// of an inverted index has no entry.
	missing func(x *index, i int, rowKey []byte) error
	stray   func(x *index, entry, rowKey []byte) error
}

// audit is the comparison of one index.
type audit struct {
	*index
	terms *inverted.Audit // nil for an ordered index
	// matched counts the entries that belong to a row.
	matched uint64
}

// run reads some columns of the table, or with nil all, and shows visit each row.
func (a auditor) run(
	indexes []*index, columns []catalog.ColumnID, visit func(i int, key []byte, id uint64),
) (err error) {
	a.snapshot = a.txn()
	audits := make([]audit, len(indexes))
	for n, x := range indexes {
		if audits[n].index = x; x.Inverted {
			stray := func(entry, rowKey []byte) error { return a.stray(x, entry, rowKey) }
			audits[n].terms, err = inverted.NewAudit(a.snapshot, x.space, a.interrupted, stray)
			defer audits[n].terms.Close()
		}
		if err != nil {
			return err
		}
	}
	err = a.eachBatch(a.table, columns, func(b *storedBatch) error {
		a.written = b.Batch
		err := a.evaluateIndexes(&b.Batch)
		for i := 0; err == nil && i < len(b.Rows); i++ {
			visit(i, b.key(i), b.rowIDs[i])
			for n := 0; err == nil && n < len(audits); n++ {
				err = a.findRow(&audits[n], i, b.key(i), b.rowIDs[i])
			}
		}
		return err
	})
	for n := 0; err == nil && n < len(audits); n++ {
		err = a.findStrays(&audits[n])
	}
	return err
}

func (a auditor) findRow(x *audit, i int, rowKey []byte, rowID uint64) (err error) {
	present, held := x.fresh.load(x.index, i, rowKey), true
	if x.Inverted {
		held, err = x.terms.Holds(rowKey, x.fresh.terms)
	} else if present {
		var rec kv.Record
		rec, held, err = a.snapshot.Get(x.space, x.fresh.key)
		if held = held && rec.RowID == rowID && bytes.Equal(rec.Value, rowKey); held {
			x.matched++
		}
	}
	if held || err != nil {
		return err
	}
	return a.missing(x.index, i, rowKey)
}

// findStrays looks up the entries' rows only if there are more entries than the rows have accounted for.
func (a auditor) findStrays(x *audit) error {
	if x.Inverted {
		return x.terms.End(func(rowKey []byte) ([]string, error) {
			other, err := a.reread(x.index, a.snapshot, rowKey)
			return other.fresh.terms, err
		})
	}
	var entries uint64
	if err := a.eachRecord(x.space, func(*kv.Record) error { entries++; return nil }); entries == x.matched {
		return err
	}
	return a.eachRecord(x.space, func(entry *kv.Record) error {
		if belongs, err := a.belongs(x.index, a.snapshot, entry); belongs || err != nil {
			return err
		}
		return a.stray(x.index, entry.Key, entry.Value)
	})
}
