package ddl

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/internal/lists"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/command"
	"github.com/freshetdb/freshet/sql/ddl/depend"
	"github.com/freshetdb/freshet/sql/ddl/rewrite"
	"github.com/freshetdb/freshet/sql/ddl/roles"
	"github.com/freshetdb/freshet/sql/ddl/tables"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/syntax"
)

// service implements [run.DDL].
type service struct{ c command.Command }

func (s service) Target(name *pg.RangeVar) (*catalog.Schema, error) {
	return s.c.Target(name)
}

func (s service) Columns(table *catalog.Relation, definitions []*pg.Node) error {
	edit, err := rewrite.NewTable(s.c, table)
	if err != nil {
		return err
	}
	if err := tables.Define(edit, definitions); err != nil {
		return err
	}
	if len(edit.OwnedSequences) > 0 {
		return pgerr.Unsupported("a serial or identity column in this kind of table")
	}
	return nil
}

func (s service) Create(d catalog.Descriptor) error {
	return s.c.Create(d)
}

func (s service) Alter(d catalog.Descriptor) error {
	return s.c.Alter(d, false)
}

func (s service) Drop(d catalog.Descriptor, cascades bool) error {
	how := depend.RestrictOnly // the features' own statements have no CASCADE
	if cascades {
		how = depend.Cascade
	}
	return depend.Drop(s.c, how, command.Object{ID: d.Head().ID})
}

func (s service) Truncate(table catalog.OID) error {
	return tables.Empty(s.c, table)
}

func (s service) Combine(table catalog.OID) error { return s.c.Combine(table) }

func (s service) Uncombine(table catalog.OID) error { return s.c.Uncombine(table) }

func (s service) DefineMaterializedView(statement *pg.CreateTableAsStmt, orReplace bool) (*catalog.Relation, error) {
	return tables.DefineMaterialized(s.c, statement, orReplace)
}

func (s service) KeyByContent(view catalog.OID) error { return tables.KeyByContent(s.c, view) }

func (s service) Refresh(view catalog.OID, populate bool) (int64, error) {
	return tables.Refresh(s.c, view, populate)
}

func (s service) Grant(extra *catalog.Extra, statement *syntax.GrantObject) error {
	c := s.c
	change := roles.GrantChange{Revoke: statement.Revoke, Option: statement.GrantOption, How: depend.RestrictOnly}
	for _, name := range statement.Privileges {
		change.Privileges |= catalog.PrivilegeNamed(name)
	}
	var err error
	change.Grantees, err = lists.Map(statement.Grantees, func(spec *pg.RoleSpec) (catalog.OID, error) {
		return roles.Grantee(c, spec)
	})
	if err != nil {
		return err
	}
	return roles.GrantOn(c, extra.ID, change)
}
