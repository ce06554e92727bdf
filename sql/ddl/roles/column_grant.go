package roles

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/clause"
	"github.com/freshetdb/freshet/sql/ddl/command"
	"github.com/freshetdb/freshet/sql/pgerr"
)

// addColumns reads a privilege that has a list of columns.
func (g *GrantChange) addColumns(written *pg.AccessPriv, kind pg.ObjectType) error {
	privileges := catalog.ColumnPrivileges
	if written.PrivName != "" {
		privileges = catalog.PrivilegeNamed(written.PrivName)
	}
	switch {
	case kind != pg.ObjectType_OBJECT_TABLE:
		return pgerr.New(pgerr.InvalidGrantOperation, "column privileges are only valid for relations")
	case privileges == 0:
		return pgerr.New(pgerr.SyntaxError, `unrecognized privilege type "%s"`, written.PrivName)
	case privileges&^catalog.ColumnPrivileges != 0:
		return pgerr.New(pgerr.InvalidGrantOperation, "invalid privilege type %s for column",
			strings.ToUpper(written.PrivName))
	}
	if g.columns == nil {
		g.columns = map[string]catalog.Privilege{}
	}
	for _, name := range clause.StringsOf(written.Cols) {
		g.columns[name] |= privileges
	}
	return nil
}

// applyToColumns changes the columns that are named. To revoke from a relation is to revoke from each of its columns.
func (g GrantChange) applyToColumns(c command.Command, relation *catalog.Relation) error {
	for name := range g.columns {
		if _, err := command.FindColumn(relation, name); err != nil {
			return err
		}
	}
	for i := range relation.Columns {
		column, change := &relation.Columns[i], g
		change.Privileges = g.columns[column.Name]
		if g.Revoke && column.Grants != nil {
			change.Privileges |= g.Privileges & catalog.ColumnPrivileges
		}
		if err := change.applyToColumn(c, relation, column); err != nil {
			return err
		}
	}
	return nil
}

// applyToColumn counts a grant option on the relation as one on the column.
func (g GrantChange) applyToColumn(c command.Command, relation *catalog.Relation, column *catalog.Column) (err error) {
	if g.Privileges == 0 {
		return nil
	}
	above := catalog.GrantsOf(relation)
	grantor, grantable := chooseGrantor(c, relation, slices.Concat(above, column.Grants), g.Privileges)
	if grantable == 0 && c.Catalog().PrivilegesOn(c.Role(), relation, column)&catalog.ColumnPrivileges == 0 {
		return pgerr.New(pgerr.InsufficientPrivilege, `permission denied for column "%s" of relation "%s"`,
			column.Name, relation.Name)
	}
	if grantable != g.Privileges {
		warnOfShortfall(c, relation.Name+"."+column.Name, g.Revoke, grantable)
	}
	g.Privileges = grantable
	if column.Grants, err = g.apply(column.Grants, relation.Owner, grantor, above...); len(column.Grants) == 0 {
		column.Grants = nil
	}
	return err
}

// mapColumnGrants replaces the grants of each column of a relation. Other objects have none.
func mapColumnGrants(d catalog.Descriptor, change func([]catalog.Grant) []catalog.Grant) {
	relation, _ := d.(*catalog.Relation)
	for i := 0; relation != nil && i < len(relation.Columns); i++ {
		column := &relation.Columns[i]
		if column.Grants = change(column.Grants); len(column.Grants) == 0 {
			column.Grants = nil
		}
	}
}
