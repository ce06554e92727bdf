package lock

import (
	"context"
	"time"

	"github.com/freshetdb/freshet/internal/memory"
)

const (
	// holdBytes is about the memory of a lock that has an entry.
	holdBytes = 224
	// maxKeptHolds bounds the list that an owner keeps for its next transaction.
	maxKeptHolds = 1024
)

// Owner takes and holds locks for one session. It is for one goroutine at a time.
type Owner struct {
	// ID is for the caller, to recognise the owner in Manager.Locks.
	ID int64
	// Timeout, if not zero, bounds each wait; past it the wait fails with ErrTimeout.
	Timeout time.Duration
	// GiveWay is set in an owner whose work can be done again. It asks for the end of the present
	// transaction, and must neither block nor take a lock.
	GiveWay func()

	manager *Manager
	holds   []hold           // the transaction's locks, oldest first
	marked  Mark             // the latest that may be released to
	sets    map[setName]*set // the newest of each name
	session map[hold]int     // the session's locks, with how often each was taken
	waiting *waiter          // guarded by the mutex of its entry's shard
	// bytes is what the locks take. The account runs one lock ahead of that.
	bytes  int
	memory memory.Account
}

// hold is a mode of an entry. Without a mode, it is how to undo a change to the set whose gate that entry is.
type hold struct {
	entry        *entry
	mode         Mode
	word, before uint64
}

// NewOwner returns an owner that holds nothing.
func (m *Manager) NewOwner() *Owner { return &Owner{manager: m, memory: memory.Transactions.Account()} }

// Acquire takes a lock until ReleaseTo an earlier mark. If ctx ends first, it returns the context's cause. A lock for
// which there is no memory fails with a [memory.Refusal].
func (o *Owner) Acquire(ctx context.Context, tag Tag, mode Mode, wait Wait) error {
	r, shard := request{owner: o, mode: mode, scope: forTransaction}, o.manager.shardOf(tag)
	for {
		own, err := o.makeRoom(tag, mode)
		if err != nil {
			return err
		}
		shard.mu.Lock()
		held, obstacle := o.consultSets(shard, tag, r, own)
		if !held && obstacle == nil {
			e, isNew, err := o.acquireAndUnlock(ctx, shard.entry(tag), r, wait)
			if isNew {
				o.addHold(e, mode)
			}
			return err
		}
		shard.mu.Unlock()
		if held {
			return nil
		}
		if wait == NoWait {
			return ErrNotAvailable
		}
		if err := o.awaitSet(ctx, obstacle, tag.B); err != nil {
			return err
		}
	}
}

func (o *Owner) reserve() error { return o.memory.Resize(o.bytes + holdBytes) }

// giveBack returns the memory of released locks.
func (o *Owner) giveBack() { o.memory.Shrink(max(o.memory.Held()-o.bytes, 0)) }

func (o *Owner) addHold(e *entry, mode Mode) {
	o.holds = append(o.holds, hold{entry: e, mode: mode})
	o.bytes += holdBytes
}

// Mark is a point in the order in which an owner took its transaction's locks. The zero Mark is before them all.
type Mark int

// Mark returns the present point, for ReleaseTo.
func (o *Owner) Mark() Mark {
	o.marked = o.Taken()
	return o.marked
}

// Taken returns the present point, only to be compared with marks.
func (o *Owner) Taken() Mark { return Mark(len(o.holds)) }

// ReleaseTo releases the transaction's locks that were first taken after the mark.
func (o *Owner) ReleaseTo(mark Mark) {
	for i := len(o.holds) - 1; i >= int(mark); i-- {
		o.release(o.holds[i])
		o.holds[i] = hold{}
	}
	o.holds = o.holds[:min(int(mark), len(o.holds))]
	o.marked = o.Taken()
	if mark == 0 && cap(o.holds) > maxKeptHolds {
		o.holds, o.sets = nil, nil
	}
	o.giveBack()
}

func (o *Owner) release(h hold) {
	set := h.entry.set
	if h.mode == 0 {
		set.undo(h.word, h.before)
		return
	}
	if set != nil {
		set.close()
	}
	h.entry.release(o, h.mode, forTransaction)
	o.bytes -= holdBytes
}

// AcquireSession takes a lock, not of a row or key, that outlives transactions. It must be released as often as it
// was taken.
func (o *Owner) AcquireSession(ctx context.Context, tag Tag, mode Mode, wait Wait) error {
	if err := o.reserve(); err != nil {
		return err
	}
	shard := o.manager.shardOf(tag)
	shard.mu.Lock()
	e, isNew, err := o.acquireAndUnlock(ctx, shard.entry(tag), request{owner: o, mode: mode, scope: forSession}, wait)
	if err != nil {
		return err
	}
	if isNew {
		o.bytes += holdBytes
	}
	if o.session == nil {
		o.session = map[hold]int{}
	}
	o.session[hold{entry: e, mode: mode}]++
	return nil
}

// ReleaseSession undoes one AcquireSession, and reports whether the lock was held.
func (o *Owner) ReleaseSession(tag Tag, mode Mode) bool {
	s := o.manager.shardOf(tag)
	s.mu.Lock()
	h := hold{entry: s.entries[tag], mode: mode}
	s.mu.Unlock()
	if o.session[h] == 0 {
		return false
	}
	o.session[h]--
	if o.session[h] == 0 {
		o.releaseSession(h)
	}
	return true
}

// ReleaseAllSession releases every lock taken with AcquireSession. Call it when the session ends.
func (o *Owner) ReleaseAllSession() {
	for h := range o.session {
		o.releaseSession(h)
	}
	o.session = nil
}

func (o *Owner) releaseSession(h hold) {
	delete(o.session, h)
	h.entry.release(o, h.mode, forSession)
	o.bytes -= holdBytes
	o.giveBack()
}

// acquireAndUnlock is called with the mutex of the entry's shard. It reports whether the owner gained a mode that it
// did not have in that scope.
func (o *Owner) acquireAndUnlock(ctx context.Context, e *entry, r request, wait Wait) (*entry, bool, error) {
	s := e.shard
	if i := e.grantOf(o); i >= 0 {
		if e.grants[i].modes[r.scope]&r.mode.set() != 0 {
			s.mu.Unlock()
			return e, false, nil
		}
		r.jumps = true // those in line may well be waiting for this owner
	}
	if e.admits(r, e.queue) {
		e.give(r)
		s.mu.Unlock()
		return e, true, nil
	}
	if wait == NoWait {
		s.mu.Unlock()
		return nil, false, ErrNotAvailable
	}
	w := e.enqueue(r)
	s.mu.Unlock()
	err := o.await(ctx, w)
	return e, err == nil, err
}

func (o *Owner) await(ctx context.Context, w *waiter) error {
	o.manager.breakDeadlocks(o)
	var timeout <-chan time.Time
	if o.Timeout > 0 {
		timer := time.NewTimer(o.Timeout)
		defer timer.Stop()
		timeout = timer.C
	}
	var impatience <-chan time.Time
	if w.rightOfWay {
		impatience = time.Tick(courtesy)
	}
	var err error
	for err == nil {
		select {
		case <-w.woken:
			return w.err
		case <-ctx.Done():
			err = context.Cause(ctx)
		case <-timeout:
			err = ErrTimeout
		case <-impatience:
			w.clearTheWay()
		}
	}
	w.entry.shard.mu.Lock()
	defer w.entry.shard.mu.Unlock()
	if o.waiting != nil { // else it was woken at the last moment
		w.fail(err)
	}
	return w.err
}
