package monitor

import (
	"errors"

	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/changelog"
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
		case request.At != nil && (request.At.compare(next.Next) != 0 || request.Parked != next.Parked):
			err = r.commit(next, nil)
		case next.Parked != 0:
			what, err = r.skipParked(next)
		case next.Replaying && next.Failures > 0:
			err = r.commit(next, nil) // it is stuck on reading the table, not on a message
		default:
			what, err = r.skipUnit(next, changelog.After(request.Through))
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
	return nil
}

// spendSkip uses up a SKIP that found nothing to drop. If the search was only cut short, as by the
// RESUME that often follows, the SKIP is left for the next run.
func (r *runner) spendSkip(next progress) error {
	if r.task.Context().Err() != nil {
		return errStopped
	}
	return r.commit(next, nil)
}

// skipUnit drops the first message or row before until, if there is one, and describes it.
func (r *runner) skipUnit(next progress, until changelog.Offset) (what string, _ error) {
	for done := false; what == "" && !done; {
		var err error
		if r.outlet == nil || !r.outlet.ready() {
			done, err = r.fill(func(*storage.View) (changelog.Offset, error) { return until, nil })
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
		}
	}
	next.Sealed = r.progress.Sealed
	return what, r.commit(next.accepted(0, r.outlet.placeAfter(0)), nil)
}
