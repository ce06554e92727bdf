package spill

import (
	"slices"
	"sort"

	"github.com/freshetdb/freshet/sql/types"
)

// Budget is the memory and the disk that some [Rows] may use.
type Budget interface {
	// Grow charges for more memory, or with a negative number for less.
	Grow(bytes int) error
	// Spent reports whether further rows should go to disk.
	Spent() bool
	CreateFile() (*File, error)
}

// Rows is a list of any number of rows, which readers read by position while it grows.
//
// Rows lie in pages of one batch at most. The first pages stay in memory. Once the budget is spent,
// each later one goes to a file when it is full. A page's rows never change, so a batch that has been
// read stays valid while more rows come.
type Rows struct {
	types  []*types.Type
	budget Budget
	len    int
	// bytes is what the budget has been charged, for the readers' pages too.
	bytes int

	// The pages, in order, are those of resident, those of stored, and last.
	resident []*page
	stored   []extent
	last     *page

	file    *File
	layout  *Layout
	encoded []byte
	readers []*Reader
	err     error
}

// page is the rows from first up to end.
type page struct {
	columns           []*types.Vector
	first, end, bytes int
}

// extent is a page in the file. It ends, in both respects, where the next starts.
type extent struct {
	first  int
	offset int64
}

const (
	extentBytes = 32 // with room for the list to double
	// reusedBytes is the largest page that is kept for the next rows.
	reusedBytes = 64 << 10
)

// NewRows makes an empty list of rows of these types.
func NewRows(columnTypes []*types.Type, budget Budget) *Rows {
	return &Rows{types: columnTypes, budget: budget, last: newPage(columnTypes, 0)}
}

func newPage(columnTypes []*types.Type, first int) *page {
	return &page{columns: newVectors(columnTypes), first: first, end: first}
}

func (p *page) has(row int) bool { return p != nil && p.first <= row && row < p.end }

// Len is the number of rows.
func (r *Rows) Len() int { return r.len }

// Err is the first failure of [Reader.Value].
func (r *Rows) Err() error { return r.err }

// Reset forgets the rows, and gives back their memory and their file.
func (r *Rows) Reset() {
	if r.last.bytes > reusedBytes {
		r.last = newPage(r.types, 0)
	}
	for _, column := range r.last.columns {
		column.Reset(0)
	}
	r.forgetReads()
	r.file.Remove()
	_ = r.budget.Grow(-r.bytes) // shrinking cannot fail
	*r.last = page{columns: r.last.columns}
	*r = Rows{types: r.types, budget: r.budget, last: r.last, readers: r.readers}
}

// Take replaces the rows by those of another list of the same types, which it leaves empty. Readers
// stay with their lists.
func (r *Rows) Take(from *Rows) {
	r.Reset()
	from.forgetReads()
	*r, *from = *from, *r
	r.readers, from.readers = from.readers, r.readers
}

func (r *Rows) forgetReads() {
	for _, reader := range r.readers {
		*reader = Reader{rows: r}
	}
}

// Append adds the listed positions of the leading columns. A negative position adds NULLs.
func (r *Rows) Append(columns []*types.Vector, positions []int32) error {
	for len(positions) > 0 {
		if r.last.end-r.last.first == types.BatchSize || r.last.bytes >= maxBatchBytes {
			if err := r.turnPage(); err != nil {
				return err
			}
		}
		p, used := r.last, r.last.end-r.last.first
		n := min(len(positions), types.BatchSize-used)
		for i, column := range p.columns {
			column.Gather(columns[i], positions[:n])
		}
		bytes := BatchBytes(p.columns, types.All(used + n)[used:])
		r.len, p.end, p.bytes, positions = r.len+n, p.end+n, p.bytes+bytes, positions[n:]
		if err := r.charge(bytes); err != nil {
			return err
		}
	}
	return nil
}

func (r *Rows) charge(bytes int) error {
	err := r.budget.Grow(bytes)
	if err == nil {
		r.bytes += bytes
	}
	return err
}

func (r *Rows) turnPage() error {
	full := r.last
	r.last = newPage(r.types, r.len)
	if r.file == nil && !r.budget.Spent() {
		r.resident = append(r.resident, full)
		return nil
	}
	if r.file == nil {
		file, err := r.budget.CreateFile()
		if err != nil {
			return err
		}
		r.file, r.layout = file, NewLayout(r.types)
	}
	r.encoded = r.encoded[:0]
	for row := range int32(full.end - full.first) {
		r.encoded = r.layout.AppendRow(r.encoded, full.columns, row)
	}
	r.stored = append(r.stored, extent{full.first, r.file.size})
	if err := r.file.write(r.encoded); err != nil {
		return err
	}
	return r.charge(extentBytes - full.bytes)
}

// load decodes the stored page that has a row, into another page's vectors.
func (r *Rows) load(row int, into *page) error {
	n := sort.Search(len(r.stored), func(n int) bool { return r.stored[n].first > row })
	start, end := r.stored[n-1], extent{r.last.first, r.file.size}
	if n < len(r.stored) {
		end = r.stored[n]
	}
	r.encoded = types.Resized(r.encoded, int(end.offset-start.offset))
	if err := r.file.readAt(r.encoded, start.offset); err != nil {
		return err
	}
	count, before := end.first-start.first, into.bytes
	into.end = into.first
	for _, column := range into.columns {
		column.Reset(count)
	}
	for i, rest := 0, r.encoded; i < count; i++ {
		var err error
		if rest, err = decodeRow(into.columns, i, rest); err != nil {
			return err
		}
	}
	into.first, into.end, into.bytes = start.first, end.first, BatchBytes(into.columns, types.All(count))
	return r.charge(into.bytes - before)
}

// Reader reads rows by position. It is quickest when they are near those that it read last.
type Reader struct {
	rows    *Rows
	current *page
	// loaded has the stored pages that were read last, the latest first. With two, a frame that lies
	// across the end of a page does not have both decoded for each row.
	loaded [2]*page
}

// NewReader makes a reader, which lasts as long as the list does.
func (r *Rows) NewReader() *Reader {
	r.readers = append(r.readers, &Reader{rows: r})
	return r.readers[len(r.readers)-1]
}

// From shows the rows from a position to the end of its page, until the reader's next call.
func (r *Reader) From(row int) (types.Batch, error) {
	if err := r.seek(row); err != nil {
		return types.Batch{}, err
	}
	p := r.current
	return types.Batch{Columns: p.columns, Rows: types.All(p.end - p.first)[row-p.first:]}, nil
}

// Value reads one value. If that fails it gives NULL, and leaves the error for [Rows.Err].
func (r *Reader) Value(column, row int) types.Value {
	if !r.current.has(row) {
		if r.rows.err == nil {
			r.rows.err = r.seek(row)
		}
		if r.rows.err != nil {
			return types.Null
		}
	}
	return r.current.columns[column].Get(row - r.current.first)
}

func (r *Reader) seek(row int) error {
	switch rows := r.rows; {
	case r.current.has(row):
	case row >= rows.last.first:
		r.current = rows.last
	case len(rows.stored) == 0 || row < rows.stored[0].first:
		n := sort.Search(len(rows.resident), func(n int) bool { return rows.resident[n].end > row })
		r.current = rows.resident[n]
	default:
		return r.seekStored(row)
	}
	return nil
}

func (r *Reader) seekStored(row int) error {
	if !r.loaded[0].has(row) {
		slices.Reverse(r.loaded[:])
	}
	if r.loaded[0] == nil {
		r.loaded[0] = newPage(r.rows.types, 0)
	}
	r.current = r.loaded[0]
	if r.current.has(row) {
		return nil
	}
	return r.rows.load(row, r.current)
}
