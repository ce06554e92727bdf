package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/partitioning"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage/lock"
)

// reachPartitions readies the scan of a table that may be partitioned, and gives the condition of its rows, if any.
// Under ONLY, such a table has none.
func (b *binder) reachPartitions(name *pg.RangeVar, table *catalog.Relation, mode lock.Mode) plan.Expr {
	b.lockPartitions(table, mode)
	if table.IsPartitioned() && !name.Inh {
		return plan.Bool(false)
	}
	return nil
}

// lockPartitions locks all that is beneath a table. Only the table's own privileges count.
func (b *binder) lockPartitions(table *catalog.Relation, mode lock.Mode) {
	for _, part := range b.session.Catalog().Partitions(table) {
		b.lockTable(part.ID, mode)
		b.lockPartitions(part, mode)
		if slices.ContainsFunc(part.Indexes(), isComputedIndex) {
			b.lifting, b.seesComputedIndex = false, true
		}
	}
}

// tableOID is the system column of that name. In a partitioned table it follows from the row's values.
func (b *binder) tableOID(item *fromItem) plan.Expr {
	if !item.table.IsPartitioned() {
		return &plan.Const{Value: types.Int(item.table.ID), T: types.Oid}
	}
	if item.holder == nil {
		row := mapped(item.row, func(e plan.Expr) *plan.Column { return e.(*plan.Column) })
		var err error
		item.holder, err = partitioning.Holder(b.session, item.table, row)
		check(err, nowhere)
	}
	for column := range plan.Uses(item.holder) { // it tells of the key, so that must be readable
		check(b.unreadable[column], nowhere)
	}
	if item.read != nil {
		item.read.AddUses(item.holder)
	}
	return item.holder
}

// onlyTable is the one relation in reach, whose system columns need no qualifier, or else nil.
func (s *scope) onlyTable() (only *fromItem) {
	for _, item := range s.items {
		if item.table != nil && !item.barred && !item.joined {
			if only != nil {
				return nil
			}
			only = item
		}
	}
	return only
}
