package row

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strings"
	"unsafe"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage/kv"
)

// Decoder reads chosen columns of one table's stored rows. What it yields does not alias them.
type Decoder struct {
	table  *catalog.Relation
	wanted []wanted // by column id
	text   textArena
}

type wanted struct {
	*catalog.Column
	output int
	// transient is set if values of the type keep no reference to their stored form.
	transient bool
}

// NewDecoder makes a decoder of these live columns, in this order. Nil means all of table.Columns;
// for none, pass an empty slice.
func NewDecoder(table *catalog.Relation, ids []catalog.ColumnID) *Decoder {
	d := &Decoder{table: table}
	add := func(column *catalog.Column) {
		rep := column.Type.Rep
		d.wanted = append(d.wanted, wanted{
			column, len(d.wanted),
			rep == types.RepBool || rep == types.RepInt || rep == types.RepFloat || rep == types.RepDecimal,
		})
	}
	for _, id := range ids {
		add(&table.Columns[table.Position(id)])
	}
	for i := 0; ids == nil && i < len(table.Columns); i++ {
		add(&table.Columns[i])
	}
	slices.SortFunc(d.wanted, func(a, b wanted) int { return cmp.Compare(a.ID, b.ID) })
	return d
}

// NewDecoderAs decodes a table's rows into the columns of another of its tree of partitions, or into its own.
func NewDecoderAs(table, as *catalog.Relation) *Decoder {
	ids := make([]catalog.ColumnID, len(as.Columns))
	for i, column := range as.Columns {
		ids[i] = table.Column(column.Name).ID
	}
	return NewDecoder(table, ids)
}

// NewVectors makes an empty vector for each of the decoder's columns.
func (d *Decoder) NewVectors() []*types.Vector {
	vectors := make([]*types.Vector, len(d.wanted))
	for _, w := range d.wanted {
		vectors[w.output] = types.NewVector(w.Type)
	}
	return vectors
}

// Append adds a row to the vectors of the decoder's columns. Any further vectors are left alone.
func (d *Decoder) Append(vectors []*types.Vector, stored []byte) error {
	if len(d.wanted) == 0 {
		return nil
	}
	for _, v := range vectors[:len(d.wanted)] {
		v.Extend(1)
	}
	return d.Load(vectors, vectors[0].Len()-1, stored)
}

// Load puts a row at position i of vectors that are long enough, which is quicker than Append.
func (d *Decoder) Load(vectors []*types.Vector, i int, stored []byte) error {
	fields := fieldReader{rest: stored}
	for n := range d.wanted {
		w := &d.wanted[n]
		field, ok := fields.seek(w.Column)
		switch {
		case !ok:
			return errMalformed(d.table)
		case field == nil:
			vectors[w.output].Nulls[i] = true
		default:
			if err := vectors[w.output].LoadStored(i, d.asString(w, field)); err != nil {
				return err
			}
		}
	}
	return nil
}

// Values returns a row's values, reusing the memory of dst.
func (d *Decoder) Values(dst []types.Value, stored []byte) (_ []types.Value, err error) {
	dst = types.Resized(dst, len(d.wanted))
	fields := fieldReader{rest: stored}
	for n := range d.wanted {
		w := &d.wanted[n]
		field, ok := fields.seek(w.Column)
		switch {
		case !ok:
			return nil, errMalformed(d.table)
		case field == nil:
			dst[w.output] = types.Null
		default:
			if dst[w.output], err = w.Type.LoadStored(d.asString(w, field)); err != nil {
				return nil, err
			}
		}
	}
	return dst, nil
}

// Locator returns the value by which a write finds this version of a row again.
func (d *Decoder) Locator(rec *kv.Record) string {
	var ids [20]byte
	binary.BigEndian.PutUint64(ids[:], rec.RowID)
	binary.BigEndian.PutUint64(ids[8:], rec.Writer)
	binary.BigEndian.PutUint32(ids[16:], uint32(d.table.ID))
	return d.text.join(ids[:], rec.Key)
}

func (d *Decoder) asString(w *wanted, field []byte) string {
	if w.transient {
		return unsafe.String(unsafe.SliceData(field), len(field))
	}
	return d.text.join(field, nil)
}

// fieldReader walks a stored row.
type fieldReader struct {
	rest  []byte
	at    catalog.ColumnID
	field []byte
}

// seek returns a column's field, nil for NULL. Columns must be asked for in the order of their ids.
func (r *fieldReader) seek(column *catalog.Column) (field []byte, ok bool) {
	for ; r.at < column.ID; r.at++ {
		if len(r.rest) == 0 {
			return column.Missing, true
		}
		if r.field, r.rest, ok = cutField(r.rest); !ok {
			return nil, false
		}
	}
	return r.field, true
}

// textArena makes strings out of shared blocks, so that a scan does not allocate for each value.
// A block is never overwritten; it goes when its last string does.
type textArena struct{ block strings.Builder }

const maxBlockBytes = 16 << 10

func (a *textArena) join(first, second []byte) string {
	if size := len(first) + len(second); size > a.block.Cap()-a.block.Len() {
		next := min(2*a.block.Cap(), maxBlockBytes)
		a.block.Reset()
		a.block.Grow(max(next, size))
	}
	start := a.block.Len()
	a.block.Write(first)
	a.block.Write(second)
	return a.block.String()[start:]
}
