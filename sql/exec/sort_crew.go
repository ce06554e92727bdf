package exec

import (
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// partialSort has the first rows of a helper's part. Only a sort that keeps few rows gains from helpers.
type partialSort struct {
	sorter *sorter
	leader *sortOp
}

func (s *sortOp) assistant(b builder, node plan.Node) assistant {
	columns := node.Output()
	partial := partialSort{b.sorter(node.(*plan.Sort).Keys, columns, typesOf(columns)), s}
	partial.sorter.keep = s.sorter.keep
	return partial
}

func (p partialSort) add(batch *types.Batch) error { return p.sorter.add(batch, batch.Columns) }
func (p partialSort) handOver() error              { return p.sorter.rows.each(p.leader.add) }
