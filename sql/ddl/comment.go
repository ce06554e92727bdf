package ddl

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/internal/lists"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/clause"
	"github.com/freshetdb/freshet/sql/ddl/command"
	"github.com/freshetdb/freshet/sql/ddl/domains"
	"github.com/freshetdb/freshet/sql/ddl/extensions"
	"github.com/freshetdb/freshet/sql/ddl/policies"
	"github.com/freshetdb/freshet/sql/ddl/roles"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/storage/lock"
)

func comment(c command.Command, stmt *pg.CommentStmt) error {
	if stmt.Objtype == pg.ObjectType_OBJECT_DOMCONSTRAINT {
		return domains.CommentOnConstraint(c, stmt)
	}
	if extensions.RestatesLanguage(stmt) {
		return nil
	}
	c.Signature = stmt.Object.GetObjectWithArgs()
	target, err := findCommented(c, stmt.Objtype, clause.NameOf(stmt.Object))
	if err != nil {
		return err
	}
	return command.Update(c, target.ID, func(d catalog.Descriptor) error {
		table, _ := d.(*catalog.Relation)
		switch {
		case target.Part == command.Whole:
			d.Head().Comment = stmt.Comment
		case target.Part == command.ColumnPart:
			target.Column(table).Comment = stmt.Comment
		case target.Part == command.CheckPart:
			target.Check(table).Comment = stmt.Comment
		case target.Part == command.ForeignKeyPart:
			target.ForeignKey(table).Comment = stmt.Comment
		case target.Part == command.TriggerPart:
			table.Trigger(target.Sub).Comment = stmt.Comment
		case target.Part == command.PolicyPart:
			return policies.Comment(table, target.Sub, stmt.Comment)
		case target.Part == command.NotNullPart:
			return pgerr.Unsupported("a comment on a NOT NULL constraint")
		case stmt.Objtype == pg.ObjectType_OBJECT_INDEX:
			target.Index(table).Comment = stmt.Comment
		default:
			target.Index(table).ConstraintComment = stmt.Comment
		}
		return nil
	})
}

func findCommented(c command.Command, kind pg.ObjectType, name []string) (command.Object, error) {
	switch kind {
	case pg.ObjectType_OBJECT_ROLE:
		role, err := c.RoleNamed(name[0])
		if err != nil {
			return command.Object{}, err
		}
		return command.Object{ID: role}, roles.RequireManager(c, c.Catalog().Role(role), "alter role")
	case pg.ObjectType_OBJECT_COLUMN, pg.ObjectType_OBJECT_TABCONSTRAINT:
		return findPart(c, kind, name)
	}
	found, err := c.LockOwned(kind, name, lock.ShareUpdateExclusive)
	if err != nil {
		return found, err
	}
	return found, c.RequireKind(found, kind)
}

// findPart finds a column or a constraint, whose name follows its table's.
func findPart(c command.Command, kind pg.ObjectType, name []string) (command.Object, error) {
	if len(name) == 1 {
		return command.Object{}, pgerr.New(pgerr.SyntaxError, "column name must be qualified")
	}
	table, err := c.LockRelation(clause.Qualifier(name), lock.ShareUpdateExclusive, c.RequireOwner)
	if err != nil {
		return command.Object{}, err
	}
	if kind == pg.ObjectType_OBJECT_TABCONSTRAINT {
		return command.FindConstraint(table, lists.Last(name))
	}
	column, err := command.FindColumn(table, lists.Last(name))
	if err != nil {
		return command.Object{}, err
	}
	return command.ColumnObject(table.ID, command.ColumnPart, column.ID), nil
}
