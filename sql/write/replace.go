package write

import (
	"cmp"
	"slices"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/row"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/lock"
)

// rowBag counts rows by their stored form, and remembers the order in which they first came.
type rowBag struct {
	counts map[string]int
	order  []string
}

// Replace makes a table hold exactly the given rows by writing only the difference. The caller has
// locked it against other writers, and closes rows.
func Replace(session plug.Session, table *catalog.Relation, rows plug.Rows) error {
	w, err := New(session, table)
	if err != nil {
		return err
	}
	progress := plug.ProgressOn(table, plug.Refresh)
	defer session.Track(progress)()
	memory := session.Memory()
	defer memory.Release()
	wanted, err := gather(table, rows, memory, progress)
	if err == nil {
		err = w.deleteUnwanted(wanted)
	}
	if err == nil {
		err = w.insertAll(wanted)
	}
	if err != nil {
		return Error(err)
	}
	return w.Finish()
}

func gather(table *catalog.Relation, rows plug.Rows, memory plug.Memory, progress *plug.Progress) (*rowBag, error) {
	bag := &rowBag{counts: map[string]int{}}
	var stored []byte
	return bag, plug.EachBatch(rows, func(batch *types.Batch) error {
		added := 0
		for _, i := range batch.Rows {
			stored = row.Append(stored[:0], table, batch.Columns, int(i))
			form := string(stored)
			if bag.counts[form]++; bag.counts[form] == 1 {
				const overhead = 64
				bag.order, added = append(bag.order, form), added+len(form)+overhead
			}
		}
		progress.Rows.Add(int64(len(batch.Rows)))
		return memory.Hold(added)
	})
}

// deleteUnwanted takes the rows that the table already has out of the bag, and deletes its others.
func (w *Writer) deleteUnwanted(wanted *rowBag) error {
	return w.eachRecord(w.stored.Space, func(rec *storage.Record) error {
		if wanted.counts[string(rec.Value)] > 0 {
			wanted.counts[string(rec.Value)]--
			return nil
		}
		seen := storage.Record{Key: slices.Clone(rec.Key), RowID: rec.RowID}
		if status, err := w.lockNewest(&seen, lock.ForUpdate); err != nil || Gone(status) {
			return err
		}
		return w.delete()
	})
}

func (w *Writer) insertAll(bag *rowBag) error {
	batch, n := types.Batch{Columns: w.decoder.NewVectors()}, 0
	flush := func() error {
		batch.Rows, n = types.All(n), 0
		err := cmp.Or(w.interrupted(), w.Insert(&batch))
		for _, column := range batch.Columns {
			column.Reset(0)
		}
		return err
	}
	for _, form := range bag.order {
		for range bag.counts[form] {
			err := w.decoder.Append(batch.Columns, []byte(form))
			if n++; err == nil && n == types.BatchSize {
				err = flush()
			}
			if err != nil {
				return err
			}
		}
	}
	return flush()
}
