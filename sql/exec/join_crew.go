package exec

import (
	"slices"

	"github.com/freshetdb/freshet/sql/plan"
)

// buildInput gives the right side a crew of its own if the join belongs to one, which shows that the order of its rows
// does not matter. A bare scan gets none: its work is all in the table, which has one writer.
func (in *joinInput) buildInput(b builder, n *plan.Join) (input operator) {
	works := false
	plan.Walk(n.Right, func(node plan.Node) {
		switch node.(type) {
		case *plan.Filter, *plan.Join:
			works = true
		}
	})
	if !works || b.crew == nil || !slices.Contains(b.crew.pipeline, plan.Node(n)) {
		return b.build(n.Right)
	}
	input, in.crew = b.lead(in, &plan.Project{Input: n.Right}, n.Right)
	return input
}

// partialInput has the rows that a helper has found for a join's table.
type partialInput struct {
	*pages
	leader *joinInput
}

func (in *joinInput) assistant(b builder, node plan.Node) assistant {
	return partialInput{b.pages(plan.Inputs(node)[0].Output()), in}
}

func (p partialInput) handOver() error {
	for _, page := range p.pages.pages {
		if err := p.leader.add(page.batch()); err != nil {
			return err
		}
	}
	return nil
}
