package write

import (
	"cmp"
	"context"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/longwork"
	"github.com/freshetdb/freshet/sql/row"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage/kv"
)

func (w *Writer) interrupted() error { return context.Cause(w.ctx()) }

// track has eachRecord report the rows that it has read of a table, as work on the named object.
func (w *Writer) track(work longwork.Work, table *catalog.Relation, name string) (end func()) {
	w.progress = longwork.On(table, work).Expect(table)
	w.progress.Name = name
	return w.env.Track(w.progress)
}

// eachRecord visits the newest records of a space. It does not come upon what visit writes.
func (w *Writer) eachRecord(space kv.SpaceID, visit func(*kv.Record) error) error {
	it := cmp.Or(w.snapshot, w.txn().Latest()).Scan(space, kv.Span{}, kv.Forward)
	defer it.Close()
	for n := 0; it.Next(); n++ {
		if n%types.BatchSize == 0 {
			if w.progress != nil {
				w.progress.Rows.Store(int64(n))
			}
			if err := w.interrupted(); err != nil {
				return err
			}
		}
		if err := visit(it.Record()); err != nil {
			return err
		}
	}
	return it.Err()
}

// storedBatch is some rows of a table, each with its key and id.
type storedBatch struct {
	types.Batch
	rowIDs  []uint64
	keyEnds []int
	keys    []byte
}

func (b *storedBatch) key(i int) []byte {
	if i == 0 {
		return b.keys[:b.keyEnds[0]]
	}
	return b.keys[b.keyEnds[i-1]:b.keyEnds[i]]
}

// maxBatchBytes ends a batch of wide rows early.
const maxBatchBytes = 4 << 20

// eachBatch visits the newest rows of a table. The batch has a vector for each column, but if columns is not nil, only
// those are filled.
func (w *Writer) eachBatch(table *catalog.Relation, columns []catalog.ColumnID, visit func(*storedBatch) error) error {
	decoder := row.NewDecoder(table, columns)
	b := &storedBatch{Batch: types.Batch{Columns: row.NewDecoder(table, nil).NewVectors()}}
	filled, bytes := b.Columns, 0
	if columns != nil {
		filled = nil
		for _, id := range columns {
			filled = append(filled, b.Columns[table.Position(id)])
		}
	}
	flush := func() error {
		b.Rows = types.All(len(b.rowIDs))
		err := visit(b)
		b.rowIDs, b.keyEnds, b.keys, bytes = b.rowIDs[:0], b.keyEnds[:0], b.keys[:0], 0
		return err
	}
	err := w.eachRecord(table.Space(), func(rec *kv.Record) error {
		i := len(b.rowIDs)
		for n := 0; i == 0 && n < len(filled); n++ {
			filled[n].Reset(types.BatchSize)
		}
		b.keys, bytes = append(b.keys, rec.Key...), bytes+len(rec.Value)
		b.rowIDs, b.keyEnds = append(b.rowIDs, rec.RowID), append(b.keyEnds, len(b.keys))
		if err := decoder.Load(filled, i, rec.Value); err != nil || i+1 < types.BatchSize && bytes < maxBatchBytes {
			return err
		}
		return flush()
	})
	if err != nil || len(b.rowIDs) == 0 {
		return Error(err)
	}
	return Error(flush())
}

// EachValue shows visit the newest values of one column, a batch at a time.
func EachValue(
	env Env, table *catalog.Relation, column catalog.ColumnID, visit func(*types.Vector, types.Selection) error,
) error {
	w, err := New(env, table)
	if err != nil {
		return err
	}
	return w.eachBatch(table, []catalog.ColumnID{column}, func(b *storedBatch) error {
		return visit(b.Columns[table.Position(column)], b.Rows)
	})
}
