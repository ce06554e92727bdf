package ddl

import (
	"cmp"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/storage/lock"
)

func (c command) rename(stmt *pg.RenameStmt) error {
	if err := c.requireSignature(stmt.RenameType, stmt.Object); err != nil {
		return err
	}
	kind, name := stmt.RenameType, eitherName(stmt.Relation, stmt.Object)
	switch kind {
	case pg.ObjectType_OBJECT_ROLE:
		return c.renameRole(stmt.Subname, stmt.Newname)
	case pg.ObjectType_OBJECT_DATABASE:
		return c.renameDatabase(stmt.Subname, stmt.Newname)
	case pg.ObjectType_OBJECT_SCHEMA:
		name = []string{stmt.Subname}
	case pg.ObjectType_OBJECT_COLUMN, pg.ObjectType_OBJECT_TABCONSTRAINT, pg.ObjectType_OBJECT_INDEX:
		kind = pg.ObjectType_OBJECT_TABLE // as in PostgreSQL, these take any relation
	}
	found, err := c.lockOwned(kind, name, lock.AccessExclusive)
	if err != nil {
		return c.skipIf(stmt.MissingOk, err)
	}
	return update(c, found.id, func(d catalog.Descriptor) error {
		table, _ := d.(*catalog.Relation)
		switch {
		case stmt.RenameType == pg.ObjectType_OBJECT_COLUMN:
			return renameColumn(table, stmt.Subname, stmt.Newname)
		case stmt.RenameType == pg.ObjectType_OBJECT_TABCONSTRAINT:
			constraint, err := findConstraint(table, stmt.Subname)
			if err != nil {
				return err
			}
			return c.renamePart(table, constraint, stmt.Newname)
		case found.part == indexPart:
			return c.renamePart(table, found, stmt.Newname)
		default:
			return c.renameWhole(d, stmt.Newname)
		}
	})
}

func (c command) renameWhole(d catalog.Descriptor, name string) error {
	head := d.Head()
	if table, ok := d.(*catalog.Relation); ok && table.ReadOnly {
		return errReadOnly(table)
	}
	if head.Name == name {
		return catalog.ErrNameTaken(d, name)
	}
	head.Name = name
	if schema, ok := d.(*catalog.Schema); ok {
		return cmp.Or(c.Catalog().Authorize(c.Role(), c.Catalog().Get(schema.Parent), catalog.Create), c.checkSchemaName(schema))
	}
	if schema := c.Catalog().Schema(head.Parent); schema != nil && !schema.Temporary {
		if err := c.Catalog().Authorize(c.Role(), schema, catalog.Create); err != nil {
			return err
		}
	}
	return c.requireTypeNameFree(d)
}

func (c command) renameDatabase(old, name string) error {
	found, err := c.lockOwned(pg.ObjectType_OBJECT_DATABASE, []string{old}, lock.AccessShare)
	switch {
	case err != nil:
		return err
	case !c.mayCreateDatabases():
		return pgerr.New(pgerr.InsufficientPrivilege, "permission denied to rename database")
	case found.id == c.Path().Database:
		return pgerr.New(pgerr.FeatureNotSupported, "current database cannot be renamed")
	}
	if err := c.VacateDatabase(found.id, false); err != nil {
		return err
	}
	return update(c, found.id, func(d catalog.Descriptor) error { return c.renameWhole(d, name) })
}

func renameColumn(table *catalog.Relation, old, name string) error {
	column := table.Column(old)
	switch {
	case table.Kind == catalog.Sequence:
		return errWrongKind(table, `cannot rename columns of relation "%s"`, table.Name)
	case table.ReadOnly:
		return errReadOnly(table)
	case column == nil:
		return pgerr.New(pgerr.UndefinedColumn, `column "%s" does not exist`, old)
	}
	if err := cmp.Or(requireColumnNameFree(table, name), checkColumnName(table, name)); err != nil {
		return err
	}
	column.Name = name
	return nil
}

// renamePart renames an index or a constraint. A key and its index share one name.
func (c command) renamePart(table *catalog.Relation, o object, name string) error {
	if o.part == indexPart && c.Catalog().RelationID(table.Parent, name) != 0 {
		return catalog.ErrNameTaken(table, name)
	}
	if o.part != indexPart || o.index(table).Constraint != 0 {
		if err := requireConstraintNameFree(table, name); err != nil {
			return err
		}
	}
	switch o.part {
	case indexPart:
		o.index(table).Name = name
	case checkPart:
		o.check(table).Name = name
	case foreignKeyPart:
		o.foreignKey(table).Name = name
	default:
		o.column(table).NotNullName = name
	}
	return nil
}

// setSchema moves an object, and a table's sequences with it.
func (c command) setSchema(stmt *pg.AlterObjectSchemaStmt) error {
	if err := c.requireSignature(stmt.ObjectType, stmt.Object); err != nil {
		return err
	}
	found, err := c.lockOwned(stmt.ObjectType, eitherName(stmt.Relation, stmt.Object), lock.AccessExclusive)
	if err != nil {
		return c.skipIf(stmt.MissingOk, err)
	}
	moved := c.Catalog().Get(found.id)
	if found.part == indexPart {
		return pgerr.New(pgerr.WrongObjectType, `cannot change schema of index "%s"`, stmt.Relation.Relname).
			WithHint("Change the schema of the table instead.")
	}
	if table, ok := moved.(*catalog.Relation); ok && table.ReadOnly {
		return errReadOnly(table)
	}
	if err := c.requireUnowned(moved, "cannot move an owned sequence into another schema"); err != nil {
		return err
	}
	destination := []string{stmt.Newschema}
	if stmt.Newschema != catalog.TemporaryAlias {
		destination = []string{c.Catalog().Database(c.Catalog().DatabaseOf(moved)).Name, stmt.Newschema}
	}
	schema, err := c.creationSchema(destination)
	if err != nil {
		return err
	}
	if schema.Temporary || c.Catalog().Schema(moved.Head().Parent).Temporary {
		return pgerr.New(pgerr.FeatureNotSupported, "cannot move objects into or out of temporary schemas")
	}
	return c.updateWithSequences(found.id, func(d catalog.Descriptor) error {
		d.Head().Parent = schema.ID
		return c.requireTypeNameFree(d)
	})
}

// updateWithSequences makes one change to an object and to each sequence that it owns.
func (c command) updateWithSequences(id catalog.OID, change func(catalog.Descriptor) error) error {
	if err := update(c, id, change); err != nil {
		return err
	}
	return each(c.sequencesOwnedBy(id), func(sequence *catalog.Relation) error { return update(c, sequence.ID, change) })
}
