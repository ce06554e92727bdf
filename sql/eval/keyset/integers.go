package keyset

import (
	"math"
	"math/bits"

	"github.com/freshetdb/freshet/sql/types"
)

// maxSpacing is how far apart keys may lie on average, for an array to take no more memory than a table might.
const maxSpacing = 8

// integers holds keys of one integer. While they lie close together, as ids and dates do, they index an array.
// Otherwise each is its own tag in the table.
type integers struct {
	table
	null            int32
	least, greatest int64
	// direct, unless it is nil, has one more than the number of each key from base on, and the table has no slots.
	direct []int32
	base   int64
}

func (s *integers) Reset() {
	s.clear()
	s.null, s.least, s.greatest, s.direct = Absent, math.MaxInt64, math.MinInt64, nil
}

func (s *integers) Bytes() int      { return s.bytes() + 4*len(s.direct) }
func (s *integers) fork() numbering { return s }

func (s *integers) number(keys []*types.Vector, rows types.Selection, ids []int32, add bool) {
	values, nulls := types.Data[int64](keys[0]), keys[0].Nulls
	for _, i := range rows {
		key, id := values[i], int32(Absent)
		switch offset := uint64(key - s.base); {
		case nulls[i]:
			id = s.null
		case offset < uint64(len(s.direct)):
			id = s.direct[offset] - 1
		case s.direct == nil:
			at := s.home(uint64(key))
			for s.slots[at].tag != uint64(key) && s.slots[at].next != 0 {
				at = s.after(at)
			}
			id = s.slots[at].next - 1
		}
		if id == Absent && add {
			id = s.add(key, nulls[i])
		}
		ids[i] = id
	}
}

func (s *integers) add(key int64, isNull bool) int32 {
	s.count++
	if isNull {
		s.null = s.count - 1
		return s.null
	}
	s.least, s.greatest = min(s.least, key), max(s.greatest, key)
	if s.direct == nil && s.crowded() || s.direct != nil && uint64(key-s.base) >= uint64(len(s.direct)) {
		s.rearrange()
	}
	s.put(key, s.count)
	return s.count - 1
}

func (s *integers) put(key int64, next int32) {
	if s.direct != nil {
		s.direct[key-s.base] = next
	} else {
		s.place(slot{uint64(key), next})
	}
}

// rearrange moves the keys to an array or a table that has room to spare.
func (s *integers) rearrange() {
	slots, direct, base := s.slots, s.direct, s.base
	s.slots, s.direct = nil, nil
	if reach := uint64(s.greatest - s.least); reach < maxSpacing*uint64(s.count) {
		s.direct, s.base = make([]int32, 2*reach+2), s.least-int64(reach/2)
	} else {
		s.resize(2 << bits.Len32(uint32(s.count)))
	}
	for _, entry := range slots {
		if entry.next != 0 {
			s.put(int64(entry.tag), entry.next)
		}
	}
	for offset, next := range direct {
		if next != 0 {
			s.put(base+int64(offset), next)
		}
	}
}
