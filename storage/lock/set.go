package lock

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/freshetdb/freshet/internal/memory"
)

const (
	// maxSingleLocks is how many locks a transaction takes one by one, before its rows and keys go into sets.
	maxSingleLocks = 1 << 10
	// wordBits neighbouring ids share a word of a set, which takes about wordBytes. Undoing a change takes undoBytes.
	wordBits, wordBytes, undoBytes = 64, 40, 48
	stripes                        = 64
)

// set is one owner's locks, in one mode, on many rows or keys of one space. It is a bitmap of their ids, or once that
// has outgrown memory it stands for all of them: the locks have escalated.
//
// An id joins a set under the mutex of its tag's shard, and only if no entry or other set is in its way. That goes for
// a set of all ids too. So escalating waits for nobody and others keep the locks that they have, and a transaction
// that holds few locks need not announce itself. (Intention locks were rejected: every statement would pay for them,
// and two large transactions on different rows would deadlock.)
type set struct {
	setName
	owner *Owner
	all   bool
	// gate is held by the owner. Others wait in its queue, where the search for deadlocks finds them.
	gate   *entry
	stripe *stripe

	// The stripe's mutex guards these.
	words    map[uint64]uint64
	released bool

	// The rest belongs to the owner. opened and lastUndo are places among its holds.
	opened, lastUndo Mark
	bytes            int
	replaced         *set // the bitmap that a set of all ids follows
}

type setName struct {
	kind  Kind
	space uint64
	mode  Mode
}

// stripe lists the sets of some spaces. Its mutex is taken after a shard's.
type stripe struct {
	count atomic.Int32 // spares the mutex where there are no sets
	mu    sync.Mutex
	sets  []*set
}

func (m *Manager) stripeOf(tag Tag) *stripe { return &m.stripes[tag.A%stripes] }

func (s *set) isOf(tag Tag) bool     { return s.kind == tag.Kind && s.space == tag.A }
func (s *set) lists(id uint64) bool  { return s.words[id/wordBits]&(1<<(id%wordBits)) != 0 }
func (s *set) covers(id uint64) bool { return !s.released && (s.all || s.lists(id)) }
func (s *set) opposes(m Mode) bool   { return conflicts[m]&s.mode.set() != 0 }

// makeRoom finds the memory for one more lock. It returns the set that the lock should join, if any.
func (o *Owner) makeRoom(tag Tag, mode Mode) (*set, error) {
	if len(o.holds) < maxSingleLocks || !tag.Kind.joinsSets() {
		return nil, o.reserve()
	}
	own := o.sets[setName{tag.Kind, tag.A, mode}]
	if own == nil {
		own = o.openSet(tag, mode, false)
	}
	if own.all {
		return own, nil
	}
	refusal := o.reserve()
	if refusal == nil && own.bytes <= o.manager.maxSetBytes() {
		return own, nil
	}
	if refusal != nil && own.hasRivals(tag) {
		return nil, refusal // it is one of a crowd, all of whom escalating would hold up
	}
	if all := o.openSet(tag, mode, true); all != nil {
		return all, nil
	}
	return own, nil
}

func (m *Manager) maxSetBytes() int {
	share := memory.Transactions.Limit() / 8
	if m.SetBytes > 0 {
		share = min(share, m.SetBytes)
	}
	return int(share)
}

// hasRivals reports whether others have sets of the same rows or keys.
func (s *set) hasRivals(tag Tag) bool {
	s.stripe.mu.Lock()
	defer s.stripe.mu.Unlock()
	return slices.ContainsFunc(s.stripe.sets, func(other *set) bool {
		return other.owner != s.owner && other.isOf(tag)
	})
}

// openSet returns nil for a set of all ids if another's is in the way, since each would wait for the other.
func (o *Owner) openSet(tag Tag, mode Mode, all bool) *set {
	m, name := o.manager, setName{tag.Kind, tag.A, mode}
	s := &set{setName: name, owner: o, all: all, stripe: m.stripeOf(tag), opened: o.Taken(), replaced: o.sets[name]}
	if !all {
		s.words = map[uint64]uint64{}
	}
	gateTag := Tag{KindSet, tag.A, m.gates.Add(1)}
	shard := m.shardOf(gateTag)
	shard.mu.Lock()
	defer shard.mu.Unlock()
	s.stripe.mu.Lock()
	defer s.stripe.mu.Unlock()
	inTheWay := func(other *set) bool { return other.all && other.owner != o && other.isOf(tag) && other.opposes(mode) }
	if all && slices.ContainsFunc(s.stripe.sets, inTheWay) {
		return nil
	}
	s.gate = shard.entry(gateTag)
	s.gate.set = s
	s.gate.give(request{owner: o, mode: Exclusive})
	s.stripe.sets = append(s.stripe.sets, s)
	s.stripe.count.Add(1)
	if o.sets == nil {
		o.sets = map[setName]*set{}
	}
	o.sets[name] = s
	o.addHold(s.gate, Exclusive)
	return s
}

// consultSets reports whether the owner now has a lock without need of an entry, or else which set is in its way, if
// any. The caller holds the mutex of the tag's shard.
func (o *Owner) consultSets(shard *shard, tag Tag, r request, own *set) (held bool, obstacle *set) {
	stripe := o.manager.stripeOf(tag)
	if !tag.Kind.joinsSets() || stripe.count.Load() == 0 {
		return false, nil
	}
	e := shard.entries[tag]
	if e != nil && e.heldBy(o) >= r.mode.set() { // of the modes of rows and keys, each includes those before it
		return true, nil
	}
	stripe.mu.Lock()
	defer stripe.mu.Unlock()
	for _, s := range stripe.sets {
		switch {
		case !s.isOf(tag):
		case s.owner == o && s.mode >= r.mode && s.lists(tag.B):
			return true, nil
		case s.owner != o && s.opposes(r.mode) && s.covers(tag.B):
			obstacle = s
		}
	}
	if obstacle != nil || own == nil || e != nil && !e.admits(r, e.queue) {
		return false, obstacle
	}
	if !own.all {
		own.add(tag.B)
	}
	return true, nil
}

// add lists an id. How to undo that is noted only if a mark could undo it and leave the set.
func (s *set) add(id uint64) {
	o, word := s.owner, id/wordBits
	before := s.words[word]
	s.words[word] = before | 1<<(id%wordBits)
	if before == 0 {
		s.charge(wordBytes)
	}
	noted := s.lastUndo >= o.marked && s.lastUndo > s.opened && o.holds[s.lastUndo].word == word
	if s.opened < o.marked && !noted {
		s.lastUndo = o.Taken()
		o.holds = append(o.holds, hold{entry: s.gate, word: word, before: before})
		s.charge(undoBytes)
	}
}

func (s *set) charge(bytes int) {
	s.bytes += bytes
	s.owner.bytes += bytes
}

// undo puts a word back as it was.
func (s *set) undo(word, before uint64) {
	s.shrink(func() {
		if before == 0 {
			delete(s.words, word)
			s.charge(-wordBytes)
		} else {
			s.words[word] = before
		}
	})
	s.lastUndo = 0
	s.charge(-undoBytes)
}

// close releases all of the set's locks, but not its gate.
func (s *set) close() {
	s.shrink(func() {
		s.released, s.words, s.gate.set = true, nil, nil
		s.stripe.sets = slices.DeleteFunc(s.stripe.sets, func(other *set) bool { return other == s })
		s.stripe.count.Add(-1)
	})
	s.charge(-s.bytes)
	if s.replaced != nil {
		s.owner.sets[s.setName] = s.replaced
	} else {
		delete(s.owner.sets, s.setName)
	}
}

// shrink makes a change, and wakes those who waited for an id that the set no longer covers.
func (s *set) shrink(change func()) {
	s.gate.shard.mu.Lock()
	defer s.gate.shard.mu.Unlock()
	s.stripe.mu.Lock()
	defer s.stripe.mu.Unlock()
	change()
	s.gate.queue = slices.DeleteFunc(s.gate.queue, func(w *waiter) bool {
		freed := !s.covers(w.id)
		if freed {
			w.wake(nil)
		}
		return freed
	})
}

// awaitSet waits until another's set no longer covers an id. That grants nothing: the owner must ask again.
func (o *Owner) awaitSet(ctx context.Context, s *set, id uint64) error {
	s.gate.shard.mu.Lock()
	s.stripe.mu.Lock()
	var w *waiter
	if s.covers(id) {
		w = s.gate.enqueue(request{owner: o, mode: Share})
		w.id = id
	}
	s.stripe.mu.Unlock()
	s.gate.shard.mu.Unlock()
	if w == nil {
		return nil
	}
	return o.await(ctx, w)
}
