package session

import (
	"github.com/freshetdb/freshet/internal/memory"
	"github.com/freshetdb/freshet/sql/exec/spill"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage"
)

// rowWindow is the rows of a portal that are at hand, and the portal's place among them. Rows come
// from the operators a batch at a time, unless they have been stored: for a cursor that scrolls or
// is held, and for a statement with effects that is read in parts.
type rowWindow struct {
	// position is the number of the last row passed, from 1. It is one more once the end was hit.
	position int64
	atEnd    bool
	// unsent is the rest of the operators' last batch, in which lastSent is the position of the row before.
	unsent   types.Batch
	lastSent int32
	// broken says that the operators failed, so that the rows are incomplete.
	broken bool

	// stored is nil, or holds the rows that are numbered from base+1 on.
	stored      *spill.Rows
	reader      *spill.Reader
	budget      storeBudget
	base        int64
	reversed    types.Selection
	storedBytes int
}

// storeBudget keeps few of a portal's rows in memory, as it may keep them for good.
type storeBudget struct {
	store  *storage.Store
	memory memory.Account
	files  spill.Files
}

const residentBytes = 256 << 10

// maxUnaskedBytes spares an export, which never turns back, a copy of all its rows on disk.
const maxUnaskedBytes = 16 << 20

func (b *storeBudget) Grow(bytes int) error             { return b.memory.Overdraw(bytes) }
func (b *storeBudget) Spent() bool                      { return b.memory.Held() > residentBytes }
func (b *storeBudget) CreateFile() (*spill.File, error) { return b.files.Create(b.store) }

func (b *storeBudget) release() {
	b.memory.Release()
	b.files.RemoveAll()
}

// store appends rows to the stored ones.
func (w *rowWindow) store(batch types.Batch) error {
	if len(batch.Rows) == 0 {
		return nil
	}
	if w.stored == nil {
		columnTypes := make([]*types.Type, len(batch.Columns))
		for i, column := range batch.Columns {
			columnTypes[i] = column.Type
		}
		w.stored = spill.NewRows(columnTypes, &w.budget)
		w.reader = w.stored.NewReader()
	}
	w.storedBytes += spill.BatchBytes(batch.Columns, batch.Rows)
	return w.stored.Append(batch.Columns, batch.Rows)
}

// storeRest runs the operators to their end, storing the rows not yet passed.
func (p *portal) storeRest() error {
	w := &p.rows
	if p.program == nil {
		return nil
	}
	if !p.scroll {
		w.base = w.position
	}
	for batch := &w.unsent; batch != nil; {
		err := w.store(*batch)
		w.unsent = types.Batch{}
		if err == nil {
			batch, err = p.nextBatch()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// storedBefore gives up to limit stored rows, from the one before the position backwards.
func (w *rowWindow) storedBefore(limit int64) (types.Batch, error) {
	page, err := w.reader.From(int(w.position - 2 - w.base))
	if err != nil {
		return types.Batch{}, err
	}
	w.reversed = w.reversed[:0]
	for i := page.Rows[0]; i >= 0 && int64(len(w.reversed)) < limit; i-- {
		w.reversed = append(w.reversed, i)
	}
	return types.Batch{Columns: page.Columns, Rows: w.reversed}, nil
}

// forward passes up to limit rows and returns how many. emit may be nil.
func (p *portal) forward(limit int64, emit run.Emitter) (count int64, err error) {
	w := &p.rows
	if w.broken {
		return 0, p.errCannotRun()
	}
	if emit == nil && w.stored != nil && !w.atEnd {
		count = min(limit, w.base+int64(w.stored.Len())-w.position) // which need not be read
		w.position += count
	}
	for count < limit && !w.atEnd {
		batch, err := p.nextRows(limit - count)
		if err != nil {
			return count, err
		}
		n := int64(len(batch.Rows))
		w.position, w.atEnd, count = w.position+max(n, 1), n == 0, count+n
		if n > 0 && emit != nil && p.statement.Columns() != nil {
			if err := emit(p.visible(batch)); err != nil {
				return count, err
			}
		}
	}
	return count, nil
}

// visible leaves out the locators that follow a cursor's columns.
func (p *portal) visible(batch types.Batch) types.Batch {
	batch.Columns = batch.Columns[:len(p.statement.Columns())]
	return batch
}

// nextRows returns up to limit of the rows after the position, and none at the end.
func (p *portal) nextRows(limit int64) (types.Batch, error) {
	w := &p.rows
	if next := int(w.position - w.base); w.stored != nil && next < w.stored.Len() {
		page, err := w.reader.From(next)
		page.Rows = page.Rows[:min(int64(len(page.Rows)), limit)]
		return page, err
	}
	if len(w.unsent.Rows) == 0 {
		batch, err := p.nextBatch()
		if batch == nil {
			return types.Batch{}, err
		}
		if p.unasked && w.storedBytes > maxUnaskedBytes {
			w.budget.release()
			p.scroll, w.stored, w.storedBytes = false, nil, 0
		}
		if p.scroll {
			if err := w.store(*batch); err != nil {
				return types.Batch{}, err
			}
			return p.nextRows(limit)
		}
		w.unsent = *batch
	}
	n := min(int64(len(w.unsent.Rows)), limit)
	batch := types.Batch{Columns: w.unsent.Columns, Rows: w.unsent.Rows[:n]}
	w.lastSent, w.unsent.Rows = w.unsent.Rows[n-1], w.unsent.Rows[n:]
	return batch, nil
}

// backward is forward's mirror, for a cursor that scrolls and so has stored the rows that it has passed.
func (p *portal) backward(limit int64, emit run.Emitter) (count int64, err error) {
	w := &p.rows
	if !p.scroll {
		return 0, pgerr.New(pgerr.ObjectNotInPrerequisiteState, "cursor can only scan forward").
			WithHint("Declare it with SCROLL option to enable backward scan.")
	}
	for count < limit && w.position > 0 {
		n := min(w.position-1, limit-count)
		if n > 0 && emit != nil {
			batch, err := w.storedBefore(n)
			if err == nil {
				err = emit(p.visible(batch))
			}
			if err != nil {
				return count, err
			}
			n = int64(len(batch.Rows))
		}
		w.position, w.atEnd, count = w.position-max(n, 1), false, count+n
	}
	return count, nil
}
