package follow

import (
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage"
)

// Program is a query over feeds whose operators can be given up, with all the rows that they hold on to.
type Program struct {
	task     *Task
	worker   *run.Runner
	root     plan.Node
	compiled *run.Program
}

// NewProgram makes a program for a worker, which must be in no transaction when the program is used.
func (t *Task) NewProgram(worker *run.Runner, root plan.Node) *Program {
	return &Program{task: t, worker: worker, root: root}
}

// Compile builds the operators now, and not at the next Run.
func (p *Program) Compile() error {
	return p.transact(p.compile)
}

func (p *Program) transact(work func(*run.Frame) error) error {
	return p.worker.Transact(p.task.ctx, storage.ReadCommitted, func(f *run.Frame) error {
		defer f.Draft().Assume(f.Role(), p.task.Assumed)()
		return work(f)
	})
}

func (p *Program) compile(f *run.Frame) (err error) {
	if p.compiled == nil {
		p.compiled, err = f.Compile(p.root)
	}
	return err
}

// Run shows each batch of the result to each, in a transaction of its own.
func (p *Program) Run(each func(*types.Batch) error) error {
	return p.transact(func(f *run.Frame) error {
		if err := p.compile(f); err != nil {
			return err
		}
		return Run(f, p.compiled, nil, each)
	})
}

// Free gives up the operators, if there is a program.
func (p *Program) Free() {
	if p != nil {
		p.compiled = nil
	}
}
