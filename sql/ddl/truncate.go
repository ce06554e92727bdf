package ddl

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/write"
	"github.com/freshetdb/freshet/storage/lock"
)

func (c command) truncate(stmt *pg.TruncateStmt) error {
	var tables []catalog.OID
	for _, node := range stmt.Relations {
		table, err := c.lockRelation(nameOf(node), lock.AccessExclusive, c.requireTruncatable)
		if err != nil {
			return err
		}
		if !slices.Contains(tables, table.ID) {
			tables = append(tables, table.ID)
		}
	}
	tables, err := c.withReferencingTables(tables, writtenBehavior(stmt.Behavior))
	if err != nil {
		return err
	}
	return each(tables, func(table catalog.OID) error {
		if err := write.RequireSettled(c.Session, c.Catalog().Relation(table), "TRUNCATE"); err != nil {
			return err
		}
		if stmt.RestartSeqs {
			if err := each(c.sequencesOwnedBy(table), c.restartOwnedSequence); err != nil {
				return err
			}
		}
		return c.empty(table)
	})
}

func (c command) requireTruncatable(d catalog.Descriptor) error {
	switch table := d.(*catalog.Relation); {
	case table.Kind == catalog.External:
		return pgerr.New(pgerr.WrongObjectType, "cannot insert/update/delete from external table")
	case table.Kind != catalog.Table:
		return pgerr.New(pgerr.WrongObjectType, `"%s" is not a table`, table.Name)
	case table.ReadOnly:
		return errReadOnly(table)
	}
	return c.requirePrivilege(catalog.Truncate)(d)
}

func errReadOnly(table *catalog.Relation) error {
	return pgerr.New(pgerr.WrongObjectType, `cannot change read-only table "%s"`, table.Name)
}

// withReferencingTables adds and locks the tables whose foreign keys lead to these.
func (c command) withReferencingTables(tables []catalog.OID, how behavior) ([]catalog.OID, error) {
	for i := 0; i < len(tables); i++ {
		for from := range c.Catalog().ForeignKeysTo(tables[i]) {
			if slices.Contains(tables, from.ID) {
				continue
			}
			if how == restrict {
				return nil, pgerr.New(pgerr.FeatureNotSupported, "cannot truncate a table referenced in a foreign key constraint").
					WithDetail(`Table "%s" references "%s".`, from.Name, c.Catalog().Relation(tables[i]).Name).
					WithHint(`Truncate table "%s" at the same time, or use TRUNCATE ... CASCADE.`, from.Name)
			}
			if err := c.requireTruncatable(from); err != nil {
				return nil, err
			}
			if err := c.LockTable(from.ID, lock.AccessExclusive); err != nil {
				return nil, err
			}
			if c.Catalog().Relation(from.ID) == nil {
				continue // dropped during the wait
			}
			c.notice(pgerr.SuccessfulCompletion, `truncate cascades to table "%s"`, from.Name)
			tables = append(tables, from.ID)
		}
	}
	return tables, nil
}

// empty locks a table and gives it new storage.
func (c command) empty(id catalog.OID) error {
	if err := c.LockTable(id, lock.AccessExclusive); err != nil {
		return err
	}
	table, err := catalog.Edit[*catalog.Relation](c.Draft(), id)
	if err != nil {
		return err
	}
	if table, err = write.Truncate(c.Session, table); err != nil {
		return err
	}
	table.Statistics = nil
	return c.alter(table, false)
}
