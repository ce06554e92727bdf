// Package lock is an in-memory lock manager with PostgreSQL's modes, fair queues and deadlock detection.
//
// An Owner is one session. Its locks never conflict with each other, and it waits for at most one at a time, so it is
// one node of the waits-for graph. A cycle can only close when an owner starts to wait, so that is when the graph is
// searched, and as a rule the owner that would close the cycle is the victim. Background work gives way to DDL, and is
// the victim of any cycle that it is in.
//
// Locks are charged to [memory.Transactions]. A large transaction keeps those on rows and keys in bitmaps, and past
// its share of memory they escalate to a lock on all the rows or keys of a space.
package lock

import (
	"errors"
	"slices"
	"sync"
	"sync/atomic"
)

// The ways in which taking a lock fails, beside the end of its context.
var (
	ErrNotAvailable = errors.New("lock not available")
	ErrDeadlock     = errors.New("deadlock detected")
	ErrTimeout      = errors.New("lock timeout")
)

const (
	shardBits       = 5
	maxSpareEntries = 256 // for each shard
)

// Manager is a table of locks. Its zero value is ready to use.
type Manager struct {
	// SetBytes, unless zero, is the most that one owner's locks on the rows or keys of one space take before they
	// escalate. Set it before the first use.
	SetBytes int64

	shards  [1 << shardBits]shard
	stripes [stripes]stripe
	gates   atomic.Uint64
}

type shard struct {
	mu      sync.Mutex
	entries map[Tag]*entry
	spare   []*entry
	_       [24]byte // keeps neighbouring mutexes on separate cache lines
}

// entry is the state of one tag. It exists while anyone holds or awaits the tag.
type entry struct {
	tag    Tag
	shard  *shard
	grants []grant
	queue  []*waiter
	first  [1]grant // backs grants, as most tags have one holder
	set    *set     // whose gate this is, if any
}

// grant is an owner's hold on an entry, as modes held for the transaction and for the session.
type grant struct {
	owner *Owner
	modes [2]modeSet
}

type scope uint8

const (
	forTransaction scope = iota
	forSession
)

func (g grant) held() modeSet { return g.modes[forTransaction] | g.modes[forSession] }

type request struct {
	owner *Owner
	mode  Mode
	scope scope
	// jumps lets the request pass those queued before it. It is set when waiting in line would deadlock.
	jumps bool
}

type waiter struct {
	request
	entry *entry
	id    uint64 // what it wants of a set, if it waits at a gate
	woken chan struct{}
	err   error
	// rightOfWay says that owners who can give way must do so.
	rightOfWay bool
	// watches is set if it wants no lock, and only to see the watched owners let go.
	watches bool
	watched []*Owner
}

func (e *entry) enqueue(r request) *waiter {
	w := &waiter{request: r, entry: e, woken: make(chan struct{}), rightOfWay: r.hasRightOfWay(e.tag)}
	e.queue = append(e.queue, w)
	r.owner.waiting = w
	return w
}

func (w *waiter) wake(err error) {
	w.owner.waiting, w.err = nil, err
	close(w.woken)
}

// fail takes the waiter out of its queue.
func (w *waiter) fail(err error) {
	w.entry.queue = slices.DeleteFunc(w.entry.queue, func(other *waiter) bool { return other == w })
	w.wake(err)
	w.entry.settle()
}

func (m *Manager) shardOf(tag Tag) *shard {
	const golden = 0x9E3779B97F4A7C15
	return &m.shards[((tag.A*golden+tag.B)*golden)>>(64-shardBits)]
}

func (s *shard) entry(tag Tag) *entry {
	if e := s.entries[tag]; e != nil {
		return e
	}
	var e *entry
	if n := len(s.spare); n > 0 {
		e, s.spare = s.spare[n-1], s.spare[:n-1]
	} else {
		e = &entry{shard: s}
		e.grants = e.first[:0]
	}
	if s.entries == nil {
		s.entries = map[Tag]*entry{}
	}
	e.tag = tag
	s.entries[tag] = e
	return e
}

// grantOf returns the index of the owner's grant, or -1.
func (e *entry) grantOf(o *Owner) int {
	for i := range e.grants {
		if e.grants[i].owner == o {
			return i
		}
	}
	return -1
}

func (e *entry) heldBy(o *Owner) modeSet {
	if i := e.grantOf(o); i >= 0 {
		return e.grants[i].held()
	}
	return 0
}

// admits reports whether r conflicts with no holder and with none of the waiters ahead of it.
func (e *entry) admits(r request, ahead []*waiter) bool {
	for _, g := range e.grants {
		if g.owner != r.owner && g.held()&conflicts[r.mode] != 0 {
			return false
		}
	}
	return r.jumps || !slices.ContainsFunc(ahead, func(w *waiter) bool { return w.delays(r.mode) })
}

func (e *entry) give(r request) {
	i := e.grantOf(r.owner)
	if i < 0 {
		i = len(e.grants)
		e.grants = append(e.grants, grant{owner: r.owner})
	}
	e.grants[i].modes[r.scope] |= r.mode.set()
}

func (e *entry) release(o *Owner, mode Mode, sc scope) {
	e.shard.mu.Lock()
	defer e.shard.mu.Unlock()
	i := e.grantOf(o)
	e.grants[i].modes[sc] &^= mode.set()
	if e.grants[i].held() == 0 {
		e.grants = slices.Delete(e.grants, i, i+1)
	}
	e.settle()
}

// settle grants what can now be granted, in order, and forgets the entry if nobody needs it.
func (e *entry) settle() {
	still := e.queue[:0]
	for _, w := range e.queue {
		switch {
		case w.watches && w.hasOutlasted():
			w.wake(nil)
		case !w.watches && e.admits(w.request, still):
			e.give(w.request)
			w.wake(nil)
		default:
			still = append(still, w)
		}
	}
	clear(e.queue[len(still):])
	e.queue = still
	if s := e.shard; len(e.grants) == 0 && len(e.queue) == 0 {
		delete(s.entries, e.tag)
		if len(s.spare) < maxSpareEntries {
			s.spare = append(s.spare, e)
		}
	}
}

// Info describes one lock that is held or awaited.
type Info struct {
	Tag     Tag
	Mode    Mode
	Owner   *Owner
	Granted bool
}

// Locks lists the locks that are held or awaited, in no order.
func (m *Manager) Locks() []Info {
	m.lockAll()
	defer m.unlockAll()
	var infos []Info
	for i := range m.shards {
		for tag, e := range m.shards[i].entries {
			for _, g := range e.grants {
				for mode := AccessShare; mode <= ForUpdate; mode++ {
					if g.held()&mode.set() != 0 {
						infos = append(infos, Info{tag, mode, g.owner, true})
					}
				}
			}
			for _, w := range e.queue {
				infos = append(infos, Info{tag, w.mode, w.owner, false})
			}
		}
	}
	return infos
}

// Blockers lists the IDs of the owners that the one with this ID is waiting for.
func (m *Manager) Blockers(id int64) (ids []int64) {
	m.lockAll()
	defer m.unlockAll()
	for i := range m.shards {
		for _, e := range m.shards[i].entries {
			for _, w := range e.queue {
				if w.owner.ID == id {
					for blocker := range w.blockers {
						ids = append(ids, blocker.ID)
					}
				}
			}
		}
	}
	return ids
}

func (m *Manager) lockAll() {
	for i := range m.shards {
		m.shards[i].mu.Lock()
	}
}

func (m *Manager) unlockAll() {
	for i := range m.shards {
		m.shards[i].mu.Unlock()
	}
}
