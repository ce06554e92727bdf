package run

import (
	"github.com/freshetdb/freshet/internal/memory"
	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/exec/spill"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage"
)

// Rows is a list of rows that is filled and then read once, such as a function's result. Few stay in memory.
type Rows struct {
	budget rowsBudget
	list   *spill.Rows
	reader *spill.Reader
	read   int
}

type rowsBudget struct {
	store  *storage.Store
	memory memory.Account
	files  spill.Files
}

const residentRowBytes = 1 << 20

func (b *rowsBudget) Grow(bytes int) error             { return b.memory.Grow(bytes) }
func (b *rowsBudget) Spent() bool                      { return b.memory.Held() > residentRowBytes }
func (b *rowsBudget) CreateFile() (*spill.File, error) { return b.files.Create(b.store) }

// NewRows makes an empty list. The caller must Release it.
func (f *Frame) NewRows(columnTypes ...*types.Type) *Rows {
	r := &Rows{budget: rowsBudget{store: f.runner.shared.Store, memory: memory.Queries.Account()}}
	r.list = spill.NewRows(columnTypes, &r.budget)
	r.reader = r.list.NewReader()
	return r
}

// Append is an [Emitter].
func (r *Rows) Append(batch types.Batch) error { return r.list.Append(batch.Columns, batch.Rows) }

// Next gives up to limit rows, and none at the end.
func (r *Rows) Next(limit int) (types.Batch, error) {
	if r.read == r.list.Len() {
		return types.Batch{}, nil
	}
	batch, err := r.reader.From(r.read)
	batch.Rows = batch.Rows[:min(limit, len(batch.Rows))]
	r.read += len(batch.Rows)
	return batch, err
}

// Release gives back the rows' memory and file. It may be called more than once.
func (r *Rows) Release() {
	r.budget.memory.Release()
	r.budget.files.RemoveAll()
}

// KeepResult has rows last until the statement ends, or the same place in its plan is called again.
func (f *Frame) KeepResult(place *builtin.Call, rows *Rows) {
	if earlier := f.results[place]; earlier != nil {
		earlier.Release()
	}
	if f.results == nil {
		f.results = map[*builtin.Call]*Rows{}
	}
	f.results[place] = rows
}
