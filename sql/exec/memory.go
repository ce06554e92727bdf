package exec

import (
	"sync/atomic"
	"unsafe"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/decimal"
)

const (
	defaultMemoryLimit = 2 << 30
	// reservationBytes is the step in which a run draws on the budget. The first step is free, so
	// small statements neither contend for the budget nor starve when it is spent.
	reservationBytes = 1 << 20
	// opaqueValueBytes stands for the size of a document or a geometry.
	opaqueValueBytes = 256
)

// The budget belongs to the process, as its memory does.
var memoryLimit, memoryReserved atomic.Int64

func init() { LimitMemory(defaultMemoryLimit) }

// LimitMemory bounds the memory that all queries together may hold, and returns the bound before.
func LimitMemory(bytes int64) int64 { return memoryLimit.Swap(bytes) }

// account is the memory that one operator holds. A refusal to grow it is the point at which that
// operator could spill instead of failing.
type account struct {
	run   *run
	bytes int
}

func (a *account) grow(bytes int) error {
	r := a.run
	a.bytes += bytes
	r.held += bytes
	r.handledBytes = max(r.handledBytes, r.held)
	wanted := r.held/reservationBytes*reservationBytes - r.reserved
	if wanted <= 0 {
		return nil
	}
	r.reserved += wanted
	if limit := memoryLimit.Load(); memoryReserved.Add(int64(wanted)) > limit {
		return pgerr.New(pgerr.OutOfMemory, "out of memory").
			WithDetail("Running queries need more than the %d MB that they may hold together.", limit>>20)
	}
	return nil
}

func (a *account) resize(bytes int) error { return a.grow(bytes - a.bytes) }

func (a *account) reset() {
	a.run.held -= a.bytes
	a.bytes = 0
}

func (r *run) releaseMemory() {
	for _, a := range r.accounts {
		a.reset()
	}
	if r.reserved > 0 {
		memoryReserved.Add(int64(-r.reserved))
		r.reserved = 0
	}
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
				bytes += valueBytes(column.Get(int(i)))
			}
		}
	}
	return bytes
}

func valueBytes(value types.Value) int {
	bytes := int(unsafe.Sizeof(value)) + len(value.Text())
	var parts []types.Value
	switch value.Rep() {
	case types.RepArray:
		parts = types.As[*types.Array](value).Values
	case types.RepRecord:
		parts = types.As[*types.Record](value).Values
	case types.RepJSON, types.RepShape:
		bytes += opaqueValueBytes
	}
	for _, part := range parts {
		bytes += valueBytes(part)
	}
	return bytes
}
