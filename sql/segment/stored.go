package segment

import (
	"bytes"
	"hash/maphash"

	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/jsonb"
)

// stored keeps values end to end: texts as they are, jsonb as it prints, and any other type in its form on disk.
type stored struct {
	data    string
	lengths packed
	// firsts is nil unless many values repeat. Then it has the first row with each row's value, and data has only
	// those.
	firsts *packed
}

func packStored(v *types.Vector, rows int, s *scratch) values {
	data, ends := s.stored[:0], s.integers[0][:rows]
	for i := range ends {
		switch {
		case v.Nulls[i]:
		case v.Type.Rep == types.RepText:
			data = append(data, types.Data[string](v)[i]...)
		case v.Type.Rep == types.RepJSON:
			data = types.Data[*jsonb.Value](v)[i].Append(data)
		default:
			data = v.AppendStored(data, i)
		}
		ends[i] = int64(len(data))
	}
	s.stored = data
	result, firsts := &stored{}, s.findFirsts(data, ends, v.Nulls)
	if firsts != nil {
		result.firsts = new(packIntegers(firsts, noNulls[:]))
	}
	kept, start := 0, int64(0)
	for i, end := range ends {
		ends[i] = 0
		if firsts == nil || firsts[i] == int64(i) {
			ends[i] = int64(copy(data[kept:], data[start:end]))
		}
		kept, start = kept+int(ends[i]), end
	}
	result.data, result.lengths = string(data[:kept]), packIntegers(ends, noNulls[:])
	return result
}

var seed = maphash.MakeSeed()

// findFirsts gives up, with nil, as soon as too few values repeat. A NULL is its own first.
func (s *scratch) findFirsts(data []byte, ends []int64, nulls []bool) []int64 {
	const grace = 128
	value := func(row int) []byte {
		if row == 0 {
			return data[:ends[0]]
		}
		return data[ends[row-1]:ends[row]]
	}
	clear(s.seen)
	if s.seen == nil {
		s.seen = map[uint64]int32{}
	}
	firsts := s.integers[1][:len(ends)]
	for i := range firsts {
		firsts[i] = int64(i)
		if nulls[i] {
			continue
		}
		hash := maphash.Bytes(seed, value(i))
		if first, seen := s.seen[hash]; seen && bytes.Equal(value(int(first)), value(i)) {
			firsts[i] = int64(first)
			continue
		}
		s.seen[hash] = int32(i)
		if len(s.seen) > grace+i/3 {
			return nil
		}
	}
	return firsts
}

func (v *stored) bytes() int {
	if v.firsts == nil {
		return len(v.data) + v.lengths.bytes()
	}
	return len(v.data) + v.lengths.bytes() + v.firsts.bytes()
}

func (v *stored) unpack(out *types.Vector, s *scratch) error {
	all := types.All(out.Len())
	if v.firsts == nil {
		return v.load(out, all, s)
	}
	firsts := s.integers[1][:out.Len()]
	v.firsts.widen(firsts)
	s.distinct = s.distinct[:0]
	for i, first := range firsts {
		out.Codes[i] = int32(first)
		if first == int64(i) {
			s.distinct = append(s.distinct, int32(i))
		}
	}
	if err := v.load(out, s.distinct, s); err != nil {
		return err
	}
	out.GatherAt(out, out.Codes, all)
	out.Book = new(types.Codebook) // the codes hold for this batch alone
	return nil
}

// load fills the rows that data has.
func (v *stored) load(out *types.Vector, rows types.Selection, s *scratch) error {
	rest, lengths := v.data, s.integers[0][:out.Len()]
	v.lengths.widen(lengths)
	if out.Type.Rep == types.RepText {
		texts := types.Data[string](out)
		for _, i := range rows {
			texts[i], rest = rest[:lengths[i]], rest[lengths[i]:]
		}
		return nil
	}
	for _, i := range rows {
		switch form := rest[:lengths[i]]; {
		case out.Nulls[i]:
		case out.Type.Rep == types.RepJSON:
			types.Data[*jsonb.Value](out)[i] = jsonb.Reopen(form)
		default:
			if err := out.LoadStored(int(i), form); err != nil {
				return err
			}
		}
		rest = rest[lengths[i]:]
	}
	return nil
}
