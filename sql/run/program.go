package run

import (
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/exec"
	"github.com/freshetdb/freshet/sql/optimize"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// Program is a query's operators, with the frame that they run in. It can run many times, but only
// once at a time, and each run is a statement inside the frame that compiled or started it.
type Program struct {
	frame     Frame
	operators *exec.Program
	// plan is nil unless the program belongs to a statement's plan, to which Close hands it back.
	plan *queryPlan
	// catalog is the version that the operators were built for.
	catalog *catalog.Catalog
	running bool
	rows    int64
}

// Compile optimises a tree and sets it up to run for as long as this frame lasts.
func (f *Frame) Compile(root plan.Node) (*Program, error) {
	optimized, err := f.optimize(root)
	if err != nil {
		return nil, err
	}
	return f.build(optimized, nil)
}

// Simplify is [optimize.Logical].
func (f *Frame) Simplify(root plan.Node) (plan.Node, error) { return optimize.Logical(f, root) }

// Formula computes an expression from the values of its parameters.
type Formula func(params ...types.Value) (types.Value, error)

// Formula sets up an expression that has no columns and no subqueries, for as long as this frame lasts.
func (f *Frame) Formula(e plan.Expr) Formula {
	scope := eval.NewScope(f)
	compiled := scope.Compile(e, nil)
	return func(params ...types.Value) (types.Value, error) {
		scope.Start(params)
		return compiled.Value()
	}
}

func (f *Frame) optimize(root plan.Node) (plan.Node, error) {
	if !f.view.optimize {
		return optimize.Runnable(f, root)
	}
	return optimize.Tree(f, root)
}

// build makes the operators of an optimised tree. They add their figures to stats, unless that is nil.
func (f *Frame) build(root plan.Node, stats map[plan.Node]*exec.Stats) (*Program, error) {
	p := &Program{frame: f.runner.newFrame(), catalog: f.Catalog()}
	if err := p.frame.push(f, nil); err != nil {
		return nil, err
	}
	var err error
	if p.operators, err = exec.Compile(&p.frame, root, stats); err != nil {
		return nil, err
	}
	return p, nil
}

// programFor takes the idle operators of a plan, or builds others. Operators hold more of the catalog
// than their plan does, such as the foreign keys that point at a table, so any DDL retires them.
func (f *Frame) programFor(query *queryPlan) (*Program, error) {
	if p := query.idle; p != nil && p.catalog == f.Catalog() {
		query.idle, p.frame.parent = nil, f
		return p, nil
	}
	p, err := f.build(query.optimized, nil)
	if err == nil {
		p.plan = query
	}
	return p, err
}

// Measure runs an optimised tree to its end, shows its rows to visit, which may be nil, and returns each node's figures.
func (f *Frame) Measure(
	root plan.Node, args []types.Value, visit func(*types.Batch) error,
) (map[plan.Node]*exec.Stats, error) {
	stats := map[plan.Node]*exec.Stats{}
	p, err := f.build(root, stats)
	if err != nil {
		return nil, err
	}
	return stats, p.Run(args, visit)
}

// Open starts a run, which reads what the transaction's present statement sees. The run keeps args
// until it is closed.
func (p *Program) Open(args []types.Value) error {
	p.Close()
	f := &p.frame
	if err := f.push(f.parent, args); err != nil {
		return err
	}
	p.running, p.rows, f.snapshot = true, 0, f.Txn().Pin()
	opened := false
	defer func() {
		if !opened { // by an error or a panic
			p.Close()
		}
	}()
	err := p.operators.Open(args)
	opened = err == nil
	return err
}

// Next returns at least one row, or nil once the run has ended and its last checks have passed.
func (p *Program) Next() (*types.Batch, error) {
	batch, err := p.operators.Next()
	switch {
	case err != nil:
		p.frame.after = nil
		return nil, err
	case batch == nil:
		return nil, p.frame.drain()
	}
	p.rows += int64(len(batch.Rows))
	return batch, nil
}

// Close ends the run. It may be called early, and more than once.
func (p *Program) Close() {
	if !p.running {
		return
	}
	p.running = false
	p.operators.Close()
	p.frame.pop()
	if p.plan != nil {
		p.frame.runner.plans.park(p)
	}
}

// Run opens the program, shows each batch to visit, which may be nil, and closes it.
func (p *Program) Run(args []types.Value, visit func(*types.Batch) error) error {
	if err := p.Open(args); err != nil {
		return err
	}
	defer p.Close()
	return plan.EachBatch(p, visit)
}

// Outcome is that of a started statement whose rows have all been read.
func (p *Program) Outcome() Outcome {
	switch command := p.plan.Command; command {
	case "SELECT":
		return Outcome{command, p.rows}
	case "CALL":
		return Tagged(command)
	default:
		return Outcome{command, p.Affected()}
	}
}

// Affected is the number of rows that the outermost write changed in the latest run.
func (p *Program) Affected() int64 { return p.operators.Affected() }

// PausedBytes is [exec.Program.PausedBytes].
func (p *Program) PausedBytes() int { return p.operators.PausedBytes() }
