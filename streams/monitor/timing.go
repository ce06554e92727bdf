package monitor

import (
	"errors"
	"time"

	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/changelog"
	"github.com/freshetdb/freshet/streams/follow"
)

// due is the end of the changes that may be published now, or zero if nothing may. On a schedule,
// those are the ones committed before the latest tick, which needs no state of its own.
func (r *runner) due(view *storage.View) (changelog.Offset, error) {
	d := &r.stream.Def
	if d.Schedule == nil || d.draining() {
		return endless, nil
	}
	tick, started := d.Schedule.Latest(r.task.Clock.Now())
	if !started || !tick.After(d.Created) {
		r.source.heldBack = d.Created
		return changelog.Offset{}, nil
	}
	if r.stage.Journal != nil {
		r.source.isDue = func(c cause) bool { return c.time.Before(tick) }
		return endless, nil
	}
	last, err := view.PositionAt(follow.LogOf(r.stage.Source.ID), tick.Add(-time.Microsecond))
	if errors.Is(err, changelog.ErrNotCovered) {
		return r.at, nil // the log holds nothing that old, but a scan is due
	}
	return changelog.After(last), err
}

// idle waits for a commit, or for the tick at which the oldest waiting change is due.
func (r *runner) idle() error {
	r.shed()
	d := &r.stream.Def
	if d.Schedule == nil {
		return r.task.Wait()
	}
	oldest := d.Created
	if !r.source.next.scanning() {
		left, err := r.backlog(r.progress, r.end)
		switch {
		case err != nil:
			return err
		case left.Changes == 0 && r.end != endless:
			return r.finish()
		case left.Changes == 0:
			return r.task.Wait()
		}
		oldest = left.Oldest
	}
	if oldest.Before(d.Created) {
		oldest = d.Created
	}
	return r.task.SleepUntil(d.Schedule.Next(oldest))
}

// reminderEvery is how long a suspended stream holds changes back before the log says so, and again.
const reminderEvery = 24 * time.Hour

// remind warns for as long as a suspended stream keeps the change log from being trimmed.
func (r *runner) remind() error {
	for {
		now, err := measure(r.store, r.stream)
		left := now.backlog
		switch {
		case err != nil:
		case left.Bytes == 0:
			err = r.task.Wait()
		case r.task.Clock.Now().Sub(left.Oldest) < reminderEvery:
			err = r.task.SleepUntil(left.Oldest.Add(reminderEvery))
		default:
			r.log.Warn().Uint64("retained_bytes", left.Bytes).Time("since", left.Oldest).
				Msg("a suspended stream holds back the change log")
			err = r.task.SleepUntil(r.task.Clock.Now().Add(reminderEvery))
		}
		if err != nil {
			return err
		}
	}
}
