package storage

import "slices"

// Companion is a view of something outside the store, such as another server, that must last as long as a view of the
// store does: for a statement under ReadCommitted, and otherwise for the transaction.
type Companion interface{ Release() }

type companion struct {
	Companion
	name      string
	statement uint32
}

// Companion returns the one of this name that goes with the snapshot, and calls create if there is none yet.
func (s *Snapshot) Companion(name string, create func() Companion) Companion {
	t := s.txn
	for _, c := range t.companions {
		if c.name == name && (c.statement == s.statement || t.isolation != ReadCommitted) {
			return c.Companion
		}
	}
	created := create()
	t.companions = append(t.companions, companion{created, name, s.statement})
	return created
}

// releaseCompanions ends those that nothing can read any more. It is called between statements.
func (t *Txn) releaseCompanions() {
	if len(t.companions) == 0 || t.isolation != ReadCommitted && !t.finished {
		return
	}
	var kept []companion
	for _, c := range t.companions {
		if slices.ContainsFunc(t.pinned, func(s *Snapshot) bool { return s.statement == c.statement }) {
			kept = append(kept, c)
		} else {
			c.Release()
		}
	}
	t.companions = kept
}
