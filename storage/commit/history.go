package commit

import (
	"errors"
	"slices"
	"sort"
	"sync"

	"github.com/freshetdb/freshet/internal/memory"
	"github.com/freshetdb/freshet/storage/kv"
)

// ErrSerialization means that what a transaction read no longer holds.
var ErrSerialization = errors.New("could not serialize access due to read/write dependencies among transactions")

const (
	maxFootprintBytes = 64 << 20
	// maxCommitsToSearch bounds the time for which FirstWriteAfter holds up the committer.
	maxCommitsToSearch = 4096
)

// history holds the footprints of the commits that some held view does not show. Only the committer changes it, and so
// reads it without the mutex.
type history struct {
	mu         sync.Mutex
	footprints []Footprint
	bytes      int
	forgotten  kv.Position // the last commit whose footprint has been dropped
	memory     memory.Account
}

func (h *history) add(f Footprint) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.footprints = append(h.footprints, f)
	h.bytes += f.size()
}

func (h *history) prune(oldest kv.Position) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for len(h.footprints) > 0 && (h.footprints[0].Position <= oldest || !h.fits()) {
		h.bytes -= h.footprints[0].size()
		h.forgotten = h.footprints[0].Position
		h.footprints[0] = Footprint{}
		h.footprints = h.footprints[1:]
	}
	h.memory.Shrink(max(h.memory.Held()-h.bytes, 0))
}

// fits grants the first step of memory whatever the others hold, so recent commits are always known.
func (h *history) fits() bool {
	return int64(h.bytes) <= min(maxFootprintBytes, memory.Transactions.Limit()/8) &&
		h.memory.Resize(h.bytes) == nil
}

// validate fails if a commit after since wrote anything in reads.
func (h *history) validate(reads readsBySpace, since kv.Position) error {
	touches := func(f Footprint) bool { return f.touches(reads) }
	if since < h.forgotten || slices.ContainsFunc(h.after(since), touches) {
		return ErrSerialization
	}
	return nil
}

func (h *history) after(position kv.Position) []Footprint {
	first := sort.Search(len(h.footprints), func(i int) bool { return h.footprints[i].Position > position })
	return h.footprints[first:]
}

// Observe has the committer call a function for each commit, before any view shows it. There is one observer. It must
// be quick, and must not keep the footprint. Together with FirstWriteAfter it misses no write: a commit that is not
// yet found there is yet to be observed.
func (c *Committer) Observe(observe func(*Footprint)) { c.observer.Store(&observe) }

// record remembers where a commit writes, and then tells the observer.
func (c *Committer) record(f Footprint) {
	c.history.add(f)
	if observe := c.observer.Load(); observe != nil {
		(*observe)(&c.history.footprints[len(c.history.footprints)-1])
	}
}

// FirstWriteAfter is the first commit so far that follows a held view's position and may have written in a span, or
// kv.Never. If the view is too old to tell, that is the very next commit.
func (c *Committer) FirstWriteAfter(position kv.Position, space kv.SpaceID, span kv.Span) kv.Position {
	h := &c.history
	h.mu.Lock()
	defer h.mu.Unlock()
	later := h.after(position)
	if position < h.forgotten || len(later) > maxCommitsToSearch {
		return position + 1
	}
	reads := readsBySpace{space: {spans: []kv.Span{span}}}
	for i := range later {
		if later[i].touches(reads) {
			return later[i].Position
		}
	}
	return kv.Never
}
