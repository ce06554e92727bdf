package optimize

import (
	"cmp"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/row"
)

// measureTables sizes the tables of a plan that has a join. Statistics alone would mislead for a
// table that was never analysed, or was loaded since.
func (o *optimizer) measureTables(root plan.Node) plan.Node {
	hasJoin := false
	plan.Walk(root, func(n plan.Node) {
		_, isJoin := n.(*plan.Join)
		_, isForeign := n.(*plan.Foreign)
		hasJoin, o.readsForeign = hasJoin || isJoin, o.readsForeign || isForeign
	})
	if !hasJoin {
		return root
	}
	sizes := map[catalog.OID]float64{}
	return plan.Transform(root, func(n plan.Node) plan.Node {
		scan, ok := n.(*plan.Scan)
		if !ok {
			return n
		}
		if sizes[scan.Table.ID] == 0 {
			size, err := row.EstimateCount(o.session.Txn().Store(), scan.Table)
			sizes[scan.Table.ID], o.err = max(size, 1), cmp.Or(o.err, err)
		}
		sized := *scan
		sized.Size = sizes[scan.Table.ID]
		return &sized
	})
}
