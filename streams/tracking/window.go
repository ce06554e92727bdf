package tracking

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/row"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/changelog"
	"github.com/freshetdb/freshet/storage/kv"
)

// passBytes is about what one pass over a window holds in memory. Tests lower it.
var passBytes uint64 = 64 << 20

// rowOverheadBytes is about what holding a row takes beyond its images.
const rowOverheadBytes = 128

// window is the commits to a table after one position, up to and including another.
type window struct {
	ctx      func() context.Context
	view     *storage.View
	table    *catalog.Relation
	log      kv.LogID
	from, to kv.Position
	// backlog measures all the changes after from.
	backlog changelog.Backlog
}

func rowID(id uint64) string { return fmt.Sprintf("%016x", id) }

// each visits the changes up to a position, until visit returns false.
func (w *window) each(until kv.Position, visit func(*changelog.Change) bool) error {
	changes, err := w.view.ReadLog(w.log, changelog.After(w.from))
	if err != nil {
		return err
	}
	defer changes.Close()
	for changes.Next() && changes.Change().Position <= until && visit(changes.Change()) {
		if ctx := w.ctx(); ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
	return changes.Err()
}

// checkLayout refuses a window from before a change of columns that was not made in place: its rows
// cannot be read as the table's present ones.
func (w *window) checkLayout() error {
	readable := true
	err := w.each(w.view.Position(), func(change *changelog.Change) bool {
		// Versions and spaces only move on, so the first change decides.
		readable = change.Schema == uint64(w.table.Version) || change.Space == w.table.Space()
		return false
	})
	if !readable {
		return pgerr.New(pgerr.ObjectNotInPrerequisiteState,
			`cannot read changes to "%s" from before its columns were changed and its rows rewritten`, w.table.Name)
	}
	return err
}

// appended yields the inserted rows, as they were inserted.
func (w *window) appended(yield func(image) bool) error {
	return w.each(w.to, func(change *changelog.Change) bool {
		return change.Op != changelog.OpInsert || yield(image{stored: change.After, id: rowID(change.RowID)})
	})
}

// rowsAt yields the table's rows as they stood at the window's start, or at a later position.
func (w *window) rowsAt(position kv.Position) images {
	return func(yield func(image) bool) error {
		past, err := w.view.Past(row.Table(w.table), changelog.After(position))
		if err != nil {
			return err
		}
		return eachRecord(past, w.table.Space(), func(record *kv.Record) bool {
			return yield(image{stored: record.Value, id: rowID(record.RowID)})
		})
	}
}

func eachRecord(reader kv.Reader, space kv.SpaceID, visit func(*kv.Record) bool) error {
	records := reader.Scan(space, kv.Span{}, kv.Forward)
	defer records.Close()
	for records.Next() {
		if !visit(records.Record()) {
			break
		}
	}
	return records.Err()
}

// net yields each row's net change. To bound its memory, it splits a large window's rows by their
// ids, and reads the window once for each part.
func (w *window) net(yield func(image) bool) error {
	parts := 1 + (w.backlog.Bytes+w.backlog.Changes*rowOverheadBytes)/passBytes
	for part := range parts {
		p := &pass{
			window: w, yield: yield, mine: func(id uint64) bool { return id%parts == part }, byID: map[uint64]*fate{},
		}
		if err := w.each(w.to, p.fold); err != nil {
			return err
		}
		if p.stopped || !reportAll(p.fates, yield) {
			return p.err
		}
	}
	return nil
}

// pass folds the changes to some of a window's rows.
type pass struct {
	*window
	yield func(image) bool
	mine  func(rowID uint64) bool
	fates []*fate
	byID  map[uint64]*fate
	// stopped is set once yield has had enough, or there is an err.
	stopped bool
	err     error
}

// fate is a row at the two ends of a window. An image is nil where the row did not exist.
type fate struct {
	id            string
	before, after []byte
}

// present copies a stored row, which is empty if there are no columns, to an image that is not nil.
func present(stored []byte) []byte { return append([]byte{}, stored...) }

func (p *pass) fold(change *changelog.Change) bool {
	if change.Op == changelog.OpTruncate {
		p.err = eachRecord(p.view, change.Space, p.truncated)
		p.stopped = p.stopped || p.err != nil
		return !p.stopped
	}
	if !p.mine(change.RowID) {
		return true
	}
	f := p.byID[change.RowID]
	if f == nil {
		f = (&fate{id: rowID(change.RowID)})
		if change.Op != changelog.OpInsert {
			f.before = present(change.Before)
		}
		p.fates, p.byID[change.RowID] = append(p.fates, f), f
	}
	f.after = nil
	if change.Op != changelog.OpDelete {
		f.after = present(change.After)
	}
	return true
}

// truncated need not hold on to a row that it has not seen before, since no later change can touch it.
func (p *pass) truncated(record *kv.Record) bool {
	if f := p.byID[record.RowID]; f != nil {
		f.after = nil
	} else if p.mine(record.RowID) {
		p.stopped = !p.yield(image{stored: record.Value, id: rowID(record.RowID), deleted: true})
	}
	return !p.stopped
}

// reportAll yields the net changes, and reports whether yield wants more.
func reportAll(fates []*fate, yield func(image) bool) bool {
	for _, f := range fates {
		update := f.before != nil && f.after != nil
		if update && bytes.Equal(f.before, f.after) {
			continue
		}
		both := []image{{f.before, f.id, true, update}, {f.after, f.id, false, update}}
		if slices.ContainsFunc(both, func(i image) bool { return i.stored != nil && !yield(i) }) {
			return false
		}
	}
	return true
}
