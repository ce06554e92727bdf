package monitor

import (
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/streams/follow"
)

// programBytesPerChar is about what a compiled query takes for each character of its text.
const programBytesPerChar = 32

// room is a run's part of the memory that streams share. Its outlet fills up to an allowance, which
// shrinks as more streams hold events. It goes beyond only for what it cannot do with less: one
// event, or a message that must be sent again as it was. If that is refused, the run lets go of
// all that it holds, which the log still has, and waits.
type room struct {
	allowance int
	// full says that the outlet has declined an event in this pass.
	full bool
	// awaited is what the run has waited for. It stays charged until the run rests or fails.
	awaited int
}

// allot sets the allowance of a pass. A failing stream reads no further ahead than it must.
func (r *runner) allot() {
	r.allowance, r.full = follow.LeastAllowance, false
	if r.progress.Failures == 0 {
		r.allowance = r.task.Allowance()
	}
}

func (r *runner) footprint() int {
	bytes := r.outlet.bytes() + r.source.bookmarkBytes
	if r.stage.Query != nil {
		bytes += programBytesPerChar * len(r.stage.Query.SQL)
	}
	return max(bytes, r.awaited)
}

// charge pays for what the run holds.
func (r *runner) charge() error {
	r.task.Target.Failing = r.progress.Failures > 0
	return r.task.Hold(r.footprint())
}

// took ends an outlet's add. Others' allowances must shrink at once, as a pass may be paused.
func (r *runner) took(taken int, batch *events) int {
	refusal := r.charge() // fill deals with it
	r.full = refusal != nil || taken < len(batch.list)
	return taken
}

// shed lets go of what a run holds, unless that is little, before it rests.
func (r *runner) shed() {
	if r.outlet == nil {
		return
	}
	r.awaited = 0
	if r.outlet.bytes()+r.source.bookmarkBytes > follow.LeastAllowance {
		r.rewind()
	}
	_ = r.task.Hold(r.footprint()) // it is no more than before, or else fill will be refused too
}

// rewind empties the outlet, and has the source give its events again.
func (r *runner) rewind() {
	if first := r.outlet.placeAfter(0); first.compare(r.source.next) != 0 {
		r.source.seek(first)
	}
	r.outlet.clear()
	r.source.bookmark, r.source.bookmarkBytes = storage.Bookmark{}, 0
}

// awaitRoom returns once it is worth reading again. The wait is shown, but does not count as a failure.
func (r *runner) awaitRoom(refusal error) error {
	needed := r.footprint()
	r.rewind()
	r.shed()
	if r.progress.Failures == 0 {
		waiting := r.progress
		waiting.LastError = "waiting: " + refusal.Error()
		if err := r.acknowledge(waiting); err != nil {
			return err
		}
	}
	if err := r.task.AwaitHold(needed); err != nil {
		r.source.failedKey = r.source.next.Key
		return rowError{err}
	}
	r.awaited = needed
	return nil
}
