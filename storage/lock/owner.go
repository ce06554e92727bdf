package lock

import (
	"context"
	"time"
)

const (
	// holdBytes is about the memory of one lock. An owner may have from 64 MiB to 1 GiB of them.
	holdBytes, leastHolds, mostHolds = 128, 1 << 19, 1 << 23
	// maxKeptHolds bounds the list that an owner keeps for its next transaction.
	maxKeptHolds = 1024
)

// Owner takes and holds locks for one session. It is for one goroutine at a time.
type Owner struct {
	// ID is for the caller, to recognise the owner in Manager.Locks.
	ID int64
	// Timeout, if not zero, bounds each wait; past it the wait fails with ErrTimeout.
	Timeout time.Duration

	manager *Manager
	holds   []hold       // the transaction's locks, oldest first
	session map[hold]int // the session's locks, with how often each was taken
	waiting *waiter      // guarded by the mutex of its entry's shard
}

type hold struct {
	entry *entry
	mode  Mode
}

// NewOwner returns an owner that holds nothing.
func (m *Manager) NewOwner() *Owner { return &Owner{manager: m} }

// Acquire takes a lock until ReleaseTo an earlier mark. If ctx ends first, it returns the context's cause.
func (o *Owner) Acquire(ctx context.Context, tag Tag, mode Mode, wait Wait) error {
	e, isNew, err := o.acquire(ctx, tag, request{owner: o, mode: mode, scope: forTransaction}, wait)
	if isNew {
		o.holds = append(o.holds, hold{e, mode})
	}
	return err
}

// Mark is a point in the order in which an owner took its transaction's locks. The zero Mark is before them all.
type Mark int

// Mark returns the present point.
func (o *Owner) Mark() Mark { return Mark(len(o.holds)) }

// ReleaseTo releases the transaction's locks that were first taken after the mark.
func (o *Owner) ReleaseTo(mark Mark) {
	for i := len(o.holds) - 1; i >= int(mark); i-- {
		o.holds[i].entry.release(o, o.holds[i].mode, forTransaction)
		o.holds[i] = hold{}
	}
	o.holds = o.holds[:min(int(mark), len(o.holds))]
	if mark == 0 && cap(o.holds) > maxKeptHolds {
		o.holds = nil
	}
}

// AcquireSession takes a lock that outlives transactions. It must be released as often as it was taken.
func (o *Owner) AcquireSession(ctx context.Context, tag Tag, mode Mode, wait Wait) error {
	e, _, err := o.acquire(ctx, tag, request{owner: o, mode: mode, scope: forSession}, wait)
	if err != nil {
		return err
	}
	if o.session == nil {
		o.session = map[hold]int{}
	}
	o.session[hold{e, mode}]++
	return nil
}

// ReleaseSession undoes one AcquireSession, and reports whether the lock was held.
func (o *Owner) ReleaseSession(tag Tag, mode Mode) bool {
	s := o.manager.shardOf(tag)
	s.mu.Lock()
	h := hold{s.entries[tag], mode}
	s.mu.Unlock()
	if o.session[h] == 0 {
		return false
	}
	if o.session[h]--; o.session[h] == 0 {
		delete(o.session, h)
		h.entry.release(o, mode, forSession)
	}
	return true
}

// ReleaseAllSession releases every lock taken with AcquireSession. Call it when the session ends.
func (o *Owner) ReleaseAllSession() {
	for h := range o.session {
		h.entry.release(o, h.mode, forSession)
	}
	o.session = nil
}

// acquire returns the tag's entry, and whether the owner gained a mode that it did not have in that scope.
func (o *Owner) acquire(ctx context.Context, tag Tag, r request, wait Wait) (*entry, bool, error) {
	if len(o.holds)+len(o.session) >= o.manager.maxHolds() {
		return nil, false, ErrTooMany
	}
	s := o.manager.shardOf(tag)
	s.mu.Lock()
	e := s.entry(tag)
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
	w := &waiter{request: r, entry: e, granted: make(chan struct{})}
	e.queue = append(e.queue, w)
	o.waiting = w
	s.mu.Unlock()
	err := o.await(ctx, w)
	return e, err == nil, err
}

func (o *Owner) await(ctx context.Context, w *waiter) error {
	if err := o.manager.checkDeadlock(o); err != nil {
		return err
	}
	var timeout <-chan time.Time
	if o.Timeout > 0 {
		timer := time.NewTimer(o.Timeout)
		defer timer.Stop()
		timeout = timer.C
	}
	err := ErrTimeout
	select {
	case <-w.granted:
		return nil
	case <-ctx.Done():
		err = context.Cause(ctx)
	case <-timeout:
	}
	w.entry.shard.mu.Lock()
	defer w.entry.shard.mu.Unlock()
	if o.waiting == nil {
		return nil // granted at the last moment
	}
	w.entry.abandon(w)
	return err
}
