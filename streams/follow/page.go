package follow

import (
	"github.com/freshetdb/freshet/internal/memory"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/row"
	"github.com/freshetdb/freshet/sql/types"
)

// Page is the feed of a [Lookup]: some of the table's rows, decoded as far as the query uses them.
type Page struct {
	*Feed
	version uint64
	// used is the columns to decode, geometries aside. Each of those has an entry in shapes.
	used, shapes []catalog.ColumnID

	decoder       *row.Decoder
	vectors       []*types.Vector
	shapeDecoders []*row.Decoder
	shape         []types.Value
	// bytes is about what the rows take, and peakBytes the most that they have since free.
	bytes, peakBytes int
	// sharedBytes is what the geometries take that are in a copy's cache, and not in bytes.
	sharedBytes int
}

// NewPage makes an empty page.
func NewPage(table *catalog.Relation) *Page { return &Page{Feed: NewFeed(table, types.BatchSize)} }

// Version implements plan.Versioned.
func (p *Page) Version() uint64 { return p.version }

func (p *Page) use(column catalog.ColumnID, t *types.Type) {
	if t.Rep == types.RepShape {
		p.shapes = append(p.shapes, column)
	} else {
		p.used = append(p.used, column)
	}
}

// free lets go of the page's memory. It must also be called once the columns are known.
func (p *Page) free() {
	p.Set(NewVectors(p.table), 0, 0)
	p.decoder = row.NewDecoder(p.table, append([]catalog.ColumnID{}, p.used...))
	p.vectors, p.shapeDecoders, p.shape, p.bytes, p.peakBytes = nil, nil, nil, 0, 0
	for _, id := range p.used {
		p.vectors = append(p.vectors, p.columns[p.table.Position(id)])
	}
	for _, id := range p.shapes {
		p.shapeDecoders = append(p.shapeDecoders, row.NewDecoder(p.table, []catalog.ColumnID{id}))
	}
}

func (p *Page) clear() {
	for _, column := range p.columns {
		column.Reset(0)
	}
	p.from, p.to, p.bytes, p.sharedBytes = 0, 0, 0, 0
	p.version++
}

func (p *Page) full() bool { return p.to == types.BatchSize || p.bytes >= maxBatchBytes }

// add decodes a row. shapes is where to look for its geometries, and leave them.
func (p *Page) add(stored []byte, shapes shapeCache) error {
	if err := p.decoder.Append(p.vectors, stored); err != nil {
		return err
	}
	undecoded := len(stored)
	for i, id := range p.shapes {
		value, cached := shapes.get(id)
		if !cached {
			var err error
			if p.shape, err = p.shapeDecoders[i].Values(p.shape, stored); err != nil {
				return err
			}
			value = p.shape[0]
			cached = shapes.put(id, value)
		}
		if cached {
			undecoded -= min(undecoded, value.Bytes()) // the page only points at it
			p.sharedBytes += value.Bytes()
		} else {
			p.bytes += value.Bytes()
		}
		p.columns[p.table.Position(id)].Append(value)
	}
	p.to++
	p.bytes += undecoded + len(p.used)*cellBytes
	p.peakBytes = max(p.peakBytes, p.bytes)
	return nil
}

// shapeCache is one version's place among the decoded geometries of a copy, whose mutex the caller
// holds. The zero shapeCache keeps nothing.
type shapeCache struct {
	copies  *copies
	copy    *tableCopy
	version int32
}

func (s shapeCache) get(column catalog.ColumnID) (value types.Value, found bool) {
	if s.copy != nil {
		value, found = s.copy.shapes[cell{s.version, column}]
	}
	return value, found
}

// put reports whether the geometry is kept. A cache that is full starts again, to follow the rows in use.
func (s shapeCache) put(column catalog.ColumnID, value types.Value) bool {
	c := s.copy
	if c == nil {
		return false
	}
	bytes := value.Bytes() + changeBytes
	if int64(c.shapeBytes+bytes) > memory.Streams.Limit()/2 || memory.Streams.Free() < memory.Streams.Limit()/8 {
		_ = s.copies.charge(&c.shapesShare, -c.shapeBytes) // a closed share has nothing to give back
		c.shapes, c.shapeBytes = map[cell]types.Value{}, 0
		return false
	}
	if err := s.copies.charge(&c.shapesShare, bytes); err != nil {
		return false
	}
	c.shapes[cell{s.version, column}] = value
	c.shapeBytes += bytes
	return true
}
