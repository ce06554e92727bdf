package types

import (
	"math"
	"slices"

	"github.com/freshetdb/freshet/sql/types/calendar"
	"github.com/freshetdb/freshet/sql/types/decimal"
	"github.com/freshetdb/freshet/sql/types/geo"
	"github.com/freshetdb/freshet/sql/types/jsonb"
)

// BatchSize is the most rows that a Batch holds.
const BatchSize = 1024

// Selection lists, in ascending order, the positions of a batch's vectors that hold live rows.
type Selection []int32

var everyRow = func() Selection {
	rows := make(Selection, BatchSize)
	for i := range rows {
		rows[i] = int32(i)
	}
	return rows
}()

// All selects the first n rows, up to BatchSize. The result is shared: never write to it.
func All(n int) Selection { return everyRow[:n:n] }

// Span is the length that a vector needs in order to hold the selected positions.
func (s Selection) Span() int {
	if len(s) == 0 {
		return 0
	}
	return int(s[len(s)-1]) + 1
}

// Batch is some rows, column by column. It belongs to its producer, who may overwrite it when
// asked for the next one; a consumer changes nothing in it and copies what it keeps.
type Batch struct {
	Columns []*Vector
	Rows    Selection
}

// Vector is a column of values of one type. It grows to the work and is reused.
type Vector struct {
	Type *Type
	// Nulls has an entry for each position. The data at a NULL position is arbitrary.
	Nulls []bool
	// Book is nil unless the vector's producer knows cheaply which values repeat. Then positions with the same code,
	// in any vector with the same Book, hold the same value or are all NULL. Codes are small, and at least -1.
	Book  *Codebook
	Codes []int32
	data  column
}

// Resized makes a slice n long, reusing its memory. Its contents are arbitrary.
func Resized[T any](items []T, n int) []T { return slices.Grow(items[:0], n)[:n] }

// Codebook is known only by its address.
type Codebook struct{ _ byte }

// NewVector makes an empty vector.
func NewVector(t *Type) *Vector { return &Vector{Type: t, data: newColumn(t.Rep)} }

// Data exposes a vector's values. T must be the Go type of the vector's Rep.
func Data[T Native](v *Vector) []T { return v.data.(*typedColumn[T]).values }

// Len is the number of positions.
func (v *Vector) Len() int { return len(v.Nulls) }

// Reset gives v n positions, none NULL, of arbitrary contents.
func (v *Vector) Reset(n int) {
	v.Nulls = v.Nulls[:0]
	v.Extend(n)
}

// Extend adds n positions, none NULL, of arbitrary contents.
func (v *Vector) Extend(n int) {
	old := len(v.Nulls)
	v.Nulls, v.Book = Grow(v.Nulls, n)[:old+n], nil
	clear(v.Nulls[old:])
	v.data.resize(old, old+n)
}

// Truncate keeps the first n positions.
func (v *Vector) Truncate(n int) {
	v.Nulls = v.Nulls[:n]
	v.data.resize(n, n)
}

// Get reads one position.
func (v *Vector) Get(i int) Value {
	if v.Nulls[i] {
		return Null
	}
	return v.data.get(i)
}

// GetInto is Get for a loop over many rows. Returning a Value takes several times as long as reading a plain one.
func (v *Vector) GetInto(value *Value, i int) {
	if v.Nulls[i] {
		*value = Null
		return
	}
	switch data := v.data.(type) {
	case *typedColumn[int64]:
		*value = Value{rep: RepInt, word: data.values[i]}
	case *typedColumn[bool]:
		if *value = (Value{rep: RepBool}); data.values[i] {
			value.word = 1
		}
	case *typedColumn[float64]:
		*value = Value{rep: RepFloat, word: int64(math.Float64bits(data.values[i]))}
	case *typedColumn[string]:
		*value = Value{rep: RepText, text: data.values[i]}
	default:
		*value = data.get(i)
	}
}

// Set writes one position.
func (v *Vector) Set(i int, value Value) {
	v.Nulls[i] = value.IsNull()
	if !v.Nulls[i] {
		v.data.set(i, value)
	}
}

// Append adds one position.
func (v *Vector) Append(value Value) {
	v.Extend(1)
	v.Set(v.Len()-1, value)
}

// Fill makes v hold n copies of a value.
func (v *Vector) Fill(n int, value Value) {
	v.Reset(n)
	if !value.IsNull() {
		v.data.fill(value)
		return
	}
	for i := range v.Nulls {
		v.Nulls[i] = true
	}
}

// Gather appends the listed positions of from, in any order. A negative position appends NULL.
func (v *Vector) Gather(from *Vector, positions []int32) {
	start := v.Len()
	v.Extend(len(positions))
	nulls, source := v.Nulls[start:], from.Nulls
	for i, position := range positions {
		nulls[i] = position < 0 || source[position]
	}
	v.data.gather(start, from.data, positions)
}

// GatherAt overwrites each selected position i with position positions[i] of from, or with NULL if that is negative.
func (v *Vector) GatherAt(from *Vector, positions []int32, rows Selection) {
	nulls, source := v.Nulls, from.Nulls
	for _, i := range rows {
		nulls[i] = positions[i] < 0 || source[positions[i]]
	}
	v.data.gatherAt(from.data, positions, rows)
}

// Copy overwrites the selected positions with the same positions of from.
func (v *Vector) Copy(from *Vector, rows Selection) {
	for _, i := range rows {
		v.Nulls[i] = from.Nulls[i]
	}
	v.data.copy(from.data, rows)
}

// column is a typedColumn of any Native type, so that a vector dispatches once for each batch.
type column interface {
	resize(keep, n int)
	get(i int) Value
	set(i int, value Value)
	fill(value Value)
	gather(start int, from column, positions []int32)
	gatherAt(from column, positions []int32, rows Selection)
	copy(from column, rows Selection)
}

func newColumn(rep Rep) column {
	switch rep {
	case RepBool:
		return &typedColumn[bool]{}
	case RepInt:
		return &typedColumn[int64]{}
	case RepFloat:
		return &typedColumn[float64]{}
	case RepDecimal:
		return &typedColumn[decimal.Decimal]{}
	case RepInterval:
		return &typedColumn[calendar.Interval]{}
	case RepArray:
		return &typedColumn[*Array]{}
	case RepRecord:
		return &typedColumn[*Record]{}
	case RepJSON:
		return &typedColumn[*jsonb.Value]{}
	case RepShape:
		return &typedColumn[*geo.Shape]{}
	default:
		return &typedColumn[string]{}
	}
}

type typedColumn[T Native] struct{ values []T }

func (c *typedColumn[T]) resize(keep, n int)     { c.values = Grow(c.values[:keep], n-keep)[:n] }
func (c *typedColumn[T]) get(i int) Value        { return Of(c.values[i]) }
func (c *typedColumn[T]) set(i int, value Value) { c.values[i] = As[T](value) }

func (c *typedColumn[T]) fill(value Value) {
	x := As[T](value)
	for i := range c.values {
		c.values[i] = x
	}
}

func (c *typedColumn[T]) gather(start int, from column, positions []int32) {
	source, target := from.(*typedColumn[T]).values, c.values[start:]
	for i, position := range positions {
		if position >= 0 {
			target[i] = source[position]
		}
	}
}

func (c *typedColumn[T]) gatherAt(from column, positions []int32, rows Selection) {
	source, target := from.(*typedColumn[T]).values, c.values
	for _, i := range rows {
		if position := positions[i]; position >= 0 {
			target[i] = source[position]
		}
	}
}

func (c *typedColumn[T]) copy(from column, rows Selection) {
	source := from.(*typedColumn[T]).values
	for _, i := range rows {
		c.values[i] = source[i]
	}
}
