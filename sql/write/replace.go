package write

import (
	"cmp"
	"slices"

	"github.com/freshetdb/freshet/internal/memory"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/longwork"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/row"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage/kv"
	"github.com/freshetdb/freshet/storage/lock"
)

// rowBag counts rows by their stored form, and remembers the order in which they first came.
type rowBag struct {
	counts map[string]int
	order  []string
}

// Replace makes a table hold exactly the given rows by writing only the difference. The caller has
// locked it against other writers, and closes rows.
func Replace(env Env, table *catalog.Relation, rows plan.Batches) error {
	w, err := New(env, table)
	if err != nil {
		return err
	}
	progress := longwork.On(table, longwork.Refresh)
	defer env.Track(progress)()
	account := memory.Queries.Account()
	defer account.Release()
	wanted, err := gather(table, rows, &account, progress)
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

func gather(
	table *catalog.Relation, rows plan.Batches, account *memory.Account, progress *longwork.Progress,
) (*rowBag, error) {
	bag := &rowBag{counts: map[string]int{}}
	var stored []byte
	return bag, plan.EachBatch(rows, func(batch *types.Batch) error {
		added := 0
		for _, i := range batch.Rows {
			stored = row.Append(stored[:0], table, batch.Columns, int(i))
			form := string(stored)
			bag.counts[form]++
			if bag.counts[form] == 1 {
				const overhead = 64
				bag.order, added = append(bag.order, form), added+len(form)+overhead
			}
		}
		progress.Rows.Add(int64(len(batch.Rows)))
		return account.Grow(added)
	})
}

// deleteUnwanted takes the rows that the table already has out of the bag, and deletes its others.
func (w *Writer) deleteUnwanted(wanted *rowBag) error {
	return w.eachRecord(w.stored.Space, func(rec *kv.Record) error {
		if wanted.counts[string(rec.Value)] > 0 {
			wanted.counts[string(rec.Value)]--
			return nil
		}
		seen := kv.Record{Key: slices.Clone(rec.Key), RowID: rec.RowID}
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
			n++
			if err == nil && n == types.BatchSize {
				err = flush()
			}
			if err != nil {
				return err
			}
		}
	}
	return flush()
}
