package inverted

import (
	"bytes"
	"errors"
	"slices"

	"github.com/freshetdb/freshet/storage/kv"
)

const (
	// maxCursors bounds the terms that one search reads side by side. The rows of the others, and those of ranges, are
	// gathered beforehand, up to maxGatheredBytes.
	maxCursors       = 64
	maxGatheredBytes = 16 << 20
	gatheredKeyBytes = 32
)

// errTooWide says that a query would take too much memory, so that the table is better read whole.
var errTooWide = errors.New("the search is too wide for the index")

// rowList is the keys of some loose rows, in order.
type rowList interface {
	// seek gives the first that is at least from, or nil. from never falls, and the result holds until it is passed.
	seek(from []byte) ([]byte, error)
}

// looseSearch makes the lists of one search.
type looseSearch struct {
	source
	cursors  []*kv.Cursor
	gathered int
	// hold pays for memory.
	hold func(bytes int) error
}

func (s *looseSearch) list(q Query) (rowList, error) {
	switch {
	case q.kind == oneTerm && len(s.cursors) < maxCursors:
		cursor := kv.NewCursor(s.Reader, s.space, LooseKey(nil, q.start, nil))
		s.cursors = append(s.cursors, cursor)
		return termRows{cursor}, nil
	case q.kind == oneTerm:
		return s.gather(kv.PrefixSpan(LooseKey(nil, q.start, nil)))
	case q.kind == termRange:
		return s.gather(kv.Span{Start: LooseKey(nil, q.start, nil), End: LooseKey(nil, q.end, nil)})
	}
	parts := make([]rowList, len(q.parts))
	for i, part := range q.parts {
		var err error
		if parts[i], err = s.list(part); err != nil {
			return nil, err
		}
	}
	if q.need == len(parts) {
		return &commonRows{parts: parts, stop: s.stop}, nil
	}
	return &frequentRows{parts: parts, need: q.need, stop: s.stop}, nil
}

func (s *looseSearch) gather(span kv.Span) (rowList, error) {
	var keys gatheredRows
	err := s.each(span, func(entry *kv.Record) error {
		key := looseRow(entry.Key)
		s.gathered += gatheredKeyBytes + len(key)
		if s.gathered > maxGatheredBytes || s.hold(gatheredKeyBytes+len(key)) != nil {
			return errTooWide
		}
		keys = append(keys, bytes.Clone(key))
		return nil
	})
	slices.SortFunc(keys, bytes.Compare)
	return &keys, err
}

// looseRow gives the row's key in a loose entry's. A term's form has no zero byte but its last.
func looseRow(entry []byte) []byte { return entry[bytes.IndexByte(entry, 0)+1:] }

type termRows struct{ *kv.Cursor }

func (t termRows) seek(from []byte) ([]byte, error) {
	record, err := t.Seek(from)
	if record == nil {
		return nil, err
	}
	return record.Key, nil
}

type gatheredRows [][]byte

func (g *gatheredRows) seek(from []byte) ([]byte, error) {
	at, _ := slices.BinarySearchFunc(*g, from, bytes.Compare)
	if *g = (*g)[at:]; len(*g) == 0 {
		return nil, nil
	}
	return (*g)[0], nil
}

// commonRows are those in all of some lists.
type commonRows struct {
	parts []rowList
	stop  func() error
	at    []byte
}

// seek moves a part that lacks a row to the front, so that the rarest terms come to leap over each other, and the
// others are seldom read.
func (c *commonRows) seek(from []byte) ([]byte, error) {
	if bytes.Compare(from, c.at) > 0 {
		c.at = append(c.at[:0], from...)
	}
	for i := 0; i < len(c.parts); i++ {
		part := c.parts[i]
		key, err := part.seek(c.at)
		if key == nil {
			return nil, err
		}
		if !bytes.Equal(key, c.at) {
			copy(c.parts[1:], c.parts[:i])
			c.parts[0], c.at, i = part, append(c.at[:0], key...), 0
			if err := c.stop(); err != nil {
				return nil, err
			}
		}
	}
	return c.at, nil
}

// frequentRows are those in at least so many of some lists.
type frequentRows struct {
	parts []rowList
	need  int
	stop  func() error
	heads [][]byte
	at    []byte
}

func (f *frequentRows) seek(from []byte) ([]byte, error) {
	if bytes.Compare(from, f.at) > 0 {
		f.at = append(f.at[:0], from...)
	}
	for {
		if err := f.readHeads(); err != nil || len(f.heads) < f.need {
			return nil, err
		}
		if f.need == 1 {
			f.heads[0] = slices.MinFunc(f.heads, bytes.Compare)
		} else {
			slices.SortFunc(f.heads, bytes.Compare)
		}
		// No earlier row is in enough of the lists.
		f.at = append(f.at[:0], f.heads[f.need-1]...)
		if bytes.Equal(f.heads[0], f.at) {
			return f.at, nil
		}
	}
}

func (f *frequentRows) readHeads() error {
	f.heads = f.heads[:0]
	for _, part := range f.parts {
		if key, err := part.seek(f.at); err != nil {
			return err
		} else if key != nil {
			f.heads = append(f.heads, key)
		}
	}
	return f.stop()
}
