package exec

import (
	"slices"

	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// buffer holds copies of any number of rows, column by column.
type buffer struct {
	columns []*types.Vector
	len     int
	view    types.Batch
}

func newBuffer(columns []*plan.Column) *buffer { return bufferOf(typesOf(columns)) }

func bufferOf(columnTypes []*types.Type) *buffer {
	b := &buffer{columns: make([]*types.Vector, len(columnTypes))}
	for i, t := range columnTypes {
		b.columns[i] = types.NewVector(t)
	}
	return b
}

func (b *buffer) reset() {
	for _, column := range b.columns {
		column.Reset(0)
	}
	b.len = 0
}

// release is reset that also lets go of the memory.
func (b *buffer) release() {
	for i, column := range b.columns {
		b.columns[i] = types.NewVector(column.Type)
	}
	b.len = 0
}

// each shows all the rows in order, a batch at a time.
func (b *buffer) each(consume func(*types.Batch) error) error {
	page := &buffer{columns: slices.Clone(b.columns)}
	page.release()
	positions := make([]int32, 0, types.BatchSize)
	for row := 0; row < b.len; {
		for positions = positions[:0]; row < b.len && len(positions) < types.BatchSize; row++ {
			positions = append(positions, int32(row))
		}
		page.reset()
		page.add(b.columns, positions)
		if err := consume(page.batch()); err != nil {
			return err
		}
	}
	return nil
}

// add appends the listed positions of some columns. A negative position appends NULLs.
func (b *buffer) add(columns []*types.Vector, positions []int32) {
	for i, column := range b.columns {
		column.Gather(columns[i], positions)
	}
	b.len += len(positions)
}

// hold is add for rows that will stay, and so are charged for.
func (b *buffer) hold(columns []*types.Vector, rows types.Selection, memory *account) error {
	b.add(columns, rows)
	return memory.grow(batchBytes(columns[:len(b.columns)], rows))
}

// batch shows the rows, of which there must be no more than a batch holds, or gives nil for none.
func (b *buffer) batch() *types.Batch {
	if b.len == 0 {
		return nil
	}
	b.view = types.Batch{Columns: b.columns, Rows: types.All(b.len)}
	return &b.view
}

// replay yields a buffer's rows in a given order.
type replay struct {
	from  []*types.Vector
	order []int32
	out   *buffer
	sizer batchSizer
}

func (r *replay) start(from []*types.Vector, order []int32) {
	r.from, r.order = from, order
	r.sizer.reset()
}

func (r *replay) next() *types.Batch {
	n := min(r.sizer.next(), len(r.order))
	r.out.reset()
	r.out.add(r.from, r.order[:n])
	r.order = r.order[n:]
	return r.out.batch()
}

// pages holds rows as whole batches, so that they can be read many times without being copied.
type pages struct {
	columns []*plan.Column
	memory  *account
	// All but the last of the pages are full.
	pages []*buffer
	len   int
}

func (b builder) pages(columns []*plan.Column) *pages {
	return &pages{columns: columns, memory: b.account()}
}

func (p *pages) reset() {
	if len(p.pages) > 0 {
		p.pages = slices.Delete(p.pages, 1, len(p.pages))
		p.pages[0].reset()
	}
	p.len = 0
	p.memory.reset()
}

func (p *pages) add(batch *types.Batch) error {
	for rows := batch.Rows; len(rows) > 0; {
		if p.len/types.BatchSize == len(p.pages) {
			p.pages = append(p.pages, newBuffer(p.columns))
		}
		page := p.pages[p.len/types.BatchSize]
		n := min(len(rows), types.BatchSize-page.len)
		if err := page.hold(batch.Columns, rows[:n], p.memory); err != nil {
			return err
		}
		p.len, rows = p.len+n, rows[n:]
	}
	return nil
}

// from shows the rows from an offset to the end of its page.
func (p *pages) from(offset int) types.Batch {
	page := p.pages[offset/types.BatchSize]
	return types.Batch{Columns: page.columns, Rows: types.All(page.len)[offset%types.BatchSize:]}
}

// zeroed makes a slice n long and all zero, reusing its memory.
func zeroed[T any](items []T, n int) []T {
	items = types.Resized(items, n)
	clear(items)
	return items
}
