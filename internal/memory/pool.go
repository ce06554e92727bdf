// Package memory is the one tree of accounts that keeps the process within --memory.
//
// A [Pool] is an inner node: a limit that several goroutines share. An [Account] is a leaf: what one
// statement, transaction or buffer holds. Bytes count against every pool on the way to the root, so
// the pools beneath one parent may together promise more than it has, and an idle one leaves its room
// to the others. Whoever is refused spills, waits, or fails alone with a [Refusal].
//
// The tree belongs to the process, as its memory does.
package memory

import (
	"fmt"
	"math"
	"slices"
	"sync"
	"sync/atomic"
)

// The pools of the process. A server sets their limits from its flags.
var (
	// Heap is the root: what Go's heap may keep alive, with room left for the collector and for C.
	Heap = &Pool{users: "the server's work shares", flag: "--memory", step: smallStep}
	// Queries has running statements, and the two pools that follow.
	Queries = Heap.divide("running queries share", "--max-query-memory", smallStep/2)
	// Workspaces has a fixed sum for each large statement, and so bounds how many run at once.
	Workspaces = Queries.divide("large queries share", "--max-query-memory", smallStep/2)
	// Sessions has what sessions keep between statements.
	Sessions = Queries.divide("prepared statements and cursors share", "--max-query-memory", smallStep/2)
	// Messages has the long messages that clients are sending or being sent.
	Messages = Heap.divide("long messages share", "--memory", smallStep/2)
	// Transactions has uncommitted writes and their locks.
	Transactions = Heap.divide("open transactions share", "--memory", smallStep)
	// Streams has what the consumers of the change log have read and not yet delivered, and their lookups.
	Streams = Heap.divide("streams share", "--memory", smallStep)
	// Plans has the plans and idle operators that sessions cache.
	Plans = Heap.divide("cached plans share", "--memory", smallStep)
	// Columns has the column cache.
	Columns = Heap.divide("cached columns share", "--column-cache", smallStep)
)

const smallStep = 64 << 10

func init() {
	for _, pool := range []*Pool{Queries, Workspaces, Sessions, Messages} {
		pool.allowance = 1 << 20
	}
	Queries.SetLimit(2 << 30) // outside a server, as in `freshet check`, queries still have a limit to spill by
}

// Pool is a limit on the accounts and pools beneath it. It is safe for concurrent use.
type Pool struct {
	parent *Pool
	// users and flag word a refusal.
	users, flag string
	// step is the unit in which an account draws on the pool. An account's first step is free, so
	// small work neither contends for the pool nor starves when it is spent.
	step int
	// An account that holds no more than allowance may pass the limits by a quarter of this pool's, so
	// that large work which has spent the pool does not stop what is modest.
	allowance int64

	// limit is zero for none.
	limit, used atomic.Int64

	// served counts the requests that were granted after a wait.
	served atomic.Uint64
	// waiters counts the goroutines that wait for freed to be closed.
	waiters atomic.Int32
	mu      sync.Mutex
	freed   chan struct{}
	caches  []*cache
}

// cache gives memory back on demand.
type cache struct{ evict func(bytes int64) }

func (p *Pool) divide(users, flag string, step int) *Pool {
	return &Pool{parent: p, users: users, flag: flag, step: step}
}

// SetLimit changes the limit, where zero is none, and returns the one before.
func (p *Pool) SetLimit(bytes int64) int64 {
	defer p.root().wake()
	return p.limit.Swap(bytes)
}

// Limit is the most that the pool can ever grant.
func (p *Pool) Limit() int64 {
	return p.least(func(*Pool) int64 { return 0 })
}

// Used is what the pool has granted.
func (p *Pool) Used() int64 { return p.used.Load() }

// Free is what the pool could grant now, if no cache gave way.
func (p *Pool) Free() int64 { return max(0, p.least((*Pool).Used)) }

// least is the smallest limit, less some part of it, on the way to the root.
func (p *Pool) least(less func(*Pool) int64) int64 {
	const unlimited = math.MaxInt64 >> 8 // leaves room for arithmetic
	least := int64(unlimited)
	for ; p != nil; p = p.parent {
		if limit := p.limit.Load(); limit > 0 {
			least = min(least, limit-less(p))
		}
	}
	return least
}

// AddCache has evict called, on the goroutine of whoever would else be refused, to give back about so
// many bytes. evict must not wait for a lock that is held while an account grows, but by GrowIfFree.
func (p *Pool) AddCache(evict func(bytes int64)) (remove func()) {
	added := &cache{evict}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.caches = append(slices.Clip(p.caches), added)
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.caches = slices.DeleteFunc(slices.Clone(p.caches), func(c *cache) bool { return c == added })
	}
}

// request is one draw on a pool and those above it.
type request struct {
	// overdraft is how far past its limit each pool may go.
	bytes, overdraft int64
	evicts           bool
}

// take returns the pool that refuses, or nil.
func (p *Pool) take(r request) *Pool {
	if p == nil {
		return nil
	}
	p.used.Add(r.bytes)
	if r.evicts && p.excess() > 0 {
		p.shrinkCaches()
	}
	refuser := p
	if p.excess() <= r.overdraft {
		refuser = p.parent.take(r)
	}
	if refuser != nil {
		p.used.Add(-r.bytes)
	}
	return refuser
}

func (p *Pool) shrinkCaches() {
	p.mu.Lock()
	caches := p.caches
	p.mu.Unlock()
	for _, c := range caches {
		if excess := p.excess(); excess > 0 {
			c.evict(excess)
		}
	}
}

func (p *Pool) excess() int64 {
	if limit := p.limit.Load(); limit > 0 {
		return p.used.Load() - limit
	}
	return 0
}

func (p *Pool) give(bytes int64) {
	for above := p; above != nil; above = above.parent {
		above.used.Add(-bytes)
	}
	p.root().wake()
}

func (p *Pool) root() *Pool {
	for p.parent != nil {
		p = p.parent
	}
	return p
}

// nextFreed is closed once some memory beneath the root has been given back.
func (p *Pool) nextFreed() <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.freed == nil {
		p.freed = make(chan struct{})
	}
	return p.freed
}

func (p *Pool) wake() {
	if p.waiters.Load() == 0 {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.freed != nil {
		close(p.freed)
		p.freed = nil
	}
}

// Refusal is the error of a request that does not fit. Clients see it as 53200.
type Refusal struct {
	pool *Pool
	// hopeless says that the request would not fit an idle pool either.
	hopeless bool
}

func (r *Refusal) orNil() error {
	if r == nil {
		return nil
	}
	return r
}

func (r *Refusal) Error() string {
	return fmt.Sprintf("out of memory: the work does not fit in the %d MB that %s (%s)",
		r.pool.Limit()>>20, r.pool.users, r.pool.flag)
}
