package commit

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/freshetdb/freshet/internal/memory"
	"github.com/freshetdb/freshet/storage/kv"
	"github.com/freshetdb/freshet/storage/writeset"
)

const (
	// moveBytes is what a forwarding note takes beside its key.
	moveBytes = 96
	// spilledMovesBytes is counted for each file of notes beside its index, which bounds how many are open.
	spilledMovesBytes = 256 << 10
	maxNoteBytes      = 256 << 20
)

// Notes tells transactions with older views about recent commits. The committer adds notes before it publishes,
// and drops them once no view older than their commit is held, or sooner if they outgrow their share of memory.
type Notes struct {
	mu      sync.RWMutex
	moves   map[writeset.RowAddress]move
	spilled []*spilledMoves // oldest first
	// forgotten is the last commit whose forwarding notes were dropped while a view might need them.
	forgotten kv.Position
	rebuilt   map[kv.SpaceID]kv.Position
	// lastRebuild spares readers the mutex in the usual case.
	lastRebuild atomic.Uint64

	// The rest belongs to the committer.
	prunedAt kv.Position
	bytes    int // of moves
	memory   memory.Account
}

// move is a forwarding note: the key that a row has had since a position.
type move struct {
	key string
	at  kv.Position
}

// spilledMoves is the forwarding notes of one large commit.
type spilledMoves struct {
	mu    sync.Mutex
	moves *writeset.Moves
	at    kv.Position
}

func (m *spilledMoves) find(row writeset.RowAddress) (key []byte, found bool, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.moves.Find(row)
}

func (m *spilledMoves) drop() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.moves.Remove()
}

func (n *Notes) addMove(row writeset.RowAddress, key []byte, at kv.Position) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.moves == nil {
		n.moves = map[writeset.RowAddress]move{}
	}
	if old, found := n.moves[row]; found {
		n.bytes -= moveBytes + len(old.key)
	}
	n.moves[row] = move{string(key), at}
	n.bytes += moveBytes + len(key)
}

func (n *Notes) addSpilled(moves *writeset.Moves, at kv.Position) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.spilled = append(n.spilled, &spilledMoves{moves: moves, at: at})
}

// ForwardedTo returns the key of a locked row's latest note.
func (n *Notes) ForwardedTo(row writeset.RowAddress) (key []byte, found bool, err error) {
	n.mu.RLock()
	m, found := n.moves[row]
	spilled := slices.Clone(n.spilled)
	n.mu.RUnlock()
	for _, moves := range slices.Backward(spilled) {
		if moves.at < m.at {
			break
		}
		if key, found, err := moves.find(row); found || err != nil {
			return key, found, err
		}
	}
	return []byte(m.key), found, nil
}

// ForgotAfter reports whether a view at a position may lack a forwarding note.
func (n *Notes) ForgotAfter(position kv.Position) bool {
	n.mu.RLock()
	defer n.mu.RUnlock()
	return n.forgotten > position
}

func (n *Notes) addRebuilt(space kv.SpaceID, at kv.Position) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.rebuilt == nil {
		n.rebuilt = map[kv.SpaceID]kv.Position{}
	}
	n.rebuilt[space] = at
	n.lastRebuild.Store(uint64(at))
}

// RebuiltAfter reports whether a space was filled from rows that a view at a position does not show.
func (n *Notes) RebuiltAfter(space kv.SpaceID, position kv.Position) bool {
	if kv.Position(n.lastRebuild.Load()) <= position {
		return false
	}
	n.mu.RLock()
	defer n.mu.RUnlock()
	return n.rebuilt[space] > position
}

// prune drops the notes that the oldest held view already shows. While the rest do not fit, it forgets the older half
// of their commits, but never the newest: those who waited for its locks are about to ask.
func (n *Notes) prune(oldest, newest kv.Position) {
	if len(n.moves)+len(n.spilled)+len(n.rebuilt) == 0 {
		return
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if oldest != n.prunedAt {
		n.prunedAt = oldest
		maps.DeleteFunc(n.rebuilt, func(_ kv.SpaceID, at kv.Position) bool { return at <= oldest })
		n.dropMoves(oldest)
	}
	for !n.fits() && max(oldest, n.forgotten)+1 < newest {
		n.forgotten = (max(oldest, n.forgotten) + newest) / 2
		n.dropMoves(n.forgotten)
	}
}

func (n *Notes) fits() bool {
	total := n.bytes
	for _, m := range n.spilled {
		total += spilledMovesBytes + m.moves.Held()
	}
	return n.memory.Resize(n.bytes) == nil && int64(total) <= min(maxNoteBytes, memory.Transactions.Limit()/4)
}

// dropMoves drops the forwarding notes of the commits up to a position.
func (n *Notes) dropMoves(upTo kv.Position) {
	for row, m := range n.moves {
		if m.at <= upTo {
			delete(n.moves, row)
			n.bytes -= moveBytes + len(m.key)
		}
	}
	if len(n.moves) == 0 {
		n.moves = nil // a map never shrinks
	}
	for len(n.spilled) > 0 && n.spilled[0].at <= upTo {
		n.spilled[0].drop()
		n.spilled = slices.Delete(n.spilled, 0, 1)
	}
}

func (n *Notes) close() {
	n.dropMoves(kv.Never)
	n.memory.Release()
}
