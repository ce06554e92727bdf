package segment

import (
	"bytes"
	"slices"
	"sync/atomic"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/kv"
)

// Request says what to scan.
type Request struct {
	Table   *catalog.Relation
	Columns []catalog.ColumnID
	// Span is not empty.
	Span kv.Span
	// Bounds are met by every row that is wanted. The scan may yield others all the same.
	Bounds []Bound
}

// Scan is one pass over a span, as a list of pieces that its readers take in turn.
type Scan struct {
	Request
	cache  *Cache
	view   *storage.View
	table  *table
	number uint64
	// fields are those of Columns, and then the table's other cached ones, which a new segment should have too.
	fields []*field
	pieces []piece
	taken  atomic.Int64
	// full is set once the budget has no room for what the scan reads.
	full atomic.Bool
	// ranking is nil unless only the first rows in some order are wanted.
	ranking *ranking
}

// piece is a valid segment, or a gap.
type piece struct {
	span    kv.Span
	segment *segment
	// covered marks a gap that lies within a segment which this scan cannot use, but others can.
	covered bool
}

// Scan plans a pass over rows as a view shows them. The view must be held until its readers are closed.
func (c *Cache) Scan(view *storage.View, request Request) *Scan {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.scans++
	s := &Scan{Request: request, cache: c, view: view, table: c.tableFor(request.Table.Space()), number: c.scans}
	s.table.lastScan = s.number
	s.findFields()
	s.findPieces()
	return s
}

func (s *Scan) findFields() {
	t := s.table
	for _, id := range s.Columns {
		column := &s.Table.Columns[s.Table.Position(id)]
		if f := t.fields[id]; f != nil && !f.describes(column) {
			s.cache.dropField(t, f)
		}
		if t.fields[id] == nil {
			t.fields[id] = &field{id: id, typ: column.Type.OID, missing: column.Missing}
		}
		t.fields[id].lastScan = s.number
		s.fields = append(s.fields, t.fields[id])
	}
	for i := range s.Table.Columns {
		column := &s.Table.Columns[i]
		if f := t.fields[column.ID]; f != nil && f.lastScan != s.number && f.describes(column) {
			s.fields = append(s.fields, f)
		}
	}
}

func (s *Scan) findPieces() {
	position, rest := s.view.Position(), s.Span
	for _, segment := range s.table.overlapping(s.Span) {
		shared := intersect(segment.span, s.Span)
		usable := segment.from <= position && bytes.Equal(shared.Start, segment.span.Start) &&
			bytes.Equal(shared.End, segment.span.End)
		gap := kv.Span{Start: rest.Start, End: shared.Start}
		followsGap := !bytes.Equal(gap.Start, gap.End)
		switch {
		case segment.until <= position:
			s.cache.dropSegment(s.table, segment)
			continue
		case usable && segment.sparse && followsGap:
			continue // the gap takes it in
		case followsGap:
			s.pieces = append(s.pieces, piece{span: gap})
		}
		if usable {
			s.pieces = append(s.pieces, piece{span: shared, segment: segment})
		} else {
			s.pieces = append(s.pieces, piece{span: shared, covered: true})
		}
		rest.Start = shared.End
		if shared.End == nil || rest.Empty() {
			return
		}
	}
	s.pieces = append(s.pieces, piece{span: rest})
}

func intersect(a, b kv.Span) kv.Span {
	if bytes.Compare(b.Start, a.Start) > 0 {
		a.Start = b.Start
	}
	if a.End == nil || b.End != nil && bytes.Compare(b.End, a.End) < 0 {
		a.End = b.End
	}
	return a
}

// Divide cuts the large gaps, so that several readers can share them, and returns the number of pieces. It must come
// before any reading.
func (s *Scan) Divide() (int, error) {
	for i, whole := range slices.Backward(s.pieces) {
		if whole.segment != nil || whole.covered {
			continue
		}
		spans, err := s.cache.store.Divide(s.view, s.table.space, whole.span)
		if err != nil {
			return 0, err
		}
		parts := make([]piece, len(spans))
		for n, span := range spans {
			parts[n].span = span
		}
		s.pieces = slices.Replace(s.pieces, i, i+1, parts...)
	}
	return len(s.pieces), nil
}

// Abandon makes all readers end with the piece that they have.
func (s *Scan) Abandon() { s.taken.Store(int64(len(s.pieces))) }

// take gives nil at the end.
func (s *Scan) take() *piece {
	if n := int(s.taken.Add(1)); n <= len(s.pieces) {
		return &s.pieces[n-1]
	}
	return nil
}
