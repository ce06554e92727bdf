package scan

import (
	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/exec/flow"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

type foreign struct {
	run  *flow.Run
	node *plan.Foreign
	args *eval.List
	rows plan.Batches
}

// Foreign reads rows from outside the store, such as those of an external table or a system view.
func Foreign(b flow.Builder, n *plan.Foreign) flow.Operator {
	return &foreign{run: b.Run, node: n, args: b.Scope.CompileList(n.Args, nil)}
}

func (f *foreign) Open() error {
	args, err := f.args.AppendValues(nil)
	if err != nil {
		return err
	}
	rows, err := f.run.Env.OpenForeign(f.node, args)
	if err == nil {
		f.rows = rows
	}
	return err
}

func (f *foreign) Next() (*types.Batch, error) {
	batch, err := f.rows.Next()
	if batch == nil || err != nil {
		return nil, err
	}
	return batch, f.run.Tick(len(batch.Rows))
}

func (f *foreign) Close() {
	if f.rows == nil {
		return
	}
	f.rows.Close()
	if reporter, ok := f.rows.(plan.Reporter); ok && f.run.Stats != nil {
		f.run.Stats[f.node].Report = reporter.Report()
	}
	f.rows = nil
}
