package ddl

import (
	"cmp"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/clause"
	"github.com/freshetdb/freshet/sql/ddl/command"
	"github.com/freshetdb/freshet/sql/ddl/databases"
	"github.com/freshetdb/freshet/sql/ddl/domains"
	"github.com/freshetdb/freshet/sql/ddl/extensions"
	"github.com/freshetdb/freshet/sql/ddl/policies"
	"github.com/freshetdb/freshet/sql/ddl/rewrite"
	"github.com/freshetdb/freshet/sql/ddl/roles"
	"github.com/freshetdb/freshet/sql/ddl/tables"
	"github.com/freshetdb/freshet/sql/ddl/triggers"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/storage/lock"
)

func rename(c command.Command, stmt *pg.RenameStmt) error {
	c.Signature = stmt.Object.GetObjectWithArgs()
	kind, name := stmt.RenameType, clause.EitherName(stmt.Relation, stmt.Object)
	switch kind {
	case pg.ObjectType_OBJECT_ROLE:
		return renameRole(c, stmt.Subname, stmt.Newname)
	case pg.ObjectType_OBJECT_DATABASE:
		return renameDatabase(c, stmt.Subname, stmt.Newname)
	case pg.ObjectType_OBJECT_DOMCONSTRAINT:
		return domains.RenameConstraint(c, name, stmt.Subname, stmt.Newname)
	case pg.ObjectType_OBJECT_TRIGGER, pg.ObjectType_OBJECT_POLICY:
		name = append(name, stmt.Subname)
	case pg.ObjectType_OBJECT_SCHEMA:
		name = []string{stmt.Subname}
	case pg.ObjectType_OBJECT_COLUMN, pg.ObjectType_OBJECT_ATTRIBUTE, pg.ObjectType_OBJECT_TABCONSTRAINT,
		pg.ObjectType_OBJECT_INDEX:
		kind = pg.ObjectType_OBJECT_TABLE // as in PostgreSQL, these take any relation
	}
	found, err := c.LockOwned(kind, name, lock.AccessExclusive)
	if err != nil {
		return c.SkipIf(stmt.MissingOk, err)
	}
	ofPart := stmt.RenameType == pg.ObjectType_OBJECT_COLUMN || stmt.RenameType == pg.ObjectType_OBJECT_ATTRIBUTE ||
		stmt.RenameType == pg.ObjectType_OBJECT_TABCONSTRAINT
	if !ofPart && found.Part == command.Whole {
		return command.Update(c, found.ID, func(d catalog.Descriptor) error { return renameWhole(c, d, stmt.Newname) })
	}
	c.Only = !stmt.Relation.Inh
	return rewrite.Table(c, found.ID, func(e *rewrite.Edit) (err error) {
		switch {
		case stmt.RenameType == pg.ObjectType_OBJECT_TABCONSTRAINT:
			if found, err = command.FindConstraint(e.Table, stmt.Subname); err != nil {
				return err
			}
		case ofPart:
			return renameColumn(e.Table, stmt.Subname, stmt.Newname)
		case found.Part == command.TriggerPart:
			return triggers.Rename(e.Table, found.Sub, stmt.Newname)
		case found.Part == command.PolicyPart:
			return policies.Rename(e.Table, found.Sub, stmt.Newname)
		}
		return renamePart(c, e.Table, found, stmt.Newname)
	})
}

func renameWhole(c command.Command, d catalog.Descriptor, name string) error {
	head := d.Head()
	if table, ok := d.(*catalog.Relation); ok && table.ReadOnly() {
		return command.ErrReadOnly(table)
	}
	if head.Name == name {
		return catalog.ErrNameTaken(d, name)
	}
	head.Name = name
	if schema, ok := d.(*catalog.Schema); ok {
		return cmp.Or(c.Catalog().Authorize(c.Role(), c.Catalog().Get(schema.Parent), catalog.Create),
			databases.CheckSchemaName(c, schema))
	}
	if schema := c.Catalog().Schema(head.Parent); schema != nil && !schema.Temporary {
		if err := c.Catalog().Authorize(c.Role(), schema, catalog.Create); err != nil {
			return err
		}
	}
	return c.RequireTypeNameFree(d)
}

func renameDatabase(c command.Command, old, name string) error {
	found, err := c.LockOwned(pg.ObjectType_OBJECT_DATABASE, []string{old}, lock.AccessShare)
	switch {
	case err != nil:
		return err
	case !c.MayCreateDatabases():
		return pgerr.New(pgerr.InsufficientPrivilege, "permission denied to rename database")
	case found.ID == c.Path().Database:
		return pgerr.New(pgerr.FeatureNotSupported, "current database cannot be renamed")
	}
	if err := c.VacateDatabase(found.ID, false); err != nil {
		return err
	}
	return command.Update(c, found.ID, func(d catalog.Descriptor) error { return renameWhole(c, d, name) })
}

func renameColumn(table *catalog.Relation, old, name string) error {
	column := table.Column(old)
	switch {
	case table.Kind() == catalog.SequenceKind:
		return command.ErrWrongKind(table, `cannot rename columns of relation "%s"`, table.Name)
	case table.ReadOnly():
		return command.ErrReadOnly(table)
	case column == nil:
		return pgerr.New(pgerr.UndefinedColumn, `column "%s" does not exist`, old)
	}
	if err := cmp.Or(tables.RequireColumnNameFree(table, name), tables.CheckColumnName(table, name)); err != nil {
		return err
	}
	column.Name = name
	return nil
}

// renamePart renames an index or a constraint. A key and its index share one name.
func renamePart(c command.Command, table *catalog.Relation, o command.Object, name string) error {
	if o.Part == command.IndexPart && c.Catalog().RelationID(table.Parent, name) != 0 {
		return catalog.ErrNameTaken(table, name)
	}
	if o.Part != command.IndexPart || o.Index(table).Constraint != 0 {
		if err := command.RequireConstraintNameFree(table, name); err != nil {
			return err
		}
	}
	switch o.Part {
	case command.IndexPart:
		o.Index(table).Name = name
	case command.CheckPart:
		o.Check(table).Name = name
	case command.ForeignKeyPart:
		o.ForeignKey(table).Name = name
	default:
		o.Column(table).NotNullName = name
	}
	return nil
}

// setSchema moves an object, and a table's sequences with it.
func setSchema(c command.Command, stmt *pg.AlterObjectSchemaStmt) error {
	c.Signature = stmt.Object.GetObjectWithArgs()
	found, err := c.LockOwned(stmt.ObjectType, clause.EitherName(stmt.Relation, stmt.Object), lock.AccessExclusive)
	if err != nil {
		return c.SkipIf(stmt.MissingOk, err)
	}
	if stmt.ObjectType == pg.ObjectType_OBJECT_EXTENSION {
		return extensions.SetSchema(c, found.ID, stmt.Newschema)
	}
	moved := c.Catalog().Get(found.ID)
	if found.Part == command.IndexPart {
		return pgerr.New(pgerr.WrongObjectType, `cannot change schema of index "%s"`, stmt.Relation.Relname).
			WithHint("Change the schema of the table instead.")
	}
	if table, ok := moved.(*catalog.Relation); ok && table.ReadOnly() {
		return command.ErrReadOnly(table)
	}
	if err := c.RequireUnowned(moved, "cannot move an owned sequence into another schema"); err != nil {
		return err
	}
	destination := []string{stmt.Newschema}
	if stmt.Newschema != catalog.TemporaryAlias {
		destination = []string{c.Catalog().Database(c.Catalog().DatabaseOf(moved)).Name, stmt.Newschema}
	}
	schema, err := c.CreationSchema(destination)
	if err != nil {
		return err
	}
	if schema.Temporary || c.Catalog().Schema(moved.Head().Parent).Temporary {
		return pgerr.New(pgerr.FeatureNotSupported, "cannot move objects into or out of temporary schemas")
	}
	return c.UpdateWithSequences(found.ID, func(d catalog.Descriptor) error {
		d.Head().Parent = schema.ID
		return c.RequireTypeNameFree(d)
	})
}

func renameRole(c command.Command, old, name string) error {
	id, err := c.RoleNamed(old)
	switch {
	case err != nil:
		return err
	case id == c.SessionUser():
		return pgerr.New(pgerr.FeatureNotSupported, "session user cannot be renamed")
	case id == c.Role():
		return pgerr.New(pgerr.FeatureNotSupported, "current user cannot be renamed")
	}
	if err := cmp.Or(roles.CheckRoleName(name),
		roles.RequireManager(c, c.Catalog().Role(id), "rename role")); err != nil {
		return err
	}
	return command.Update(c, id, func(d catalog.Descriptor) error { return renameWhole(c, d, name) })
}
