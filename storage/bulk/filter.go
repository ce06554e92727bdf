package bulk

import (
	"hash/maphash"
	"math/bits"
)

// keyFilter is a Bloom filter in which a key sets one bit in each word of one cache line. It is wrong about one time
// in a thousand, which spares work in random key order from reading every section for every row.
type keyFilter [][filterLineBytes / 8]uint64

const (
	filterLineBytes   = 64
	filterKeysPerLine = 32
)

var filterSeed = maphash.MakeSeed()

func hashKey(key []byte) uint64 { return maphash.Bytes(filterSeed, key) }

// line picks by all of a hash, mixed, since the eight bit numbers leave too little of it for a large filter.
func (f keyFilter) line(hash uint64) *[filterLineBytes / 8]uint64 {
	const golden = 0x9E3779B97F4A7C15
	n, _ := bits.Mul64(hash*golden, uint64(len(f)))
	return &f[n]
}

func (f keyFilter) add(hash uint64) {
	line := f.line(hash)
	for i := range line {
		line[i] |= 1 << (hash >> (6 * i) & 63)
	}
}

func (f keyFilter) mayHold(hash uint64) bool {
	if f == nil {
		return true
	}
	for i, word := range f.line(hash) {
		if word&(1<<(hash>>(6*i)&63)) == 0 {
			return false
		}
	}
	return true
}
