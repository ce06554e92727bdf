package monitor

import (
	"cmp"
	"slices"
	"time"

	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/changelog"
	"github.com/freshetdb/freshet/streams/follow"
	"github.com/freshetdb/freshet/streams/upkeep"
)

// standing is a stream's progress and what it has left to do, whether or not it is running. Work that is
// no change, such as a load or a migration, counts as one in the backlog, so that zero means up to date.
type standing struct {
	progress
	backlog changelog.Backlog
	// committed is false while any stage is still part of a transaction, and so has no cursor.
	committed bool
	// loading says that a result is being worked out from the start, and due is when the clock next changes it.
	loading bool
	due     time.Time
}

func measure(store *storage.Store, s *stream) (now standing, err error) {
	now.committed = true
	// Changes move from the tables' logs to a journal, and from there on. Looking in that order misses none.
	for i, stage := range slices.Backward(s.Def.Stages) {
		if err := now.addUnfed(store, s, i); err != nil {
			return now, err
		}
		if now.progress, err = now.addCursor(store, s, stage.deliveryCursor(s.ID)); err != nil {
			return now, err
		}
		if now.Migrating {
			now.add(changelog.Backlog{Changes: 1, Oldest: stage.Opened})
		}
	}
	return now, nil
}

func (now *standing) add(more changelog.Backlog) {
	total := &now.backlog
	if more.Changes > 0 && (total.Changes == 0 || more.Oldest.Before(total.Oldest)) {
		total.Oldest = more.Oldest
	}
	total.Changes, total.Bytes = total.Changes+more.Changes, total.Bytes+more.Bytes
}

// addCursor counts what a cursor has before it, and gives the progress that it has.
func (now *standing) addCursor(store *storage.Store, s *stream, name string) (p progress, err error) {
	cursor, found := store.Cursor(name)
	if !found {
		now.committed = false
		return now.progress, nil
	}
	if p, err = decodeProgress(cursor); err != nil {
		return p, err
	}
	end := endOf(store, name)
	p.heed(&s.Def, cursor.At, end)
	left, err := p.backlog(store, cursor, end)
	if p.Next.scanning() {
		left.Oldest = s.Def.Created
	}
	now.add(left)
	return p, err
}

// addUnfed counts what the feeder of a stage has yet to turn into events.
func (now *standing) addUnfed(store *storage.Store, s *stream, index int) error {
	stage := s.Def.Stages[index]
	if stage.Tracking != nil {
		_, err := now.addCursor(store, s, stage.cursor(s.ID))
		return err
	}
	if _, committed := store.Cursor(stage.deliveryCursor(s.ID)); stage.Result == nil || !committed {
		return nil
	}
	view := store.View()
	defer view.Release()
	status, err := upkeep.StatusOf(view, stage.Journal.Rows.ID)
	if err != nil || status.Finished {
		return err
	}
	left := status.Backlog
	if through := s.Def.Skip.AllThrough; status.Position < through && left.Changes > 0 && !s.Def.closed(index) {
		left = changelog.Backlog{}
		for _, table := range status.Tables {
			later, err := view.Backlog(follow.LogOf(table), changelog.After(through))
			if err != nil {
				return err
			}
			now.add(later)
		}
	}
	if left.Changes == 0 && (status.Loading || status.Failure != nil) {
		left = changelog.Backlog{Changes: 1, Oldest: cmp.Or(status.Published, stage.Opened)}
	}
	now.add(left)
	now.loading, now.due = now.loading || status.Loading, status.Due
	return nil
}

// heedClock counts a change that the passing of time has made, and that has not been worked out.
func (now *standing) heedClock(clock time.Time) {
	if !now.due.IsZero() && !clock.Before(now.due) && now.backlog.Changes == 0 {
		now.add(changelog.Backlog{Changes: 1, Oldest: now.due})
	}
}
