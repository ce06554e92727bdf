package write

import (
	"bytes"
	"slices"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage/kv"
)

// otherRow is a stored row, at position zero of an index of its own, so that the rows being written are undisturbed.
type otherRow struct {
	*index
	record kv.Record
	batch  types.Batch
}

// reread computes what an index should have for the row under a key, as its fresh entry. That is absent if the row is.
// The result is never nil, and holds until the next call for the same index.
func (w *Writer) reread(x *index, r kv.Reader, rowKey []byte) (_ *otherRow, err error) {
	if x.other == nil {
		position := slices.IndexFunc(w.table.Indexes(), func(other catalog.Index) bool { return other.ID == x.ID })
		x.other = &otherRow{
			index: compileIndex(eval.NewIndexScope(w.env), w.table, w.rules, position),
			batch: types.Batch{Columns: w.decoder.NewVectors(), Rows: types.All(1)},
		}
		for _, column := range x.other.batch.Columns {
			column.Fill(1, types.Null)
		}
	}
	var found bool
	other := x.other
	other.fresh.present, other.fresh.terms = false, nil
	if other.record, found, err = r.Get(w.stored.Space, rowKey); !found || err != nil {
		return other, err
	}
	if err = w.decoder.Load(other.batch.Columns, 0, other.record.Value); err == nil {
		err = other.evaluate(&other.batch)
	}
	if err == nil {
		other.fresh.load(other.index, 0, rowKey)
	}
	return other, err
}

// belongs reports whether an entry of an ordered index is the one that its row should have.
func (w *Writer) belongs(x *index, r kv.Reader, entry *kv.Record) (bool, error) {
	other, err := w.reread(x, r, entry.Value)
	return other.fresh.present && other.record.RowID == entry.RowID && bytes.Equal(other.fresh.key, entry.Key), err
}
