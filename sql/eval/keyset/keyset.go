// Package keyset numbers the distinct rows of some key columns, in order of first appearance. It is
// the hash table behind grouping, joins, set operations and IN.
//
// Keys are equal when their key encodings are, so NULL equals NULL: a caller that thinks otherwise
// leaves those rows out.
package keyset

import (
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"
	"slices"
	"unsafe"

	"github.com/freshetdb/freshet/sql/types"
)

// Absent is the number of a key that is not in the set.
const Absent = -1

const (
	minSlots = 16
	// maxIdleSlots is the largest table that Reset clears rather than drops.
	maxIdleSlots = 1024
)

// Both are random, so that no choice of keys can make the table slow.
var (
	seed    = maphash.MakeSeed()
	scatter = rand.Uint64()
)

// Set is an open-addressed table that is at most half full.
type Set struct {
	columns []column
	// integer is set when the key is one integer, which is then its own tag and is not stored.
	integer bool
	null    int32

	slots []slot
	shift uint8
	count int32
	// Key n is keys[ends[n]:ends[n+1]].
	keys []byte
	ends []int
	key  []byte
}

// slot holds a key's hash, or the key itself, and one more than its number; zero is a free slot.
type slot struct {
	tag  uint64
	next int32
}

// column is a key column and, for the types that need no encoder, its values in the current batch.
type column struct {
	typ     *types.Type
	isText  bool
	vector  *types.Vector
	numbers []int64
	texts   []string
}

// New makes an empty set of keys of these types.
func New(keyTypes ...*types.Type) *Set {
	s := &Set{columns: make([]column, len(keyTypes)), integer: len(keyTypes) == 1 && keyTypes[0].Rep == types.RepInt}
	for i, t := range keyTypes {
		s.columns[i] = column{typ: t, isText: types.SameKeys(t, types.Text)}
	}
	s.Reset()
	return s
}

// Reset empties the set.
func (s *Set) Reset() {
	if s.slots == nil || len(s.slots) > maxIdleSlots {
		s.slots, s.keys, s.ends = nil, nil, nil
		s.resize(minSlots)
	}
	clear(s.slots)
	s.count, s.null, s.keys, s.ends = 0, Absent, s.keys[:0], append(s.ends[:0], 0)
}

// Len is the number of distinct keys.
func (s *Set) Len() int { return int(s.count) }

// Bytes is the memory that the set holds.
func (s *Set) Bytes() int {
	return len(s.slots)*int(unsafe.Sizeof(slot{})) + cap(s.keys) + cap(s.ends)*bits.UintSize/8
}

// Add puts the selected rows in the set. It returns each one's number, at the row's position, in
// ids if that is large enough.
func (s *Set) Add(keys []*types.Vector, rows types.Selection, ids []int32) []int32 {
	return s.number(keys, rows, ids, true)
}

// Find is Add without the adding.
func (s *Set) Find(keys []*types.Vector, rows types.Selection, ids []int32) []int32 {
	return s.number(keys, rows, ids, false)
}

func (s *Set) number(keys []*types.Vector, rows types.Selection, ids []int32, add bool) []int32 {
	ids = slices.Grow(ids[:0], rows.Span())[:rows.Span()]
	if s.integer {
		s.numberIntegers(keys[0], rows, ids, add)
		return ids
	}
	for i := range s.columns {
		s.columns[i].load(keys[i])
	}
	for _, i := range rows {
		ids[i] = s.numberKey(s.encode(i), add)
	}
	return ids
}

func (s *Set) numberIntegers(keys *types.Vector, rows types.Selection, ids []int32, add bool) {
	values := types.Data[int64](keys)
	for _, i := range rows {
		if keys.Nulls[i] {
			if add && s.null == Absent {
				s.null = s.count
				s.count++
			}
			ids[i] = s.null
			continue
		}
		tag := uint64(values[i])
		at := s.home(tag)
		for s.slots[at].tag != tag && s.slots[at].next != 0 {
			at = (at + 1) & (len(s.slots) - 1)
		}
		if ids[i] = s.slots[at].next - 1; ids[i] == Absent && add {
			ids[i] = s.occupy(at, tag)
		}
	}
}

func (s *Set) numberKey(key []byte, add bool) int32 {
	tag := maphash.Bytes(seed, key)
	at := s.home(tag)
	for ; s.slots[at].next != 0; at = (at + 1) & (len(s.slots) - 1) {
		if next := s.slots[at].next; s.slots[at].tag == tag && string(s.keys[s.ends[next-1]:s.ends[next]]) == string(key) {
			return next - 1
		}
	}
	if !add {
		return Absent
	}
	s.keys = append(s.keys, key...)
	s.ends = append(s.ends, len(s.keys))
	return s.occupy(at, tag)
}

// home multiplies by 2⁶⁴/φ, which spreads neighbouring integers evenly.
func (s *Set) home(tag uint64) int {
	return int((tag ^ scatter) * 0x9E3779B97F4A7C15 >> (s.shift & 63))
}

func (s *Set) occupy(at int, tag uint64) int32 {
	s.count++
	s.slots[at] = slot{tag, s.count}
	if int(s.count)*2 > len(s.slots) {
		s.resize(len(s.slots) * 2)
	}
	return s.count - 1
}

func (s *Set) resize(size int) {
	old := s.slots
	s.slots, s.shift = make([]slot, size), uint8(64-bits.TrailingZeros(uint(size)))
	for _, entry := range old {
		if entry.next == 0 {
			continue
		}
		at := s.home(entry.tag)
		for s.slots[at].next != 0 {
			at = (at + 1) & (size - 1)
		}
		s.slots[at] = entry
	}
}

func (c *column) load(vector *types.Vector) {
	switch c.vector = vector; {
	case c.isText:
		c.texts = types.Data[string](vector)
	case c.typ.Rep == types.RepInt:
		c.numbers = types.Data[int64](vector)
	}
}

// encode needs only to tell keys apart, which is cheaper than keeping their order.
func (s *Set) encode(row int32) []byte {
	key := s.key[:0]
	for i := range s.columns {
		switch c := &s.columns[i]; {
		case c.vector.Nulls[row]:
			key = append(key, 0)
		case c.isText:
			key = append(binary.AppendUvarint(key, uint64(len(c.texts[row]))+1), c.texts[row]...)
		case c.typ.Rep == types.RepInt:
			key = binary.LittleEndian.AppendUint64(append(key, 1), uint64(c.numbers[row]))
		default:
			key = c.vector.AppendKey(append(key, 1), int(row))
		}
	}
	s.key = key
	return key
}
