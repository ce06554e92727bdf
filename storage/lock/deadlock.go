package lock

// checkDeadlock fails the owner's wait if it closes a cycle of holders. A cycle that exists only because of the order
// of some queue is no deadlock: it is broken by letting a waiter in it go out of turn.
func (m *Manager) checkDeadlock(o *Owner) error {
	m.lockAll()
	defer m.unlockAll()
	for o.waiting != nil {
		search := cycleSearch{start: o, seen: map[*Owner]bool{}}
		if !search.from(o) {
			return nil
		}
		if search.inLine == nil {
			o.waiting.entry.abandon(o.waiting)
			return ErrDeadlock
		}
		search.inLine.jumps = true
		search.inLine.entry.settle()
	}
	return nil
}

// cycleSearch walks the waits-for graph, visiting each owner once.
type cycleSearch struct {
	start  *Owner
	seen   map[*Owner]bool
	inLine *waiter // on the cycle found, a waiter whose next step is another waiter rather than a holder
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
			return true
		}
	}
	return false
}

// blockers yields the owners that w waits for, each with whether it holds the lock or is only ahead in the queue.
func (w *waiter) blockers(yield func(*Owner, bool) bool) {
	for _, g := range w.entry.grants {
		if g.owner != w.owner && g.held()&conflicts[w.mode] != 0 && !yield(g.owner, true) {
			return
		}
	}
	for _, ahead := range w.entry.queue {
		if w.jumps || ahead == w || ahead.mode.set()&conflicts[w.mode] != 0 && !yield(ahead.owner, false) {
			return
		}
	}
}
