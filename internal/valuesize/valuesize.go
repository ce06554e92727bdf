// Package valuesize holds the limit on the memory of any one value or row that a statement builds.
// The budget of the queries is charged for a value once it exists; this limit is checked by whatever
// can make a large value from small ones, before it allocates. It belongs to the process, as its
// memory does.
package valuesize

import (
	"runtime"
	"runtime/debug"
	"sync"

	"github.com/freshetdb/freshet/internal/memory"
	"github.com/freshetdb/freshet/sql/pgerr"
)

// floor keeps ordinary values working under the least of budgets.
const floor = 4 << 20

// Limit is the most bytes that a value may take. It leaves room for a copy to be sent or stored.
func Limit() int { return int(max(memory.Queries.Limit()/2, floor)) }

// Check refuses a value of so many bytes, if it is past the limit.
func Check(bytes int) error {
	if bytes <= Limit() {
		return nil
	}
	return pgerr.New(pgerr.OutOfMemory, "out of memory").
		WithDetail("One value or row may take %d MB, which is half of --max-query-memory.", Limit()>>20)
}

// unseen is the large values that have been begun since Reserve last looked at the heap.
var unseen struct {
	sync.Mutex
	bytes int
}

// Reserve is [Check] for code that is about to allocate so many bytes at once. Hundreds of statements
// could be doing so, each yet to be charged. So whenever such values add up to the limit, the next
// waits for a collection, and is refused if the heap is full of them.
func Reserve(bytes int) error {
	const largeBytes = 256 << 10
	if err := Check(bytes); err != nil || bytes < largeBytes {
		return err
	}
	trial := memory.Queries.Account()
	if err := trial.Grow(bytes); err != nil {
		return err
	}
	trial.Release()
	unseen.Lock()
	defer unseen.Unlock()
	if unseen.bytes+bytes > Limit() {
		if liveBytes()+int64(bytes) > debug.SetMemoryLimit(-1) {
			return pgerr.New(pgerr.OutOfMemory, "out of memory").
				WithDetail("Too many large values are being made at once for --memory.")
		}
		unseen.bytes = 0
	}
	unseen.bytes += bytes
	return nil
}

func liveBytes() int64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// Refusal is the panic of [Require]. A session gives the client its error, and sees no bug in it.
type Refusal struct{ Err error }

// Require is [Check] for code that has no way to return an error, such as the printing of a value.
func Require(bytes int) {
	if err := Check(bytes); err != nil {
		panic(Refusal{err})
	}
}
