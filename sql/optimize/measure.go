package optimize

import (
	"cmp"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/storage"
)

// sampleRows is how far a table is read to size it. Beyond, its bytes on disk are used.
const sampleRows = 1000

// measureTables sizes the tables of a plan that has a join. Statistics alone would mislead for a
// table that was never analysed, or was loaded since.
func (o *optimizer) measureTables(root plan.Node) plan.Node {
	hasJoin := false
	plan.Walk(root, func(n plan.Node) {
		_, isJoin := n.(*plan.Join)
		hasJoin = hasJoin || isJoin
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
			size, err := measure(o.session.Txn().Store(), scan.Table)
			sizes[scan.Table.ID], o.err = max(size, 1), cmp.Or(o.err, err)
		}
		sized := *scan
		sized.Size = sizes[scan.Table.ID]
		return &sized
	})
}

// measure reads outside the transaction, so that it adds nothing to a serializable read set.
func measure(store *storage.Store, table *catalog.Relation) (float64, error) {
	view := store.View()
	defer view.Release()
	rows, bytes := 0.0, 0.0
	iterator := view.Scan(table.Space, storage.Span{}, storage.Forward)
	defer iterator.Close()
	for rows < sampleRows && iterator.Next() {
		rows, bytes = rows+1, bytes+float64(len(iterator.Record().Key)+len(iterator.Record().Value))
	}
	if err := iterator.Err(); err != nil || rows < sampleRows {
		return rows, err
	}
	onDisk, err := store.SpaceBytes(table.Space)
	// The bytes on disk give too few rows: they are compressed, and leave out those still in memory.
	counted := 10.0 * sampleRows
	if table.Statistics != nil && table.Statistics.Rows >= sampleRows {
		counted = table.Statistics.Rows
	}
	return max(counted, float64(onDisk)/bytes*rows), err
}
