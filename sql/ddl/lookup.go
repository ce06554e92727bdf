package ddl

import (
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/storage/lock"
)

// relationKinds gives the kind of relation that a statement's keyword asks for.
var relationKinds = map[pg.ObjectType]catalog.Kind{
	pg.ObjectType_OBJECT_TABLE:         catalog.Table,
	pg.ObjectType_OBJECT_VIEW:          catalog.View,
	pg.ObjectType_OBJECT_MATVIEW:       catalog.MaterializedView,
	pg.ObjectType_OBJECT_FOREIGN_TABLE: catalog.External,
	pg.ObjectType_OBJECT_SEQUENCE:      catalog.Sequence,
}

// nameOf reads a name in any of the forms that the grammar gives one.
func nameOf(node *pg.Node) []string {
	switch n := node.GetNode().(type) {
	case *pg.Node_RangeVar:
		return bind.RelationName(n.RangeVar)
	case *pg.Node_TypeName:
		return stringsOf(n.TypeName.Names)
	case *pg.Node_ObjectWithArgs:
		return stringsOf(n.ObjectWithArgs.Objname)
	case *pg.Node_List:
		return stringsOf(n.List.Items)
	default:
		return []string{node.GetString_().GetSval()}
	}
}

// eitherName reads the name of a statement that has one field for relations and one for the rest.
func eitherName(relation *pg.RangeVar, other *pg.Node) []string {
	if relation != nil {
		return bind.RelationName(relation)
	}
	return nameOf(other)
}

func stringsOf(nodes []*pg.Node) []string {
	var words []string
	for _, node := range nodes {
		words = append(words, node.GetString_().GetSval())
	}
	return words
}

func last(name []string) string { return name[len(name)-1] }

func qualifier(name []string) []string { return name[:len(name)-1] }

// find resolves the name of an object of a kind. Where a relation is asked for, it may give any
// relation or index: see requireKind.
func (c command) find(kind pg.ObjectType, name []string) (object, error) {
	switch kind {
	case pg.ObjectType_OBJECT_DATABASE:
		if database := c.Catalog().DatabaseNamed(name[0]); database != nil {
			return object{id: database.ID}, nil
		}
		return object{}, pgerr.New(pgerr.InvalidCatalogName, `database "%s" does not exist`, name[0])
	case pg.ObjectType_OBJECT_SCHEMA:
		if schema := c.Catalog().SchemaNamed(c.Path().Database, name[0]); schema != nil {
			return object{id: schema.ID}, nil
		}
		return object{}, pgerr.New(pgerr.InvalidSchemaName, `schema "%s" does not exist`, name[0])
	case pg.ObjectType_OBJECT_TYPE:
		return c.findEnum(name)
	case pg.ObjectType_OBJECT_FUNCTION:
		function, err := c.findFunction(name)
		if err != nil {
			return object{}, err
		}
		return object{id: function.ID}, nil
	}
	if _, isRelation := relationKinds[kind]; isRelation || kind == pg.ObjectType_OBJECT_INDEX {
		return c.findRelation(name)
	}
	return object{}, pgerr.Unsupported("an object of the kind %s", strings.ToUpper(kindWords(kind)))
}

func kindWords(kind pg.ObjectType) string {
	if relationKind, ok := relationKinds[kind]; ok {
		return relationKind.String()
	}
	return strings.ToLower(strings.ReplaceAll(strings.TrimPrefix(kind.String(), "OBJECT_"), "_", " "))
}

// absent is the error for a name that was not found: its schema's absence, or else this one.
func (c command) absent(name []string, code pgerr.Code, noun string) error {
	if len(name) > 1 {
		if _, err := c.Catalog().FindSchema(c.Path(), qualifier(name)); err != nil {
			return err
		}
	}
	return pgerr.New(code, `%s "%s" does not exist`, noun, strings.Join(name, "."))
}

func (c command) findRelation(name []string) (object, error) {
	id, err := c.Catalog().FindRelationID(c.Path(), name)
	if err != nil {
		return object{}, err
	}
	if id == 0 {
		return object{}, c.absent(name, pgerr.UndefinedTable, "relation")
	}
	if table, index := c.Catalog().Index(id); index != nil {
		return object{table.ID, indexPart, id}, nil
	}
	_, err = c.Catalog().FindRelation(c.Path(), name) // refuses another session's temporary table
	return object{id: id}, err
}

func (c command) findEnum(name []string) (object, error) {
	t, err := c.Catalog().FindType(c.Path(), name)
	switch {
	case err != nil:
		return object{}, err
	case t == nil:
		return object{}, c.absent(name, pgerr.UndefinedObject, "type")
	case t.OID < catalog.FirstUserID || t.Elem != nil:
		return object{}, pgerr.New(pgerr.WrongObjectType, "%s is not an enum", t)
	}
	return object{id: t.OID}, nil
}

// lockNamed finds an object, checks it, and locks it. The check comes first so that nobody can
// block an object that is not theirs, and the name is looked up again after any wait.
func (c command) lockNamed(kind pg.ObjectType, name []string, mode lock.Mode, check func(catalog.Descriptor) error) (object, error) {
	var locked object
	for {
		found, err := c.find(kind, name)
		if err == nil {
			err = check(c.Catalog().Get(found.id))
		}
		if err != nil || found == locked {
			return found, err
		}
		if err := c.LockTable(found.id, mode); err != nil {
			return found, err
		}
		locked = found
	}
}

func (c command) requireOwner(d catalog.Descriptor) error {
	if err := c.Catalog().RequireOwner(c.Role(), d); err != nil {
		return err
	}
	if d.Head().BuiltIn() {
		return catalog.ErrBuiltIn(d)
	}
	return nil
}

func (c command) requirePrivilege(need catalog.Privilege) func(catalog.Descriptor) error {
	return func(d catalog.Descriptor) error {
		if d.Head().BuiltIn() {
			return catalog.ErrBuiltIn(d)
		}
		return c.Catalog().Authorize(c.Role(), d, need)
	}
}

// lockOwned finds and locks an object that the role must own. As in PostgreSQL's ALTER, the word
// TABLE stands for any relation or index.
func (c command) lockOwned(kind pg.ObjectType, name []string, mode lock.Mode) (object, error) {
	found, err := c.lockNamed(kind, name, mode, c.requireOwner)
	if err == nil && kind != pg.ObjectType_OBJECT_TABLE {
		err = c.requireKind(found, kind)
	}
	return found, err
}

// lockRelation is lockNamed for a relation of any kind, but no index.
func (c command) lockRelation(name []string, mode lock.Mode, check func(catalog.Descriptor) error) (*catalog.Relation, error) {
	found, err := c.lockNamed(pg.ObjectType_OBJECT_TABLE, name, mode, check)
	if err != nil {
		return nil, err
	}
	if found.part == indexPart {
		return nil, pgerr.New(pgerr.WrongObjectType, `"%s" is an index`, last(name))
	}
	return c.Catalog().Relation(found.id), nil
}

// requireKind checks that a relation or index is what a statement's keyword says.
func (c command) requireKind(found object, kind pg.ObjectType) error {
	relation := c.Catalog().Relation(found.id)
	if relation == nil {
		return nil
	}
	actual, name := c.nounAndName(found)
	if actual == kindWords(kind) {
		return nil
	}
	return pgerr.New(pgerr.WrongObjectType, `"%s" is not %s`, name, withArticle(kindWords(kind)))
}

func (c command) nounAndName(o object) (noun, name string) {
	if _, index := c.Catalog().Index(o.sub); o.part == indexPart && index != nil {
		return "index", index.Name
	}
	d := c.Catalog().Get(o.id)
	return catalog.Noun(d), d.Head().Name
}

func withArticle(noun string) string {
	if noun == "index" {
		return "an index"
	}
	return "a " + noun
}

// errWrongKind refuses an operation that a kind of relation does not have.
func errWrongKind(relation *catalog.Relation, format string, args ...any) error {
	return pgerr.New(pgerr.WrongObjectType, format, args...).
		WithDetail("This operation is not supported for %ss.", relation.Kind)
}

// findColumn finds a column of a relation that a statement names.
func findColumn(table *catalog.Relation, name string) (*catalog.Column, error) {
	if column := table.Column(name); column != nil {
		return column, nil
	}
	return nil, pgerr.New(pgerr.UndefinedColumn, `column "%s" of relation "%s" does not exist`, name, table.Name)
}

func columnNames(table *catalog.Relation, ids []catalog.ColumnID) []string {
	var names []string
	for _, id := range ids {
		names = append(names, table.Columns[table.Position(id)].Name)
	}
	return names
}

// findConstraint finds a constraint of any kind by its name.
func findConstraint(table *catalog.Relation, name string) (object, error) {
	if index := first(table.Indexes, func(x catalog.Index) bool { return x.Constraint != 0 && x.Name == name }); index != nil {
		return object{table.ID, indexPart, index.ID}, nil
	}
	if check := first(table.Checks, func(x catalog.Check) bool { return x.Name == name }); check != nil {
		return object{table.ID, checkPart, check.ID}, nil
	}
	if key := first(table.ForeignKeys, func(x catalog.ForeignKey) bool { return x.Name == name }); key != nil {
		return object{table.ID, foreignKeyPart, key.ID}, nil
	}
	if column := first(table.Columns, func(x catalog.Column) bool { return x.NotNullName == name }); column != nil {
		return columnObject(table.ID, notNullPart, column.ID), nil
	}
	return object{}, pgerr.New(pgerr.UndefinedObject, `constraint "%s" of relation "%s" does not exist`, name, table.Name)
}
