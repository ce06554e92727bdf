package storage

import (
	"maps"
	"sync"
	"sync/atomic"
)

// noteTable tells transactions with older views about recent commits. The committer adds notes before it publishes,
// and drops them once no view older than their commit is held.
type noteTable struct {
	mu      sync.RWMutex
	moves   map[rowAddress]move
	rebuilt map[SpaceID]Position
	// lastRebuild spares readers the mutex in the usual case.
	lastRebuild atomic.Uint64
	prunedAt    Position
}

type rowAddress struct {
	space SpaceID
	rowID uint64
}

// move is a forwarding note: the key that a row has had since a position.
type move struct {
	key string
	at  Position
}

func (n *noteTable) addMove(space SpaceID, rowID uint64, key []byte, at Position) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.moves == nil {
		n.moves = map[rowAddress]move{}
	}
	n.moves[rowAddress{space, rowID}] = move{string(key), at}
}

func (n *noteTable) forwardedTo(space SpaceID, rowID uint64) ([]byte, bool) {
	n.mu.RLock()
	defer n.mu.RUnlock()
	m, found := n.moves[rowAddress{space, rowID}]
	return []byte(m.key), found
}

func (n *noteTable) addRebuilt(space SpaceID, at Position) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.rebuilt == nil {
		n.rebuilt = map[SpaceID]Position{}
	}
	n.rebuilt[space] = at
	n.lastRebuild.Store(uint64(at))
}

func (n *noteTable) rebuiltAfter(space SpaceID, position Position) bool {
	if Position(n.lastRebuild.Load()) <= position {
		return false
	}
	n.mu.RLock()
	defer n.mu.RUnlock()
	return n.rebuilt[space] > position
}

// prune drops the notes that the oldest held view already shows. Only the committer calls it.
func (n *noteTable) prune(oldest Position) {
	if oldest == n.prunedAt || len(n.moves)+len(n.rebuilt) == 0 {
		return
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.prunedAt = oldest
	maps.DeleteFunc(n.rebuilt, func(_ SpaceID, at Position) bool { return at <= oldest })
	maps.DeleteFunc(n.moves, func(_ rowAddress, m move) bool { return m.at <= oldest })
	if len(n.moves) == 0 {
		n.moves = nil // a map never shrinks
	}
}
