package join

import (
	"github.com/freshetdb/freshet/sql/exec/flow"
	"github.com/freshetdb/freshet/sql/exec/parallel"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// buildInput gives the right side workers of its own if the join has some, which shows that the order of its rows
// does not matter. A bare scan gets none: its work is all in the table, which has one writer.
func (in *tableInput) buildInput(b flow.Builder, n *plan.Join) (input flow.Operator) {
	works := false
	plan.Walk(n.Right, func(node plan.Node) {
		switch node.(type) {
		case *plan.Filter, *plan.Join:
			works = true
		}
	})
	if !works || b.SharingOf(n) == nil {
		return b.Build(n.Right)
	}
	input, in.workers = parallel.Lead(b, in, &plan.Project{Input: n.Right}, n.Right)
	return input
}

// partialInput has the rows that a worker has found for a join's table.
type partialInput struct {
	rows   *flow.Buffer
	memory *flow.Account
	leader *tableInput
}

func (in *tableInput) Partial(b flow.Builder, node plan.Node) parallel.Partial {
	return partialInput{flow.NewBuffer(plan.Inputs(node)[0].Output()), b.Account(nil), in}
}

func (p partialInput) Add(batch *types.Batch) error {
	return p.rows.Hold(batch.Columns, batch.Rows, p.memory)
}
func (p partialInput) Merge() error { return p.rows.Each(p.leader.add) }
