package exec

import (
	"sync/atomic"
	"unsafe"

	"github.com/freshetdb/freshet/internal/valuesize"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/decimal"
)

const (
	defaultMemoryLimit = 2 << 30
	// reservationBytes is the step in which a run draws on the budget. The first step is free, so
	// small statements neither contend for the budget nor starve when it is spent.
	reservationBytes = 1 << 20
	// longTextBytes is an aggregate's value that is charged for by itself, beyond the estimate for its row or group.
	longTextBytes = 1 << 10
	// neverSpillBytes is too little to be worth a file, and fits in a run's free step.
	neverSpillBytes = 256 << 10
	// A file's buffer shrinks with the budget, so that the buffers of a split stay a small part of it.
	minFileBufferBytes, maxFileBufferBytes = 256, 32 << 10
	fileBuffersPerBudget                   = 4096
)

// The budget belongs to the process, as its memory does.
var memoryLimit, memoryReserved atomic.Int64

func init() { LimitMemory(defaultMemoryLimit) }

// LimitMemory bounds the memory that all queries together may hold, and returns the bound before.
func LimitMemory(bytes int64) int64 {
	valuesize.ShareOf(bytes)
	return memoryLimit.Swap(bytes)
}

// shouldSpill reports whether an operator that holds so many bytes has had its share: half as much
// as is still free. One operator alone so takes a third of the budget, the next a third of the
// rest, and there is always room for a hash table to double and for other queries to start.
func shouldSpill(bytes int) bool {
	limit := memoryLimit.Load()
	return int64(bytes) > min(neverSpillBytes, limit/64) && int64(bytes) > (limit-memoryReserved.Load())/2
}

func fileBufferBytes() int {
	return int(min(max(memoryLimit.Load()/fileBuffersPerBudget, minFileBufferBytes), maxFileBufferBytes))
}

// account is the memory that one operator holds.
type account struct {
	run   *run
	bytes int
}

// grow fails when the budget is spent. An operator that can spill does so long before.
func (a *account) grow(bytes int) error {
	r := a.run
	if !r.memory.draw(bytes) {
		return errOutOfMemory("The query must hold more at once than it can get of")
	}
	a.bytes += bytes
	r.handledBytes, r.peakBytes = max(r.handledBytes, r.memory.held), max(r.peakBytes, r.memory.held)
	return nil
}

func (a *account) resize(bytes int) error { return a.grow(bytes - a.bytes) }

func (a *account) reset() {
	a.run.memory.draw(-a.bytes)
	a.bytes = 0
}

func (r *run) releaseMemory() {
	for _, a := range r.accounts {
		a.bytes = 0
	}
	r.memory.Release()
}

// batchBytes estimates what a copy of some rows would hold, with room to sort or chain them.
func batchBytes(columns []*types.Vector, rows types.Selection) int {
	const word = 8
	bytes := word * len(rows)
	for _, column := range columns {
		switch column.Type.Rep {
		case types.RepBool, types.RepInt, types.RepFloat:
			bytes += (word + 1) * len(rows)
		case types.RepDecimal, types.RepInterval:
			bytes += int(unsafe.Sizeof(decimal.Decimal{})+1) * len(rows)
		case types.RepText:
			texts := types.Data[string](column)
			for _, i := range rows {
				if bytes += 2*word + 1; !column.Nulls[i] {
					bytes += len(texts[i])
				}
			}
		default:
			for _, i := range rows {
				bytes += column.Get(int(i)).Bytes()
			}
		}
	}
	return bytes
}
