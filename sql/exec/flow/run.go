package flow

import (
	"context"

	"github.com/freshetdb/freshet/internal/memory"
	"github.com/freshetdb/freshet/sql/exec/spill"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage"
)

// Run is what the operators of one Program share.
type Run struct {
	Env Env
	// isWorker marks the run of a worker, which stops when memory is short.
	isWorker bool
	// Context is fetched anew for each batch, since a portal outlives the message that opened it.
	Context  context.Context
	Snapshot *storage.Snapshot

	// Number counts the runs.
	Number   uint64
	Affected int64

	handledRows, handledBytes int
	accounts                  []*Account
	// memory is what the accounts add up to.
	memory *memory.Account
	lists  []*spill.Rows
	files  spill.Files

	// Stats is nil unless the program is measured.
	Stats map[plan.Node]*Stats
}

// NewRun makes the state of a program, whose runs add each node's figures to stats unless that is nil.
func NewRun(env Env, stats map[plan.Node]*Stats) Run {
	return Run{Env: env, memory: env.Memory(), Stats: stats}
}

// Fork makes the state of a worker, which has memory and figures of its own.
func (r *Run) Fork(ctx context.Context) *Run {
	fork := &Run{Env: r.Env, isWorker: true, Context: ctx, memory: new(memory.Queries.Account())}
	if r.Stats != nil {
		fork.Stats = map[plan.Node]*Stats{}
	}
	return fork
}

// Begin starts a run with these parameters.
func (r *Run) Begin(params []types.Value) {
	r.Context, r.Snapshot = r.Env.Context(), r.Env.Snapshot()
	r.Number++
	r.Affected, r.handledRows, r.handledBytes = 0, 0, 0
	for _, param := range params {
		r.handledBytes += param.Bytes()
	}
}

// Tick notes some work, and fails if the statement has been cancelled.
func (r *Run) Tick(rows int) error {
	r.handledRows += rows
	if r.Context.Err() != nil {
		return context.Cause(r.Context)
	}
	return nil
}

// NoteResult counts a batch of the result, whose values the operators' vectors will go on holding.
func (r *Run) NoteResult(batch *types.Batch) {
	if r.isSmall() {
		r.handledBytes += spill.BatchBytes(batch.Columns, batch.Rows)
	}
}

// HeldBytes is what all the accounts hold.
func (r *Run) HeldBytes() int { return r.memory.Held() }

// End gives back all that the run holds. It reports whether the operators are worth keeping for the next.
func (r *Run) End() (reusable bool) {
	r.Context, r.Snapshot = nil, nil
	for _, rows := range r.lists {
		rows.Reset()
	}
	r.ReleaseMemory()
	r.files.RemoveAll()
	if !r.isSmall() {
		r.accounts, r.lists = nil, nil
	}
	return r.isSmall()
}

func (r *Run) isSmall() bool {
	return r.handledRows <= maxRowsToReuse && r.handledBytes <= maxBytesToReuse
}

// A run that handles more than this has grown buffers that are not worth keeping, and has cost far
// more than building its operators again will.
const (
	maxRowsToReuse  = 2 * types.BatchSize
	maxBytesToReuse = 256 << 10
)

// bufferBytesPerRow is about what the operators' vectors grow by for each row that they handle.
const bufferBytesPerRow = 32

// PausedBytes estimates what a run holds between batches without having had to find room for it.
func (r *Run) PausedBytes() int {
	return bufferBytesPerRow*min(r.handledRows, maxRowsToReuse) + min(r.handledBytes, modestBytes)
}

// IdleBytes estimates what the operators' buffers hold after a small run.
func (r *Run) IdleBytes() int { return bufferBytesPerRow*r.handledRows + r.handledBytes }
