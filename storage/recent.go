package storage

import (
	"hash/maphash"
	"sync/atomic"
)

// Together these bound the cache at about 4 MiB.
const (
	recentSlots    = 1 << 13
	maxRecentBytes = 512
)

// recentRecords spares Pebble the reads that come again soon: of a row once it has been locked, of a counter that every
// transaction updates, of the parent that each new row refers to. All views share it, without a lock.
//
// A key has one slot, which knows the last commit to have written any key of that slot. A record read at one position
// serves a view at another if neither is before that commit. The committer marks slots before it publishes, so no view
// shows a commit that they do not know of.
type recentRecords struct {
	seed  maphash.Seed
	slots [recentSlots]recentSlot
	// swept is the last commit that counts as having written to every slot.
	swept atomic.Uint64
}

type recentSlot struct {
	written atomic.Uint64
	record  atomic.Pointer[recentRecord]
}

// recentRecord is a Pebble key with the value that it had at a position.
type recentRecord struct {
	key, stored string
	at          Position
}

func newRecentRecords() *recentRecords { return &recentRecords{seed: maphash.MakeSeed()} }

func (r *recentRecords) slot(key []byte) *recentSlot {
	return &r.slots[maphash.Bytes(r.seed, key)%recentSlots]
}

// read returns a copy of what a view has under a Pebble key.
func (r *recentRecords) read(v *View, key []byte) (stored []byte, found bool, err error) {
	slot := r.slot(key)
	kept := slot.record.Load() // first, so that written is at least as new
	written := Position(max(slot.written.Load(), r.swept.Load()))
	if kept != nil && kept.key == string(key) && written <= min(kept.at, v.position) {
		return []byte(kept.stored), true, nil
	}
	if stored, found, err = getCopy(v.snap, key); found && err == nil && written <= v.position {
		slot.keep(key, stored, v.position)
	}
	return stored, found, err
}

func (s *recentSlot) keep(key, stored []byte, at Position) {
	if len(key)+len(stored) <= maxRecentBytes {
		both := string(key) + string(stored)
		s.record.Store(&recentRecord{both[:len(key)], both[len(key):], at})
	}
}

// write notes that a commit sets a key, or with nil deletes it. A record that has been read stays, with its new value.
func (r *recentRecords) write(key, stored []byte, at Position) {
	slot := r.slot(key)
	slot.written.Store(uint64(at))
	if kept := slot.record.Load(); stored != nil && kept != nil && kept.key == string(key) {
		slot.keep(key, stored, at)
	}
}

// sweep notes that a commit changes keys without naming each.
func (r *recentRecords) sweep(at Position) { r.swept.Store(uint64(at)) }
