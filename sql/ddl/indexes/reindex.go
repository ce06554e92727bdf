package indexes

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/internal/lists"
	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/clause"
	"github.com/freshetdb/freshet/sql/ddl/command"
	"github.com/freshetdb/freshet/sql/ddl/rewrite"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/storage/lock"
)

// Reindex builds one index or all of a table's anew.
func Reindex(c command.Command, stmt *pg.ReindexStmt) error {
	if stmt.Relation == nil {
		return pgerr.Unsupported("REINDEX of a schema or a database")
	}
	concurrent, err := isConcurrent(stmt)
	mode := lock.AccessExclusive
	if concurrent {
		mode, err = lock.ShareUpdateExclusive, c.RequireNoBlock("REINDEX CONCURRENTLY")
	}
	if err != nil {
		return err
	}
	found, err := lockToReindex(c, stmt, mode)
	if err != nil {
		return err
	}
	return lists.Each(c.Catalog().Leaves(c.Catalog().Relation(found.ID)), func(leaf *catalog.Relation) error {
		named := c.Catalog().IndexIn(leaf, found.Sub)
		chosen := func(index catalog.Index) bool {
			return index.Space != 0 && (found.Part == command.Whole || named != nil && index.ID == named.ID)
		}
		if !concurrent || leaf.Temporary {
			return c.AsOwner(leaf, func() error { return rebuild(c, leaf.ID, chosen) })
		}
		return rebuildConcurrently(c, leaf, chosen, found.Part == command.Whole)
	})
}

func rebuildConcurrently(c command.Command, table *catalog.Relation, chosen func(catalog.Index) bool, all bool) error {
	return lists.Each(table.Indexes(), func(index catalog.Index) error {
		switch {
		case !chosen(index):
			return nil
		case !index.IsExclusion() && !index.Deferrable:
			return reindexConcurrently(c, table.ID, index.ID)
		case !all:
			return pgerr.Unsupported("REINDEX CONCURRENTLY of an exclusion or a deferrable constraint")
		}
		c.Noticef(pgerr.FeatureNotSupported, `cannot reindex "%s" concurrently, skipping`, index.Name)
		return nil
	})
}

func isConcurrent(stmt *pg.ReindexStmt) (bool, error) {
	options, err := clause.OptionsOf(stmt.Params)
	if err != nil || options["concurrently"] == nil {
		return false, err
	}
	return clause.OptionBool(options["concurrently"])
}

func lockToReindex(c command.Command, stmt *pg.ReindexStmt, mode lock.Mode) (command.Object, error) {
	found, err := c.LockNamed(pg.ObjectType_OBJECT_TABLE, bind.RelationName(stmt.Relation), mode,
		c.RequirePrivilege(catalog.Maintain))
	if err != nil {
		return found, err
	}
	switch kind := c.Catalog().Relation(found.ID).Kind(); {
	case stmt.Kind == pg.ReindexObjectType_REINDEX_OBJECT_INDEX:
		return found, c.RequireKind(found, pg.ObjectType_OBJECT_INDEX)
	case found.Part != command.Whole || kind != catalog.TableKind && kind != catalog.MaterializedViewKind:
		err = pgerr.New(pgerr.WrongObjectType, `"%s" is not a table or materialized view`, stmt.Relation.Relname)
	}
	return found, err
}

func rebuild(c command.Command, table catalog.OID, chosen func(catalog.Index) bool) error {
	return rewrite.Table(c, table, func(e *rewrite.Edit) error {
		for i := range e.Table.Indexes() {
			if index := &e.Table.Indexes()[i]; chosen(*index) {
				index.Space, index.State = c.Draft().NewSpace(), catalog.Valid
			}
		}
		return nil
	})
}
