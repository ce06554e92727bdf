package ddl

import (
	"fmt"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/storage"
)

// temporarySchema is the session's own schema in the current database, made on first need.
func (c command) temporarySchema() (*catalog.Schema, error) {
	database := c.Catalog().Database(c.Path().Database)
	if database.BuiltIn() || !c.Catalog().Allowed(c.Role(), database, catalog.Temporary) {
		return nil, pgerr.New(pgerr.InsufficientPrivilege, `permission denied to create temporary tables in database "%s"`, database.Name)
	}
	id, err := c.Draft().ReserveTemporarySchema(database.ID)
	if schema := c.Catalog().Schema(id); schema != nil || err != nil {
		return schema, err
	}
	schema := &catalog.Schema{Temporary: true, Header: catalog.Header{
		ID: id, Parent: database.ID, Name: fmt.Sprintf("%s_%d", catalog.TemporaryAlias, id), Owner: catalog.BootstrapRole,
	}}
	return schema, c.create(schema)
}

func setOnCommit(table *catalog.Relation, action pg.OnCommitAction) error {
	switch action {
	case pg.OnCommitAction_ONCOMMIT_DELETE_ROWS:
		table.OnCommit = catalog.DeleteRows
	case pg.OnCommitAction_ONCOMMIT_DROP:
		table.OnCommit = catalog.DropTable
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
func BeforeCommit(session plug.Session) error {
	c := command{session}
	return each(c.Draft().TemporarySchemas(), func(schema *catalog.Schema) error {
		return each(slices.Collect(c.Catalog().Relations(schema.ID)), c.applyOnCommit)
	})
}

func (c command) applyOnCommit(table *catalog.Relation) error {
	switch {
	case table.OnCommit == catalog.DropTable:
		return c.drop(cascadeQuietly, object{id: table.ID})
	case table.OnCommit == catalog.DeleteRows && c.Txn().Wrote():
		// A new catalog version costs every session its cached plans, so an empty table is left alone.
		rows := c.Txn().Latest().Scan(table.Space, storage.Span{}, storage.Forward)
		hasRows, err := rows.Next(), rows.Err()
		rows.Close()
		if err != nil || !hasRows {
			return err
		}
		return c.empty(table.ID)
	}
	return nil
}

// DropTemporary drops all the session's temporary objects, as its end and DISCARD TEMP do.
func DropTemporary(session plug.Session) error {
	c := command{session}
	return each(c.Draft().TemporarySchemas(), func(schema *catalog.Schema) error {
		return c.drop(cascadeQuietly, object{id: schema.ID})
	})
}
