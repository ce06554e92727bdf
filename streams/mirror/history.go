package mirror

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/streams/upkeep"
)

// maxBatches of each stream are remembered, until the server stops.
const maxBatches = 100

// batch is one step of a stream's upkeep.
type batch struct {
	upkeep.Batch
	number         uint64
	engine         string
	started, ended time.Time
	err            error
	// readSoFar adds up Read over the stream's batches to this one.
	readSoFar int64
}

// history is the streams' recent batches.
type history struct {
	mu       sync.Mutex
	count    uint64
	byStream map[catalog.OID][]batch
}

func (h *history) add(stream catalog.OID, b batch) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.count++
	b.number, b.readSoFar = h.count, last(h.byStream[stream]).readSoFar+int64(b.Read)
	recent := append(h.byStream[stream], b)
	h.byStream[stream] = recent[max(len(recent)-maxBatches, 0):]
}

// of lists a stream's batches, oldest first.
func (h *history) of(stream catalog.OID) []batch {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.byStream[stream])
}

// latest is a stream's last batch, or the zero batch.
func (h *history) latest(stream catalog.OID) batch {
	h.mu.Lock()
	defer h.mu.Unlock()
	return last(h.byStream[stream])
}

// last is the last item, or the zero one.
func last[T any](items []T) (item T) {
	if len(items) > 0 {
		item = items[len(items)-1]
	}
	return item
}

// keepOnly forgets the streams that a catalog no longer has.
func (h *history) keepOnly(cat *catalog.Catalog) {
	h.mu.Lock()
	defer h.mu.Unlock()
	maps.DeleteFunc(h.byStream, func(stream catalog.OID, _ []batch) bool { return cat.Get(stream) == nil })
}
