package lock

import (
	"cmp"
	"slices"
)

// breakDeadlocks fails a wait in each cycle of holders that the owner's wait closes. The victim is the owner, unless
// the cycle has one who can give way, or else one who waits for escalated locks: those stand for much work, and may
// not be what that one needs.
// A cycle that exists only because of the order of some queue is no deadlock: a waiter in it goes out of turn.
func (m *Manager) breakDeadlocks(o *Owner) {
	m.lockAll()
	defer m.unlockAll()
	for o.waiting != nil {
		search := cycleSearch{start: o, seen: map[*Owner]bool{}}
		switch {
		case !search.from(o):
			return
		case search.inLine != nil:
			search.inLine.jumps = true
			search.inLine.entry.settle()
		default:
			cmp.Or(search.background, search.behindAll, o.waiting).fail(ErrDeadlock)
		}
	}
}

// cycleSearch walks the waits-for graph, visiting each owner once.
type cycleSearch struct {
	start  *Owner
	seen   map[*Owner]bool
	inLine *waiter // on the cycle found, a waiter whose next step is another waiter rather than a holder
	// behindAll is a waiter on that cycle who waits for a set of all ids.
	behindAll *waiter
	// background is one whose owner can give way.
	background *waiter
}

func (s *cycleSearch) from(o *Owner) bool {
	w := o.waiting
	if w == nil || s.seen[o] {
		return false
	}
	s.seen[o] = true
	for blocker, holds := range w.blockers {
		if blocker == s.start || s.from(blocker) {
			if !holds {
				s.inLine = w
			}
			if set := w.entry.set; set != nil && set.all {
				s.behindAll = w
			}
			if o.GiveWay != nil {
				s.background = w
			}
			return true
		}
	}
	return false
}

// blockers yields the owners that w waits for, each with whether it holds the lock or is only ahead in the queue.
func (w *waiter) blockers(yield func(*Owner, bool) bool) {
	for _, g := range w.entry.grants {
		if w.watches && !slices.Contains(w.watched, g.owner) {
			continue
		}
		if g.owner != w.owner && g.held()&conflicts[w.mode] != 0 && !yield(g.owner, true) {
			return
		}
	}
	for _, ahead := range w.entry.queue {
		if w.jumps || ahead == w || ahead.delays(w.mode) && !yield(ahead.owner, false) {
			return
		}
	}
}
