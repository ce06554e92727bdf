package keyset

import (
	"math/bits"
	"math/rand/v2"
	"unsafe"
)

const (
	minSlots = 16
	// maxIdleSlots is the largest table that is cleared rather than dropped.
	maxIdleSlots = 1024
)

// scatter is random, so that no choice of keys can make a table slow.
var scatter = rand.Uint64()

// table is open-addressed, and at most half full.
type table struct {
	slots []slot
	shift uint8
	count int32
}

// slot holds a key's hash, or the key itself, and one more than its number; zero is a free slot.
type slot struct {
	tag  uint64
	next int32
}

// Len implements numbering.
func (t *table) Len() int { return int(t.count) }

// clear reports whether the table was small enough to keep.
func (t *table) clear() (kept bool) {
	kept = t.slots != nil && len(t.slots) <= maxIdleSlots
	if !kept {
		t.slots = nil
		t.resize(minSlots)
	}
	clear(t.slots)
	t.count = 0
	return kept
}

func (t *table) bytes() int { return len(t.slots) * int(unsafe.Sizeof(slot{})) }

// home multiplies by 2⁶⁴/φ, which spreads neighbouring integers evenly.
func (t *table) home(tag uint64) int {
	return int((tag ^ scatter) * 0x9E3779B97F4A7C15 >> (t.shift & 63))
}

// isLarge reports whether the table has outgrown the processor's nearer caches.
func (t *table) isLarge() bool { return t.bytes() > 512<<10 }

func (t *table) after(at int) int { return (at + 1) & (len(t.slots) - 1) }

// occupy gives a key the next number.
func (t *table) occupy(at int, tag uint64) int32 {
	t.count++
	t.slots[at] = slot{tag, t.count}
	if t.crowded() {
		t.resize(len(t.slots) * 2)
	}
	return t.count - 1
}

func (t *table) crowded() bool { return int(t.count)*2 > len(t.slots) }

func (t *table) resize(size int) {
	old := t.slots
	t.slots, t.shift = make([]slot, size), uint8(64-bits.TrailingZeros(uint(size)))
	for _, entry := range old {
		if entry.next != 0 {
			t.place(entry)
		}
	}
}

// place puts in a key that the table does not have.
func (t *table) place(entry slot) {
	at := t.home(entry.tag)
	for t.slots[at].next != 0 {
		at = t.after(at)
	}
	t.slots[at] = entry
}
