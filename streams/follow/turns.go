package follow

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/run"
)

const (
	// TurnLength is how long a task should compute while others wait to.
	TurnLength = 2 * time.Millisecond
	// The others go ahead of a turn that has lasted this long. The limit doubles with each turn
	// that is overdue, or a machine that is merely slow would end up running every task at once.
	minPatience, maxPatience = 50 * time.Millisecond, 2 * time.Second
	// maxPaused bounds the tasks that have yielded in the middle of their work, as they keep its memory.
	maxPaused = 16
)

// turns bounds the tasks that compute at once, so that clients find a free core however many
// consumers are busy. It goes by real time, since it shares out real processors.
type turns struct {
	slots int
	// after is time.AfterFunc, but in tests.
	after func(time.Duration, func())

	mu sync.Mutex
	// running counts the turns of the present round. Those of earlier rounds are overdue, and take no slot.
	running, overdue int
	round            uint64
	paused           int
	// The two queues are served alternately, so a lone change does not wait behind every backlog.
	queues   [2][]*turn
	served   queue
	grants   uint64
	watching bool
}

type queue int

const (
	justWoken queue = iota
	backlogged
)

// turn is one task's claim on a slot. All but granted is guarded by the mutex of the turns.
type turn struct {
	granted signal
	held    bool
	round   uint64
}

func newTurns(processors int) *turns {
	return &turns{slots: max(1, processors*3/4), after: func(d time.Duration, f func()) { time.AfterFunc(d, f) }}
}

func (ts *turns) take(ctx context.Context, t *turn, q queue) error {
	ts.mu.Lock()
	ts.queues[q] = append(ts.queues[q], t)
	ts.admit()
	ts.mu.Unlock()
	select {
	case <-t.granted:
		return nil
	case <-ctx.Done():
		ts.withdraw(t, q)
		return ctx.Err()
	}
}

func (ts *turns) withdraw(t *turn, q queue) {
	ts.mu.Lock()
	ts.queues[q] = slices.DeleteFunc(ts.queues[q], func(other *turn) bool { return other == t })
	ts.mu.Unlock()
	ts.give(t)
	select {
	case <-t.granted:
	default:
	}
}

// give ends a turn, if it is held.
func (ts *turns) give(t *turn) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	switch {
	case !t.held:
		return
	case t.round == ts.round:
		ts.running--
	default:
		ts.overdue--
	}
	t.held = false
	ts.admit()
}

func (ts *turns) waiting() int { return len(ts.queues[justWoken]) + len(ts.queues[backlogged]) }

// admit fills the free slots, and keeps watch for those who are left waiting.
func (ts *turns) admit() {
	for ts.running < ts.slots && ts.waiting() > 0 {
		if other := 1 - ts.served; len(ts.queues[other]) > 0 {
			ts.served = other
		}
		t := ts.queues[ts.served][0]
		ts.queues[ts.served] = slices.Delete(ts.queues[ts.served], 0, 1)
		t.held, t.round = true, ts.round
		ts.running++
		ts.grants++
		t.granted.raise()
	}
	if ts.waiting() > 0 && !ts.watching {
		ts.watching = true
		grants := ts.grants
		ts.after(min(minPatience<<min(ts.overdue/ts.slots, 8), maxPatience), func() { ts.overtake(grants) })
	}
}

// overtake frees the slots if no turn has begun since there had been so many.
func (ts *turns) overtake(grants uint64) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	ts.watching = false
	if ts.grants == grants {
		ts.overdue += ts.running
		ts.running = 0
		ts.round++
	}
	ts.admit()
}

func (ts *turns) wanted() bool {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	return ts.waiting() > 0
}

func (ts *turns) free() bool {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	return ts.running < ts.slots
}

// pause reports whether one more task may yield. If so, it must call resume.
func (ts *turns) pause() bool {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if ts.paused == maxPaused {
		return false
	}
	ts.paused++
	return true
}

func (ts *turns) resume() {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	ts.paused--
}

// Compute does some work in a turn. The work must not wait for the network, a commit or a lock, and
// should return soon after [Task.TurnIsOver].
func (t *Task) Compute(work func() error) error {
	if err := t.takeTurn(); err != nil {
		return err
	}
	defer t.giveTurn()
	return work()
}

// ErrWouldWait is the failure of work that [Task.ComputeWrites] has stopped short of a lock wait.
var ErrWouldWait = errors.New("a lock is held by another transaction")

// ComputeWrites is Compute for work in a worker's transaction. After ErrWouldWait the caller should
// roll back, and do the work again outside a turn.
func (t *Task) ComputeWrites(worker *run.Runner, work func() error) error {
	locks := worker.Transaction().Locks()
	defer func(timeout time.Duration) { locks.Timeout = timeout }(locks.Timeout)
	locks.Timeout = time.Nanosecond
	err := t.Compute(work)
	if pgerr.Is(err, pgerr.LockNotAvailable) {
		return ErrWouldWait
	}
	return err
}

// TurnIsOver reports whether the task has had its time, and another waits.
func (t *Task) TurnIsOver() bool {
	return time.Since(t.turnBegan) > TurnLength && t.scheduler.turns.wanted()
}

// TurnIsFree reports whether Compute would start at once, for work that is not worth a wait.
func (t *Task) TurnIsFree() bool { return t.scheduler.turns.free() }

// yield lets others compute, in work that cannot return when its turn is over. Its error is the Context's.
func (t *Task) yield() error {
	if !t.TurnIsOver() || !t.scheduler.turns.pause() {
		return t.ctx.Err()
	}
	defer t.scheduler.turns.resume()
	t.giveTurn()
	return t.takeTurn()
}

// lock takes a mutex whose holder may be waiting for a turn.
func (t *Task) lock(mu *sync.Mutex) {
	if mu.TryLock() {
		return
	}
	t.giveTurn()
	mu.Lock()
	_ = t.takeTurn() // a cancelled task needs none to wind up
}

func (t *Task) takeTurn() error {
	q := justWoken
	if t.computed > TurnLength {
		q = backlogged
	}
	err := t.scheduler.turns.take(t.ctx, &t.turn, q)
	t.turnBegan = time.Now()
	return err
}

func (t *Task) giveTurn() {
	t.computed += time.Since(t.turnBegan)
	t.scheduler.turns.give(&t.turn)
}
