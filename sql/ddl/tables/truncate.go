package tables

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/internal/lists"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/clause"
	"github.com/freshetdb/freshet/sql/ddl/command"
	"github.com/freshetdb/freshet/sql/ddl/depend"
	"github.com/freshetdb/freshet/sql/ddl/sequences"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/write"
	"github.com/freshetdb/freshet/storage/lock"
)

func Truncate(c command.Command, stmt *pg.TruncateStmt) error {
	var tables []catalog.OID
	for _, node := range stmt.Relations {
		table, err := c.LockRelation(clause.NameOf(node), lock.AccessExclusive, func(d catalog.Descriptor) error {
			return requireTruncatable(c, d)
		})
		if err != nil {
			return err
		}
		if table.IsPartitioned() && !node.GetRangeVar().Inh {
			return pgerr.New(pgerr.WrongObjectType, "cannot truncate only a partitioned table").
				WithHint("Do not specify the ONLY keyword, or use TRUNCATE ONLY on the partitions directly.")
		}
		tables = withTree(c, tables, table)
	}
	tables, err := withReferencingTables(c, tables, depend.WrittenBehavior(stmt.Behavior))
	if err != nil {
		return err
	}
	if err := beginTruncations(c, tables); err != nil {
		return err
	}
	return lists.Each(tables, func(table catalog.OID) error {
		if err := requireSettled(c, c.Catalog().Relation(table), "TRUNCATE"); err != nil {
			return err
		}
		if stmt.RestartSeqs {
			if err := lists.Each(c.SequencesOwnedBy(table), func(sequence *catalog.Relation) error {
				return sequences.RestartOwnedSequence(c, sequence)
			}); err != nil {
				return err
			}
		}
		if bound := c.Catalog().Relation(table).Partition(); bound != nil && slices.Contains(tables, bound.Of) {
			return nil // it is emptied with the table above
		}
		return Empty(c, table)
	})
}

// withTree adds to a list a table and its partitions.
func withTree(c command.Command, tables []catalog.OID, table *catalog.Relation) []catalog.OID {
	for _, part := range c.Catalog().Tree(table) {
		if !slices.Contains(tables, part.ID) {
			tables = append(tables, part.ID)
		}
	}
	return tables
}

// beginTruncations fires the tables' BEFORE TRUNCATE triggers, and queues the others for the statement's end.
func beginTruncations(c command.Command, tables []catalog.OID) error {
	return lists.Each(tables, func(id catalog.OID) error {
		table := c.Catalog().Relation(id)
		if table == nil || len(table.Triggers) == 0 {
			return nil
		}
		writer, err := write.New(c.Env, table)
		if err != nil {
			return err
		}
		if err := writer.Begin(catalog.OnTruncate, nil); err != nil {
			return err
		}
		return writer.End()
	})
}

func requireTruncatable(c command.Command, d catalog.Descriptor) error {
	switch table := d.(*catalog.Relation); {
	case table.Kind() == catalog.ExternalKind:
		return pgerr.New(pgerr.WrongObjectType, "cannot insert/update/delete from external table")
	case table.Kind() != catalog.TableKind:
		return pgerr.New(pgerr.WrongObjectType, `"%s" is not a table`, table.Name)
	case table.ReadOnly():
		return command.ErrReadOnly(table)
	}
	return c.RequirePrivilege(catalog.Truncate)(d)
}

// withReferencingTables adds and locks the tables whose foreign keys lead to these.
func withReferencingTables(c command.Command, tables []catalog.OID, how depend.Behavior) ([]catalog.OID, error) {
	for i := 0; i < len(tables); i++ {
		for _, key := range c.Catalog().ReferencesTo(c.Catalog().Relation(tables[i])) {
			from := key.From
			if slices.Contains(tables, from.ID) {
				continue
			}
			if how == depend.Restrict {
				return nil, pgerr.New(pgerr.FeatureNotSupported,
					"cannot truncate a table referenced in a foreign key constraint").
					WithDetail(`Table "%s" references "%s".`, from.Name, c.Catalog().Relation(tables[i]).Name).
					WithHint(`Truncate table "%s" at the same time, or use TRUNCATE ... CASCADE.`, from.Name)
			}
			if err := requireTruncatable(c, from); err != nil {
				return nil, err
			}
			if err := c.LockTable(from.ID, lock.AccessExclusive); err != nil {
				return nil, err
			}
			if c.Catalog().Relation(from.ID) == nil {
				continue // dropped during the wait
			}
			c.Noticef(pgerr.SuccessfulCompletion, `truncate cascades to table "%s"`, from.Name)
			if err := write.LockPartitions(c.Env, from, lock.AccessExclusive); err != nil {
				return nil, err
			}
			tables = withTree(c, tables, from)
		}
	}
	return tables, nil
}

// Empty locks a table, and gives it and its partitions new storage.
func Empty(c command.Command, id catalog.OID) error {
	if err := c.LockTable(id, lock.AccessExclusive); err != nil {
		return err
	}
	if err := write.LockPartitions(c.Env, c.Catalog().Relation(id), lock.AccessExclusive); err != nil {
		return err
	}
	table := c.Catalog().Relation(id)
	if err := write.Withdraw(c.Env, table); err != nil {
		return err
	}
	return lists.Each(c.Catalog().Tree(table), func(part *catalog.Relation) error { return respace(c, part.ID) })
}

func respace(c command.Command, id catalog.OID) error {
	table, err := catalog.Edit[*catalog.Relation](c.Draft(), id)
	if err != nil {
		return err
	}
	if table, err = write.Truncate(c.Env, table); err != nil {
		return err
	}
	table.Stored().Statistics = nil
	return c.Alter(table, false)
}
