package monitor

import (
	"errors"
	"time"

	"github.com/freshetdb/freshet/storage/kv"
	"github.com/freshetdb/freshet/streams/follow"
)

// feeder writes a stage's journal. The runner has it work whenever the journal has been delivered,
// so a backlog waits in the tables' logs, and the journal stays short.
type feeder interface {
	// feed does the next piece of work, and reports whether there was any. Its failure is the stream's.
	feed() (worked bool, err error)
	// through is a commit whose events, and all earlier ones, are in the journal.
	through() kv.Position
	// finished reports, after a feed that found no work, whether a closed stage has had all its events.
	finished() bool
	// await returns once there may be work.
	await() error
	// skip gives up what the last feed failed on, and describes that. The runner then commits next.
	skip(failure error, next *progress) (what string, err error)
	close()
}

// stuckResult is a failure that a later commit may mend.
type stuckResult struct{ error }

func (e stuckResult) Unwrap() error { return e.error }

// openFeeder makes the stage's feeder, if it has one and has not got it yet.
func (r *runner) openFeeder() (err error) {
	switch {
	case r.feeder != nil:
	case r.stage.Result != nil:
		r.feeder, err = newResultFeeder(r)
	case r.stage.Tracking != nil:
		r.feeder, err = newTracker(r)
	}
	return err
}

func (r *runner) closeFeeder() {
	if r.feeder != nil {
		r.feeder.close()
	}
	r.feeder = nil
}

// feedOnce has the feeder do a piece of work. A stage that is spent has none.
func (r *runner) feedOnce() (worked bool, err error) {
	if err := r.openFeeder(); err != nil || r.feeder == nil {
		return false, err
	}
	return r.feeder.feed()
}

// refill is the step of a stage that has delivered all of its journal that is due.
func (r *runner) refill() error {
	if held := r.source.heldBack; !held.IsZero() {
		r.shed()
		return r.task.SleepUntil(r.stream.Def.Schedule.Next(held))
	}
	worked, err := r.feedOnce()
	if worked || err != nil {
		return err
	}
	if r.progress.Failures > 0 || r.progress.LastError != "" {
		if err := r.acknowledge(r.progress.accepted(0, r.progress.Next)); err != nil {
			return err
		}
	}
	if r.feeder == nil || r.feeder.finished() {
		return r.finish()
	}
	r.shed()
	return r.feeder.await()
}

// loading reports whether the stage's result has yet to be stored for the first time.
func (r *runner) loading() bool {
	if r.stage.Result == nil {
		return false
	}
	_, marked := r.store.Cursor(r.cursor + loadingSuffix)
	return marked
}

// load is the step of a stage that is loading.
func (r *runner) load() error {
	worked, err := r.feedOnce()
	switch {
	case worked || err != nil:
		return err
	case r.feeder.finished():
		return r.finish() // its query failed from first to last
	}
	return r.feeder.await()
}

// feedThrough has the feeder deal with all commits up to one, though the stream may be suspended.
func (r *runner) feedThrough(position kv.Position) error {
	if err := r.openFeeder(); err != nil {
		return err
	}
	for r.feeder != nil && r.feeder.through() < position {
		if worked, err := r.feeder.feed(); !worked || err != nil {
			return err
		}
	}
	return nil
}

// rest waits to try again after a failure.
func (r *runner) rest(cause error, until time.Time) error {
	if _, stuck := errors.AsType[stuckResult](cause); stuck {
		return r.task.WaitUntil(until)
	}
	return r.task.SleepUntil(until)
}

// watch has commits to the stage's tables end a wait. A keeper watches for itself.
func (r *runner) watch() {
	var logs []kv.LogID
	for _, table := range r.stage.tables() {
		logs = append(logs, follow.LogOf(table.ID))
	}
	if r.stage.Result != nil {
		for _, relation := range follow.Beneath(r.task.Engine.Catalog(), *r.stage.Result) {
			logs = append(logs, follow.LogOf(relation.ID))
		}
	}
	r.task.Watch(logs...)
}
