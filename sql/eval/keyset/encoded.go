package keyset

import (
	"encoding/binary"
	"hash/maphash"
	"slices"

	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/decimal"
)

// minRowsForMemo is the smallest batch that repays starting a memo.
const minRowsForMemo = 32

var seed = maphash.MakeSeed()

// encoded holds keys of any columns, each as one string of bytes.
type encoded struct {
	table
	// Key n is keys[ends[n]:ends[n+1]].
	keys []byte
	ends []int

	columns []column
	memo    memo
	// batch has the keys of probes, end to end.
	batch  []byte
	probes []probe
	places []int
}

type probe struct {
	tag uint64
	end int
}

// column is a key column and, for the types that need no encoder, its values in the current batch.
type column struct {
	typ     *types.Type
	isText  bool
	vector  *types.Vector
	numbers []int64
	texts   []string
}

// memo remembers the numbers of a lone key column's codes.
type memo struct {
	book *types.Codebook
	// numbers[code+1] is two more than a number or Absent, or zero if that is not known.
	numbers []int32
	// hasAbsent is set if some of them may be wrong once a key has been added.
	hasAbsent bool
}

func newEncoded(keyTypes []*types.Type) *encoded {
	s := &encoded{columns: make([]column, len(keyTypes))}
	for i, t := range keyTypes {
		s.columns[i] = column{typ: t, isText: types.SameKeys(t, types.Text) || t == types.UUID}
	}
	return s
}

func (s *encoded) Reset() {
	if !s.clear() {
		s.keys, s.ends = nil, nil
	}
	s.keys, s.ends, s.memo = s.keys[:0], append(s.ends[:0], 0), memo{}
}

func (s *encoded) Bytes() int { return s.bytes() + cap(s.keys) + 8*cap(s.ends) + 4*cap(s.memo.numbers) }

func (s *encoded) fork() numbering {
	return &encoded{table: s.table, keys: s.keys, ends: s.ends, columns: slices.Clone(s.columns)}
}

func (s *encoded) number(keys []*types.Vector, rows types.Selection, ids []int32, add bool) {
	for i := range s.columns {
		s.columns[i].load(keys[i])
	}
	if add && s.memo.hasAbsent {
		s.memo = memo{numbers: s.memo.numbers[:0]}
	}
	if len(s.columns) == 1 && keys[0].Book != nil && (len(rows) >= minRowsForMemo || keys[0].Book == s.memo.book) {
		s.numberCodes(keys[0], rows, ids, add)
		return
	}
	s.batch, s.probes = s.batch[:0], s.probes[:0]
	for _, i := range rows {
		start := len(s.batch)
		s.batch = s.appendKey(s.batch, i)
		s.probes = append(s.probes, probe{maphash.Bytes(seed, s.batch[start:]), len(s.batch)})
	}
	s.warm()
	start := 0
	for n, p := range s.probes {
		ids[rows[n]], start = s.numberKey(s.batch[start:p.end], p.tag, add), p.end
	}
}

// warm reads, level by level, what the batch's probes will. In loops without branches the processor
// waits for many cache misses at once, where a probe would wait for its three in turn.
func (s *encoded) warm() {
	if !s.isLarge() || len(s.keys) == 0 {
		return
	}
	s.places = types.Resized(s.places, len(s.probes))
	for n, p := range s.probes {
		s.places[n] = int(s.slots[s.home(p.tag)].next)
	}
	for n, next := range s.places {
		s.places[n] = s.ends[next]
	}
	for n, end := range s.places {
		s.places[n] = int(s.keys[max(end, 1)-1])
	}
}

func (s *encoded) numberCodes(keys *types.Vector, rows types.Selection, ids []int32, add bool) {
	if s.memo.book != keys.Book {
		s.memo = memo{book: keys.Book, numbers: s.memo.numbers[:0]}
	}
	codes, numbers := keys.Codes, s.memo.numbers
	for _, i := range rows {
		at := int(codes[i]) + 1
		if at >= len(numbers) {
			numbers = append(numbers, make([]int32, at+1-len(numbers))...)
		}
		if numbers[at] == 0 {
			s.batch = s.appendKey(s.batch[:0], i)
			id := s.numberKey(s.batch, maphash.Bytes(seed, s.batch), add)
			numbers[at], s.memo.hasAbsent = id+2, s.memo.hasAbsent || id == Absent
		}
		ids[i] = numbers[at] - 2
	}
	s.memo.numbers = numbers
}

func (s *encoded) numberKey(key []byte, tag uint64, add bool) int32 {
	at := s.home(tag)
	for ; s.slots[at].next != 0; at = s.after(at) {
		if next := s.slots[at].next; s.slots[at].tag == tag &&
			string(s.keys[s.ends[next-1]:s.ends[next]]) == string(key) {
			return next - 1
		}
	}
	if !add {
		return Absent
	}
	s.keys = append(types.Grow(s.keys, len(key)), key...)
	s.ends = append(types.Grow(s.ends, 1), len(s.keys))
	return s.occupy(at, tag)
}

func (c *column) load(vector *types.Vector) {
	c.vector = vector
	switch {
	case c.isText:
		c.texts = types.Data[string](vector)
	case c.typ.Rep == types.RepInt:
		c.numbers = types.Data[int64](vector)
	}
}

// appendKey needs only to tell keys apart, which is cheaper than keeping their order.
func (s *encoded) appendKey(key []byte, row int32) []byte {
	for i := range s.columns {
		switch c := &s.columns[i]; {
		case c.vector.Nulls[row]:
			key = append(key, 0)
		case c.isText:
			key = append(binary.AppendUvarint(key, uint64(len(c.texts[row]))+1), c.texts[row]...)
		case c.typ.Rep == types.RepInt:
			key = binary.LittleEndian.AppendUint64(append(key, 1), uint64(c.numbers[row]))
		case c.typ.Rep == types.RepDecimal:
			key = types.Data[decimal.Decimal](c.vector)[row].AppendIdentity(append(key, 1))
		default:
			key = c.vector.AppendKey(append(key, 1), int(row))
		}
	}
	return key
}
