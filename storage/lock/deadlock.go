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
	for _, g := range w.entry.grants {
		if g.owner != o && g.held()&conflicts[w.mode] != 0 && s.reaches(g.owner) {
			return true
		}
	}
	for _, ahead := range w.entry.queue {
		if w.jumps || ahead == w {
			break
		}
		if ahead.mode.set()&conflicts[w.mode] != 0 && s.reaches(ahead.owner) {
			s.inLine = w
			return true
		}
	}
	return false
}

func (s *cycleSearch) reaches(o *Owner) bool { return o == s.start || s.from(o) }
