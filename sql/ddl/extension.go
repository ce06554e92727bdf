package ddl

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/command"
	"github.com/freshetdb/freshet/sql/pgerr"
)

// PL/pgSQL is built in. PostgreSQL has it as an extension, which dumps of old make and describe.

func createExtension(c command.Command, stmt *pg.CreateExtensionStmt) error {
	if stmt.Extname != catalog.PLpgSQL {
		return pgerr.Unsupported(`the extension "%s"`, stmt.Extname)
	}
	return c.SkipIf(stmt.IfNotExists, pgerr.New(pgerr.DuplicateObject, `extension "%s" already exists`, stmt.Extname))
}

// restatesLanguage reports whether a statement gives that extension the comment that it has.
func restatesLanguage(stmt *pg.CommentStmt) bool {
	return stmt.Objtype == pg.ObjectType_OBJECT_EXTENSION && stmt.Object.GetString_().GetSval() == catalog.PLpgSQL &&
		stmt.Comment == "PL/pgSQL procedural language"
}
