package command

import (
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/internal/lists"
	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/clause"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/write"
	"github.com/freshetdb/freshet/storage/lock"
)

// RelationKinds gives the kind of relation that a statement's keyword asks for.
var RelationKinds = map[pg.ObjectType]catalog.Kind{
	pg.ObjectType_OBJECT_TABLE:         catalog.TableKind,
	pg.ObjectType_OBJECT_VIEW:          catalog.ViewKind,
	pg.ObjectType_OBJECT_MATVIEW:       catalog.MaterializedViewKind,
	pg.ObjectType_OBJECT_FOREIGN_TABLE: catalog.ExternalKind,
	pg.ObjectType_OBJECT_SEQUENCE:      catalog.SequenceKind,
}

// Find resolves the name of an object of a kind. Where a relation is asked for, it may give any
// relation or index: see requireKind.
func (c Command) Find(kind pg.ObjectType, name []string) (Object, error) {
	switch kind {
	case pg.ObjectType_OBJECT_DATABASE:
		if database := c.Catalog().DatabaseNamed(name[0]); database != nil {
			return Object{ID: database.ID}, nil
		}
		return Object{}, pgerr.New(pgerr.InvalidCatalogName, `database "%s" does not exist`, name[0])
	case pg.ObjectType_OBJECT_SCHEMA:
		if schema := c.Catalog().SchemaNamed(c.Path().Database, name[0]); schema != nil {
			return Object{ID: schema.ID}, nil
		}
		return Object{}, pgerr.New(pgerr.InvalidSchemaName, `schema "%s" does not exist`, name[0])
	case pg.ObjectType_OBJECT_COLLATION:
		return c.findCollation(name)
	case pg.ObjectType_OBJECT_EXTENSION:
		return c.findExtension(name[0])
	case pg.ObjectType_OBJECT_TRIGGER:
		return c.findTrigger(name)
	case pg.ObjectType_OBJECT_POLICY:
		return c.findPolicy(name)
	case pg.ObjectType_OBJECT_TYPE, pg.ObjectType_OBJECT_DOMAIN:
		return c.findType(kind, name)
	case pg.ObjectType_OBJECT_FUNCTION, pg.ObjectType_OBJECT_PROCEDURE, pg.ObjectType_OBJECT_ROUTINE,
		pg.ObjectType_OBJECT_AGGREGATE:
		function, err := c.findWrittenRoutine(kind, name)
		if err != nil {
			return Object{}, err
		}
		return Object{ID: function.ID}, nil
	}
	if _, isRelation := RelationKinds[kind]; isRelation || kind == pg.ObjectType_OBJECT_INDEX {
		return c.FindRelation(name)
	}
	return Object{}, pgerr.Unsupported("an object of the kind %s", strings.ToUpper(KindWords(kind)))
}

func KindWords(kind pg.ObjectType) string {
	if relationKind, ok := RelationKinds[kind]; ok {
		return relationKind.String()
	}
	return strings.ToLower(syntax.ObjectWords(kind))
}

// absent is the error for a name that was not found: its schema's absence, or else this one.
func (c Command) absent(name []string, code pgerr.Code, noun string) error {
	if len(name) > 1 {
		if _, err := c.Catalog().FindSchema(c.Path(), clause.Qualifier(name)); err != nil {
			return err
		}
	}
	return pgerr.New(code, `%s "%s" does not exist`, noun, strings.Join(name, "."))
}

func (c Command) FindRelation(name []string) (Object, error) {
	id, err := c.Catalog().FindRelationID(c.Path(), name)
	if err != nil {
		return Object{}, err
	}
	if id == 0 {
		return Object{}, c.absent(name, pgerr.UndefinedTable, "relation")
	}
	if table, index := c.Catalog().Index(id); index != nil {
		return PartOf(table.ID, IndexPart, id), nil
	}
	_, err = c.Catalog().FindRelation(c.Path(), name) // refuses another session's temporary table
	return Object{ID: id}, err
}

func (c Command) findCollation(name []string) (Object, error) {
	found, err := c.Catalog().FindCollation(c.Path(), name)
	switch {
	case err != nil:
		return Object{}, err
	case found == nil:
		return Object{}, c.absent(name, pgerr.UndefinedObject, "collation")
	case catalog.UsersCollation(found) == 0:
		return Object{}, pgerr.New(pgerr.InsufficientPrivilege, `permission denied: collation "%s" is built in`,
			strings.Join(name, "."))
	}
	return Object{ID: catalog.OID(found.ID)}, nil
}

func (c Command) findExtension(name string) (Object, error) {
	if name == catalog.PLpgSQL {
		return Object{}, pgerr.Unsupported("changing the built-in extension %s", name)
	}
	if extension := c.Catalog().ExtensionNamed(c.Path().Database, name); extension != nil {
		return Object{ID: extension.ID}, nil
	}
	return Object{}, pgerr.New(pgerr.UndefinedObject, `extension "%s" does not exist`, name)
}

// findTrigger takes a trigger's name after its table's.
func (c Command) findTrigger(name []string) (Object, error) {
	found, err := c.FindRelation(clause.Qualifier(name))
	if err != nil {
		return Object{}, err
	}
	table := c.Catalog().Relation(found.ID)
	trigger := table.TriggerNamed(lists.Last(name))
	if trigger == nil || found.Part == IndexPart {
		return Object{}, ErrNoTrigger(table, lists.Last(name))
	}
	return PartOf(table.ID, TriggerPart, trigger.ID), nil
}

func ErrNoTrigger(table *catalog.Relation, name string) error {
	return pgerr.New(pgerr.UndefinedObject, `trigger "%s" for table "%s" does not exist`, name, table.Name)
}

// findPolicy takes a policy's name after its table's.
func (c Command) findPolicy(name []string) (Object, error) {
	found, err := c.FindRelation(clause.Qualifier(name))
	if err != nil {
		return Object{}, err
	}
	table := c.Catalog().Relation(found.ID)
	policy := table.PolicyNamed(lists.Last(name))
	if policy == nil || found.Part == IndexPart {
		return Object{}, ErrNoPolicy(table, lists.Last(name))
	}
	return PartOf(table.ID, PolicyPart, policy.ID), nil
}

func ErrNoPolicy(table *catalog.Relation, name string) error {
	return pgerr.New(pgerr.UndefinedObject, `policy "%s" for table "%s" does not exist`, name, table.Name)
}

// findType finds what defines a type that a user has made.
func (c Command) findType(kind pg.ObjectType, name []string) (Object, error) {
	t, err := c.Catalog().FindType(c.Path(), name)
	switch {
	case err != nil:
		return Object{}, err
	case t == nil:
		return Object{}, c.absent(name, pgerr.UndefinedObject, "type")
	case kind == pg.ObjectType_OBJECT_DOMAIN && !t.IsDomain():
		return Object{}, pgerr.New(pgerr.WrongObjectType, "%s is not a domain", t)
	case t.Extension != "":
		return Object{}, ErrMember("type "+t.Display, t.Extension)
	case types.ByOID(t.OID) != nil || t.IsArray():
		return Object{}, pgerr.New(pgerr.WrongObjectType, "%s is a built-in type or an array type", t)
	}
	return Object{ID: t.OID}, nil
}

// UsableType resolves the name of a type on which something is to be built.
func (c Command) UsableType(name *pg.TypeName) (*types.Type, types.Mod, error) {
	t, mod, err := bind.TypeName(c.Env, name)
	if err != nil {
		return nil, 0, err
	}
	if definer := c.Catalog().TypeDefiner(t.OID); definer != nil && catalog.ClassOf(definer) == catalog.TypeClass {
		err = c.Catalog().Authorize(c.Role(), definer, catalog.Usage)
	}
	return t, mod, err
}

// LockNamed finds an object, checks it, and locks it. The check comes first so that nobody can
// block an object that is not theirs, and the name is looked up again after any wait.
func (c Command) LockNamed(
	kind pg.ObjectType, name []string, mode lock.Mode, check func(catalog.Descriptor) error,
) (Object, error) {
	var locked Object
	for {
		found, err := c.Find(kind, name)
		if err == nil {
			err = check(c.Catalog().Get(found.ID))
		}
		if err != nil || found == locked {
			return found, err
		}
		if err := c.LockTable(found.ID, mode); err != nil {
			return found, err
		}
		if table := c.Catalog().Relation(found.ID); table != nil && !c.Only {
			if err := write.LockPartitions(c.Env, table, mode); err != nil {
				return found, err
			}
		}
		locked = found
	}
}

func (c Command) RequireOwner(d catalog.Descriptor) error {
	if err := c.Catalog().RequireOwner(c.Role(), d); err != nil {
		return err
	}
	if d.Head().BuiltIn() {
		return catalog.ErrBuiltIn(d)
	}
	return nil
}

func (c Command) RequirePrivilege(need catalog.Privilege) func(catalog.Descriptor) error {
	return func(d catalog.Descriptor) error {
		if d.Head().BuiltIn() {
			return catalog.ErrBuiltIn(d)
		}
		return c.Catalog().Authorize(c.Role(), d, need)
	}
}

// LockOwned finds and locks an object that the role must own. As in PostgreSQL's ALTER, the word
// TABLE stands for any relation or index.
func (c Command) LockOwned(kind pg.ObjectType, name []string, mode lock.Mode) (Object, error) {
	found, err := c.LockNamed(kind, name, mode, c.RequireOwner)
	if err == nil && kind != pg.ObjectType_OBJECT_TABLE {
		err = c.RequireKind(found, kind)
	}
	return found, err
}

// LockRelation is lockNamed for a relation of any kind, but no index.
func (c Command) LockRelation(
	name []string, mode lock.Mode, check func(catalog.Descriptor) error,
) (*catalog.Relation, error) {
	found, err := c.LockNamed(pg.ObjectType_OBJECT_TABLE, name, mode, check)
	if err != nil {
		return nil, err
	}
	if found.Part == IndexPart {
		return nil, pgerr.New(pgerr.WrongObjectType, `"%s" is an index`, lists.Last(name))
	}
	return c.Catalog().Relation(found.ID), nil
}

// RequireKind checks that a relation or index is what a statement's keyword says.
func (c Command) RequireKind(found Object, kind pg.ObjectType) error {
	relation := c.Catalog().Relation(found.ID)
	if relation == nil {
		return nil
	}
	actual, name := c.NounAndName(found)
	if actual == KindWords(kind) {
		return nil
	}
	return pgerr.New(pgerr.WrongObjectType, `"%s" is not %s`, name, WithArticle(KindWords(kind)))
}

func (c Command) NounAndName(o Object) (noun, name string) {
	if _, index := c.Catalog().Index(o.Sub); o.Part == IndexPart && index != nil {
		return "index", index.Name
	}
	if o.Part == TriggerPart {
		return "trigger", c.Catalog().Relation(o.ID).Trigger(o.Sub).Name
	}
	if o.Part == PolicyPart {
		return "policy", c.Catalog().Relation(o.ID).Policy(o.Sub).Name
	}
	d := c.Catalog().Get(o.ID)
	return catalog.Noun(d), d.Head().Name
}

func WithArticle(noun string) string {
	if noun == "index" {
		return "an index"
	}
	return "a " + noun
}

// ErrWrongKind refuses an operation that a kind of relation does not have.
func ErrWrongKind(relation *catalog.Relation, format string, args ...any) error {
	return pgerr.New(pgerr.WrongObjectType, format, args...).
		WithDetail("This operation is not supported for %ss.", relation.Kind())
}

// FindColumn finds a column of a relation that a statement names.
func FindColumn(table *catalog.Relation, name string) (*catalog.Column, error) {
	if column := table.Column(name); column != nil {
		return column, nil
	}
	return nil, pgerr.New(pgerr.UndefinedColumn, `column "%s" of relation "%s" does not exist`, name, table.Name)
}

func ColumnNames(table *catalog.Relation, ids []catalog.ColumnID) []string {
	var names []string
	for _, id := range ids {
		names = append(names, table.Columns[table.Position(id)].Name)
	}
	return names
}

// FindConstraint finds a constraint of any kind by its name.
func FindConstraint(table *catalog.Relation, name string) (Object, error) {
	if index := lists.First(table.Indexes(),
		func(x catalog.Index) bool { return x.Constraint != 0 && x.Name == name }); index != nil {
		return PartOf(table.ID, IndexPart, index.ID), nil
	}
	if check := lists.First(table.Checks(), func(x catalog.Check) bool { return x.Name == name }); check != nil {
		return PartOf(table.ID, CheckPart, check.ID), nil
	}
	if key := lists.First(table.ForeignKeys(), func(x catalog.ForeignKey) bool { return x.Name == name }); key != nil {
		return PartOf(table.ID, ForeignKeyPart, key.ID), nil
	}
	if column := lists.First(table.Columns,
		func(x catalog.Column) bool { return x.NotNullName == name }); column != nil {
		return ColumnObject(table.ID, NotNullPart, column.ID), nil
	}
	return Object{}, pgerr.New(pgerr.UndefinedObject, `constraint "%s" of relation "%s" does not exist`,
		name, table.Name)
}

func ErrReadOnly(table *catalog.Relation) error {
	return pgerr.New(pgerr.WrongObjectType, `cannot change read-only table "%s"`, table.Name)
}

// ErrMember refuses to take an object out of its extension.
func ErrMember(object, extension string) error {
	return pgerr.New(pgerr.DependentObjectsStillExist, "cannot drop or change %s because extension %s requires it",
		object, extension).WithHint("You can drop extension %s instead.", extension)
}
