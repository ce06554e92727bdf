package scan

import (
	"errors"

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
	// local runs the node's Local, if it has one.
	local flow.Operator
}

// Foreign reads rows from outside the store, such as those of an external table or a system view.
func Foreign(b flow.Builder, n *plan.Foreign) flow.Operator {
	f := &foreign{run: b.Run, node: n, args: b.Scope.CompileList(n.Args, nil)}
	if n.Local != nil {
		f.local = b.Build(&plan.Project{Input: n.Local, Items: plan.Pass(n.Columns...)})
	}
	return f
}

func (f *foreign) Open() error {
	args, err := f.args.AppendValues(nil)
	if err != nil {
		return err
	}
	rows, err := f.run.Env.OpenForeign(f.node, args)
	if errors.Is(err, plan.ErrDeclined) {
		f.rows = declined{f.local, f}
		return f.local.Open()
	}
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

// declined is the rows of a scan whose work was done here after all.
type declined struct {
	flow.Operator
	scan *foreign
}

// Report implements [plan.Reporter], with the figures of the scans that ran instead.
func (d declined) Report() []plan.Property {
	report := []plan.Property{{Name: "Done Locally", Value: "the server's types or the values could change the answer"}}
	plan.Walk(d.scan.node.Local, func(n plan.Node) {
		if stats := d.scan.run.Stats[n]; stats != nil {
			report = append(report, stats.Report...)
		}
	})
	return report
}
