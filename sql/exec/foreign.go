package exec

import (
	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/types"
)

type foreign struct {
	run  *run
	node *plan.Foreign
	args *eval.List
	rows plug.Rows
}

func (b builder) foreign(n *plan.Foreign) operator {
	return &foreign{run: b.run, node: n, args: b.scope.CompileList(n.Args, nil)}
}

func (f *foreign) open() error {
	args, err := f.args.AppendValues(nil)
	if err != nil {
		return err
	}
	rows, err := f.node.Request.(plug.Request).Open(f.run.session, f.node, args)
	if err == nil {
		f.rows = rows
	}
	return err
}

func (f *foreign) next() (*types.Batch, error) {
	batch, err := f.rows.Next()
	if batch == nil || err != nil {
		return nil, err
	}
	return batch, f.run.tick(len(batch.Rows))
}

func (f *foreign) close() {
	if f.rows == nil {
		return
	}
	f.rows.Close()
	if reporter, ok := f.rows.(plug.Reporter); ok && f.run.stats != nil {
		f.run.stats[f.node].Report = reporter.Report()
	}
	f.rows = nil
}
