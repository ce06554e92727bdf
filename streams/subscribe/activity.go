package subscribe

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/longwork"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/storage/lock"
)

// errRestart ends an attempt of a job that has not failed, as when a statement is about to change its subscription.
var errRestart = errors.New("the subscription must start again")

// activity is what a subscription's job shares with statements and views. None of it outlasts the process.
type activity struct {
	// turn is held by an attempt of the job, or by a statement until it has the subscription's lock.
	turn chan struct{}
	// surveyNow has the next survey made at once.
	surveyNow chan struct{}

	mu sync.Mutex
	// interrupt ends the present attempt. None starts while a statement is seizing.
	interrupt context.CancelCauseFunc
	seizing   int
	report
}

// report is how a job does.
type report struct {
	// running says that the source is being followed or copied, and failure why it is not.
	running   bool
	failure   string
	processID uint32
	// asked counts the requests for a survey, and answered those whose survey the copy has reached.
	asked, answered uint64
	// current is when the last such survey began, and unreached when the oldest other did.
	current, unreached time.Time
	// applying is when the source committed what is being applied.
	applying      time.Time
	heard         time.Time
	retainedBytes int64
	changes       int64
	// copies are those under way, and notes what else there is to say, by member.
	copies map[catalog.OID]*longwork.Progress
	notes  map[catalog.OID]string
}

func (s *service) activityOf(id catalog.OID) *activity {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.activities[id] == nil {
		s.activities[id] = &activity{
			turn: make(chan struct{}, 1), surveyNow: make(chan struct{}, 1),
			report: report{
				retainedBytes: -1, copies: map[catalog.OID]*longwork.Progress{}, notes: map[catalog.OID]string{},
			},
		}
	}
	return s.activities[id]
}

func (s *service) forgetDropped(cat *catalog.Catalog) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.activities, func(id catalog.OID, _ *activity) bool { return cat.Get(id) == nil })
}

func (a *activity) update(change func(*report)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	change(&a.report)
}

func (a *activity) read() report {
	a.mu.Lock()
	defer a.mu.Unlock()
	r := a.report
	r.copies, r.notes = maps.Clone(r.copies), maps.Clone(r.notes)
	return r
}

func (a *activity) takeTurn(ctx context.Context) error {
	select {
	case a.turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// attempt runs work until it ends or a statement seizes the subscription.
func (a *activity) attempt(ctx context.Context, work func(context.Context) error) error {
	if err := a.takeTurn(ctx); err != nil {
		return err
	}
	defer func() { <-a.turn }()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	a.update(func(*report) {
		if a.interrupt = cancel; a.seizing > 0 {
			cancel(errRestart)
		}
	})
	defer a.update(func(r *report) { r.running, r.applying, r.unreached = false, time.Time{}, time.Time{} })
	return blame(ctx, work(ctx))
}

// seize stops the job until the statement's transaction ends: each attempt begins by waiting for the same lock.
func (a *activity) seize(f *run.Frame, id catalog.OID) error {
	a.update(func(*report) {
		if a.seizing++; a.interrupt != nil {
			a.interrupt(errRestart)
		}
	})
	defer a.update(func(r *report) { a.seizing, r.failure = a.seizing-1, "" })
	if err := a.takeTurn(f.Context()); err != nil {
		return err
	}
	defer func() { <-a.turn }()
	return f.LockTable(id, lock.Exclusive)
}

// askSource has a survey made, and returns a test of whether the copy has reached it.
func (a *activity) askSource() (reached func() (bool, error)) {
	var ticket uint64
	a.update(func(r *report) {
		r.asked++
		ticket = r.asked
	})
	raise(a.surveyNow)
	return func() (done bool, _ error) {
		a.update(func(r *report) { done = r.answered >= ticket })
		return done, nil
	}
}

// raise leaves a wake-up call in a channel with room for one.
func raise(signal chan struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}

// behindSince is the time of the oldest change that the copy may lack, or zero if it is known to have all.
func (r *report) behindSince(saved time.Time) time.Time {
	switch {
	case !r.running && r.current.After(saved):
		return r.current
	case !r.running:
		return saved
	case r.unreached.IsZero() || !r.applying.IsZero() && r.applying.Before(r.unreached):
		return r.applying
	}
	return r.unreached
}
