// Package exec runs plans. Each node becomes an operator that pulls batches from its inputs.
//
// A plan is read-only and may be shared; a [Program] holds one session's operators for it, and
// their buffers, so that running it again allocates almost nothing. Operators that keep rows charge
// them to the process's memory budget, and every loop over batches looks for cancellation.
//
// The operators are in scan, join, group, sort, window, subquery and modify, and compile.go picks
// among them. Package flow has what they all share.
//
// Past its share of the budget an operator spills, in one of three ways: a sort writes sorted files
// and merges them, whatever works key by key leaves rows to later passes (package partition), and
// rows that are only kept for later go to a [spill.Rows]. What can do none of these fails when the
// budget is spent.
//
// A long scan goes on from the column cache, and an aggregate, a top-N sort or the filling of a join's
// table then shares the work among the cores (package parallel).
package exec

import (
	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/exec/flow"
	"github.com/freshetdb/freshet/sql/exec/join"
	"github.com/freshetdb/freshet/sql/exec/parallel"
	"github.com/freshetdb/freshet/sql/exec/subquery"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// These are all that callers need of the packages beneath.
type (
	// Env is what operators need of the statement that they run for.
	Env = flow.Env
	// Stats are what one node did.
	Stats = flow.Stats
	// WorkerPanic is the panic of a worker, raised again on the session's goroutine.
	WorkerPanic = parallel.Panic
)

// Program is a compiled plan. It can run many times, but only once at a time.
type Program struct {
	root plan.Node
	run  flow.Run
	// tables outlive the operators, for joins over versioned sources.
	tables join.LastingTables
	// top and scope are nil when the last run was too large for its operators to be kept.
	top      flow.Operator
	scope    *eval.Scope
	running  bool
	finished bool
}

// Compile sets up a plan to run. Its runs add each node's figures to stats, unless that is nil.
func Compile(env Env, root plan.Node, stats map[plan.Node]*Stats) (*Program, error) {
	p := &Program{root: root, run: flow.NewRun(env, stats)}
	return p, p.build()
}

func (p *Program) build() error {
	b := flow.NewBuilder(&p.run, (&compiler{tables: &p.tables}).compile)
	b.Scope.AllowSubqueries(func(scope *eval.Scope, e *plan.Subquery) eval.Node { return subquery.New(b, scope, e) })
	top := b.Build(p.root)
	if b.Err() == nil {
		p.top, p.scope = top, b.Scope
	}
	return b.Err()
}

// Open starts a run, which reads its Env's snapshot. The run keeps
// params until it is closed.
func (p *Program) Open(params []types.Value) error {
	p.Close()
	if p.top == nil {
		if err := p.build(); err != nil {
			return err
		}
	}
	p.running, p.finished = true, false
	p.run.Begin(params)
	p.scope.Start(params)
	err := p.top.Open()
	if err != nil {
		p.Close()
	}
	return err
}

// Next returns at least one row, or nil once the run has ended.
func (p *Program) Next() (*types.Batch, error) {
	if !p.running || p.finished {
		return nil, nil
	}
	p.run.Context = p.run.Env.Context()
	batch, err := p.top.Next()
	if batch == nil || err != nil {
		p.finished = true
		return nil, err
	}
	p.run.NoteResult(batch)
	return batch, nil
}

// Close ends the run. It may be called early, and more than once.
func (p *Program) Close() {
	if !p.running {
		return
	}
	p.running = false
	p.top.Close()
	if reusable := p.run.End(); !reusable {
		p.top, p.scope = nil, nil
	}
}

// PausedBytes estimates what a run holds between batches without having had to find room for it.
func (p *Program) PausedBytes() int { return p.run.PausedBytes() }

// IdleBytes estimates what the buffers of a closed program hold.
func (p *Program) IdleBytes() int {
	if p.top == nil {
		return 0
	}
	return p.run.IdleBytes()
}

// Affected is the number of rows that the outermost write changed in the latest run.
func (p *Program) Affected() int64 { return p.run.Affected }
