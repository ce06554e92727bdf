package storage

import "hash/maphash"

// keyFilter is a Bloom filter in which a key sets one bit in each word of one cache line. It is wrong about one time
// in a thousand, which spares a load in random key order from reading every section for every row.
type keyFilter [][filterLineBytes / 8]uint64

const (
	filterLineBytes   = 64
	filterKeysPerLine = 32
)

var filterSeed = maphash.MakeSeed()

func hashKey(key []byte) uint64 { return maphash.Bytes(filterSeed, key) }

func newKeyFilter(keys int) keyFilter { return make(keyFilter, keys/filterKeysPerLine+1) }

// line picks by the top 16 bits of a hash, leaving 48 for the eight bit numbers.
func (f keyFilter) line(hash uint64) *[filterLineBytes / 8]uint64 {
	return &f[(hash>>48)*uint64(len(f))>>16]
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
