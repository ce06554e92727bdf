package monitor

import (
	"cmp"

	"github.com/freshetdb/freshet/sql/longwork"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/storage/changelog"
	"github.com/freshetdb/freshet/streams/follow"
)

func (r *runner) loadProgress() error {
	r.cursor = r.stage.deliveryCursor(r.stream.ID)
	cursor, found := r.store.Cursor(r.cursor)
	if !found {
		return changelog.ErrNoCursor
	}
	stored, err := decodeProgress(cursor)
	if err != nil {
		return err
	}
	r.at, r.end, r.progress = cursor.At, r.endOf(r.cursor), stored
	r.progress.heed(&r.stream.Def, r.at, r.end)
	for _, receipt := range r.progress.Receipts {
		r.receipts[receipt] = true
	}
	if r.progress.Next.offset() == stored.Next.offset() {
		return r.acknowledge(r.progress)
	}
	return r.skipAll(stored)
}

// endOf is where the stage ends in the log of a cursor, as far as this version of the stream knows.
func (r *runner) endOf(cursor string) changelog.Offset {
	if !r.stream.Def.closed(0) {
		return endless
	}
	return endOf(r.store, cursor)
}

// backlog measures the stage from some progress up to an end.
func (r *runner) backlog(from progress, end changelog.Offset) (changelog.Backlog, error) {
	return from.backlog(r.store, changelog.Cursor{Log: follow.LogOf(r.stage.delivered().ID), At: r.at}, end)
}

// commit records progress durably, in one transaction with work, which may be nil.
func (r *runner) commit(next progress, work func(*run.Frame) error) error {
	at := follow.Later(r.at, next.Next.offset())
	err := r.transact(func(f *run.Frame) error {
		f.Txn().MoveCursor(r.cursor, at, next.encode())
		if work == nil {
			return nil
		}
		return work(f)
	})
	if err == nil {
		r.moved(at, next)
	}
	return err
}

// acknowledge records progress that a crash may undo, at the cost of a resend.
func (r *runner) acknowledge(next progress) error {
	at := follow.Later(r.at, next.Next.offset())
	err := r.store.AckCursor(r.cursor, at, next.encode())
	if err == nil {
		r.moved(at, next)
	}
	return err
}

func (r *runner) moved(at changelog.Offset, next progress) {
	if r.stage.Journal == nil {
		r.moveLookup(r.at, at)
	}
	r.at, r.progress = at, next
	r.showScan()
}

// moveLookup lets the lookup table's cursor follow the source's. It moves second, so it is never ahead on disk.
func (r *runner) moveLookup(from, to changelog.Offset) {
	if r.stage.Lookup != nil && to.Position > from.Position {
		name := r.stage.lookupCursor(r.stream.ID)
		// This fails, harmlessly, if a REPLACE has dropped the cursor or started it later.
		_ = r.store.AckCursor(name, follow.Earlier(changelog.Offset{Position: to.Position}, endOf(r.store, name)), nil)
	}
}

// showScan reports how far an initial scan has got, if the stream is in one.
func (r *runner) showScan() {
	if !r.progress.Next.scanning() || r.stream.Def.Suspended {
		r.shown.End()
		return
	}
	if r.shown.Progress == nil {
		r.shown.Begin(r.worker, &longwork.Progress{
			Work: longwork.InitialScan, Schema: r.stream.Parent, Name: nameOf(r.stream),
		})
		r.shown.RowsTotal.Store(int64(r.progress.ScanRows))
	}
	r.shown.Rows.Store(int64(r.progress.Next.Ordinal))
}

// finishIfEmpty ends a closed stage of a suspended stream, if there is nothing to resume for.
func (r *runner) finishIfEmpty() error {
	d := &r.stream.Def
	if !d.closed(0) || d.awaitsReplay() && len(d.Stages) == 1 || r.progress.Migrating {
		return nil
	}
	for {
		if left, err := r.backlog(r.progress, r.end); err != nil || left.Changes > 0 {
			return err
		}
		worked, err := r.feedOnce()
		switch {
		case err != nil:
			return nil // RESUME will meet it again
		case !worked && (r.feeder == nil || r.feeder.finished()):
			return r.finish()
		case !worked:
			return nil
		}
	}
}

// finish hands the progress on to the next stage, or drops a stream that has drained.
func (r *runner) finish() error {
	return cmp.Or(r.transact(func(f *run.Frame) error {
		s, err := r.edit(f)
		if err != nil {
			return err
		}
		if len(s.Def.Stages) == 1 {
			return f.DDL().Drop(s.Extra, false)
		}
		s.Def.Stages = s.Def.Stages[1:]
		if err := r.stage.release(f, s.ID, s.Def.Stages); err != nil {
			return err
		}
		next, _ := r.store.Cursor(s.Def.Stages[0].deliveryCursor(s.ID))
		start, err := decodeProgress(next)
		if err != nil {
			return err
		}
		f.Txn().MoveCursor(next.Name, next.At, r.progress.carriedTo(start).encode())
		return save(f, s)
	}), errStopped)
}
