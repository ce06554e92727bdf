package tables

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/internal/lists"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/command"
	"github.com/freshetdb/freshet/sql/ddl/depend"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/storage/kv"
)

func setOnCommit(table *catalog.Relation, action pg.OnCommitAction) error {
	switch action {
	case pg.OnCommitAction_ONCOMMIT_DELETE_ROWS:
		table.Table().OnCommit = catalog.DeleteRows
	case pg.OnCommitAction_ONCOMMIT_DROP:
		table.Table().OnCommit = catalog.DropTable
	case pg.OnCommitAction_ONCOMMIT_PRESERVE_ROWS:
	default:
		return nil
	}
	if !table.Temporary {
		return pgerr.New(pgerr.InvalidTableDefinition, "ON COMMIT can only be used on temporary tables")
	}
	return nil
}

// BeforeCommit carries out the ON COMMIT clauses of the session's temporary tables.
func BeforeCommit(env command.Env) error {
	c := command.Command{Env: env}
	return lists.Each(c.Draft().TemporarySchemas(), func(schema *catalog.Schema) error {
		return lists.Each(slices.Collect(c.Catalog().Relations(schema.ID)), func(table *catalog.Relation) error {
			return applyOnCommit(c, table)
		})
	})
}

func applyOnCommit(c command.Command, table *catalog.Relation) error {
	switch {
	case c.Catalog().Relation(table.ID) == nil: // it has gone with the table above
	case table.OnCommit() == catalog.DropTable:
		return depend.Drop(c, depend.CascadeQuietly, command.Object{ID: table.ID})
	case table.OnCommit() == catalog.DeleteRows && c.Txn().Wrote():
		for _, key := range c.Catalog().ReferencesTo(table) {
			if key.From.OnCommit() == "" {
				return pgerr.New(pgerr.FeatureNotSupported, "unsupported ON COMMIT and foreign key combination").
					WithDetail(`Table "%s" references "%s", but they do not have the same ON COMMIT setting.`,
						key.From.Name, table.Name)
			}
		}
		// Emptying it is DDL, which costs the plans that use it, so an empty table is left alone.
		rows := c.Txn().Latest().Scan(table.Space(), kv.Span{}, kv.Forward)
		hasRows, err := rows.Next(), rows.Err()
		rows.Close()
		if err != nil || !hasRows {
			return err
		}
		return Empty(c, table.ID)
	}
	return nil
}

// DropTemporary drops all the session's temporary objects, as its end and DISCARD TEMP do.
func DropTemporary(env command.Env) error {
	c := command.Command{Env: env}
	return lists.Each(c.Draft().TemporarySchemas(), func(schema *catalog.Schema) error {
		return depend.Drop(c, depend.CascadeQuietly, command.Object{ID: schema.ID})
	})
}
