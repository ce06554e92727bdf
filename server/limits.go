package server

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/freshetdb/freshet/internal/malloc"
	"github.com/freshetdb/freshet/internal/memory"
	"github.com/freshetdb/freshet/internal/nesting"
)

// Limits are the flags that bound what clients can take. Zero stands for the default.
type Limits struct {
	MaxConnections       int           `default:"${max_connections}" help:"The most clients at once."`
	MaxMessageBytes      Size          `placeholder:"SIZE" help:"The longest message that a client may send (default: 256MiB, or a quarter of --memory if that is less)."`
	LoginTimeout         time.Duration `default:"${login_timeout}" help:"The time that a client has to log in."`
	MaxNesting           int           `default:"${max_nesting}" help:"How deep SQL, JSON and geometry may nest. The default is also the most."`
	Memory               Size          `placeholder:"SIZE" help:"The memory that the server is to stay within (default: the container's limit, or half of the machine)."`
	MaxQueryMemory       Size          `placeholder:"SIZE" help:"The memory that all running queries share (default: a quarter of --memory)."`
	MaxTransactionMemory Size          `placeholder:"SIZE" help:"What one transaction may hold in memory before it spills (default: a quarter of --memory; at most 1GiB)."`
	ColumnCache          Size          `placeholder:"SIZE" help:"The memory for columns that long scans keep, to be quick the next time (default: an eighth of --memory)."`
}

const (
	defaultMaxConnections  = 1000
	defaultMaxMessageBytes = 256 << 20
	defaultLoginTimeout    = time.Minute
	leastMemory            = 256 << 20
	mostTransactionMemory  = 1 << 30
	// Each of glibc's arenas may come to hold as much as the block cache, so a small server has one.
	memoryPerArena = 1 << 30
)

func (l *Limits) fillDefaults() {
	l.MaxConnections = cmp.Or(l.MaxConnections, defaultMaxConnections)
	l.LoginTimeout = cmp.Or(l.LoginTimeout, defaultLoginTimeout)
	l.MaxNesting = cmp.Or(l.MaxNesting, nesting.Ceiling)
	if l.Memory == 0 {
		l.Memory = max(availableMemory(memlimit.FromCgroup, memlimit.FromSystem), leastMemory)
	}
	l.MaxMessageBytes = cmp.Or(l.MaxMessageBytes, min(l.Memory/4, defaultMaxMessageBytes))
	l.ColumnCache = cmp.Or(l.ColumnCache, l.Memory/8)
	l.MaxQueryMemory = cmp.Or(l.MaxQueryMemory, l.Memory/4)
	l.MaxTransactionMemory = cmp.Or(l.MaxTransactionMemory, min(l.Memory/4, mostTransactionMemory))
}

// cacheBytes is for Pebble's block cache, which like its memtables lies outside Go's heap.
func (l *Limits) cacheBytes() int64 { return int64(l.Memory / 8) }

// heapBytes is where the collector starts to work harder. What it and the cache leave is for the
// memtables, PostgreSQL's parser and the program itself.
func (l *Limits) heapBytes() int64 { return int64(l.Memory / 2) }

func (l *Limits) check() error {
	switch {
	case l.MaxConnections < 0:
		return fmt.Errorf("--max-connections must be positive, not %d", l.MaxConnections)
	case l.LoginTimeout < 0:
		return fmt.Errorf("--login-timeout must be positive, not %s", l.LoginTimeout)
	case l.MaxNesting < nesting.Floor || l.MaxNesting > nesting.Ceiling:
		return fmt.Errorf("--max-nesting must be from %d to %d", nesting.Floor, nesting.Ceiling)
	case l.Memory < leastMemory:
		return fmt.Errorf("--memory must be at least %dMiB", leastMemory>>20)
	case l.MaxQueryMemory > l.Memory:
		return fmt.Errorf("--max-query-memory cannot exceed --memory, which is %dMiB", l.Memory>>20)
	case l.ColumnCache > l.Memory/2:
		return fmt.Errorf("--column-cache cannot exceed half of --memory, which is %dMiB", l.Memory>>20)
	case l.MaxTransactionMemory > mostTransactionMemory:
		return fmt.Errorf("--max-transaction-memory can be at most %dGiB", mostTransactionMemory>>30)
	}
	return nil
}

// poolLimits divides --memory. The pools beneath the heap together promise more than it has, as they
// are seldom all busy at once.
func (l *Limits) poolLimits() map[*memory.Pool]Size {
	return map[*memory.Pool]Size{
		memory.Heap:         max(l.Memory*3/8, l.MaxQueryMemory+l.ColumnCache),
		memory.Queries:      l.MaxQueryMemory,
		memory.Workspaces:   l.MaxQueryMemory / 3,
		memory.Sessions:     l.MaxQueryMemory / 2,
		memory.Messages:     l.Memory / 4,
		memory.Transactions: l.Memory / 4,
		memory.Streams:      l.Memory / 4,
		memory.Plans:        l.Memory / 32,
		memory.Columns:      l.ColumnCache,
	}
}

// limitProcess applies the limits that belong to the process and not to one server in it.
func (l *Limits) limitProcess() (undo func()) {
	levels, heapBytes, poolBytes := nesting.Limit(), debug.SetMemoryLimit(-1), map[*memory.Pool]int64{}
	nesting.SetLimit(l.MaxNesting)
	malloc.Tune(min(runtime.GOMAXPROCS(0), max(1, int(l.Memory/memoryPerArena))))
	debug.SetMemoryLimit(min(heapBytes, l.heapBytes())) // a lower GOMEMLIMIT stands
	for pool, limit := range l.poolLimits() {
		poolBytes[pool] = pool.SetLimit(int64(limit))
	}
	return func() {
		nesting.SetLimit(levels)
		debug.SetMemoryLimit(heapBytes)
		for pool, limit := range poolBytes {
			pool.SetLimit(limit)
		}
	}
}
