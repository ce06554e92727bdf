package rewrite

import (
	"slices"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/command"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/storage/lock"
)

// protectRowTypeUsers refuses a change of columns that the stored values of the relation's row type could not
// follow. For any other change of columns, it waits for those who read or write such values.
func (e *Edit) protectRowTypeUsers() error {
	change := e.columnChange()
	if change == (columnChange{}) {
		return nil
	}
	for user, column := range e.Catalog().ColumnsContaining(e.Table.ID) {
		if user.Stored() == nil || e.Doomed != nil && e.Doomed(user.ID) {
			continue
		}
		if err := e.LockTable(user.ID, lock.AccessExclusive); err != nil {
			return err
		}
		if change.rewrites || change.drops && keyedBy(user, column) {
			return pgerr.New(pgerr.FeatureNotSupported, `cannot alter %s "%s" because column "%s.%s" uses its row type`,
				e.Table.Kind(), e.Table.Name, user.Name, column.Name)
		}
	}
	return nil
}

// columnChange is what an edit does to the columns. It rewrites if old rows get other values than NULL.
type columnChange struct{ adds, drops, rewrites bool }

func (e *Edit) columnChange() (change columnChange) {
	for _, old := range e.Before.Columns {
		change.drops = change.drops || e.Table.Position(old.ID) < 0
	}
	for _, column := range e.Table.Columns {
		if position := e.Before.Position(column.ID); position >= 0 {
			old := e.Before.Columns[position]
			change.rewrites = change.rewrites || old.TypeID != column.TypeID || old.Mod != column.Mod
			continue
		}
		change.adds = true
		change.rewrites = change.rewrites || column.Default != nil || column.Sequence != 0
	}
	return change
}

// keyedBy reports whether a column's values may be in stored keys, which a dropped field would leave out of order.
func keyedBy(table *catalog.Relation, column *catalog.Column) bool {
	return table.Kind() == catalog.MaterializedViewKind || table.ContentKeyed() ||
		command.InPartitionKey(table, column.ID) ||
		slices.ContainsFunc(table.Indexes(), func(index catalog.Index) bool {
			return slices.ContainsFunc(index.Keys, func(key catalog.IndexKey) bool {
				return key.Column == column.ID || key.Expr != nil
			})
		})
}
