// Package partitions has PARTITION BY, PARTITION OF, ATTACH and DETACH.
//
// A table's set of partitions changes only under a lock that shuts out its writers, and one on its default partition
// that shuts out everyone. What a partition shares with the table above is package rewrite's to keep in line.
package partitions

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/internal/lists"
	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/command"
	"github.com/freshetdb/freshet/sql/ddl/rewrite"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/write"
	"github.com/freshetdb/freshet/storage/lock"
)

// maxLevels bounds a tree's depth, and with it the recursion of all that walks one.
const maxLevels = 32

// LockAbove finds and locks the table of which a new one is to be a partition.
func LockAbove(c command.Command, name *pg.RangeVar) (*catalog.Relation, error) {
	c.Only = true
	above, err := c.LockRelation(bind.RelationName(name), lock.ShareRowExclusive, c.RequireOwner)
	switch {
	case err != nil:
		return nil, err
	case above.Kind() != catalog.TableKind:
		return nil, pgerr.New(pgerr.WrongObjectType, `inherited relation "%s" is not a table`, above.Name)
	case !above.IsPartitioned():
		return nil, pgerr.New(pgerr.InvalidObjectDefinition, `"%s" is not partitioned`, above.Name)
	}
	return above, nil
}

// Join makes a table that has the right columns a partition of a locked one, and saves it.
func Join(e *rewrite.Edit, above *catalog.Relation, spec *pg.PartitionBoundSpec) error {
	if err := checkPlace(e, above); err != nil {
		return err
	}
	bound, fallback, err := readBound(e, above, spec)
	if err != nil {
		return err
	}
	if fallback != nil {
		if err := lockWhole(e.Command, fallback); err != nil {
			return err
		}
	}
	e.Table.Table().Partition = bound
	if err := e.Inherit(above); err != nil {
		return err
	}
	if err := e.Save(); err != nil || fallback == nil {
		return err
	}
	err = write.CheckBounds(e.Env, e.Catalog().Relation(fallback.ID))
	if pgerr.Is(err, pgerr.CheckViolation) {
		pgerr.From(err).Message = `updated partition constraint for default partition "` + fallback.Name +
			`" would be violated by some row`
	}
	return err
}

func lockWhole(c command.Command, table *catalog.Relation) error {
	if err := c.LockTable(table.ID, lock.AccessExclusive); err != nil {
		return err
	}
	return write.LockPartitions(c.Env, table, lock.AccessExclusive)
}

func checkPlace(e *rewrite.Edit, above *catalog.Relation) error {
	cat, depth := e.Catalog(), 0
	for _, part := range cat.Tree(e.Table) {
		depth = max(depth, len(cat.Ancestors(part)))
	}
	switch {
	case above.Temporary != e.Table.Temporary:
		return pgerr.New(pgerr.WrongObjectType, `a partition of "%s" must be temporary exactly if that is`, above.Name)
	case cat.DatabaseOf(above) != cat.DatabaseOf(cat.Schema(e.Table.Parent)):
		return pgerr.Unsupported("a partition in another database than its table")
	case len(cat.Ancestors(above))+1+depth > maxLevels:
		return pgerr.New(pgerr.ProgramLimitExceeded, "partitions can nest at most %d levels deep", maxLevels)
	}
	return e.RequireUnused(above)
}

// Attach is ALTER TABLE … ATTACH PARTITION.
func Attach(c command.Command, id catalog.OID, cmd *pg.AlterTableCmd) error {
	c.Only = false
	written, above := cmd.Def.GetPartitionCmd(), c.Catalog().Relation(id)
	part, err := c.LockRelation(bind.RelationName(written.Name), lock.AccessExclusive, c.RequireOwner)
	if err != nil {
		return err
	}
	if err := checkAttachable(c, above, part); err != nil {
		return err
	}
	edit, err := rewrite.Start(c, part.ID)
	if err != nil {
		return err
	}
	if err := edit.Conform(above, part); err != nil {
		return err
	}
	if err := Join(edit, above, written.Bound); err != nil {
		return err
	}
	part = c.Catalog().Relation(part.ID)
	if err := write.CheckBounds(c.Env, part); err != nil {
		return err
	}
	for _, table := range c.Catalog().Ancestors(part) {
		if table.IsCombined() {
			err = cmp.Or(err, command.RequireWholeKey(c.Catalog(), table))
		}
	}
	return cmp.Or(err, write.Contribute(c.Env, part))
}

func checkAttachable(c command.Command, above, part *catalog.Relation) error {
	identity := lists.First(part.Columns, func(column catalog.Column) bool { return column.Identity != "" })
	switch {
	case part.Kind() == catalog.ExternalKind:
		return pgerr.Unsupported("an external table as a partition")
	case part.Kind() != catalog.TableKind:
		return command.ErrWrongKind(part, `ALTER action ATTACH PARTITION cannot be performed on relation "%s"`,
			part.Name)
	case part.ReadOnly():
		return command.ErrReadOnly(part)
	case part.Partition() != nil:
		return pgerr.New(pgerr.WrongObjectType, `"%s" is already a partition`, part.Name)
	case part.ID == above.ID || c.Catalog().IsBeneath(above, part.ID):
		return pgerr.New(pgerr.DuplicateTable, "circular inheritance not allowed").
			WithDetail(`"%s" is already a child of "%s".`, above.Name, part.Name)
	case identity != nil:
		return pgerr.New(pgerr.ObjectNotInPrerequisiteState,
			`table "%s" being attached contains an identity column "%s"`,
			part.Name, identity.Name)
	case slices.ContainsFunc(part.Triggers, func(t catalog.TableTrigger) bool {
		return t.ForRow && t.OldTable+t.NewTable != ""
	}):
		return pgerr.Unsupported("a row trigger with transition tables on a partition")
	case slices.ContainsFunc(above.ForeignKeys(), func(key catalog.ForeignKey) bool { return key.Table == part.ID }):
		return pgerr.New(pgerr.FeatureNotSupported,
			`cannot attach table "%s" as a partition because it is referenced by a foreign key`, part.Name)
	}
	return requireSettled(c, part)
}

func requireSettled(c command.Command, table *catalog.Relation) error {
	return lists.Each(c.Catalog().Tree(table), func(part *catalog.Relation) error {
		return cmp.Or(c.Deferred().RequireSettled(part, "ALTER TABLE"), c.RequireUnused(part))
	})
}

// Detach is ALTER TABLE … DETACH PARTITION. With CONCURRENTLY it takes the same locks.
func Detach(c command.Command, id catalog.OID, cmd *pg.AlterTableCmd) error {
	c.Only = false
	written, above := cmd.Def.GetPartitionCmd(), c.Catalog().Relation(id)
	if written.Concurrent {
		if err := c.RequireNoBlock("ALTER TABLE ... DETACH CONCURRENTLY"); err != nil {
			return err
		}
	}
	requirePartition := func(d catalog.Descriptor) error {
		if bound := d.(*catalog.Relation).Partition(); bound == nil || bound.Of != id {
			return pgerr.New(pgerr.UndefinedTable, `relation "%s" is not a partition of relation "%s"`,
				d.Head().Name, above.Name)
		}
		return nil
	}
	part, err := c.LockRelation(bind.RelationName(written.Name), lock.AccessExclusive, requirePartition)
	switch {
	case err != nil:
		return err
	case cmd.Subtype == pg.AlterTableType_AT_DetachPartitionFinalize:
		return pgerr.New(pgerr.ObjectNotInPrerequisiteState, `cannot complete detaching partition "%s"`, part.Name).
			WithDetail("There's no pending concurrent detach.")
	case written.Concurrent && slices.ContainsFunc(c.Catalog().Partitions(above), isDefault):
		return pgerr.New(pgerr.ObjectNotInPrerequisiteState,
			"cannot detach partitions concurrently when a default partition exists")
	}
	if err := cmp.Or(c.RequireUnused(above), requireSettled(c, part),
		write.CheckUnreferenced(c.Env, part)); err != nil {
		return err
	}
	if err := write.Withdraw(c.Env, part); err != nil {
		return err
	}
	return leave(c, part)
}

func isDefault(part *catalog.Relation) bool { return part.Partition().Default }

// leave makes a partition a table of its own.
func leave(c command.Command, part *catalog.Relation) error {
	leaving := map[catalog.OID]bool{}
	for _, table := range c.Catalog().Tree(part) {
		err := command.Update(c, table.ID, func(table *catalog.Relation) error {
			table.Triggers = slices.DeleteFunc(table.Triggers, func(t catalog.TableTrigger) bool {
				leaving[t.ID] = t.Inherits != 0 && (table.ID == part.ID || leaving[t.Inherits])
				return leaving[t.ID]
			})
			for i := range table.Columns {
				table.Columns[i].Identity, table.Columns[i].Sequence = "", 0
			}
			if table.ID == part.ID {
				standAlone(table)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func standAlone(table *catalog.Relation) {
	table.Table().Partition = nil
	for i := range table.Indexes() {
		table.Indexes()[i].Inherits = 0
	}
	for i := range table.ForeignKeys() {
		table.ForeignKeys()[i].Inherits = 0
	}
}

// AttachIndex is ALTER INDEX … ATTACH PARTITION, for an index that was made with ONLY.
func AttachIndex(c command.Command, whole command.Object, cmd *pg.AlterTableCmd) error {
	found, err := c.LockOwned(pg.ObjectType_OBJECT_TABLE, bind.RelationName(cmd.Def.GetPartitionCmd().Name),
		lock.ShareRowExclusive)
	if err != nil {
		return err
	}
	if _, name := c.NounAndName(found); found.Part != command.IndexPart {
		return pgerr.New(pgerr.InvalidObjectDefinition, `"%s" is not an index`, name)
	}
	above := c.Catalog().Relation(whole.ID)
	return rewrite.Table(c, found.ID, func(e *rewrite.Edit) error {
		index, own := whole.Index(above), found.Index(e.Table)
		refuse := func(code pgerr.Code, detail string) error {
			return pgerr.New(code, `cannot attach index "%s" as a partition of index "%s"`, own.Name, index.Name).
				WithDetail("%s", detail)
		}
		switch {
		case own.Inherits == index.ID:
		case own.Inherits != 0:
			return refuse(pgerr.ObjectNotInPrerequisiteState, "It is already attached to another index.")
		case e.Table.Partition() == nil || e.Table.Partition().Of != above.ID:
			return refuse(pgerr.ObjectNotInPrerequisiteState, "It is not an index on any partition of the table.")
		case c.Catalog().IndexIn(e.Table, index.ID) != nil:
			return refuse(pgerr.ObjectNotInPrerequisiteState, "Another index is already attached for that partition.")
		case !e.FitsIndex(above, index, own):
			return refuse(pgerr.InvalidObjectDefinition, "The index definitions do not match.")
		}
		own.Inherits = index.ID
		return nil
	})
}
