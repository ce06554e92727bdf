package keyset

import (
	"math/bits"
	"slices"

	"github.com/freshetdb/freshet/sql/types"
)

// maxTupleColumns is the widest key for which a set for each column pays.
const maxTupleColumns = 4

// tuples holds keys of a few columns as a word for each: an integer itself, or the number that any other value has in
// its column's own set. It works a column at a time, and so gains from codes. A tag's low bits say which are NULL.
type tuples struct {
	table
	// parts is nil for an integer column.
	parts []numbering
	// Key n is words[n*len(parts):][:len(parts)]. probes and tags are the same for the current batch's positions.
	words, probes, tags []uint64
	ids                 []int32
}

func newTuples(keyTypes []*types.Type) *tuples {
	s := &tuples{parts: make([]numbering, len(keyTypes))}
	for c, t := range keyTypes {
		if t.Rep != types.RepInt {
			s.parts[c] = newEncoded(keyTypes[c : c+1])
		}
	}
	return s
}

func (s *tuples) Reset() {
	s.words = s.words[:0]
	if !s.clear() {
		s.words = nil
	}
	for _, part := range s.parts {
		if part != nil {
			part.Reset()
		}
	}
}

func (s *tuples) Bytes() int {
	bytes := s.bytes() + 8*cap(s.words)
	for _, part := range s.parts {
		if part != nil {
			bytes += part.Bytes()
		}
	}
	return bytes
}

func (s *tuples) fork() numbering {
	forked := &tuples{table: s.table, words: s.words, parts: slices.Clone(s.parts)}
	for c, part := range s.parts {
		if part != nil {
			forked.parts[c] = part.fork()
		}
	}
	return forked
}

func (s *tuples) number(keys []*types.Vector, rows types.Selection, ids []int32, add bool) {
	width := len(s.parts)
	s.probes, s.tags = types.Resized(s.probes, len(ids)*width), types.Resized(s.tags, len(ids))
	clear(s.tags)
	for c, part := range s.parts {
		if part == nil {
			s.loadIntegers(c, keys[c], rows)
		} else {
			s.ids = types.Resized(s.ids, len(ids))
			part.number(keys[c:c+1], rows, s.ids, add)
			s.loadNumbers(c, rows)
		}
	}
	if s.isLarge() { // as in encoded.warm
		for _, i := range rows {
			ids[i] = s.slots[s.home(s.tags[i])].next
		}
		for _, i := range rows {
			ids[i] = int32(s.words[int(max(ids[i], 1)-1)*width])
		}
	}
	for _, i := range rows {
		tag, probe := s.tags[i], s.probes[int(i)*width:][:width]
		at := s.home(tag)
		for s.slots[at].next != 0 && (s.slots[at].tag != tag ||
			!slices.Equal(probe, s.words[int(s.slots[at].next-1)*width:][:width])) {
			at = s.after(at)
		}
		ids[i] = s.slots[at].next - 1
		if ids[i] == Absent && add {
			s.words, ids[i] = append(types.Grow(s.words, width), probe...), s.occupy(at, tag)
		}
	}
}

func (s *tuples) loadIntegers(c int, column *types.Vector, rows types.Selection) {
	values, width := types.Data[int64](column), len(s.parts)
	for _, i := range rows {
		word, tag := uint64(values[i]), s.tags[i]
		if column.Nulls[i] {
			word, tag = 0, tag|1<<c
		}
		s.probes[int(i)*width+c], s.tags[i] = word, mix(tag, word)
	}
}

func (s *tuples) loadNumbers(c int, rows types.Selection) {
	width := len(s.parts)
	for _, i := range rows {
		word := uint64(s.ids[i])
		s.probes[int(i)*width+c], s.tags[i] = word, mix(s.tags[i], word)
	}
}

// mix folds a word into a tag, and leaves its low bits alone.
func mix(tag, word uint64) uint64 {
	const nullBits = 1<<maxTupleColumns - 1
	high, low := bits.Mul64(tag^word^scatter, 0xA0761D6478BD642F)
	return (high^low)&^nullBits | tag&nullBits
}
