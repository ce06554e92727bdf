package tables

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/command"
	"github.com/freshetdb/freshet/sql/ddl/depend"
	"github.com/freshetdb/freshet/sql/pgerr"
)

// CreateComposite is CREATE TYPE … AS (…).
func CreateComposite(c command.Command, stmt *pg.CompositeTypeStmt) error {
	composite, err := depend.ClaimRelation(c, stmt.Typevar, catalog.CompositeKind, false, false)
	if err != nil {
		return err
	}
	for _, node := range stmt.Coldeflist {
		column := catalog.Column{Name: node.GetColumnDef().Colname}
		if err := setType(c, &column, node.GetColumnDef()); err != nil {
			return err
		}
		if err := appendColumn(composite, column); err != nil {
			return err
		}
	}
	return c.Create(composite)
}

// requireAlterable lets ALTER TYPE, and nothing else, change the attributes of a composite type.
func requireAlterable(c command.Command, target command.Object, keyword pg.ObjectType) error {
	relation := c.Catalog().Relation(target.ID)
	_, name := c.NounAndName(target)
	switch isComposite := relation != nil && relation.Kind() == catalog.CompositeKind; {
	case isComposite && keyword != pg.ObjectType_OBJECT_TYPE:
		return pgerr.New(pgerr.WrongObjectType, `"%s" is a composite type`, name).WithHint("Use ALTER TYPE instead.")
	case !isComposite && keyword == pg.ObjectType_OBJECT_TYPE:
		return pgerr.New(pgerr.WrongObjectType, `"%s" is not a composite type`, name)
	}
	return nil
}
