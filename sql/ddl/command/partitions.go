package command

import (
	"slices"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/row"
	"github.com/freshetdb/freshet/sql/write"
	"github.com/freshetdb/freshet/storage/lock"
)

// Combine makes a table fit to be followed. If it is partitioned, it gets its combined copy, for which its writers
// are shut out until the transaction ends.
func (c Command) Combine(id catalog.OID) error {
	if table := c.Catalog().Relation(id); table == nil || !table.IsPartitioned() {
		return nil
	}
	// This keeps a copy that exists from being given up before our cursor is.
	if err := c.Txn().Lock(c.Context(), copyTag(id), lock.AccessShare, lock.Block); err != nil {
		return write.Error(err)
	}
	if err := c.LockTable(id, lock.AccessShare); err != nil || c.Catalog().Relation(id).IsCombined() {
		return err
	}
	if err := c.lockTree(id, lock.ShareRowExclusive); err != nil || c.Catalog().Relation(id).IsCombined() {
		return err
	}
	table, err := c.setCombined(id, true)
	if err == nil {
		err = RequireWholeKey(c.Catalog(), table)
	}
	if err != nil {
		return err
	}
	return write.Combine(c.Env, table)
}

func copyTag(table catalog.OID) lock.Tag { return lock.Name(uint64(table), "combined copy") }

func (c Command) lockTree(id catalog.OID, mode lock.Mode) error {
	if err := c.LockTable(id, mode); err != nil {
		return err
	}
	return write.LockPartitions(c.Env, c.Catalog().Relation(id), mode)
}

// setCombined tells no observer, since the table reads as it did.
func (c Command) setCombined(id catalog.OID, combined bool) (*catalog.Relation, error) {
	table, err := catalog.Edit[*catalog.Relation](c.Draft(), id)
	if err != nil {
		return nil, err
	}
	by := *table.Partitioning()
	by.Combined, table.Table().Partitioning = combined, &by
	if !combined {
		table.Retire(c.Txn())
		write.Respace(c.Txn(), table)
	}
	err = c.Draft().Put(table)
	return c.Catalog().Relation(id), err
}

// Uncombine deletes a table's combined copy if nothing follows it, and nobody is writing to the table. It never waits.
func (c Command) Uncombine(id catalog.OID) error {
	free := func(tag lock.Tag, mode lock.Mode) bool {
		return c.Txn().Lock(c.Context(), tag, mode, lock.NoWait) == nil
	}
	if !free(copyTag(id), lock.AccessExclusive) || !free(lock.Table(uint64(id)), lock.ShareRowExclusive) {
		return nil
	}
	c.Draft().Refresh()
	table := c.Catalog().Relation(id)
	if table == nil || !table.IsCombined() || table.Tracked || c.Txn().Store().HasCursor(row.Table(table).Log) {
		return nil
	}
	for _, part := range c.Catalog().Tree(table)[1:] {
		if !free(lock.Table(uint64(part.ID)), lock.ShareRowExclusive) {
			return nil
		}
	}
	_, err := c.setCombined(id, false)
	return err
}

// RequireWholeKey refuses a combined copy under a primary key that some partition does not enforce yet.
func RequireWholeKey(cat *catalog.Catalog, table *catalog.Relation) error {
	if key := table.PrimaryKey(); key != nil && !cat.ReachesAll(table, key.ID) {
		return pgerr.New(pgerr.ObjectNotInPrerequisiteState,
			`the changes of "%s" cannot be followed while a partition lacks its primary key`, table.Name)
	}
	return nil
}

// RequireOwn refuses to drop, from one table alone, a part that it has from the table above or that its partitions
// rest on.
func (c Command) RequireOwn(o Object) error {
	table := c.Catalog().Relation(o.ID)
	if table == nil {
		return nil
	}
	whole := Inherited(c.Catalog(), table, o)
	switch {
	case whole.ID != 0 && (o.Part == TriggerPart || o.Part == IndexPart && o.Index(table).Constraint == 0):
		return pgerr.New(pgerr.DependentObjectsStillExist, "cannot drop %s because %s requires it", c.Describe(o),
			c.Describe(whole)).WithHint("You can drop %s instead.", c.Describe(whole))
	case whole.ID != 0:
		return pgerr.New(pgerr.InvalidTableDefinition, "cannot drop inherited %s", c.Describe(o))
	case o.Part == ColumnPart && InPartitionKey(table, catalog.ColumnID(o.Sub)):
		return pgerr.New(pgerr.InvalidTableDefinition, "cannot drop %s because it is part of the partition key",
			c.Describe(o))
	case o.Part == ColumnPart && c.Only && len(c.Catalog().Partitions(table)) > 0:
		return pgerr.New(pgerr.InvalidTableDefinition,
			"cannot drop column from only the partitioned table when partitions exist").
			WithHint("Do not specify the ONLY keyword.")
	case o.Part == ColumnPart:
		name := o.Column(table).Name
		for _, part := range c.Catalog().Tree(table)[1:] {
			if InPartitionKey(part, part.Column(name).ID) {
				return pgerr.New(pgerr.InvalidTableDefinition,
					`cannot drop column "%s" because it is part of the partition key of relation "%s"`, name, part.Name)
			}
		}
	}
	return nil
}

// Inherited gives what a part of a partition stands for in the table above, or the zero Object.
func Inherited(cat *catalog.Catalog, table *catalog.Relation, o Object) Object {
	above := cat.PartitionedAbove(table)
	if above == nil {
		return Object{}
	}
	var whole catalog.OID
	switch o.Part {
	case ColumnPart:
		if column := above.Column(o.Column(table).Name); column != nil {
			whole = catalog.OID(column.ID)
		}
	case CheckPart:
		if found, err := FindConstraint(above, o.Check(table).Name); err == nil && found.Part == CheckPart {
			whole = found.Sub
		}
	case IndexPart:
		whole = o.Index(table).Inherits
	case ForeignKeyPart:
		whole = o.ForeignKey(table).Inherits
	case TriggerPart:
		whole = table.Trigger(o.Sub).Inherits
	}
	if whole == 0 {
		return Object{}
	}
	return PartOf(above.ID, o.Part, whole)
}

// InPartitionKey reports whether a table is partitioned by a column, or by an expression that uses it.
func InPartitionKey(table *catalog.Relation, id catalog.ColumnID) bool {
	return table.IsPartitioned() && slices.ContainsFunc(table.Partitioning().Keys, func(key catalog.IndexKey) bool {
		return key.Column == id || key.Expr != nil && slices.Contains(key.Expr.OwnColumns(), id)
	})
}
