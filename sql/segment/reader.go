package segment

import (
	"slices"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/row"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage/kv"
)

// MaxBatchBytes, of stored rows, ends a batch or a segment of wide rows early.
const MaxBatchBytes = 1 << 20

// Reader yields the rows of the pieces that it takes from a scan. A lone reader yields them all, in key order.
type Reader struct {
	scan *Scan
	// vectors has one for each of the scan's fields, and codes a buffer for each that is wanted.
	vectors []*types.Vector
	codes   [][]int32
	found   []*column
	scratch scratch
	out     types.Batch

	// current is the piece being read from Pebble, or nil. Its span shrinks to what is left.
	current     *piece
	iterator    kv.Iterator
	storedBytes int
	lastKey     []byte
	// wanted decodes the request's columns, and all decodes every field.
	wanted, all *row.Decoder
}

// NewReader makes a reader, for one goroutine.
func (s *Scan) NewReader() *Reader {
	ids := make([]catalog.ColumnID, len(s.fields))
	for i, f := range s.fields {
		ids[i] = f.id
	}
	r := &Reader{scan: s, wanted: row.NewDecoder(s.Table, ids[:len(s.Columns)]), all: row.NewDecoder(s.Table, ids)}
	r.vectors, r.codes = r.all.NewVectors(), make([][]int32, len(s.Columns))
	r.out.Columns = slices.Clip(r.vectors[:len(s.Columns)])
	return r
}

// BetweenPieces reports whether the reader could stop here and leave no row unread.
func (r *Reader) BetweenPieces() bool { return r.current == nil }

// Next returns a batch, which may have no rows, or nil at the end.
func (r *Reader) Next() (*types.Batch, error) {
	if r.current == nil {
		p := r.scan.take()
		switch {
		case p == nil:
			return nil, nil
		case p.segment != nil && (r.scan.rulesOut(p.segment) || r.scan.ranking.rulesOut(p.segment)):
			return r.yield(0), nil
		case p.segment != nil && r.findColumns(p.segment):
			return r.yield(p.segment.rows), r.unpack(p.segment.rows)
		}
		r.enter(*p)
	}
	return r.readStored()
}

// StoredBytes is the size of the rows that were last read from Pebble.
func (r *Reader) StoredBytes() int { return r.storedBytes }

func (r *Reader) yield(rows int) *types.Batch {
	r.out.Rows = types.All(rows)
	return &r.out
}

func (r *Reader) findColumns(s *segment) bool {
	r.found = r.found[:0]
	for _, f := range r.scan.fields[:len(r.out.Columns)] {
		r.found = append(r.found, s.column(f))
	}
	return !slices.Contains(r.found, nil)
}

func (r *Reader) unpack(rows int) error {
	for i, c := range r.found {
		r.vectors[i].Reset(rows)
		r.codes[i] = types.Resized(r.codes[i], rows)
		r.vectors[i].Codes = r.codes[i]
		if err := c.unpack(r.vectors[i], &r.scratch); err != nil {
			return err
		}
	}
	return nil
}

func (r *Reader) enter(p piece) {
	r.current = &p
	if r.iterator == nil {
		r.iterator = r.scan.view.Scan(r.scan.table.space, p.span, kv.Forward)
	} else {
		r.iterator.Reset(p.span)
	}
}

// readStored reads a batch from Pebble, and offers it to the cache.
func (r *Reader) readStored() (*types.Batch, error) {
	p := r.current
	keep := !p.covered && !r.scan.full.Load()
	decoder, vectors := r.wanted, r.out.Columns
	if keep && p.segment == nil {
		decoder, vectors = r.all, r.vectors
	}
	rows, bytes, err := r.decode(decoder, vectors)
	if err != nil {
		return nil, err
	}
	read := p.span
	r.storedBytes = bytes
	if p.segment != nil || rows < types.BatchSize && bytes < MaxBatchBytes {
		r.current = nil
	} else {
		read.End = kv.KeyAfter(r.lastKey)
		if rest := (kv.Span{Start: read.End, End: p.span.End}); rest.Empty() {
			r.current = nil
		}
	}
	p.span.Start = read.End
	switch {
	case keep && p.segment != nil:
		r.scan.cache.widen(r.scan, p.segment, r.pack(vectors, rows, p.segment))
	case keep:
		s := &segment{span: read, rows: rows, sparse: rows < types.BatchSize/2 && bytes < MaxBatchBytes/2}
		r.scan.cache.add(r.scan, s, r.pack(vectors, rows, nil))
	}
	return r.yield(rows), nil
}

// decode always cuts the same rows at the same place, so one call reads all that a segment has.
func (r *Reader) decode(decoder *row.Decoder, vectors []*types.Vector) (rows, bytes int, err error) {
	for _, v := range vectors {
		v.Reset(types.BatchSize)
	}
	for rows < types.BatchSize && bytes < MaxBatchBytes && r.iterator.Next() {
		record := r.iterator.Record()
		if err := decoder.Load(vectors, rows, record.Value); err != nil {
			return 0, 0, err
		}
		rows, bytes = rows+1, bytes+len(record.Value)
		if rows == types.BatchSize || bytes >= MaxBatchBytes {
			r.lastKey = append(r.lastKey[:0], record.Key...)
		}
	}
	return rows, bytes, r.iterator.Err()
}

// pack makes columns of the vectors, but for those that a segment, which may be nil, has already.
func (r *Reader) pack(vectors []*types.Vector, rows int, has *segment) (columns []*column) {
	for i, v := range vectors {
		if f := r.scan.fields[i]; has == nil || has.column(f) == nil {
			columns = append(columns, packColumn(f, v, rows, &r.scratch))
		}
	}
	return columns
}

// Close ends the reader.
func (r *Reader) Close() {
	if r.iterator != nil {
		r.iterator.Close()
	}
}
