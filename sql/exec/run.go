package exec

import (
	"context"

	"github.com/freshetdb/freshet/sql/exec/spill"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/storage"
)

// run is what the operators of one Program share.
type run struct {
	session plug.Session
	// ctx is fetched anew for each batch, since a portal outlives the message that opened it.
	ctx    context.Context
	reader *storage.Snapshot

	// number counts the runs.
	number   uint64
	affected int64
	checks   []func() error

	handledRows, handledBytes int
	accounts                  []*account
	// memory is what the accounts add up to.
	memory    Reservation
	peakBytes int
	files     spill.Files

	// tables outlive the operators, for joins over versioned sources.
	tables map[*plan.Join]*joinTable
	// stats is nil unless the program is measured.
	stats map[plan.Node]*Stats
}

func (r *run) begin() {
	r.ctx, r.reader = r.session.Context(), r.session.Txn().Pin()
	r.number++
	r.affected, r.handledRows, r.handledBytes, r.peakBytes = 0, 0, 0, 0
}

// tick notes some work, and fails if the statement has been cancelled.
func (r *run) tick(rows int) error {
	r.handledRows += rows
	if r.ctx.Err() != nil {
		return context.Cause(r.ctx)
	}
	return nil
}

// atEnd has a check made after the last row of the present run.
func (r *run) atEnd(check func() error) { r.checks = append(r.checks, check) }

func (r *run) finish() error {
	for _, check := range r.checks {
		if err := check(); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) end() {
	r.reader.Release()
	clear(r.checks)
	r.ctx, r.reader, r.checks = nil, nil, r.checks[:0]
	r.releaseMemory()
	r.files.RemoveAll()
}

// createFile makes a spill file, which lasts to the end of the run at most.
func (r *run) createFile() (*spill.File, error) {
	return r.files.Create(r.session.Txn().Store(), fileBufferBytes())
}

func (r *run) isSmall() bool {
	return r.handledRows <= maxRowsToReuse && r.handledBytes <= maxBytesToReuse
}
