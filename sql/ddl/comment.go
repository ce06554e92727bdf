package ddl

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/storage/lock"
)

func (c command) comment(stmt *pg.CommentStmt) error {
	if err := c.requireSignature(stmt.Objtype, stmt.Object); err != nil {
		return err
	}
	target, err := c.findCommented(stmt.Objtype, nameOf(stmt.Object))
	if err != nil {
		return err
	}
	return update(c, target.id, func(d catalog.Descriptor) error {
		table, _ := d.(*catalog.Relation)
		switch {
		case target.part == whole:
			d.Head().Comment = stmt.Comment
		case target.part == columnPart:
			target.column(table).Comment = stmt.Comment
		case target.part == checkPart:
			target.check(table).Comment = stmt.Comment
		case target.part == foreignKeyPart:
			target.foreignKey(table).Comment = stmt.Comment
		case target.part == notNullPart:
			return pgerr.Unsupported("a comment on a NOT NULL constraint")
		case stmt.Objtype == pg.ObjectType_OBJECT_INDEX:
			target.index(table).Comment = stmt.Comment
		default:
			target.index(table).ConstraintComment = stmt.Comment
		}
		return nil
	})
}

func (c command) findCommented(kind pg.ObjectType, name []string) (object, error) {
	switch kind {
	case pg.ObjectType_OBJECT_ROLE:
		role, err := c.roleNamed(name[0])
		if err != nil {
			return object{}, err
		}
		return object{id: role}, c.requireManager(c.Catalog().Role(role), "alter role")
	case pg.ObjectType_OBJECT_COLUMN, pg.ObjectType_OBJECT_TABCONSTRAINT:
		return c.findPart(kind, name)
	}
	found, err := c.lockOwned(kind, name, lock.ShareUpdateExclusive)
	if err != nil {
		return found, err
	}
	return found, c.requireKind(found, kind)
}

// findPart finds a column or a constraint, whose name follows its table's.
func (c command) findPart(kind pg.ObjectType, name []string) (object, error) {
	if len(name) == 1 {
		return object{}, pgerr.New(pgerr.SyntaxError, "column name must be qualified")
	}
	table, err := c.lockRelation(qualifier(name), lock.ShareUpdateExclusive, c.requireOwner)
	if err != nil {
		return object{}, err
	}
	if kind == pg.ObjectType_OBJECT_TABCONSTRAINT {
		return findConstraint(table, last(name))
	}
	column, err := findColumn(table, last(name))
	if err != nil {
		return object{}, err
	}
	return columnObject(table.ID, columnPart, column.ID), nil
}
