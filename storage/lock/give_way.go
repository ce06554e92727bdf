package lock

import "time"

// courtesy is how long DDL waits before it has background work give way. Most of that is over sooner.
const courtesy = 200 * time.Millisecond

// hasRightOfWay is true of what only a client's DDL, or its LOCK, asks for.
func (r request) hasRightOfWay(tag Tag) bool {
	return r.owner.GiveWay == nil && (tag.Kind == KindName || tag.Kind == KindTable && r.mode >= ShareUpdateExclusive)
}

// clearTheWay asks those whom w still waits for to give way, if they can.
func (w *waiter) clearTheWay() {
	w.entry.shard.mu.Lock()
	defer w.entry.shard.mu.Unlock()
	if w.owner.waiting != w {
		return
	}
	for blocker := range w.blockers {
		if blocker.GiveWay != nil {
			blocker.GiveWay()
		}
	}
}
