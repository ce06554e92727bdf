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
	measured := map[catalog.OID]measures{}
	return plan.Transform(root, func(n plan.Node) plan.Node {
		scan, ok := n.(*plan.Scan)
		if !ok {
			return n
		}
		m, known := measured[scan.Table.ID]
		if !known {
			m = o.measure(scan.Table)
			measured[scan.Table.ID] = m
		}
		sized := *scan
		sized.Size, sized.Distinct = m.rows, m.distinct
		return &sized
	})
}

type measures struct {
	rows     float64
	distinct map[catalog.ColumnID]float64
}

// staleGrowth is how many times over a table may grow before its statistics count for nothing.
const staleGrowth = 10

func (o *optimizer) measure(table *catalog.Relation) measures {
	if table.IsPartitioned() {
		return o.measureLeaves(table)
	}
	store := o.env.Txn().Store()
	rows, err := row.EstimateCount(store, table)
	m := measures{rows: max(rows, 1)}
	if err == nil && (table.Statistics() == nil || table.Statistics().Rows*staleGrowth < rows) {
		m.distinct, err = row.GuessDistinct(store, table, rows)
	}
	o.err = cmp.Or(o.err, err)
	return m
}

// measureLeaves sizes a partitioned table from a few of its leaves, evenly spaced.
func (o *optimizer) measureLeaves(table *catalog.Relation) measures {
	const mostMeasured = 8
	leaves, total := o.env.Catalog().Leaves(table), 0.0
	measured := min(len(leaves), mostMeasured)
	for i := range measured {
		rows, err := row.EstimateCount(o.env.Txn().Store(), leaves[i*len(leaves)/measured])
		total, o.err = total+rows*float64(len(leaves))/float64(measured), cmp.Or(o.err, err)
	}
	return measures{rows: max(total, 1)}
}
