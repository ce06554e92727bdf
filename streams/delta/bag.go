package delta

import (
	"unsafe"

	"github.com/freshetdb/freshet/internal/memory"
)

const (
	// entryOverheadBytes is about what holding a row takes beyond the row itself.
	entryOverheadBytes = 160
	// maxHeldBytes is about the most that an operator holds back.
	maxHeldBytes = 4 << 20
)

// Change is a stored row with a weight, and the key under which it is filed. No key is a prefix of another.
type Change struct {
	Key, Row []byte
	Weight   int64
}

// holding is the memory that something holds back, and can let go of at any time.
type holding struct{ bytes, paid int }

// crowded pays for what is held, or reports that it should be let go.
func (h *holding) crowded(account *memory.Account, limit int) bool {
	if h.bytes > limit || account.Grow(h.bytes-h.paid) != nil {
		return true
	}
	h.paid = h.bytes
	return false
}

func (h *holding) release(account *memory.Account) {
	account.Shrink(h.paid)
	*h = holding{}
}

// bag adds up the weights of equal rows, so that a row that came and went is no change at all. Its user may keep a
// note with each. The zero bag is empty.
type bag[Note any] struct {
	holding
	// entries are in the order in which their rows first came.
	entries   []entry[Note]
	positions map[string]int
	scratch   []byte
}

type entry[Note any] struct {
	Change
	note Note
}

// add copies a change.
func (b *bag[Note]) add(change Change, note Note) {
	b.scratch = append(append(b.scratch[:0], change.Key...), change.Row...)
	if position, found := b.positions[string(b.scratch)]; found {
		b.entries[position].Weight += change.Weight
		return
	}
	if b.positions == nil {
		b.positions = map[string]int{}
	}
	both, split := append(make([]byte, 0, len(b.scratch)), b.scratch...), len(change.Key)
	b.positions[unsafe.String(unsafe.SliceData(both), len(both))] = len(b.entries) // both is never written again
	b.entries = append(b.entries, entry[Note]{Change{both[:split:split], both[split:], change.Weight}, note})
	b.bytes += len(both) + entryOverheadBytes
}

// drain empties the bag, and gives the entries that have a weight: those of rows that went, and then the others.
func (b *bag[Note]) drain(account *memory.Account) (drained []entry[Note]) {
	for _, sign := range [...]int64{-1, 1} {
		for _, e := range b.entries {
			if e.Weight*sign > 0 {
				drained = append(drained, e)
			}
		}
	}
	b.release(account)
	b.entries, b.positions = nil, nil
	return drained
}
