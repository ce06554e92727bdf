package command

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/internal/clip"
	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/clause"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
)

// The persistences that the grammar gives a new relation's name, beside the usual "p".
const (
	TemporaryPersistence = "t"
	UnloggedPersistence  = "u"
)

// Target is the schema in which to create a relation.
func (c Command) Target(name *pg.RangeVar) (*catalog.Schema, error) {
	if name.Relpersistence != TemporaryPersistence {
		return c.CreationSchema(clause.Qualifier(bind.RelationName(name)))
	}
	if name.Schemaname != "" && name.Schemaname != catalog.TemporaryAlias {
		return nil, pgerr.New(pgerr.InvalidTableDefinition, "cannot create temporary relation in non-temporary schema").
			At(name.Location)
	}
	return c.temporarySchema()
}

// CreationSchema resolves the qualifier of a new object's name, and checks that the role may create there.
func (c Command) CreationSchema(qualifier []string) (*catalog.Schema, error) {
	if slices.Equal(qualifier, []string{catalog.TemporaryAlias}) {
		return c.temporarySchema()
	}
	path := c.Path()
	path.Role = catalog.BootstrapRole // creating in a schema does not take USAGE
	schema, err := c.Catalog().FindSchema(path, qualifier)
	switch {
	case err != nil:
		return nil, err
	case schema.ID == path.Temporary:
		return schema, nil
	case schema.Temporary:
		return nil, pgerr.New(pgerr.InvalidTableDefinition,
			"cannot create relations in temporary schemas of other sessions")
	case schema.BuiltIn():
		return nil, pgerr.New(pgerr.InsufficientPrivilege, "permission denied for schema %s", schema.Name).
			WithDetail("System catalog modifications are currently disallowed.")
	case schema.Parent != path.Database:
		if err := c.Catalog().Authorize(c.Role(), c.Catalog().Get(schema.Parent), catalog.Connect); err != nil {
			return nil, err
		}
	}
	return schema, c.Catalog().Authorize(c.Role(), schema, catalog.Create)
}

// NewRelation starts the descriptor of a relation, and holds its name. It also gives the OID of
// the relation or index that has that name now, or zero.
func (c Command) NewRelation(name *pg.RangeVar, kind catalog.Kind) (*catalog.Relation, catalog.OID, error) {
	schema, err := c.Target(name)
	if err != nil {
		return nil, 0, err
	}
	if schema.Temporary && name.Relpersistence == UnloggedPersistence {
		return nil, 0, pgerr.New(pgerr.InvalidTableDefinition,
			"only temporary relations may be created in temporary schemas")
	}
	relation := &catalog.Relation{
		Header: catalog.Header{Parent: schema.ID, Name: name.Relname},
		Form:   catalog.NewForm(kind), Temporary: schema.Temporary,
		Unlogged: name.Relpersistence == UnloggedPersistence,
	}
	if err := c.Draft().LockName(schema.ID, name.Relname); err != nil {
		return nil, 0, err
	}
	return relation, c.Catalog().RelationID(schema.ID, name.Relname), c.RequireTypeNameFree(relation)
}

// RequireTypeNameFree keeps the names of relations and of types apart, since each relation has a type.
func (c Command) RequireTypeNameFree(d catalog.Descriptor) error {
	head := d.Head()
	holder := c.Catalog().TypeNamed(head.Parent, head.Name)
	if _, definesType := d.(catalog.Definer); !definesType || holder == nil || holder.OID == head.ID {
		return nil
	}
	// Between two relations, it is the relation's name that is taken.
	relation, isRelation := d.(*catalog.Relation)
	if !isRelation || !holder.IsComposite() || relation.Kind() == catalog.CompositeKind {
		return pgerr.New(pgerr.DuplicateObject, `type "%s" already exists`, head.Name)
	}
	return nil
}

// RelationName makes up a name for an index or a sequence of a table, which may be a working copy.
func (c Command) RelationName(table *catalog.Relation, columns []string, label string) string {
	return FreeName(table.Name, columns, label, func(name string) bool {
		return c.Catalog().RelationID(table.Parent, name) != 0 || c.constraintNameTaken(table, name) ||
			name == table.Name ||
			slices.ContainsFunc(table.Indexes(), func(x catalog.Index) bool { return x.Name == name })
	})
}

// ConstraintName makes up a name that no constraint in the table's schema has.
func (c Command) ConstraintName(table *catalog.Relation, columns []string, label string) string {
	return FreeName(table.Name, columns, label, func(name string) bool { return c.constraintNameTaken(table, name) })
}

func (c Command) constraintNameTaken(table *catalog.Relation, name string) bool {
	for other := range c.Catalog().ConstraintsNamed(table.Parent, name) {
		if other.ID != table.ID {
			return true
		}
	}
	return slices.Contains(table.ConstraintNames(), name)
}

func RequireConstraintNameFree(table *catalog.Relation, name string) error {
	if name != "" && slices.Contains(table.ConstraintNames(), name) {
		return pgerr.New(pgerr.DuplicateObject, `constraint "%s" for relation "%s" already exists`, name, table.Name)
	}
	return nil
}

// FreeName is table_columns_label, with the lowest number after it that makes it free.
func FreeName(table string, columns []string, label string, taken func(string) bool) string {
	middle := strings.Join(columns, "_")
	name := fitName(table, middle, label)
	for n := 1; taken(name); n++ {
		name = fitName(table, middle, label+strconv.Itoa(n))
	}
	return name
}

// fitName joins three parts, shortening the longer of the first two until the whole fits a name.
func fitName(table, middle, label string) string {
	room := types.MaxNameBytes - len(label) - 1
	if middle == "" {
		return clip.Bytes(table, room) + "_" + label
	}
	tableBytes, middleBytes := len(table), len(middle)
	for tableBytes+middleBytes > room-1 {
		if tableBytes > middleBytes {
			tableBytes--
		} else {
			middleBytes--
		}
	}
	return clip.Bytes(table, tableBytes) + "_" + clip.Bytes(middle, middleBytes) + "_" + label
}

// temporarySchema is the session's own schema in the current database, made on first need.
func (c Command) temporarySchema() (*catalog.Schema, error) {
	if err := c.RequireUnconfined("create temporary table"); err != nil {
		return nil, err
	}
	database := c.Catalog().Database(c.Path().Database)
	if database.BuiltIn() || !c.Catalog().Allowed(c.Role(), database, catalog.Temporary) {
		return nil, pgerr.New(pgerr.InsufficientPrivilege,
			`permission denied to create temporary tables in database "%s"`, database.Name)
	}
	id, err := c.Draft().ReserveTemporarySchema(database.ID)
	if schema := c.Catalog().Schema(id); schema != nil || err != nil {
		return schema, err
	}
	schema := &catalog.Schema{Temporary: true, Header: catalog.Header{
		ID: id, Parent: database.ID, Name: fmt.Sprintf("%s_%d", catalog.TemporaryAlias, id),
		Owner: catalog.BootstrapRole,
	}}
	return schema, c.Create(schema)
}
