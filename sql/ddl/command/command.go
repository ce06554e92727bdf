// Package command is what all DDL statements share: finding and locking the objects that they name,
// choosing names, and changing the catalog. Every change passes through Create, Alter or Remove, which
// tell the observers.
package command

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
)

// Command is a session that is carrying out a DDL statement.
type Command struct {
	Env
	// Signature is what follows the name, where the statement is about a routine.
	Signature *pg.ObjectWithArgs
	// Only says that the statement is about a table alone, and neither locks nor changes its partitions.
	Only bool
}

func (c Command) Noticef(code pgerr.Code, format string, args ...any) {
	c.Notice(pgerr.New(code, format, args...))
}

// SkipIf turns a refusal into the notice that IF EXISTS or IF NOT EXISTS gives in its place.
func (c Command) SkipIf(skip bool, err error) error {
	if !skip || err == nil {
		return err
	}
	switch refusal := pgerr.From(err); refusal.Code {
	case pgerr.UndefinedTable, pgerr.UndefinedObject, pgerr.UndefinedFunction, pgerr.UndefinedColumn,
		pgerr.InvalidSchemaName, pgerr.InvalidCatalogName:
		c.Noticef(pgerr.SuccessfulCompletion, "%s, skipping", refusal.Message)
	case pgerr.DuplicateTable, pgerr.DuplicateObject, pgerr.DuplicateColumn, pgerr.DuplicateSchema:
		c.Noticef(refusal.Code, "%s, skipping", refusal.Message)
	default:
		return err
	}
	return nil
}

func (c Command) RequireNoBlock(statement string) error {
	if c.InBlock() {
		return pgerr.New(pgerr.ActiveSQLTransaction, "%s cannot run inside a transaction block", statement)
	}
	return nil
}

func (c Command) IsSuperuser() bool { return c.Catalog().IsSuperuser(c.Role()) }

// NewIDs gives an OID to each of these that has none.
func (c Command) NewIDs(ids ...*catalog.OID) (err error) {
	for _, id := range ids {
		if *id == 0 {
			if *id, err = c.Draft().NewOID(); err != nil {
				return err
			}
		}
	}
	return nil
}
