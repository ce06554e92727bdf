package catalog

import (
	"slices"
	"strings"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/syntax"
)

// TemporaryAlias stands for the session's own temporary schema.
const TemporaryAlias = "pg_temp"

// Path is where a session looks for names.
type Path struct {
	Database OID
	// Role needs USAGE on a schema to look into it, and CONNECT on any other database.
	Role OID
	// Schemas is the search path as it is searched: the temporary schema, if there is one, and
	// pg_catalog come first unless the setting places them.
	Schemas []OID
	// Explicit is the end of Schemas that the setting names.
	Explicit []OID
	// Creation is the schema of new objects, and Temporary that of temporary ones. Either may be zero.
	Creation, Temporary OID
}

// Has reports whether a bare name is sought in a schema.
func (p Path) Has(schema OID) bool { return slices.Contains(p.Schemas, schema) }

// NewPath resolves a search_path setting, leaving out the schemas that do not exist or that the
// role may not use.
func (c *Catalog) NewPath(database, role OID, setting string, temporary OID) Path {
	path := Path{Database: database, Role: role}
	if schema := c.Schema(temporary); schema != nil && schema.Parent == database {
		path.Temporary = temporary
	}
	for _, name := range SplitNames(setting) {
		if user := c.Role(role); name == "$user" && user != nil {
			name = user.Name
		}
		schema := c.schemaIn(path, database, name)
		if schema != nil && c.mayUse(path, schema) == nil && !slices.Contains(path.Explicit, schema.ID) {
			path.Explicit = append(path.Explicit, schema.ID)
		}
	}
	for _, implicit := range []OID{path.Temporary, PgCatalog} {
		if implicit != 0 && !slices.Contains(path.Explicit, implicit) {
			path.Schemas = append(path.Schemas, implicit)
		}
	}
	path.Schemas = append(path.Schemas, path.Explicit...)
	if len(path.Explicit) > 0 {
		path.Creation = path.Explicit[0]
	}
	return path
}

// SplitNames reads a list of names, passing over any that is malformed.
func SplitNames(setting string) []string {
	quoted := false
	items := strings.FieldsFunc(setting, func(r rune) bool {
		quoted = quoted != (r == '"')
		return r == ',' && !quoted
	})
	var names []string
	for _, item := range items {
		if parts, err := syntax.ParseName(item); err == nil {
			names = append(names, strings.Join(parts, "."))
		}
	}
	return names
}

func (c *Catalog) schemaIn(path Path, database OID, name string) *Schema {
	if name == TemporaryAlias && database == path.Database {
		return c.Schema(path.Temporary)
	}
	return c.SchemaNamed(database, name)
}

func (c *Catalog) mayUse(path Path, schema *Schema) error {
	if schema.ID == path.Temporary {
		return nil
	}
	if schema.Parent != 0 && schema.Parent != path.Database {
		if err := c.Authorize(path.Role, c.Get(schema.Parent), Connect); err != nil {
			return err
		}
	}
	return c.Authorize(path.Role, schema, Usage)
}

// FindSchema resolves the qualifier of a name, or gives the creation schema for an empty one.
// A lone qualifier is a schema if there is one, and else a database, which stands for its public.
func (c *Catalog) FindSchema(path Path, qualifier []string) (*Schema, error) {
	if len(qualifier) == 0 {
		if schema := c.Schema(path.Creation); schema != nil {
			return schema, nil
		}
		return nil, pgerr.New(pgerr.InvalidSchemaName, "no schema has been selected to create in")
	}
	schema, err := c.qualifiedSchema(path, qualifier)
	if schema == nil && err == nil {
		err = pgerr.New(pgerr.InvalidSchemaName, `schema "%s" does not exist`, qualifier[len(qualifier)-1])
	}
	return schema, err
}

// qualifiedSchema is FindSchema for a qualifier that is not empty, with nil for an absent schema.
func (c *Catalog) qualifiedSchema(path Path, qualifier []string) (*Schema, error) {
	if len(qualifier) > 2 {
		return nil, pgerr.New(pgerr.SyntaxError, "improper qualified name (too many dotted names): %s",
			strings.Join(qualifier, "."))
	}
	var schema *Schema
	database := c.DatabaseNamed(qualifier[0])
	if len(qualifier) == 2 {
		if database == nil {
			return nil, pgerr.New(pgerr.InvalidCatalogName, `database "%s" does not exist`, qualifier[0])
		}
		schema = c.schemaIn(path, database.ID, qualifier[1])
	} else if schema = c.schemaIn(path, path.Database, qualifier[0]); schema == nil && database != nil {
		schema = c.SchemaNamed(database.ID, "public")
	}
	if schema == nil {
		return nil, nil
	}
	if err := c.mayUse(path, schema); err != nil {
		return nil, err
	}
	return schema, nil
}

// search tries the last part of a name in each schema that it may be in, until lookup finds it.
func search[T comparable](c *Catalog, path Path, name []string, lookup func(schema OID, name string) T) (T, error) {
	var none T
	last, schemas := len(name)-1, path.Schemas
	if last > 0 {
		schema, err := c.qualifiedSchema(path, name[:last])
		if schema == nil {
			return none, err
		}
		schemas = []OID{schema.ID}
	}
	for _, schema := range schemas {
		if found := lookup(schema, name[last]); found != none {
			return found, nil
		}
	}
	return none, nil
}

// FindRelationID resolves the name of a relation or an index, or gives zero.
func (c *Catalog) FindRelationID(path Path, name []string) (OID, error) {
	return search(c, path, name, c.RelationID)
}

// FindRelation resolves a relation's name. It gives nil if the relation or its schema is absent.
func (c *Catalog) FindRelation(path Path, name []string) (*Relation, error) {
	id, err := c.FindRelationID(path, name)
	if id == 0 {
		return nil, err
	}
	relation := c.Relation(id)
	if relation == nil {
		return nil, pgerr.New(pgerr.WrongObjectType, `cannot open relation "%s"`, name[len(name)-1]).
			WithDetail("This operation is not supported for indexes.")
	}
	if relation.Temporary && relation.Parent != path.Temporary {
		return nil, pgerr.New(pgerr.FeatureNotSupported, "cannot access temporary tables of other sessions")
	}
	return relation, nil
}

// FindExtra resolves the name of an extra of a kind, or gives nil.
func (c *Catalog) FindExtra(path Path, kind string, name []string) (*Extra, error) {
	return search(c, path, name, func(schema OID, name string) *Extra { return c.ExtraNamed(schema, kind, name) })
}

// VisibleName is an object's name, with its schema only if the bare name would not find it.
func (c *Catalog) VisibleName(path Path, d Descriptor) string {
	if routine, ok := d.(*Routine); ok {
		return c.RoutineName(path, routine)
	}
	own := namesOf(d)[0]
	if c.Schema(own.scope) != nil {
		found, _ := search(c, path, []string{own.name}, func(schema OID, name string) OID {
			return c.named(schema, own.list, name)
		})
		if found != own.id {
			return c.QualifiedName(d)
		}
	}
	return syntax.QuoteName(own.name)
}
