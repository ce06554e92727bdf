// Package object gives typed access to the catalog's extras, such as streams and sinks: finding
// them by name, changing them, and reading the options of the statements that define them.
package object

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plug"
)

// Kind is a catalog.Extra's Kind, together with the type D of its Definition.
type Kind[D any] string

// Of is an extra with its definition. Unless it came from New, Edit or Copy, Extra is the catalog's,
// and so are the slices, maps and pointers in Def.
type Of[D any] struct {
	*catalog.Extra
	Def D
}

// definition is a D as the catalog holds it.
type definition[D any] struct{ value D }

func (d *definition[D]) MarshalJSON() ([]byte, error)    { return json.Marshal(&d.value) }
func (d *definition[D]) UnmarshalJSON(data []byte) error { return json.Unmarshal(data, &d.value) }

// copyOf shares nothing with value, and is exactly what a restart would read.
func copyOf[D any](value *D) (*definition[D], error) {
	stored, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	copied := &definition[D]{}
	return copied, copied.UnmarshalJSON(stored)
}

// Register has the catalog read definitions of this kind, and dumps recreate them with recipe.
func (k Kind[D]) Register(registry *plug.Registry, recipe plug.Recipe) {
	empty := func() catalog.Definition { return &definition[D]{} }
	registry.Extras[string(k)] = plug.Extra{NewDefinition: empty, Recipe: recipe}
}

// Decode gives an extra of this kind with its definition.
func (k Kind[D]) Decode(extra *catalog.Extra) (*Of[D], error) {
	typed, ok := extra.Definition.(*definition[D])
	if !ok {
		return nil, fmt.Errorf(`"%s" is no %s`, extra.Name, k)
	}
	return &Of[D]{Extra: extra, Def: typed.value}, nil
}

// Copy is Decode for a caller that will change the object.
func (k Kind[D]) Copy(extra *catalog.Extra) (*Of[D], error) {
	shared, err := k.Decode(extra)
	if err != nil {
		return nil, err
	}
	own, err := copyOf(&shared.Def)
	if err != nil {
		return nil, err
	}
	return &Of[D]{Extra: catalog.Clone(extra), Def: own.value}, nil
}

// Match returns the descriptor as an extra if it is one of this kind, and else nil.
func (k Kind[D]) Match(d catalog.Descriptor) *catalog.Extra {
	if extra, ok := d.(*catalog.Extra); ok && extra != nil && extra.Kind == string(k) {
		return extra
	}
	return nil
}

// Get finds an object that must exist.
func (k Kind[D]) Get(cat *catalog.Catalog, id catalog.OID) (*Of[D], error) {
	extra := k.Match(cat.Get(id))
	if extra == nil {
		return nil, pgerr.New(pgerr.UndefinedObject, "%s %d does not exist", k, id)
	}
	return k.Decode(extra)
}

// Find resolves a name. An absent object is 42704.
func (k Kind[D]) Find(env Env, name []string) (*Of[D], error) {
	extra, err := env.Catalog().FindExtra(env.Path(), string(k), name)
	if err != nil {
		return nil, err
	}
	if extra == nil {
		return nil, pgerr.New(pgerr.UndefinedObject, `%s "%s" does not exist`, k, strings.Join(name, "."))
	}
	return k.Decode(extra)
}

// InDatabase lists the objects of one database, oldest first.
func (k Kind[D]) InDatabase(cat *catalog.Catalog, database catalog.OID) ([]*Of[D], error) {
	return k.List(cat, func(extra *catalog.Extra) bool { return cat.DatabaseOf(extra) == database })
}

// Select lists what the name in a SHOW or DESCRIBE stands for: an object, `schema.*` or `*`.
func (k Kind[D]) Select(env Env, pattern *pg.RangeVar) ([]*Of[D], error) {
	cat, name := env.Catalog(), Name(pattern)
	switch {
	case pattern.Relname != "":
		found, err := k.Find(env, name)
		return []*Of[D]{found}, err
	case pattern.Schemaname == "":
		return k.InDatabase(cat, env.Path().Database)
	}
	schema, err := cat.FindSchema(env.Path(), name[:len(name)-1])
	if err != nil {
		return nil, err
	}
	return k.List(cat, func(extra *catalog.Extra) bool { return extra.Parent == schema.ID })
}

// List decodes the objects of all databases that keep accepts, oldest first.
func (k Kind[D]) List(cat *catalog.Catalog, keep func(*catalog.Extra) bool) (all []*Of[D], err error) {
	for extra := range cat.Extras(string(k)) {
		if keep(extra) {
			decoded, err := k.Decode(extra)
			if err != nil {
				return nil, err
			}
			all = append(all, decoded)
		}
	}
	return all, nil
}

// Dependents lists the IDs of the objects that use or follow another, oldest first.
func (k Kind[D]) Dependents(cat *catalog.Catalog, id catalog.OID) (ids []catalog.OID) {
	for dependent := range cat.Dependents(id) {
		if extra := k.Match(dependent); extra != nil {
			ids = append(ids, extra.ID)
		}
	}
	return ids
}

// Edit waits until no other transaction is changing an object, and returns a copy to change and Save.
func (k Kind[D]) Edit(env Env, id catalog.OID) (*Of[D], error) {
	extra, err := catalog.Edit[*catalog.Extra](env.Draft(), id)
	if err != nil {
		return nil, err
	}
	return k.Copy(extra)
}

// New makes an object of the present role, with an ID, to fill in and Save.
func (k Kind[D]) New(env Env, schema catalog.OID, name string) (*Of[D], error) {
	id, err := env.Draft().NewOID()
	if err != nil {
		return nil, err
	}
	header := catalog.Header{ID: id, Parent: schema, Name: name, Owner: env.Role()}
	return &Of[D]{Extra: &catalog.Extra{Header: header, Kind: string(k)}}, nil
}

// Claim starts a CREATE. It returns a New object, or with orReplace the existing one as Edit does,
// or with ifNotExists nil if there is one.
func (k Kind[D]) Claim(env Env, name *pg.RangeVar, orReplace, ifNotExists bool) (*Of[D], error) {
	schema, err := env.DDL().Target(name)
	if err != nil {
		return nil, err
	}
	if schema.Temporary {
		return nil, pgerr.Unsupported("a temporary %s", k)
	}
	switch existing := env.Catalog().ExtraNamed(schema.ID, string(k), name.Relname); {
	case existing == nil:
		return k.New(env, schema.ID, name.Relname)
	case ifNotExists:
		env.Notice(pgerr.New(pgerr.DuplicateObject, `%s "%s" already exists, skipping`, k, name.Relname))
		return nil, nil
	case !orReplace:
		return nil, catalog.ErrNameTaken(existing, name.Relname)
	default:
		if err := env.Catalog().RequireOwner(env.Role(), existing); err != nil {
			return nil, err
		}
		return k.Edit(env, existing.ID)
	}
}

// IsNew reports whether the object has yet to be saved for the first time.
func (o *Of[D]) IsNew() bool { return o.Definition == nil }

// Save puts an object from New or Edit in the present transaction.
func (o *Of[D]) Save(env Env) (err error) {
	put := env.DDL().Alter
	if o.IsNew() {
		put = env.DDL().Create
	}
	if o.Definition, err = copyOf(&o.Def); err != nil {
		return fmt.Errorf("cannot store %s %s: %w", o.Kind, o.Name, err)
	}
	return put(o.Extra)
}

// Name is the parts of a name as written.
func Name(name *pg.RangeVar) []string {
	qualifier := slices.DeleteFunc([]string{name.Catalogname, name.Schemaname}, func(part string) bool {
		return part == ""
	})
	return append(qualifier, name.Relname)
}

// MayAdminister checks that the present role owns an object or has ADMIN on it.
func MayAdminister(env Env, extra *catalog.Extra) error {
	if env.Catalog().Owns(env.Role(), extra) {
		return nil
	}
	return env.Catalog().Authorize(env.Role(), extra, catalog.Admin)
}
