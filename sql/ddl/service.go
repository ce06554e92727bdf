package ddl

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/syntax"
)

// service implements [plug.Schema].
type service struct{}

func (service) Target(session plug.Session, name *pg.RangeVar) (*catalog.Schema, error) {
	return command{session}.target(name)
}

func (service) Columns(session plug.Session, table *catalog.Relation, definitions []*pg.Node) error {
	edit, err := command{session}.newTable(table)
	if err != nil {
		return err
	}
	if err := edit.define(definitions); err != nil {
		return err
	}
	if len(edit.ownedSequences) > 0 {
		return pgerr.Unsupported("a serial or identity column in this kind of table")
	}
	return nil
}

func (service) Create(session plug.Session, d catalog.Descriptor) error {
	return command{session}.create(d)
}

func (service) Alter(session plug.Session, d catalog.Descriptor) error {
	return command{session}.alter(d, false)
}

func (service) Drop(session plug.Session, d catalog.Descriptor, cascade bool) error {
	return command{session}.drop(behaviorOf(cascade), object{id: d.Head().ID})
}

func (service) Truncate(session plug.Session, table catalog.OID) error {
	return command{session}.empty(table)
}

func (service) CreateMaterializedView(session plug.Session, statement *pg.CreateTableAsStmt, orReplace bool) (*catalog.Relation, string, error) {
	return command{session}.createFromQuery(statement, &syntax.CreateTable{OrReplace: orReplace})
}

func (service) Grant(session plug.Session, extra *catalog.Extra, statement *syntax.GrantObject) error {
	c := command{session}
	change := grantChange{revoke: statement.Revoke, option: statement.GrantOption}
	for _, name := range statement.Privileges {
		change.privileges |= catalog.PrivilegeNamed(name)
	}
	var err error
	if change.grantees, err = mapEach(statement.Grantees, c.grantee); err != nil {
		return err
	}
	return c.grantOn(extra.ID, change)
}
