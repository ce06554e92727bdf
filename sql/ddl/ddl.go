// Package ddl carries out the statements that change the catalog.
//
// Each one locks the objects that it names, changes copies of their descriptors, and puts those in
// the transaction's draft. Three mechanisms are shared by all: every change passes through create,
// alter or remove, which tell the observers; a tableEdit brings a table's storage in line with its
// new descriptor; and drop follows the dependencies, which are read from the descriptors themselves.
package ddl

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/syntax"
)

// Register adds the handlers of all DDL statements, and offers DDL to other features.
func Register(r *plug.Registry) {
	r.Schema = service{}
	registerRelations(r)
	registerObjects(r)
	registerRoles(r)
	registerShow(r)
}

func registerRelations(r *plug.Registry) {
	handle(r, func(c command, n *pg.Node_CreateStmt) error {
		return c.createTable(n.CreateStmt, &syntax.CreateTable{})
	})
	handle(r, func(c command, n *pg.Node_IndexStmt) error { return c.createIndex(n.IndexStmt) })
	handle(r, func(c command, n *pg.Node_ReindexStmt) error { return c.reindex(n.ReindexStmt) })
	handle(r, func(c command, n *pg.Node_ViewStmt) error { return c.createView(n.ViewStmt) })
	handle(r, func(c command, n *pg.Node_RefreshMatViewStmt) error { return c.refreshView(n.RefreshMatViewStmt) })
	handle(r, func(c command, n *pg.Node_CreateSeqStmt) error { return c.createSequence(n.CreateSeqStmt) })
	handle(r, func(c command, n *pg.Node_AlterSeqStmt) error { return c.alterSequence(n.AlterSeqStmt) })
	handle(r, func(c command, n *pg.Node_AlterTableStmt) error { return c.alterTable(n.AlterTableStmt) })
	handle(r, func(c command, n *pg.Node_TruncateStmt) error { return c.truncate(n.TruncateStmt) })
	handle(r, func(c command, n *pg.Node_VacuumStmt) error { return c.vacuum(n.VacuumStmt) })
	plug.HandleCommand(r, func(session plug.Session, n *pg.Node_CreateTableAsStmt) (string, error) {
		_, tag, err := command{session}.createFromQuery(n.CreateTableAsStmt, &syntax.CreateTable{})
		return tag, err
	})
	plug.HandleCommand(r, func(session plug.Session, additions *syntax.CreateTable) (string, error) {
		node := additions.Standard.Node
		if node.GetCreateStmt() != nil {
			return "", command{session}.createTable(node.GetCreateStmt(), additions)
		}
		_, tag, err := command{session}.createFromQuery(node.GetCreateTableAsStmt(), additions)
		return tag, err
	})
}

func registerObjects(r *plug.Registry) {
	handle(r, func(c command, n *pg.Node_CreatedbStmt) error { return c.createDatabase(n.CreatedbStmt) })
	handle(r, func(c command, n *pg.Node_AlterDatabaseStmt) error { return c.alterDatabase(n.AlterDatabaseStmt) })
	handle(r, func(c command, n *pg.Node_AlterDatabaseSetStmt) error {
		return c.setForDatabase(n.AlterDatabaseSetStmt.Dbname, n.AlterDatabaseSetStmt.Setstmt)
	})
	handle(r, func(c command, n *pg.Node_DropdbStmt) error { return c.dropDatabase(n.DropdbStmt) })
	handle(r, func(c command, n *pg.Node_CreateSchemaStmt) error { return c.createSchema(n.CreateSchemaStmt) })
	handle(r, func(c command, n *pg.Node_CreateEnumStmt) error { return c.createEnum(n.CreateEnumStmt) })
	handle(r, func(c command, n *pg.Node_AlterEnumStmt) error { return c.alterEnum(n.AlterEnumStmt) })
	handle(r, func(c command, n *pg.Node_CreateFunctionStmt) error { return c.createFunction(n.CreateFunctionStmt) })
	handle(r, func(c command, n *pg.Node_DropStmt) error { return c.dropNamed(n.DropStmt) })
	handle(r, func(c command, n *pg.Node_RenameStmt) error { return c.rename(n.RenameStmt) })
	handle(r, func(c command, n *pg.Node_AlterObjectSchemaStmt) error { return c.setSchema(n.AlterObjectSchemaStmt) })
	handle(r, func(c command, n *pg.Node_AlterOwnerStmt) error { return c.alterOwner(n.AlterOwnerStmt) })
	handle(r, func(c command, n *pg.Node_CommentStmt) error { return c.comment(n.CommentStmt) })
}

func registerRoles(r *plug.Registry) {
	handle(r, func(c command, n *pg.Node_CreateRoleStmt) error { return c.createRole(n.CreateRoleStmt) })
	handle(r, func(c command, n *pg.Node_AlterRoleStmt) error { return c.alterRole(n.AlterRoleStmt) })
	handle(r, func(c command, n *pg.Node_AlterRoleSetStmt) error { return c.setForRole(n.AlterRoleSetStmt) })
	handle(r, func(c command, n *pg.Node_DropRoleStmt) error { return c.dropRoles(n.DropRoleStmt) })
	handle(r, func(c command, n *pg.Node_GrantRoleStmt) error { return c.grantRoles(n.GrantRoleStmt) })
	handle(r, func(c command, n *pg.Node_GrantStmt) error { return c.grant(n.GrantStmt) })
	handle(r, func(c command, n *pg.Node_AlterDefaultPrivilegesStmt) error {
		return c.alterDefaultPrivileges(n.AlterDefaultPrivilegesStmt)
	})
	handle(r, func(c command, n *pg.Node_ReassignOwnedStmt) error { return c.reassignOwned(n.ReassignOwnedStmt) })
	handle(r, func(c command, n *pg.Node_DropOwnedStmt) error { return c.dropOwned(n.DropOwnedStmt) })
}

// handle registers a statement whose tag is its own name.
func handle[S any](r *plug.Registry, run func(command, S) error) {
	plug.HandleCommand(r, func(session plug.Session, statement S) (string, error) {
		return "", run(command{session}, statement)
	})
}

// command is a session that is carrying out a DDL statement.
type command struct{ plug.Session }

func (c command) notice(code pgerr.Code, format string, args ...any) {
	c.Notice(pgerr.New(code, format, args...))
}

// skipIf turns a refusal into the notice that IF EXISTS or IF NOT EXISTS gives in its place.
func (c command) skipIf(skip bool, err error) error {
	if !skip || err == nil {
		return err
	}
	switch refusal := pgerr.From(err); refusal.Code {
	case pgerr.UndefinedTable, pgerr.UndefinedObject, pgerr.UndefinedFunction, pgerr.UndefinedColumn, pgerr.InvalidSchemaName, pgerr.InvalidCatalogName:
		c.notice(pgerr.SuccessfulCompletion, "%s, skipping", refusal.Message)
	case pgerr.DuplicateTable, pgerr.DuplicateObject, pgerr.DuplicateColumn, pgerr.DuplicateSchema:
		c.notice(refusal.Code, "%s, skipping", refusal.Message)
	default:
		return err
	}
	return nil
}

func (c command) requireNoBlock(statement string) error {
	if c.InBlock() {
		return pgerr.New(pgerr.ActiveSQLTransaction, "%s cannot run inside a transaction block", statement)
	}
	return nil
}

func (c command) superuser() bool { return c.Catalog().IsSuperuser(c.Role()) }

// newIDs gives an OID to each of these that has none.
func (c command) newIDs(ids ...*catalog.OID) (err error) {
	for _, id := range ids {
		if *id == 0 {
			if *id, err = c.Draft().NewOID(); err != nil {
				return err
			}
		}
	}
	return nil
}

// each calls do for each item, and stops at the first error.
func each[T any](items []T, do func(T) error) error {
	for _, item := range items {
		if err := do(item); err != nil {
			return err
		}
	}
	return nil
}

// mapEach converts each item, and stops at the first error.
func mapEach[T, U any](items []T, convert func(T) (U, error)) ([]U, error) {
	var converted []U
	for _, item := range items {
		result, err := convert(item)
		if err != nil {
			return nil, err
		}
		converted = append(converted, result)
	}
	return converted, nil
}

// first is the first item that matches, in place, or nil.
func first[T any](items []T, match func(T) bool) *T {
	for i := range items {
		if match(items[i]) {
			return &items[i]
		}
	}
	return nil
}
