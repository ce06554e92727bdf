package follow

import (
	"errors"
	"sync"
	"time"

	"github.com/freshetdb/freshet/internal/memory"
)

const (
	// LeastAllowance is what a task may hold however short memory is. With IdleBytes it fits the
	// free first step of an account, so a task with small rows never waits for another.
	LeastAllowance = 32 << 10
	// IdleBytes is the most that a task should keep, from one turn to the next, of what it has read and computed.
	IdleBytes = 24 << 10
	// stepBytes is the unit in which an account draws on memory.Streams.
	stepBytes = 64 << 10
	// crowdedPause is how often a task that has been crowded out asks again.
	crowdedPause = 50 * time.Millisecond
)

var errCrowded = errors.New("out of memory: slow or failing targets hold their part of what streams share (--memory)")

// Target is where a task sends what it buffers. A target that hangs keeps that memory for a whole
// timeout, so the tasks of one target must leave some to the others.
type Target struct {
	// Location is all of the address, and Origin its scheme and host.
	Location, Origin string
	Failing          bool
}

// ledger adds up what the pool has granted to tasks.
type ledger struct {
	mu                   sync.Mutex
	total                int64
	byLocation, byOrigin map[string]int64
}

func (l *ledger) add(target Target, bytes int64) {
	if bytes == 0 {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.total += bytes
	addTo(l.byLocation, target.Location, bytes)
	addTo(l.byOrigin, target.Origin, bytes)
}

func addTo(sums map[string]int64, key string, bytes int64) {
	sums[key] += bytes
	if sums[key] == 0 {
		delete(sums, key)
	}
}

// spare is what is left for buffers that a target's tasks hold by choice. All those take a quarter
// of the pool at most, of which one host takes three quarters, and one location half.
func (l *ledger) spare(target Target) int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	all := memory.Streams.Limit() / 4
	forTarget := min(all*3/4-l.byOrigin[target.Origin], all/2-l.byLocation[target.Location])
	return min(all-l.total, forTarget, memory.Streams.Free())
}

// crowded reports whether a task that has own bytes must do without more. The second half of the
// room is not for a failing target, nor for a location that has much already, and the last quarter
// not for such a host.
func (l *ledger) crowded(target Target, own, more int64) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	quarter, wanted := (l.total+memory.Streams.Free())/4, l.total+more
	peers := l.byLocation[target.Location]
	if target.Failing {
		peers = l.total
	}
	return wanted > 2*quarter && peers-own > quarter || wanted > 3*quarter && l.byOrigin[target.Origin]-own > quarter
}

// granted is the task's account in whole steps, so that the little which idle tasks keep crowds nobody out.
func (t *Task) granted() int64 { return int64(t.memory.Held() / stepBytes * stepBytes) }

func (t *Task) tally(before int64) { t.scheduler.ledger.add(t.Target, t.granted()-before) }

// Allowance is how much the task may buffer by choice, to work in larger pieces: a quarter of what
// the others have left.
func (t *Task) Allowance() int {
	spare := t.granted() + t.scheduler.ledger.spare(t.Target)
	return int(max(spare/4, LeastAllowance))
}

// Hold sets what the task is charged for, or fails and changes nothing.
func (t *Task) Hold(bytes int) error {
	if t.crowded(bytes) {
		return errCrowded
	}
	defer t.tally(t.granted())
	return t.memory.Resize(bytes)
}

func (t *Task) crowded(bytes int) bool {
	more := bytes - t.memory.Held()
	return more > 0 && bytes >= stepBytes && t.scheduler.ledger.crowded(t.Target, t.granted(), int64(more))
}

// AwaitHold is Hold that waits, for a task that has let go of its buffers and has no turn. It
// fails if the pool could never grant so much.
func (t *Task) AwaitHold(bytes int) error {
	t.release()
	for t.crowded(bytes) {
		select {
		case <-time.After(crowdedPause):
		case <-t.ctx.Done():
			return t.ctx.Err()
		}
	}
	defer t.tally(0)
	t.scheduler.copies.leaveRoom(bytes)
	return t.memory.Await(t.ctx, bytes)
}

func (t *Task) release() {
	defer t.tally(t.granted())
	t.memory.Release()
}
