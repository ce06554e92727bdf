package ddl

import (
	"slices"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/internal/clip"
	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
)

// The persistences that the grammar gives a new relation's name, beside the usual "p".
const (
	temporaryPersistence = "t"
	unloggedPersistence  = "u"
)

// target is the schema in which to create a relation.
func (c command) target(name *pg.RangeVar) (*catalog.Schema, error) {
	if name.Relpersistence != temporaryPersistence {
		return c.creationSchema(qualifier(bind.RelationName(name)))
	}
	if name.Schemaname != "" && name.Schemaname != catalog.TemporaryAlias {
		return nil, pgerr.New(pgerr.InvalidTableDefinition, "cannot create temporary relation in non-temporary schema").At(name.Location)
	}
	return c.temporarySchema()
}

// creationSchema resolves the qualifier of a new object's name, and checks that the role may create there.
func (c command) creationSchema(qualifier []string) (*catalog.Schema, error) {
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
		return nil, pgerr.New(pgerr.InvalidTableDefinition, "cannot create relations in temporary schemas of other sessions")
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

// newRelation starts the descriptor of a relation, and holds its name. It also gives the OID of
// the relation or index that has that name now, or zero.
func (c command) newRelation(name *pg.RangeVar, kind catalog.Kind) (*catalog.Relation, catalog.OID, error) {
	schema, err := c.target(name)
	if err != nil {
		return nil, 0, err
	}
	relation := &catalog.Relation{
		Header: catalog.Header{Parent: schema.ID, Name: name.Relname},
		Kind:   kind, Temporary: schema.Temporary, Unlogged: name.Relpersistence == unloggedPersistence,
	}
	if err := c.Draft().LockName(schema.ID, name.Relname); err != nil {
		return nil, 0, err
	}
	return relation, c.Catalog().RelationID(schema.ID, name.Relname), c.requireTypeNameFree(relation)
}

// requireTypeNameFree keeps relations and enums apart, since PostgreSQL gives each relation a type.
func (c command) requireTypeNameFree(d catalog.Descriptor) error {
	head, taken := d.Head(), false
	switch d.(type) {
	case *catalog.Relation:
		taken = c.Catalog().EnumNamed(head.Parent, head.Name) != nil
	case *catalog.Enum:
		relation := c.Catalog().RelationNamed(head.Parent, head.Name)
		taken = relation != nil && relation.Kind != catalog.Sequence
	}
	if taken {
		return pgerr.New(pgerr.DuplicateObject, `type "%s" already exists`, head.Name)
	}
	return nil
}

// relationName makes up a name for an index or a sequence of a table, which may be a working copy.
func (c command) relationName(table *catalog.Relation, columns []string, label string) string {
	return freeName(table.Name, columns, label, func(name string) bool {
		return c.Catalog().RelationID(table.Parent, name) != 0 || c.constraintNameTaken(table, name) ||
			name == table.Name || slices.ContainsFunc(table.Indexes, func(x catalog.Index) bool { return x.Name == name })
	})
}

// constraintName makes up a name that no constraint in the table's schema has.
func (c command) constraintName(table *catalog.Relation, columns []string, label string) string {
	return freeName(table.Name, columns, label, func(name string) bool { return c.constraintNameTaken(table, name) })
}

func (c command) constraintNameTaken(table *catalog.Relation, name string) bool {
	for other := range c.Catalog().ConstraintsNamed(table.Parent, name) {
		if other.ID != table.ID {
			return true
		}
	}
	return slices.Contains(table.ConstraintNames(), name)
}

func requireConstraintNameFree(table *catalog.Relation, name string) error {
	if name != "" && slices.Contains(table.ConstraintNames(), name) {
		return pgerr.New(pgerr.DuplicateObject, `constraint "%s" for relation "%s" already exists`, name, table.Name)
	}
	return nil
}

// freeName is table_columns_label, with the lowest number after it that makes it free.
func freeName(table string, columns []string, label string, taken func(string) bool) string {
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
