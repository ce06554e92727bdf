package write

import (
	"bytes"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/row"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/kv"
	"github.com/freshetdb/freshet/storage/lock"
)

// lockedRow is the row that Update and Delete act on.
type lockedRow struct {
	kv.Record
	mode  lock.Mode
	batch types.Batch
}

// Lock locks the row that a scan saw in the table or in one of its leaves and, unless it is gone, makes its newest
// version the one that Locked shows and that Update or Delete changes. Those strengthen the lock if need be.
func (w *Writer) Lock(table catalog.OID, seen *kv.Record, mode lock.Mode) (storage.RowStatus, error) {
	return w.lockIn(table, lock.RowExclusive, func(holder *Writer) (storage.RowStatus, error) {
		return holder.lockSeen(seen, mode)
	})
}

func (w *Writer) lockSeen(seen *kv.Record, mode lock.Mode) (storage.RowStatus, error) {
	rec, status, err := w.txn().LockRow(w.ctx(), w.stored.Space, seen, mode, lock.Block)
	if status == storage.RowRewritten || status == storage.RowRemoved {
		err = w.refuseDisturbed(seen.RowID)
	}
	if err != nil || Gone(status) {
		return status, Error(err)
	}
	return status, w.hold(rec, mode)
}

// lockNewest is Lock for work that goes by the newest state at every isolation level.
func (w *Writer) lockNewest(seen *kv.Record, mode lock.Mode) (storage.RowStatus, error) {
	rec, status, err := w.txn().LockNewest(w.ctx(), w.stored.Space, seen, mode, lock.Block)
	if err != nil || Gone(status) {
		return status, err
	}
	return status, w.hold(rec, mode)
}

// Gone reports whether there was no row left to lock.
func Gone(status storage.RowStatus) bool {
	return status == storage.RowDeleted || status == storage.RowRemoved
}

func (w *Writer) hold(rec kv.Record, mode lock.Mode) error {
	w.catchUp()
	w.locked.Record, w.locked.mode = rec, mode
	return w.decoder.Load(w.Locked().Columns, 0, rec.Value)
}

// Locked returns the row last locked, at position zero. Its vectors are always the same ones.
func (w *Writer) Locked() *types.Batch {
	batch := &w.locked.batch
	if batch.Rows == nil {
		batch.Columns, batch.Rows = w.decoder.NewVectors(), types.All(1)
		for _, column := range batch.Columns {
			column.Fill(1, types.Null)
		}
	}
	return batch
}

// loadStaleEntries computes the index entries of the locked row.
func (w *Writer) loadStaleEntries() error {
	for _, x := range w.indexes {
		if x == w.keyIndex {
			continue
		}
		if err := x.evaluate(&w.locked.batch); err != nil {
			return err
		}
		x.stale.load(x, 0, w.locked.Key)
	}
	return nil
}

// lockForUpdate shuts out FOR KEY SHARE too, as is needed to take a key away from a row.
func (w *Writer) lockForUpdate() error {
	if w.locked.mode == lock.ForUpdate {
		return nil
	}
	return w.txn().LockRowID(w.ctx(), w.stored.Space, w.locked.RowID, lock.ForUpdate, lock.Block)
}

// releaseRowKey prepares for the locked row to leave its key.
func (w *Writer) releaseRowKey() error {
	if err := w.lockForUpdate(); err != nil || w.keyIndex == nil {
		return err
	}
	return w.txn().LockKey(w.ctx(), w.stored.Space, w.locked.Key)
}

// Delete removes the locked row.
func (w *Writer) Delete() error { return Error(w.delete()) }

func (w *Writer) delete() error {
	if w.router != nil {
		return w.deleteRouted()
	}
	return w.remove(false)
}

// remove deletes the locked row. If that is moving to another partition, its foreign keys are the caller's to settle.
func (w *Writer) remove(moving bool) (err error) {
	doomed := w.Locked()
	if w.triggers.intercepts(catalog.OnDelete) {
		doomed, err = w.triggers.before(catalog.OnDelete, rowAt{batch: doomed}, rowAt{})
	}
	w.show(doomed)
	if doomed == nil || w.isView() {
		return err
	}
	if err := w.removeLocked(moving); err != nil {
		return err
	}
	return w.triggers.after(catalog.OnDelete, rowAt{batch: doomed}, rowAt{})
}

func (w *Writer) removeLocked(moving bool) error {
	if err := w.requireStillHeld(); err != nil {
		return err
	}
	w.noteChange()
	if err := w.releaseRowKey(); err != nil {
		return err
	}
	if err := w.loadStaleEntries(); err != nil {
		return err
	}
	for _, x := range w.indexes {
		if x.stale.present {
			if err := w.removeEntry(x); err != nil {
				return err
			}
		}
	}
	if err := w.writeCopies(w.locked.RowID, rowAt{batch: w.Locked()}, rowAt{}); err != nil {
		return err
	}
	if moving {
		return w.txn().MoveRowOut(w.stored, &w.locked.Record)
	}
	if err := w.loseParentKeys(nil, 0, nil); err != nil {
		return err
	}
	return w.txn().DeleteRow(w.stored, &w.locked.Record)
}

// Update replaces the locked row with the one live row of a batch.
func (w *Writer) Update(batch *types.Batch) error { return Error(w.update(batch)) }

func (w *Writer) update(batch *types.Batch) (err error) {
	if w.router != nil {
		return w.updateRouted(batch)
	}
	old := rowAt{batch: w.Locked()}
	if w.triggers.intercepts(catalog.OnUpdate) {
		batch, err = w.triggers.before(catalog.OnUpdate, old, rowAt{batch, int(batch.Rows[0])})
	}
	if batch == nil || w.isView() {
		w.show(batch)
		return err
	}
	switch misfit, err := w.firstMisfit(batch); {
	case err != nil:
		return err
	case misfit >= 0 && w.routed != nil:
		return w.routed.moveOut(batch)
	case misfit >= 0:
		return w.errOutsideBounds(batch, misfit)
	}
	if err := w.replaceLocked(batch); err != nil {
		return err
	}
	return w.triggers.after(catalog.OnUpdate, old, rowAt{&w.written, int(batch.Rows[0])})
}

func (w *Writer) replaceLocked(batch *types.Batch) error {
	i := int(batch.Rows[0])
	if err := w.loadStaleEntries(); err != nil {
		return err
	}
	if err := w.prepare(batch); err != nil {
		return err
	}
	if err := w.checkRow(i); err != nil {
		return err
	}
	if err := w.requireStillHeld(); err != nil {
		return err
	}
	w.noteChange()
	key := w.rowKey(i, w.locked.RowID)
	moved := !bytes.Equal(key, w.locked.Key)
	if moved {
		if err := w.releaseRowKey(); err != nil {
			return err
		}
		if err := w.claim(w.keyIndex, key, i); err != nil {
			return err
		}
	}
	for _, x := range w.indexes {
		if err := w.updateEntry(x, i, key, moved); err != nil {
			return err
		}
	}
	w.value = row.Append(w.value[:0], w.table, w.written.Columns, i)
	if err := w.txn().UpdateRow(w.stored, &w.locked.Record, key, w.value); err != nil {
		return err
	}
	if err := w.writeCopies(w.locked.RowID, rowAt{batch: w.Locked()}, rowAt{&w.written, i}); err != nil {
		return err
	}
	return w.updateReferences(i)
}

func (w *Writer) updateEntry(x *index, i int, rowKey []byte, moved bool) error {
	if x == w.keyIndex {
		return nil
	}
	x.fresh.load(x, i, rowKey)
	if x.Inverted {
		return w.updateTerms(x, rowKey, moved)
	}
	if !moved && x.fresh.sameColumns(&x.stale) {
		return nil
	}
	if x.stale.present {
		if x.stale.unique && x.predicate == nil || x.excludes != nil {
			if err := w.lockForUpdate(); err != nil {
				return err
			}
		}
		if err := w.removeEntry(x); err != nil {
			return err
		}
	}
	if !x.fresh.present {
		return nil
	}
	return w.addEntry(x, i, w.locked.RowID, rowKey)
}

func (w *Writer) updateReferences(i int) error {
	if err := w.loseParentKeys(&w.written, i, nil); err != nil {
		return err
	}
	for _, r := range w.outgoing {
		if !sameAt(r.childColumns, &w.locked.batch, &w.written, i) {
			if err := w.needParent(r, i); err != nil {
				return err
			}
		}
	}
	return nil
}

// sameAt reports whether some columns of the locked row equal those of row i of its replacement.
func sameAt(positions []int, locked, written *types.Batch, i int) bool {
	for _, p := range positions {
		before, after := locked.Columns[p].Get(0), written.Columns[p].Get(i)
		if before.IsNull() != after.IsNull() || !before.IsNull() && locked.Columns[p].Type.Compare(before, after) != 0 {
			return false
		}
	}
	return true
}
