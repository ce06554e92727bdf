package inverted

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/freshetdb/freshet/storage/kv"
)

// segment reads one segment at a time.
type segment struct {
	source
	number, rows int
	spare        []bitmap
	key          []byte

	// directory is what is left of a record of the directory, from the row numbered listed on.
	directory []byte
	listed    int
}

func (s *segment) enter(number, rows int) { s.number, s.rows, s.directory = number, rows, nil }

// take gives an empty bitmap, to give back with release.
func (s *segment) take() bitmap {
	var b bitmap
	if last := len(s.spare) - 1; last >= 0 {
		b, s.spare = s.spare[last], s.spare[:last]
	}
	b = slices.Grow(b[:0], wordsFor(s.rows))[:wordsFor(s.rows)]
	clear(b)
	return b
}

func (s *segment) release(b bitmap) { s.spare = append(s.spare, b) }

// find adds to rows those that meet a query.
func (s *segment) find(q Query, rows bitmap) error {
	if err := s.stop(); err != nil {
		return err
	}
	switch {
	case q.kind == oneTerm:
		s.key = postingsKey(s.key[:0], s.number, q.start)
		record, found, err := s.Get(s.space, s.key)
		if !found || err != nil {
			return err
		}
		return rows.addPostings(record.Value)
	case q.kind == termRange:
		span := kv.Span{Start: postingsKey(nil, s.number, q.start), End: postingsKey(nil, s.number, q.end)}
		return s.each(span, func(record *kv.Record) error { return rows.addPostings(record.Value) })
	case q.need == 1:
		return s.findAny(q.parts, rows)
	case q.need == len(q.parts):
		return s.findAll(q.parts, rows)
	}
	return s.findAtLeast(q, rows)
}

func (s *segment) findAny(parts []Query, rows bitmap) error {
	for _, part := range parts {
		if err := s.find(part, rows); err != nil {
			return err
		}
	}
	return nil
}

func (s *segment) findAll(parts []Query, rows bitmap) error {
	common, one := s.take(), s.take()
	defer s.release(common)
	defer s.release(one)
	err := s.find(parts[0], common)
	for i := 1; err == nil && i < len(parts) && !common.isEmpty(); i++ {
		clear(one)
		err = s.find(parts[i], one)
		common.keep(one)
	}
	rows.add(common)
	return err
}

func (s *segment) findAtLeast(q Query, rows bitmap) error {
	counts, one := make(tally, bits.Len(uint(len(q.parts)))), s.take()
	defer s.release(one)
	for i := range counts {
		counts[i] = s.take()
		defer s.release(counts[i])
	}
	for _, part := range q.parts {
		clear(one)
		if err := s.find(part, one); err != nil {
			return err
		}
		counts.add(one)
	}
	counts.addReaching(rows, q.need)
	return nil
}

// rowKey gives the key of a row. Rows must be asked for in order.
func (s *segment) rowKey(row int) (key []byte, err error) {
	if len(s.directory) == 0 || row/directoryRows != s.listed/directoryRows {
		s.key = directoryKey(s.key[:0], s.number, row/directoryRows)
		record, _, err := s.Get(s.space, s.key)
		if err != nil {
			return nil, err
		}
		s.directory, s.listed = record.Value, row-row%directoryRows
	}
	for ; s.listed <= row; s.listed++ {
		size, n := binary.Uvarint(s.directory)
		if n <= 0 || size > uint64(len(s.directory)-n) {
			return nil, errMalformed
		}
		key, s.directory = s.directory[n:][:size:size], s.directory[n:][size:]
	}
	return key, nil
}
