package delta

import (
	"hash/maphash"
	"slices"

	"github.com/freshetdb/freshet/internal/memory"
)

const (
	// The first level of a filter has firstLevelWords, each next one four times as many, and the last 64 MiB.
	firstLevelWords, maxFilterLevels = 512, 8
	keysPerWord                      = 4
)

// KeyFilter is a Bloom filter of the keys that have been written to a state since it was empty. Nearly every row of a
// load is new to its operator, and the filter spares it the search that would find that out. A nil filter knows nothing.
type KeyFilter struct {
	seed   maphash.Seed
	levels [][]uint64
	// room is how many more keys the last level should take. One that cannot be followed fills up, and helps less.
	room   int
	memory memory.Account
}

// NewKeyFilter makes the filter of an empty state. It must be closed.
func NewKeyFilter() *KeyFilter {
	return &KeyFilter{
		seed: maphash.MakeSeed(), levels: [][]uint64{make([]uint64, firstLevelWords)},
		room: firstLevelWords * keysPerWord, memory: memory.Streams.Account(),
	}
}

// Close gives back the memory of a filter, which may be nil.
func (f *KeyFilter) Close() {
	if f != nil {
		f.memory.Release()
	}
}

// place gives the bits that stand for a key, and a number that picks their word.
func (f *KeyFilter) place(key []byte) (bits, word uint64) {
	hash := maphash.Bytes(f.seed, key)
	for range 5 {
		bits, hash = bits|1<<(hash&63), hash>>6
	}
	return bits, hash
}

func (f *KeyFilter) add(key []byte) {
	if f == nil {
		return
	}
	last := f.levels[len(f.levels)-1]
	bits, word := f.place(key)
	last[word&uint64(len(last)-1)] |= bits
	f.room--
	if words := 4 * len(last); f.room == 0 && len(f.levels) < maxFilterLevels && f.memory.GrowIfFree(8*words) {
		f.levels, f.room = append(f.levels, make([]uint64, words)), words*keysPerWord
	}
}

// lacks reports that a key has surely not been written.
func (f *KeyFilter) lacks(key []byte) bool {
	if f == nil {
		return false
	}
	bits, word := f.place(key)
	return !slices.ContainsFunc(f.levels, func(level []uint64) bool {
		return level[word&uint64(len(level)-1)]&bits == bits
	})
}
