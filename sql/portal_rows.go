package sql

import (
	"github.com/freshetdb/freshet/sql/exec"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
)

// rowWindow is the rows of a portal that are at hand, and the portal's place among them. Rows come
// from the operators a batch at a time, unless they have been stored: for a cursor that scrolls or
// is held, and for a statement with effects that is read in parts.
type rowWindow struct {
	// position is the number of the last row passed, from 1. It is one more once the end was hit.
	position int64
	atEnd    bool
	// unsent is the rest of the operators' last batch.
	unsent types.Batch
	// broken says that the operators failed, so that the rows are incomplete.
	broken bool

	// stored holds the rows numbered from base+1 to base+count.
	stored       []*types.Vector
	base, count  int64
	memory       exec.Reservation
	rowSelection types.Selection
}

// store appends rows to the stored ones.
func (w *rowWindow) store(batch types.Batch) error {
	if err := w.memory.Store(batch); err != nil {
		return err
	}
	for i, column := range batch.Columns {
		if i == len(w.stored) {
			w.stored = append(w.stored, types.NewVector(column.Type))
		}
		w.stored[i].Gather(column, batch.Rows)
	}
	w.count += int64(len(batch.Rows))
	return nil
}

// storeRest runs the operators to their end, storing the rows not yet passed.
func (p *portal) storeRest() error {
	w := &p.rows
	if p.program == nil {
		return nil
	}
	w.base = w.position
	for batch := &w.unsent; batch != nil; {
		err := w.store(*batch)
		if w.unsent = (types.Batch{}); err == nil {
			batch, err = p.nextBatch()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// storedRows selects n stored rows, starting at the row numbered first and going by step.
func (w *rowWindow) storedRows(first, n, step int64) types.Batch {
	w.rowSelection = w.rowSelection[:0]
	for i := range n {
		w.rowSelection = append(w.rowSelection, int32(first+i*step-w.base-1))
	}
	return types.Batch{Columns: w.stored, Rows: w.rowSelection}
}

// forward passes up to limit rows and returns how many. emit may be nil.
func (p *portal) forward(limit int64, emit emitter) (count int64, err error) {
	w := &p.rows
	if w.broken {
		return 0, pgerr.New(pgerr.ObjectNotInPrerequisiteState, `portal "%s" cannot be run`, p.name)
	}
	for count < limit && !w.atEnd {
		batch, err := p.nextRows(limit - count)
		if err != nil {
			return count, err
		}
		n := int64(len(batch.Rows))
		w.position, w.atEnd, count = w.position+max(n, 1), n == 0, count+n
		if n > 0 && emit != nil && p.statement.columns != nil {
			if err := emit(batch); err != nil {
				return count, err
			}
		}
	}
	return count, nil
}

// nextRows returns up to limit of the rows after the position, and none at the end.
func (p *portal) nextRows(limit int64) (types.Batch, error) {
	w := &p.rows
	if left := w.base + w.count - w.position; left > 0 {
		return w.storedRows(w.position+1, min(left, limit, types.BatchSize), 1), nil
	}
	if len(w.unsent.Rows) == 0 {
		batch, err := p.nextBatch()
		if batch == nil {
			return types.Batch{}, err
		}
		w.unsent = *batch
	}
	n := min(int64(len(w.unsent.Rows)), limit)
	batch := types.Batch{Columns: w.unsent.Columns, Rows: w.unsent.Rows[:n]}
	w.unsent.Rows = w.unsent.Rows[n:]
	return batch, nil
}

// backward is forward's mirror, for a cursor that scrolls and so has all its rows stored.
func (p *portal) backward(limit int64, emit emitter) (count int64, err error) {
	w := &p.rows
	if !p.scroll {
		return 0, pgerr.New(pgerr.ObjectNotInPrerequisiteState, "cursor can only scan forward").
			WithHint("Declare it with SCROLL option to enable backward scan.")
	}
	for count < limit && w.position > 0 {
		n := min(w.position-1, limit-count, types.BatchSize)
		if n > 0 && emit != nil {
			if err := emit(w.storedRows(w.position-1, n, -1)); err != nil {
				return count, err
			}
		}
		w.position, w.atEnd, count = w.position-max(n, 1), false, count+n
	}
	return count, nil
}
