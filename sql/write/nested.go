package write

import (
	"bytes"
	"slices"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/storage/lock"
)

// A trigger or a function may write to a table while a statement outside it is doing so. The outer statement
// has then computed its change from a row that is no longer there. As in PostgreSQL, it fails, since to go on
// would lose one of the two changes.

// nesting lets the writers of one transaction know of each other.
type nesting struct {
	// changes counts the updates and deletions of all writers.
	changes uint64
	// watching are the writers that are part of the way through a statement's rows.
	watching []*Writer
}

// maxDisturbed bounds the rows that a writer knows to have been changed beneath it. Past that, any may have been.
const maxDisturbed = 1 << 14

// Watch has the writer learn, until Unwatch, which rows the statements inside its own change.
func (w *Writer) Watch() { w.nesting.watching = append(w.nesting.watching, w) }

// Unwatch ends the latest Watch.
func (w *Writer) Unwatch() {
	n := w.nesting
	n.watching, w.disturbed = slices.Delete(n.watching, len(n.watching)-1, len(n.watching)), nil
}

// noteChange tells the other writers that the locked row is being changed.
func (w *Writer) noteChange() {
	w.nesting.changes++
	w.changesSeen = w.nesting.changes
	for _, outer := range w.nesting.watching {
		if outer == w || !w.isWithin(outer.table) || outer.env == w.env || len(outer.disturbed) == maxDisturbed {
			continue
		}
		if outer.disturbed == nil {
			outer.disturbed = map[uint64]bool{}
		}
		outer.disturbed[w.locked.RowID] = true
	}
}

// isWithin reports whether the writer's rows are a table's.
func (w *Writer) isWithin(table *catalog.Relation) bool {
	return w.table.ID == table.ID ||
		slices.ContainsFunc(w.ancestors, func(above *catalog.Relation) bool { return above.ID == table.ID })
}

// catchUp reports whether another writer has changed any row since this one last asked or did so itself.
func (w *Writer) catchUp() bool {
	if w.changesSeen == w.nesting.changes {
		return false
	}
	w.changesSeen = w.nesting.changes
	for _, r := range w.outgoing {
		r.verified = r.verified[:0] // that parent may have gone
	}
	return true
}

// refuseDisturbed is for a row that turns out to have been changed since the statement began.
func (w *Writer) refuseDisturbed(rowID uint64) error {
	if w.routed != nil {
		w = w.routed.root
	}
	if w.disturbed[rowID] || len(w.disturbed) == maxDisturbed {
		return errDisturbed()
	}
	return nil
}

// requireStillHeld checks that the locked row is as it was when it was locked.
func (w *Writer) requireStillHeld() error {
	if !w.catchUp() {
		return nil
	}
	now, status, err := w.txn().LockNewest(w.ctx(), w.stored.Space, &w.locked.Record, w.locked.mode, lock.Block)
	if err == nil && (Gone(status) || !bytes.Equal(now.Value, w.locked.Value)) {
		return errDisturbed()
	}
	return err
}

func errDisturbed() error {
	return pgerr.New(pgerr.TriggeredDataChangeViolation,
		"tuple to be changed was already modified by an operation triggered by the current command").
		WithHint("Consider using an AFTER trigger instead of a BEFORE trigger to propagate changes to other rows.")
}
