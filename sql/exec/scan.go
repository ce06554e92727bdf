package exec

import (
	"math"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/row"
	"github.com/freshetdb/freshet/sql/segment"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage"
)

// scan reads a stored table, whole or through the spans of an index.
type scan struct {
	run       *run
	table     *catalog.Relation
	space     storage.SpaceID
	direction storage.Direction
	spans     *indexSpans
	decoder   *row.Decoder
	sizer     batchSizer

	// iterator is kept from span to span; inSpan is set while it has not reached the end of one.
	iterator storage.Iterator
	inSpan   bool
	fetched  storage.Record

	// segments, if set, may take over a span of which rowsInSpan have been read.
	segments   *segmentScan
	span       storage.Span
	rowsInSpan int

	// lookups is the work done, as a number of rows fetched by their keys. Once that has reached pauseAt,
	// next gives nil, until the owner raises it.
	lookups, pauseAt float64

	locators *types.Vector
	out      *buffer
}

// entriesPerLookup are read in a row for the price of fetching one by its key.
const entriesPerLookup = 16

// scan takes the condition of the filter above it, or nil, as a hint.
func (b builder) scan(n *plan.Scan, condition plan.Expr) *scan {
	ids := columnIDs(n)
	s := &scan{
		run: b.run, table: n.Table, space: n.Table.Space, spans: b.indexSpans(n.Access), segments: b.segmentScan(n, condition),
		decoder: row.NewDecoder(n.Table, ids), out: newBuffer(n.Output()), pauseAt: math.Inf(1),
	}
	if n.Locator != nil {
		s.locators = s.out.columns[len(ids)]
	}
	if n.Access != nil {
		if s.space = row.IndexSpace(n.Table, n.Access.Index); n.Access.Backward {
			s.direction = storage.Reverse
		}
	}
	return s
}

func columnIDs(n *plan.Scan) []catalog.ColumnID {
	ids := make([]catalog.ColumnID, len(n.Columns))
	for i, column := range n.Columns {
		ids[i] = column.ID
	}
	return ids
}

func (s *scan) open() error {
	s.sizer.reset()
	return s.spans.open()
}

func (s *scan) next() (*types.Batch, error) {
	if s.segments != nil && s.inSpan && s.rowsInSpan >= rowsBeforeSegments {
		if err := s.segments.start(s.run, storage.Span{Start: storage.KeyAfter(s.iterator.Record().Key), End: s.span.End}); err != nil {
			return nil, err
		}
		s.inSpan = !s.segments.active()
	}
	if s.segments.active() {
		if batch, err := readSegments(s.run, s.segments.reader, func() bool { return false }); batch != nil || err != nil {
			return batch, err
		}
		s.segments.close()
	}
	return s.nextStored()
}

func (s *scan) ended() bool  { return !s.inSpan && s.spans.done }
func (s *scan) paused() bool { return !s.ended() && s.lookups >= s.pauseAt }

func (s *scan) nextStored() (*types.Batch, error) {
	if s.ended() || s.paused() {
		return nil, nil
	}
	size, bytes := s.sizer.next(), 0
	for _, column := range s.out.columns {
		column.Reset(size)
	}
	for s.out.len = 0; s.out.len < size && bytes < segment.MaxBatchBytes; s.out.len++ {
		record, err := s.nextRow()
		if err != nil {
			return nil, err
		}
		if record == nil {
			break
		}
		if err := s.decoder.Load(s.out.columns, s.out.len, record.Value); err != nil {
			return nil, err
		}
		if bytes += len(record.Value); s.locators != nil {
			types.Data[string](s.locators)[s.out.len] = s.decoder.Locator(record)
		}
	}
	s.run.handledBytes = max(s.run.handledBytes, bytes)
	return s.out.batch(), s.run.tick(s.out.len)
}

// nextRow gives nil at the end. Where no column is wanted, an index's entry stands for its row.
func (s *scan) nextRow() (*storage.Record, error) {
	record, err := s.nextEntry()
	if record == nil || s.space == s.table.Space || len(s.out.columns) == 0 {
		return record, err
	}
	record, err = s.get(s.table.Space, record.Value)
	if record == nil && err == nil {
		err = pgerr.New(pgerr.IndexCorrupted, "index %q refers to a row that does not exist", s.spans.index.Name)
	}
	return record, err
}

func (s *scan) nextEntry() (*storage.Record, error) {
	for {
		if s.inSpan {
			if s.inSpan = s.iterator.Next(); s.inSpan {
				s.rowsInSpan, s.lookups = s.rowsInSpan+1, s.lookups+1.0/entriesPerLookup
				return s.iterator.Record(), nil
			}
			if err := s.iterator.Err(); err != nil {
				return nil, err
			}
		}
		if s.spans.done {
			return nil, nil
		}
		if err := s.run.tick(0); err != nil {
			return nil, err
		}
		if s.spans.exact {
			if record, err := s.get(s.space, s.spans.nextPrefix()); record != nil || err != nil {
				return record, err
			}
		} else if span := s.spans.nextSpan(); !span.Empty() {
			s.enter(span)
		}
	}
}

func (s *scan) enter(span storage.Span) {
	s.span, s.rowsInSpan, s.lookups = span, 0, s.lookups+1
	if s.inSpan = true; s.iterator == nil {
		s.iterator = s.run.reader.Scan(s.space, span, s.direction)
	} else {
		s.iterator.Reset(span)
	}
}

func (s *scan) get(space storage.SpaceID, key []byte) (*storage.Record, error) {
	s.lookups++
	record, found, err := s.run.reader.Get(space, key)
	if !found || err != nil {
		return nil, err
	}
	s.fetched = record
	return &s.fetched, nil
}

func (s *scan) close() {
	s.segments.close()
	if s.iterator != nil {
		s.iterator.Close()
	}
	s.iterator, s.inSpan = nil, false
}
