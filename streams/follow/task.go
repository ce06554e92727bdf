package follow

import (
	"context"
	"fmt"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/freshetdb/freshet/internal/memory"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/kv"
)

// Task is what a running job has to work with. It belongs to the job's goroutine.
type Task struct {
	Engine Engine
	Clock  Clock
	Log    zerolog.Logger
	// Target is for the job to set. Its address must not change while the task holds memory.
	Target Target
	// Assumed is for the job to set, too. Its Programs see these in place of the catalog's versions.
	Assumed catalog.Copies

	ctx       context.Context
	scheduler *Scheduler
	committed signal
	unwatch   func()

	turn      turn
	turnBegan time.Time
	// computed is the length of the task's turns since it last waited for a commit.
	computed time.Duration
	memory   memory.Account
}

func newTask(ctx context.Context, s *Scheduler, id catalog.OID) *Task {
	return &Task{
		Engine: s.engine, Clock: s.clock, Log: s.log.With().Uint32("object", uint32(id)).Logger(),
		ctx: ctx, scheduler: s, committed: make(signal, 1), unwatch: func() {},
		turn: turn{granted: make(signal, 1)}, memory: memory.Streams.Account(),
	}
}

// Context ends when the job is replaced or dropped, or the server stops.
func (t *Task) Context() context.Context { return t.ctx }

// View returns the newest view, which the caller must Release. It fails if the job has been
// replaced by then, so a run never handles a change that was committed after its own end.
func (t *Task) View() (*storage.View, error) {
	view := t.Engine.Store().View()
	t.scheduler.reconcile()
	if err := t.ctx.Err(); err != nil {
		view.Release()
		return nil, err
	}
	return view, nil
}

// Watch sets the logs whose commits end a Wait. Watch, then read, then Wait, and none is missed.
func (t *Task) Watch(logs ...kv.LogID) {
	t.unwatch()
	t.unwatch = t.Engine.Store().Watch(t.committed.raise, logs...)
}

// Wait returns once a watched log has had a commit since the last Wait. Its error is the Context's.
func (t *Task) Wait() error {
	t.computed = 0
	return t.receive(t.committed)
}

// WaitUntil is Wait that also ends at a time, unless that is zero.
func (t *Task) WaitUntil(when time.Time) error {
	if !when.IsZero() {
		defer t.Clock.At(when, t.committed.raise)()
	}
	return t.Wait()
}

// Wake ends a Wait as a commit would. It is for any goroutine.
func (t *Task) Wake() { t.committed.raise() }

// SleepUntil returns at a time, whatever is committed meanwhile. Its error is the Context's.
func (t *Task) SleepUntil(when time.Time) error {
	alarm := make(signal, 1)
	defer t.Clock.At(when, alarm.raise)()
	return t.receive(alarm)
}

func (t *Task) receive(s signal) error {
	select {
	case <-s:
	case <-t.ctx.Done():
	}
	return t.ctx.Err()
}

// persevere calls run until it succeeds or the job ends. It leaves the error in failure during each pause.
func (t *Task) persevere(run func(*Task) error, failure *atomic.Pointer[error]) {
	defer func() { t.unwatch() }()
	for failures := 1; t.ctx.Err() == nil; failures++ {
		err := t.Guard(func() error { return run(t) })
		t.release()
		if err == nil || t.ctx.Err() != nil {
			return
		}
		t.Log.Error().Err(err).Msg("a consumer of the change log failed, and will start again")
		failure.Store(&err)
		_ = t.SleepUntil(t.Clock.Now().Add(Backoff(failures))) // the loop checks the context
		failure.Store(nil)
	}
}

// Guard turns a panic into an error. Unlike the other methods, it is for any goroutine.
func (t *Task) Guard(work func() error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			t.Log.Error().Bytes("stack", debug.Stack()).Msgf("panic: %v", p)
			err = fmt.Errorf("panic: %v", p)
		}
	}()
	return work()
}
