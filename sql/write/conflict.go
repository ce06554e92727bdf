package write

import (
	"slices"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/kv"
	"github.com/freshetdb/freshet/storage/lock"
)

// TryInsert is INSERT … ON CONFLICT for the one live row of a batch. It adds the row unless another
// has its key in one of the arbiter indexes. With toUpdate it then locks that other row.
// Written gives the proposed row, or none if a trigger has called the insert off.
func (w *Writer) TryInsert(batch *types.Batch, arbiters []catalog.OID, toUpdate bool) (inserted bool, err error) {
	inserted, err = w.tryInsert(batch, arbiters, toUpdate)
	return inserted, Error(err)
}

func (w *Writer) tryInsert(batch *types.Batch, arbiters []catalog.OID, toUpdate bool) (bool, error) {
	if w.router != nil {
		return w.tryInsertRouted(batch, arbiters, toUpdate)
	}
	if w.triggers.intercepts(catalog.OnInsert) {
		var err error
		if batch, err = w.triggers.before(catalog.OnInsert, rowAt{}, rowAt{batch, int(batch.Rows[0])}); batch == nil {
			w.show(nil)
			return false, err
		}
	}
	if w.isView() {
		w.show(batch)
		return true, nil
	}
	i := int(batch.Rows[0])
	if err := w.prepare(batch); err != nil {
		return false, err
	}
	stray, err := w.firstStray(&w.written)
	if err == nil {
		err = w.checkNewRow(i, stray)
	}
	if err != nil {
		return false, err
	}
	holder, status, err := w.settleConflict(arbiters, i, toUpdate)
	switch {
	case err != nil:
		return false, err
	case holder == nil:
		return true, w.insert(i, w.txn().Store().NewRowIDs(1))
	case toUpdate && status == storage.RowRewritten:
		return false, pgerr.New(pgerr.CardinalityViolation,
			"ON CONFLICT DO UPDATE command cannot affect row a second time").
			WithHint("Ensure that no rows proposed for insertion within the same command " +
				"have duplicate constrained values.")
	case w.txn().Isolation() != storage.ReadCommitted:
		return false, w.requireVisible(holder)
	}
	return false, nil
}

// settleConflict returns nil once it has claimed all the keys of a prepared row in the arbiters, or
// else the row that holds one. A row can lose its key while we wait to lock it, hence the loop.
func (w *Writer) settleConflict(arbiters []catalog.OID, i int, lockHolder bool) (*kv.Record, storage.RowStatus, error) {
	var locked uint64
	var status storage.RowStatus
	for {
		holder, err := w.claimArbiters(arbiters, i)
		if err != nil || holder == nil || !lockHolder || holder.RowID == locked {
			return holder, status, err
		}
		if status, err = w.lockNewest(holder, lock.ForNoKeyUpdate); err != nil {
			return nil, status, err
		}
		locked = holder.RowID
		if Gone(status) {
			locked = 0
		}
		if err := w.interrupted(); err != nil {
			return nil, status, err
		}
	}
}

func (w *Writer) claimArbiters(arbiters []catalog.OID, i int) (*kv.Record, error) {
	txn := w.txn()
	unclaimed := txn.Savepoint()
	for _, x := range w.indexes {
		if !slices.Contains(arbiters, x.ID) || !x.fresh.load(x, i, nil) {
			continue
		}
		if x.Deferrable {
			return nil, pgerr.New(pgerr.ObjectNotInPrerequisiteState,
				"ON CONFLICT does not support deferrable unique constraints/exclusion constraints as arbiters")
		}
		if holder, err := w.claimArbiter(x, i); holder != nil || err != nil {
			// Keeping the key's lock while waiting for the row would deadlock with one who deletes it.
			txn.RollbackTo(unclaimed)
			return holder, err
		}
	}
	return nil, nil
}

// claimArbiter claims x.fresh, or returns the row that is in its way.
func (w *Writer) claimArbiter(x *index, i int) (*kv.Record, error) {
	if x.excludes != nil {
		rival, err := w.awaitRival(x, i, 0)
		if x.excludes.cleared = rival == nil; rival == nil || err != nil {
			return nil, err
		}
		return new(rival.record.Clone()), nil
	}
	if !x.fresh.unique {
		return nil, nil
	}
	rec, taken, err := w.txn().ClaimKey(w.ctx(), x.space, x.fresh.key)
	if !taken || err != nil {
		return nil, err
	}
	holder := holderOf(x.Index, rec)
	return new(holder.Clone()), nil
}

// requireVisible refuses to act on a version of a row that the transaction's view does not show.
func (w *Writer) requireVisible(holder *kv.Record) error {
	txn := w.txn()
	newest, found, err := txn.Latest().Get(w.stored.Space, holder.Key)
	if err != nil || found && newest.Writer == txn.ID() {
		return err
	}
	seen, visible, err := txn.Get(w.stored.Space, holder.Key)
	if err == nil && (!visible || seen.Writer != newest.Writer) {
		return storage.ErrConcurrentUpdate
	}
	return err
}
