// Package exec runs plans. Each node becomes an operator that pulls batches from its inputs.
//
// A plan is read-only and may be shared; a [Program] holds one session's operators for it, and
// their buffers, so that running it again allocates almost nothing. Operators that keep rows charge
// them to the process's memory budget, and every loop over batches looks for cancellation.
//
// Past its share of the budget an operator spills, in one of two ways: a sort writes sorted files
// and merges them (sort_external.go), and whatever works key by key puts rows off to later passes
// (backlog.go). What can do neither fails when the budget is spent.
//
// A long scan goes on from the column cache (scan_segments.go), and an aggregate, a top-N sort or the
// filling of a join's table then shares the work among the cores (crew.go). A scan through an index
// may change to that too (scan_choice.go).
package exec

import (
	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/types"
)

// A run that handles more than this has grown buffers that are not worth keeping, and has cost far
// more than building its operators again will.
const (
	maxRowsToReuse  = 2 * types.BatchSize
	maxBytesToReuse = 256 << 10
)

// bufferBytesPerRow is about what the operators' vectors grow by for each row that they handle.
const bufferBytesPerRow = 32

// Program is a compiled plan. It can run many times, but only once at a time.
type Program struct {
	root plan.Node
	run  run
	// top and scope are nil when the last run was too large for its operators to be kept.
	top      operator
	scope    *eval.Scope
	running  bool
	finished bool
}

var _ plug.Program = (*Program)(nil)

// Compile sets up a plan to run in a session.
func Compile(session plug.Session, root plan.Node) (*Program, error) {
	p := &Program{root: root, run: run{session: session}}
	return p, p.build()
}

func (p *Program) build() error {
	p.run.accounts = nil
	p.scope = eval.NewScope(p.run.session)
	b := builder{run: &p.run, scope: p.scope, common: &common{}, outermost: true, readsAll: true}
	p.scope.AllowSubqueries(b.subquery)
	p.scope.ChargeTo(b.account().grow)
	if top := b.build(p.root); b.err == nil {
		p.top = top
	}
	return b.err
}

// Open starts a run, which reads what the transaction's present statement sees. The run keeps
// params until it is closed.
func (p *Program) Open(params []types.Value) error {
	p.Close()
	if p.top == nil {
		if err := p.build(); err != nil {
			return err
		}
	}
	p.running, p.finished = true, false
	p.run.begin()
	for _, param := range params {
		p.run.handledBytes += param.Bytes()
	}
	p.scope.Start(params)
	err := p.top.open()
	if err != nil {
		p.Close()
	}
	return err
}

// Next returns at least one row, or nil once the run has ended and its last checks have passed.
func (p *Program) Next() (*types.Batch, error) {
	if !p.running || p.finished {
		return nil, nil
	}
	p.run.ctx = p.run.session.Context()
	batch, err := p.top.next()
	if err != nil {
		p.finished = true
		return nil, err
	}
	if batch == nil {
		p.finished = true
		return nil, p.run.finish()
	}
	if p.run.isSmall() {
		p.run.handledBytes += batchBytes(batch.Columns, batch.Rows)
	}
	return batch, nil
}

// Close ends the run. It may be called early, and more than once.
func (p *Program) Close() {
	if !p.running {
		return
	}
	p.running = false
	p.top.close()
	p.run.end()
	if !p.run.isSmall() {
		p.top, p.scope, p.run.accounts = nil, nil, nil
	}
}

// Unreserved estimates what the buffers of a run hold beyond its share of the budget.
func (p *Program) Unreserved() int {
	r := &p.run
	return bufferBytesPerRow*min(r.handledRows, maxRowsToReuse) + r.handledBytes - r.peakBytes + r.memory.Unreserved()
}

// IdleBytes estimates what the buffers of a closed program hold.
func (p *Program) IdleBytes() int {
	if p.top == nil {
		return 0
	}
	return bufferBytesPerRow*p.run.handledRows + p.run.handledBytes
}

// Affected is the number of rows that the outermost write changed in the latest run.
func (p *Program) Affected() int64 { return p.run.affected }
