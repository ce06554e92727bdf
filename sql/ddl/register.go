// Package ddl carries out the statements that change the catalog.
//
// Each one locks the objects that it names, changes copies of their descriptors, and puts those in the
// transaction's draft. The folders have one kind of object each, and the four things that they share:
// command, clause, rewrite and depend. Here are the statements that apply to every kind.
package ddl

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/ddl/collations"
	"github.com/freshetdb/freshet/sql/ddl/command"
	"github.com/freshetdb/freshet/sql/ddl/databases"
	"github.com/freshetdb/freshet/sql/ddl/domains"
	"github.com/freshetdb/freshet/sql/ddl/enums"
	"github.com/freshetdb/freshet/sql/ddl/extensions"
	"github.com/freshetdb/freshet/sql/ddl/indexes"
	"github.com/freshetdb/freshet/sql/ddl/policies"
	"github.com/freshetdb/freshet/sql/ddl/ranges"
	"github.com/freshetdb/freshet/sql/ddl/roles"
	"github.com/freshetdb/freshet/sql/ddl/routines"
	"github.com/freshetdb/freshet/sql/ddl/sequences"
	"github.com/freshetdb/freshet/sql/ddl/spell"
	"github.com/freshetdb/freshet/sql/ddl/statistics"
	"github.com/freshetdb/freshet/sql/ddl/tables"
	"github.com/freshetdb/freshet/sql/ddl/triggers"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/syntax"
)

// Register adds the handlers of all DDL statements, and offers DDL to other features.
func Register(r *plug.Registry) {
	r.DDL = func(f *run.Frame) run.DDL { return service{command.Command{Env: f}} }
	registerRelations(r)
	registerObjects(r)
	registerRoles(r)
	spell.RegisterShow(r)
}

func registerRelations(r *plug.Registry) {
	handle(r, func(c command.Command, n *pg.CreateStmt) error {
		return tables.Create(c, n, &syntax.CreateTable{})
	})
	handle(r, indexes.Create)
	handle(r, indexes.Reindex)
	handle(r, tables.CreateView)
	handle(r, tables.RefreshView)
	handle(r, sequences.Create)
	handle(r, sequences.Alter)
	handle(r, tables.Alter)
	handle(r, tables.Truncate)
	handle(r, triggers.Create)
	handle(r, policies.Create)
	handle(r, policies.Alter)
	handle(r, statistics.Vacuum)
	handle(r, statistics.CreateExtended)
	handle(r, func(command.Command, *pg.AlterStatsStmt) error { return nil })
	plug.HandleCommand(r, func(f *run.Frame, n *pg.CreateTableAsStmt) (string, error) {
		_, tag, err := tables.CreateFromQuery(command.Command{Env: f}, n, &syntax.CreateTable{})
		return tag, err
	})
	plug.HandleCommand(r, func(f *run.Frame, additions *syntax.CreateTable) (string, error) {
		node := additions.Standard.Node
		if node.GetCreateStmt() != nil {
			return "", tables.Create(command.Command{Env: f}, node.GetCreateStmt(), additions)
		}
		_, tag, err := tables.CreateFromQuery(command.Command{Env: f}, node.GetCreateTableAsStmt(), additions)
		return tag, err
	})
}

func registerObjects(r *plug.Registry) {
	handle(r, databases.Create)
	handle(r, databases.Alter)
	handle(r, func(c command.Command, n *pg.AlterDatabaseSetStmt) error {
		return roles.SetForDatabase(c, n.Dbname, n.Setstmt)
	})
	handle(r, databases.Drop)
	plug.HandleCommand(r, createSchema)
	plug.HandleCommand(r, extensions.Create)
	handle(r, extensions.Update)
	handle(r, enums.Create)
	handle(r, enums.Alter)
	handle(r, tables.CreateComposite)
	handle(r, domains.Create)
	handle(r, domains.Alter)
	handle(r, ranges.Create)
	handle(r, routines.Create)
	handle(r, routines.Alter)
	handle(r, define)
	handle(r, collations.Refresh)
	handle(r, indexes.Drop)
	handle(r, rename)
	handle(r, setSchema)
	handle(r, roles.AlterOwner)
	handle(r, comment)
}

// define takes the statements that the grammar has as one.
func define(c command.Command, stmt *pg.DefineStmt) error {
	if stmt.Kind == pg.ObjectType_OBJECT_COLLATION {
		return collations.Create(c, stmt)
	}
	return routines.CreateAggregate(c, stmt)
}

func registerRoles(r *plug.Registry) {
	handle(r, roles.Create)
	handle(r, roles.Alter)
	handle(r, roles.SetForRole)
	handle(r, roles.Drop)
	handle(r, roles.GrantRoles)
	handle(r, roles.Grant)
	handle(r, roles.AlterDefaultPrivileges)
	handle(r, roles.ReassignOwned)
	handle(r, roles.DropOwned)
}

// isAboutStatistics reports whether a statement for any kind of object names one of [statistics.CreateExtended].
func isAboutStatistics[S any](statement S) bool {
	var kind pg.ObjectType
	switch s := any(statement).(type) {
	case *pg.DropStmt:
		kind = s.RemoveType
	case *pg.CommentStmt:
		kind = s.Objtype
	case *pg.RenameStmt:
		kind = s.RenameType
	case interface{ GetObjectType() pg.ObjectType }:
		kind = s.GetObjectType()
	}
	return kind == pg.ObjectType_OBJECT_STATISTIC_EXT
}

// handle registers a statement whose tag is its own name.
func handle[S any](r *plug.Registry, do func(command.Command, S) error) {
	plug.HandleCommand(r, func(f *run.Frame, statement S) (string, error) {
		if isAboutStatistics(statement) {
			return "", nil
		}
		return "", do(command.Command{Env: f}, statement)
	})
}
