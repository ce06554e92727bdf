package sort

import (
	"slices"

	"github.com/freshetdb/freshet/sql/exec/flow"
	"github.com/freshetdb/freshet/sql/exec/parallel"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/segment"
	"github.com/freshetdb/freshet/sql/types"
)

// partialSort has the first rows of a worker's part. Only a sort that keeps few rows gains from workers.
type partialSort struct {
	sorter *sorter
	leader *orderBy
}

func (s *orderBy) Partial(b flow.Builder, node plan.Node) parallel.Partial {
	columns := node.Output()
	partial := partialSort{newSorter(b, node.(*plan.Sort).Keys, columns, flow.TypesOf(columns)), s}
	partial.sorter.keep, partial.sorter.steered = s.sorter.keep, s.sorter.steered
	return partial
}

// Steer has a scan start with the segments that promise most, if the first key is one of its columns. The rest are
// then mostly skipped. Otherwise "the latest rows" of a table kept in order of time would be the worst case.
func (s *orderBy) Steer(pass *segment.Scan, scan *plan.Scan) {
	key := s.sorter.order[0]
	column, _ := key.Expr.(*plan.Column)
	if i := slices.Index(scan.Columns, column); i >= 0 && s.sorter.keep > 0 {
		pass.Rank(segment.Order{Column: i, Type: column.T, Descending: key.Descending, NullsFirst: key.NullsFirst})
		s.sorter.steered = pass
	}
}

func (p partialSort) Add(batch *types.Batch) error { return p.sorter.add(batch, batch.Columns) }
func (p partialSort) Merge() error                 { return p.sorter.rows.Each(p.leader.add) }
