package monitor

import (
	"errors"

	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/changelog"
	"github.com/freshetdb/freshet/storage/kv"
)

// skipAll carries out a SKIP ALL, which has moved the progress on from what is stored.
func (r *runner) skipAll(stored progress) error {
	dropped, err := r.backlog(stored, r.progress.Next.offset())
	if err != nil {
		return err
	}
	r.log.Warn().Uint64("changes", dropped.Changes).Uint64("through", uint64(r.stream.Def.Skip.AllThrough)).
		Msg("SKIP ALL dropped the backlog")
	return r.commit(r.progress, nil)
}

// skip carries out the SKIPs that have not been heeded yet.
func (r *runner) skip() error {
	request := r.stream.Def.Skip
	for r.progress.Skips < request.Count {
		next := r.progress
		next.Skips++
		var (
			what string
			err  error
		)
		switch {
		case request.At != nil && r.hasPassed(request):
			err = r.commit(next, nil)
		case next.Parked != 0:
			what, err = r.skipParked(next)
		case next.Replaying && next.Failures > 0:
			err = r.commit(next, nil) // it is stuck on reading the table, not on a message
		case next.Migrating && next.Failures > 0 && !r.loading():
			what, err = "the migration of the target", r.commit(next.migrated(), nil)
		default:
			what, err = r.skipUnit(next, request.Through)
		}
		if err != nil {
			return err
		}
		if what != "" {
			r.log.Warn().Uint64("position", uint64(next.Next.Position)).Str("error", next.LastError).
				Msgf("SKIP dropped %s", what)
		}
	}
	r.closeSource() // what was read for a SKIP may not be due yet
	if r.stage.Journal != nil && request.AllThrough != 0 && r.stream.Def.Suspended {
		_ = r.feedThrough(request.AllThrough) // this only frees the logs sooner: RESUME will meet any error again
	}
	return nil
}

// hasPassed reports whether the stream is no longer where a SKIP found it stuck. The place in a journal
// moves on while its feeder fails, so there it takes a success.
func (r *runner) hasPassed(request skip) bool {
	p := r.progress
	succeeded := r.stage.Journal == nil || p.Failures == 0 || p.Delivered != request.Delivered
	return request.At.compare(p.Next) != 0 && succeeded || request.Parked != p.Parked
}

// spendSkip uses up a SKIP that found nothing to drop. If the search was only cut short, as by the
// RESUME that often follows, the SKIP is left for the next run.
func (r *runner) spendSkip(next progress) error {
	if r.task.Context().Err() != nil {
		return errStopped
	}
	return r.commit(next, nil)
}

// skipUnit drops the first message or row that was committed through a position, if there is one, and describes it.
func (r *runner) skipUnit(next progress, through kv.Position) (what string, _ error) {
	due := func(*storage.View) (changelog.Offset, error) {
		if r.stage.Journal == nil {
			return changelog.After(through), nil
		}
		r.source.isDue = func(c cause) bool { return c.commit <= through }
		return endless, nil
	}
	for done := false; what == "" && !done; {
		var err error
		if done = r.loading(); !done && (r.outlet == nil || !r.outlet.ready()) {
			done, err = r.fill(due)
		}
		switch _, onRow := errors.AsType[rowError](err); {
		case r.outlet != nil && r.outlet.ready():
			what = r.outlet.drop()
		case onRow:
			r.source.skipRow()
			what = "one row"
		case err != nil:
			// The stream is stuck on something other than a change, which its next step will report.
			return "", r.spendSkip(next)
		case done && r.stage.Journal != nil && (r.source == nil || r.source.heldBack.IsZero()):
			worked, failure := r.feedOnce()
			if failure != nil {
				return r.skipInFeeder(next, failure)
			}
			done = !worked
		}
	}
	if next.Sealed = r.progress.Sealed; r.outlet != nil {
		next.Next = r.outlet.placeAfter(0)
	}
	return what, r.commit(next.accepted(0, next.Next), nil)
}

// skipInFeeder drops what keeps the journal from being fed, if that is a row.
func (r *runner) skipInFeeder(next progress, failure error) (what string, err error) {
	if r.feeder != nil && r.task.Context().Err() == nil {
		what, err = r.feeder.skip(failure, &next)
	}
	r.closeFeeder()
	switch {
	case err != nil:
		return "", err
	case what == "":
		return "", r.spendSkip(next)
	}
	return what, r.commit(next.accepted(0, next.Next), nil)
}
