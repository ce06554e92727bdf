package sort

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/freshetdb/freshet/sql/exec/flow"
	"github.com/freshetdb/freshet/sql/types"
)

const (
	// sortBytesPerRow covers a row's two sort entries and the end of its key.
	sortBytesPerRow = 40
	// minRowsForRadix is where counting starts to beat comparing.
	minRowsForRadix = 256
	// maxRadixDepth, in bytes, bounds the recursion into keys that have a long start in common.
	maxRadixDepth = 256
)

// keyList is byte strings laid end to end, none a prefix of another.
type keyList struct {
	data []byte
	ends []int
	// touched keeps the compiler from dropping the reads that only warm the processor's cache.
	touched byte
}

func (l *keyList) reset() { l.data, l.ends = l.data[:0], l.ends[:0] }

// reserve makes room for so many more keys, of the length that they have had so far.
func (l *keyList) reserve(keys int) {
	l.data, l.ends = types.Grow(l.data, keys*(len(l.data)/max(len(l.ends), keys, 1))), types.Grow(l.ends, keys)
}

func (l *keyList) at(i int32) []byte {
	if i == 0 {
		return l.data[:l.ends[0]]
	}
	return l.data[l.ends[i-1]:l.ends[i]]
}

func (l *keyList) dropLast() {
	last := len(l.ends) - 1
	l.data, l.ends = l.data[:len(l.data)-len(l.at(int32(last)))], l.ends[:last]
}

// word is the eight bytes of a key from depth on, padded with zeros.
func (l *keyList) word(i int32, depth int) uint64 {
	key := l.at(i)[depth:]
	if len(key) >= 8 {
		return binary.BigEndian.Uint64(key)
	}
	var padded [8]byte
	copy(padded[:], key)
	return binary.BigEndian.Uint64(padded[:])
}

// radixSort orders keys stably, eight bytes at a time: all of them by their first word, then each
// run of ties by the next. Words travel with the entries, so sorting does not chase pointers.
type radixSort struct {
	run            *flow.Run
	keys           *keyList
	entries, spare []sortEntry
	order          []int32
}

type sortEntry struct {
	word uint64
	row  int32
}

func (r *radixSort) sort(run *flow.Run, keys *keyList) ([]int32, error) {
	r.run, r.keys = run, keys
	r.entries, r.order = flow.Zeroed(r.entries, len(keys.ends)), flow.Zeroed(r.order, len(keys.ends))
	for i := range r.entries {
		r.entries[i].row = int32(i)
	}
	err := r.sortFrom(r.entries, 0)
	for i, entry := range r.entries {
		r.order[i] = entry.row
	}
	return r.order, err
}

// sortFrom orders entries whose keys agree up to depth.
func (r *radixSort) sortFrom(entries []sortEntry, depth int) error {
	if len(entries) < 2 || len(r.keys.at(entries[0].row)) <= depth {
		return nil
	}
	var differing uint64
	for i := range entries {
		entries[i].word = r.keys.word(entries[i].row, depth)
		differing |= entries[i].word ^ entries[0].word
	}
	if len(entries) < minRowsForRadix || depth >= maxRadixDepth {
		r.sortByComparing(entries, depth)
		return r.run.Tick(0)
	}
	if err := r.sortByWord(entries, differing); err != nil {
		return err
	}
	for start, end := 0, 0; start < len(entries); start = end {
		for end < len(entries) && entries[end].word == entries[start].word {
			end++
		}
		if err := r.sortFrom(entries[start:end], depth+8); err != nil {
			return err
		}
	}
	return nil
}

func (r *radixSort) sortByComparing(entries []sortEntry, depth int) {
	slices.SortFunc(entries, func(a, b sortEntry) int {
		if a.word != b.word {
			return cmp.Compare(a.word, b.word)
		}
		return cmp.Or(bytes.Compare(r.keys.at(a.row)[depth:], r.keys.at(b.row)[depth:]), cmp.Compare(a.row, b.row))
	})
}

// sortByWord makes a counting pass for each byte in which the words differ, the lowest first.
func (r *radixSort) sortByWord(entries []sortEntry, differing uint64) error {
	r.spare = slices.Grow(r.spare[:0], len(entries))
	from, to := entries, r.spare[:len(entries)]
	for shift := 0; shift < 64; shift += 8 {
		if byte(differing>>shift) == 0 {
			continue
		}
		if err := r.run.Tick(0); err != nil {
			return err
		}
		var starts [256]int
		for _, entry := range from {
			starts[byte(entry.word>>shift)]++
		}
		total := 0
		for digit, n := range starts {
			starts[digit], total = total, total+n
		}
		for _, entry := range from {
			digit := byte(entry.word >> shift)
			to[starts[digit]] = entry
			starts[digit]++
		}
		from, to = to, from
	}
	copy(entries, from)
	return nil
}
