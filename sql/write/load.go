package write

import (
	"errors"
	"slices"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/kv"
	"github.com/freshetdb/freshet/storage/writeset"
)

// loading is a statement's way from inserting rows one by one to a [writeset.Load], which finds duplicates only later.
type loading struct {
	// inserted counts the statement's rows, and before those of them that preceded the load.
	inserted, before uint64
	load             *writeset.Load // nil unless it is open
	// targets has the index behind each of the load's targets; nil stands for rows that are keyed by their id.
	targets []*index
}

// considerLoad starts the statement's one load, if the time has come. withRows is false for an index build.
func (w *Writer) considerLoad(withRows bool) (err error) {
	if !storage.WantsLoad(w.inserted) || w.targets != nil || w.copies != nil || w.readsOwnRows() {
		return nil
	}
	var indexes []*index
	var targets []writeset.Target
	if withRows {
		indexes = append(indexes, w.keyIndex)
		targets = append(targets, writeset.Target{Table: w.stored, Unique: w.keyIndex != nil})
	}
	for _, x := range w.indexes {
		if x != w.keyIndex {
			indexes = append(indexes, x)
			targets = append(targets, writeset.Target{Table: kv.Table{Space: x.space}, Unique: x.Unique})
		}
	}
	w.load, err = w.txn().StartLoad(w.ctx(), targets, w.inserted)
	if w.load != nil {
		w.before, w.targets = w.inserted, indexes
	}
	return err
}

// readsOwnRows reports whether checking a row looks at those inserted before it, which would end a load at once.
func (w *Writer) readsOwnRows() bool {
	return w.triggers.intercepts(catalog.OnInsert) ||
		slices.ContainsFunc(w.indexes, func(x *index) bool {
			return x.Deferrable || x.excludes != nil || x.Unique && x.State == catalog.Invalid && !w.building
		}) ||
		slices.ContainsFunc(w.outgoing, func(r *reference) bool { return w.isWithin(r.parent) })
}

// nextRow counts a row that is about to be written, and reports whether it goes to the load.
func (w *Writer) nextRow() (loaded bool, err error) {
	if w.load != nil {
		loaded, _ = w.load.NextRow()
		if !loaded {
			err = w.Flush()
		}
	}
	w.inserted++
	return loaded, err
}

// loadRow gives the load a prepared row, whose stored form is in w.value, with its index entries.
func (w *Writer) loadRow(i int, rowID uint64, key []byte) error {
	if w.keyIndex != nil {
		if err := checkKeySize(w.keyIndex, key); err != nil {
			return err
		}
	}
	w.load.Add(0, key, rowID, w.value)
	for target := 1; target < len(w.targets); target++ {
		if err := w.loadEntry(target, i, rowID, key); err != nil {
			return err
		}
	}
	return nil
}

func (w *Writer) loadEntry(target, i int, rowID uint64, rowKey []byte) error {
	x := w.targets[target]
	if !x.fresh.load(x, i, rowKey) {
		return nil
	}
	if x.Inverted {
		return w.eachLooseKey(x.fresh.terms, rowKey, func(key []byte) error {
			w.load.Add(target, key, 0, nil)
			return nil
		})
	}
	err := checkKeySize(x, x.fresh.keyColumns())
	if err == nil {
		w.load.Add(target, x.fresh.key, rowID, rowKey)
	}
	return err
}

// Flush checks the unique keys of the rows inserted so far. Finish does so too: call it before showing those rows.
func (w *Writer) Flush() error {
	if w.router != nil && w.router.filling != nil {
		return w.router.filling.renumber(w.router.filling.Flush())
	}
	if w.load == nil {
		return nil
	}
	err := w.load.End()
	w.load = nil
	if duplicate, found := errors.AsType[*writeset.DuplicateError](err); found {
		err = w.errLoadedDuplicate(duplicate)
	}
	return Error(err)
}

// errLoadedDuplicate reads back the row that a load refused, in order to name its key.
func (w *Writer) errLoadedDuplicate(d *writeset.DuplicateError) (err error) {
	x, rec := w.targets[d.Target], d.Record
	if x != w.keyIndex {
		if rec, _, err = w.txn().Latest().Get(w.stored.Space, rec.Value); err != nil {
			return err
		}
	}
	refused := types.Batch{Columns: w.decoder.NewVectors(), Rows: types.All(1)}
	if err = w.decoder.Append(refused.Columns, rec.Value); err == nil {
		err = x.evaluate(&refused)
	}
	if err != nil {
		return err
	}
	return blame(w.errDuplicate(x, 0), w.before+d.Row)
}

// blame ties an error to the row that follows so many of the statement's, unless it already has its row.
func blame(err error, after uint64) error {
	failure := pgerr.From(Error(err))
	if failure.Row == 0 {
		failure.Row = int(after) + 1
	}
	return failure
}
