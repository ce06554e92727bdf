// Package scan has the operators at the leaves of a plan. They read a stored table (from Pebble, through an index or
// from the column cache), a foreign source, or a list of values.
package scan

import (
	"math"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/exec/flow"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/row"
	"github.com/freshetdb/freshet/sql/segment"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage/kv"
)

// scan reads a stored table, whole or through the spans of an index.
type scan struct {
	run       *flow.Run
	memory    *flow.Account
	table     *catalog.Relation
	space     kv.SpaceID
	direction kv.Direction
	spans     *indexSpans
	decoder   *row.Decoder
	sizer     flow.BatchSizer

	// iterator is kept from span to span; inSpan is set while it has not reached the end of one.
	iterator kv.Iterator
	inSpan   bool
	fetched  kv.Record
	// found, if set, gives the rows in place of the spans, and nil at the end.
	found func() (*kv.Record, error)

	// segments, if set, may take over a span of which rowsInSpan have been read.
	segments   *segmentScan
	span       kv.Span
	rowsInSpan int

	// lookups is the work done, as a number of rows fetched by their keys. Once that has reached pauseAt,
	// next gives nil, until the owner raises it.
	lookups, pauseAt float64

	locators *types.Vector
	out      *flow.Buffer
}

// entriesPerLookup are read in a row for the price of fetching one by its key.
const entriesPerLookup = 16

// newScan takes the condition of the filter above it, or nil, as a hint.
func newScan(b flow.Builder, n *plan.Scan, condition plan.Expr) *scan {
	ids := columnIDs(n)
	s := &scan{
		run: b.Run, memory: b.StreamingAccount(), table: n.Table, space: n.Table.Space(),
		spans: newIndexSpans(b, n.Access), segments: newSegmentScan(b, n, condition),
		decoder: row.NewDecoder(n.Table, ids), out: flow.NewBuffer(n.Output()), pauseAt: math.Inf(1),
	}
	if n.Locator != nil {
		s.locators = s.out.Columns[len(ids)]
	}
	if n.Access != nil {
		s.space = row.IndexSpace(n.Table, n.Access.Index)
		if n.Access.Backward {
			s.direction = kv.Reverse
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

func (s *scan) Open() error {
	s.sizer.Reset()
	return s.spans.open()
}

func (s *scan) Next() (*types.Batch, error) {
	if s.segments != nil && s.inSpan && s.rowsInSpan >= rowsBeforeSegments {
		err := s.segments.start(s.run, kv.Span{Start: kv.KeyAfter(s.iterator.Record().Key), End: s.span.End})
		if err != nil {
			return nil, err
		}
		s.inSpan = !s.segments.active()
	}
	if s.segments.active() {
		batch, err := flow.ReadSegments(s.memory, s.segments.reader, func() bool { return false })
		if batch != nil || err != nil {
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
	size, bytes := s.sizer.Next(), 0
	for _, column := range s.out.Columns {
		column.Reset(size)
	}
	for s.out.Len = 0; s.out.Len < size && bytes < segment.MaxBatchBytes; s.out.Len++ {
		record, err := s.nextRow()
		if err != nil {
			return nil, err
		}
		if record == nil {
			break
		}
		bytes += len(record.Value)
		if bytes >= segment.MaxBatchBytes { // perhaps by far, so pay before decoding
			if err := s.memory.HoldStored(bytes); err != nil {
				return nil, err
			}
		}
		if err := s.decoder.Load(s.out.Columns, s.out.Len, record.Value); err != nil {
			return nil, err
		}
		if s.locators != nil {
			types.Data[string](s.locators)[s.out.Len] = s.decoder.Locator(record)
		}
	}
	if err := s.memory.HoldStored(bytes); err != nil {
		return nil, err
	}
	return s.out.Batch(), s.run.Tick(s.out.Len)
}

// nextRow gives nil at the end. Where no column is wanted, an index's entry stands for its row.
func (s *scan) nextRow() (*kv.Record, error) {
	if s.found != nil {
		return s.found()
	}
	record, err := s.nextEntry()
	if record == nil || s.space == s.table.Space() || len(s.out.Columns) == 0 {
		return record, err
	}
	record, err = s.get(s.table.Space(), record.Value)
	if record == nil && err == nil {
		err = errNoRow(s.spans.index)
	}
	return record, err
}

func errNoRow(index *catalog.Index) error {
	return pgerr.New(pgerr.IndexCorrupted, "index %q refers to a row that does not exist", index.Name)
}

func (s *scan) nextEntry() (*kv.Record, error) {
	for {
		if s.inSpan {
			s.inSpan = s.iterator.Next()
			if s.inSpan {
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
		if err := s.run.Tick(0); err != nil {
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

func (s *scan) enter(span kv.Span) {
	s.span, s.rowsInSpan, s.lookups = span, 0, s.lookups+1
	s.inSpan = true
	if s.iterator == nil {
		s.iterator = s.run.Snapshot.Scan(s.space, span, s.direction)
	} else {
		s.iterator.Reset(span)
	}
}

func (s *scan) get(space kv.SpaceID, key []byte) (*kv.Record, error) {
	s.lookups++
	record, found, err := s.run.Snapshot.Get(space, key)
	if !found || err != nil {
		return nil, err
	}
	s.fetched = record
	return &s.fetched, nil
}

func (s *scan) Close() {
	s.segments.close()
	if s.iterator != nil {
		s.iterator.Close()
	}
	s.iterator, s.inSpan = nil, false
}
