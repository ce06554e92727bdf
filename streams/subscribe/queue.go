package subscribe

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/freshetdb/freshet/internal/memory"
	"github.com/freshetdb/freshet/streams/subscribe/source"
)

const (
	// maxQueueBytes bounds what waits to be applied, and so what one local transaction takes of small ones.
	maxQueueBytes = 4 << 20
	// maxPieceBytes is where a large transaction is cut.
	maxPieceBytes = 256 << 10
)

// piece is a source's transaction, a part of a large one, or a mere position.
type piece struct {
	// at is nil for a mere position, and next is nil if more of the transaction follows.
	at, next  source.Position
	committed time.Time
	changes   []source.Change
	bytes     int
}

// queue is the [source.Sink] between a source's goroutine and the job's. The job takes all that has gathered while it
// was busy, so commits share a sync just when there are many.
type queue struct {
	ctx     context.Context
	durable atomic.Pointer[source.Position]
	// filled and emptied each have room for one wake-up call.
	filled, emptied chan struct{}

	// These belong to the source's goroutine.
	open    piece
	changes slab[source.Change]
	fields  slab[source.Field]
	data    slab[byte]

	mu    sync.Mutex
	ready []piece
	bytes int
	// memory pays for what is ready, and for what the job took last.
	memory memory.Account
	err    error
}

func newQueue(ctx context.Context, durable source.Position) *queue {
	q := &queue{
		ctx: ctx, filled: make(chan struct{}, 1), emptied: make(chan struct{}, 1), memory: memory.Streams.Account(),
	}
	q.durable.Store(&durable)
	return q
}

func (q *queue) Durable() source.Position { return *q.durable.Load() }

func (q *queue) Begin(at source.Position, committed time.Time) error {
	q.open = piece{at: at, committed: committed}
	return nil
}

func (q *queue) Change(change *source.Change) error {
	if q.open.bytes >= maxPieceBytes {
		if err := q.Commit(nil); err != nil {
			return err
		}
	}
	kept := *change
	kept.Old, kept.New = q.keep(change.Old), q.keep(change.New)
	q.open.changes = q.changes.extend(q.open.changes, kept)
	q.open.bytes += int(unsafe.Sizeof(kept))
	if record := change.Record; record != nil {
		q.open.bytes += len(record.Key) + len(record.Value)
	}
	return nil
}

func (q *queue) keep(fields []source.Field) []source.Field {
	if fields == nil {
		return nil
	}
	kept := q.fields.clone(fields)
	for i := range kept {
		kept[i].Data = q.data.clone(kept[i].Data)
		q.open.bytes += int(unsafe.Sizeof(kept[i])) + len(kept[i].Data)
	}
	return kept
}

func (q *queue) Commit(next source.Position) error {
	done := q.open
	done.next, q.open = next, piece{at: done.at, committed: done.committed}
	return q.put(done)
}

func (q *queue) Pass(next source.Position) error { return q.put(piece{next: next}) }

// put waits for room. An empty queue takes a piece whatever its size, and whether or not there is memory for it.
func (q *queue) put(p piece) error {
	p.bytes += int(unsafe.Sizeof(p))
	for !q.offer(p) {
		select {
		case <-q.emptied:
		case <-q.ctx.Done():
			return context.Cause(q.ctx)
		}
	}
	return nil
}

func (q *queue) offer(p piece) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	wasEmpty := len(q.ready) == 0
	if fits := q.bytes+p.bytes <= maxQueueBytes && q.memory.Grow(p.bytes) == nil; !fits && !wasEmpty {
		return false
	}
	q.ready, q.bytes = append(q.ready, p), q.bytes+p.bytes
	if wasEmpty {
		raise(q.filled)
	}
	return true
}

// fail ends the queue, after what is in it.
func (q *queue) fail(err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.err = err
	raise(q.filled)
}

// take empties the queue, without waiting. The job must be done with what it took before.
func (q *queue) take() ([]piece, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.memory.Shrink(max(q.memory.Held()-q.bytes, 0))
	taken := q.ready
	if len(taken) == 0 {
		return nil, q.err
	}
	q.ready, q.bytes = nil, 0
	raise(q.emptied)
	return taken, nil
}

// slab makes many small slices out of few blocks. A block is never overwritten; it goes when its last slice does.
type slab[T any] struct{ block []T }

// reserve sees to it that the block has room for n more.
func (s *slab[T]) reserve(n int) {
	const blockBytes = 32 << 10
	if n > cap(s.block)-len(s.block) || s.block == nil {
		s.block = make([]T, 0, max(n, blockBytes/int(unsafe.Sizeof(s.block[0]))))
	}
}

func (s *slab[T]) clone(items []T) []T {
	s.reserve(len(items))
	start := len(s.block)
	s.block = append(s.block, items...)
	return s.block[start:len(s.block):len(s.block)]
}

// extend adds an item to the slice that the slab made last, or to an empty one.
func (s *slab[T]) extend(last []T, item T) []T {
	if len(s.block) == cap(s.block) {
		s.reserve(2*len(last) + 1)
		s.block = append(s.block, last...)
	}
	s.block = append(s.block, item)
	return s.block[len(s.block)-len(last)-1 : len(s.block) : len(s.block)]
}
