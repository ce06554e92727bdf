package indexes

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/rewrite"
)

// AddExclusion adds an EXCLUDE constraint, which is an index with an operator for each key.
func AddExclusion(e *rewrite.Edit, constraint *pg.Constraint) error {
	if err := e.RequireStored("exclusion constraints", constraint.Location); err != nil {
		return err
	}
	stmt := &pg.IndexStmt{
		Idxname: constraint.Conname, AccessMethod: constraint.AccessMethod, TableSpace: constraint.Indexspace,
		Options: constraint.Options, WhereClause: constraint.WhereClause,
	}
	for _, pair := range constraint.Exclusions {
		items := pair.GetList().Items
		stmt.IndexParams, stmt.ExcludeOpNames = append(stmt.IndexParams, items[0]), append(stmt.ExcludeOpNames, items[1])
	}
	for _, name := range constraint.Including {
		element := &pg.Node_IndexElem{IndexElem: &pg.IndexElem{Name: name.GetString_().Sval}}
		stmt.IndexIncludingParams = append(stmt.IndexIncludingParams, &pg.Node{Node: element})
	}
	index, names, err := readIndex(e, stmt)
	if err != nil {
		return err
	}
	index.Deferral = catalog.Deferral{Deferrable: constraint.Deferrable, InitiallyDeferred: constraint.Initdeferred}
	return AddIndex(e, index, names, true)
}
