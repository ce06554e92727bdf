package flow

import (
	"slices"

	"github.com/freshetdb/freshet/sql/exec/spill"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// Buffer holds copies of any number of rows, column by column.
type Buffer struct {
	Columns []*types.Vector
	Len     int
	view    types.Batch
}

// NewBuffer makes an empty buffer for rows of these columns.
func NewBuffer(columns []*plan.Column) *Buffer { return BufferOf(TypesOf(columns)) }

// BufferOf is NewBuffer by the columns' types.
func BufferOf(columnTypes []*types.Type) *Buffer {
	b := &Buffer{Columns: make([]*types.Vector, len(columnTypes))}
	for i, t := range columnTypes {
		b.Columns[i] = types.NewVector(t)
	}
	return b
}

// Reset forgets the rows.
func (b *Buffer) Reset() {
	for _, column := range b.Columns {
		column.Reset(0)
	}
	b.Len = 0
}

// Release is reset that also lets go of the memory.
func (b *Buffer) Release() {
	for i, column := range b.Columns {
		b.Columns[i] = types.NewVector(column.Type)
	}
	b.Len = 0
}

// Each shows all the rows in order, a batch at a time.
func (b *Buffer) Each(consume func(*types.Batch) error) error {
	page := &Buffer{Columns: slices.Clone(b.Columns)}
	page.Release()
	positions := make([]int32, 0, types.BatchSize)
	for row := 0; row < b.Len; {
		for positions = positions[:0]; row < b.Len && len(positions) < types.BatchSize; row++ {
			positions = append(positions, int32(row))
		}
		page.Reset()
		page.Add(b.Columns, positions)
		if err := consume(page.Batch()); err != nil {
			return err
		}
	}
	return nil
}

// Add appends the listed positions of some columns. A negative position appends NULLs.
func (b *Buffer) Add(columns []*types.Vector, positions []int32) {
	for i, column := range b.Columns {
		column.Gather(columns[i], positions)
	}
	b.Len += len(positions)
}

// Hold is add for rows that will stay, and so are charged for.
func (b *Buffer) Hold(columns []*types.Vector, rows types.Selection, memory *Account) error {
	b.Add(columns, rows)
	return memory.Grow(spill.BatchBytes(columns[:len(b.Columns)], rows))
}

// Batch shows the rows, of which there must be no more than a batch holds, or gives nil for none.
func (b *Buffer) Batch() *types.Batch {
	if b.Len == 0 {
		return nil
	}
	b.view = types.Batch{Columns: b.Columns, Rows: types.All(b.Len)}
	return &b.view
}

// Replay yields a buffer's rows in a given order.
type Replay struct {
	From  []*types.Vector
	order []int32
	Out   *Buffer
	sizer BatchSizer
}

// Start begins on the listed positions of some columns.
func (r *Replay) Start(from []*types.Vector, order []int32) {
	r.From, r.order = from, order
	r.sizer.Reset()
}

// Next gives nil at the end.
func (r *Replay) Next() *types.Batch {
	n := min(r.sizer.Next(), len(r.order))
	r.Out.Reset()
	r.Out.Add(r.From, r.order[:n])
	r.order = r.order[n:]
	return r.Out.Batch()
}

// Rows makes a list that spills. It is emptied at the end of each run.
func (b Builder) Rows(columnTypes []*types.Type) *spill.Rows {
	rows := spill.NewRows(columnTypes, b.Account(Always))
	b.Run.lists = append(b.Run.lists, rows)
	return rows
}
