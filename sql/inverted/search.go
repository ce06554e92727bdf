package inverted

import (
	"bytes"
	"errors"

	"github.com/freshetdb/freshet/storage/kv"
)

// source is an index as one reader sees it.
type source struct {
	kv.Reader
	space kv.SpaceID
	// stop tells why the work must end, or gives nil.
	stop func() error
}

func (s source) each(span kv.Span, visit func(*kv.Record) error) error {
	it := s.Scan(s.space, span, kv.Forward)
	defer it.Close()
	for it.Next() {
		if err := s.stop(); err != nil {
			return err
		}
		if err := visit(it.Record()); err != nil {
			return err
		}
	}
	return it.Err()
}

// packedRows goes through some packed rows in the order of their keys, and passes over the void ones.
type packedRows struct {
	segment
	sizes []int
	// choose adds the rows that are wanted of the segment in hand.
	choose func(rows bitmap) error
	chosen bitmap
	// row is the number of the last that was given.
	row   int
	voids *kv.Cursor
}

func (p *packedRows) open(s source) (err error) {
	p.source, p.number, p.voids = s, -1, kv.NewCursor(s.Reader, s.space, voidPrefix)
	p.sizes, err = segmentSizes(s.Reader, s.space)
	return err
}

// next gives a row's key, or nil at the end.
func (p *packedRows) next() ([]byte, error) {
	for {
		if p.row = p.chosen.next(p.row + 1); p.row >= 0 {
			if key, err := p.liveKey(); key != nil || err != nil {
				return key, err
			}
			continue
		}
		if p.number+1 == len(p.sizes) {
			p.chosen = nil
			return nil, nil
		}
		p.release(p.chosen)
		p.enter(p.number+1, p.sizes[p.number+1])
		p.chosen = p.take()
		if err := p.choose(p.chosen); err != nil {
			return nil, err
		}
	}
}

// liveKey is nil if the row is void.
func (p *packedRows) liveKey() ([]byte, error) {
	key, err := p.rowKey(p.row)
	if err != nil {
		return nil, err
	}
	void, err := p.voids.Seek(key)
	if void != nil && bytes.Equal(void.Key, key) || err != nil {
		return nil, err
	}
	return key, nil
}

// Matches are the rows that meet a query: the packed ones and then the loose, each in the order of their keys.
type Matches struct {
	packed packedRows
	search looseSearch
	loose  rowList
	from   []byte
	// Dense says that the last row is among so many that reading on is quicker than looking each up. Only packed rows
	// are, so their keys ascend.
	Dense bool
}

// denseRows is the share of a segment, as one in so many, from which its matches are dense.
const denseRows = 16

// Search gives nil if the index is of no help. stop tells why the work must end, and hold pays for memory.
func Search(r kv.Reader, space kv.SpaceID, q Query, stop func() error, hold func(bytes int) error) (*Matches, error) {
	if q.kind == everything {
		return nil, nil
	}
	s := source{r, space, stop}
	m := &Matches{search: looseSearch{source: s, hold: hold}}
	m.packed.choose = func(rows bitmap) error {
		err := m.packed.find(q, rows)
		m.Dense = rows.count()*denseRows > m.packed.rows
		return err
	}
	var err error
	if m.loose, err = m.search.list(q); errors.Is(err, errTooWide) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return m, m.packed.open(s)
}

// Next gives a row's key, which holds until the next call, or nil at the end.
func (m *Matches) Next() ([]byte, error) {
	key, err := m.packed.next()
	if key != nil || err != nil {
		return key, err
	}
	m.Dense = false
	if key, err = m.loose.seek(m.from); key != nil {
		m.from = append(append(m.from[:0], key...), 0)
	}
	return key, err
}

// Close ends the search, which may be nil.
func (m *Matches) Close() {
	if m == nil {
		return
	}
	m.packed.voids.Close()
	for _, cursor := range m.search.cursors {
		cursor.Close()
	}
}
