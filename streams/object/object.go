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

// Kind is a catalog.Extra's Kind, together with the type D that its Definition stores as JSON.
type Kind[D any] string

// Of is an extra with its definition decoded. Each has a Def of its own, but Extra is the
// catalog's unless the object came from New or Edit.
type Of[D any] struct {
	*catalog.Extra
	Def D
}

// Decode reads the definition of an extra of this kind.
func (k Kind[D]) Decode(extra *catalog.Extra) (*Of[D], error) {
	decoded := &Of[D]{Extra: extra}
	if err := json.Unmarshal(extra.Definition, &decoded.Def); err != nil {
		return nil, pgerr.New(pgerr.DataCorrupted, `%s "%s" has a corrupt definition`, k, extra.Name)
	}
	return decoded, nil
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
func (k Kind[D]) Find(session plug.Session, name []string) (*Of[D], error) {
	extra, err := session.Catalog().FindExtra(session.Path(), string(k), name)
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
func (k Kind[D]) Select(session plug.Session, pattern *pg.RangeVar) ([]*Of[D], error) {
	cat, name := session.Catalog(), Name(pattern)
	switch {
	case pattern.Relname != "":
		found, err := k.Find(session, name)
		return []*Of[D]{found}, err
	case pattern.Schemaname == "":
		return k.InDatabase(cat, session.Path().Database)
	}
	schema, err := cat.FindSchema(session.Path(), name[:len(name)-1])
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
func (k Kind[D]) Edit(session plug.Session, id catalog.OID) (*Of[D], error) {
	extra, err := catalog.Edit[*catalog.Extra](session.Draft(), id)
	if err != nil {
		return nil, err
	}
	return k.Decode(extra)
}

// New makes an object of the session's role, with an ID, to fill in and Save.
func (k Kind[D]) New(session plug.Session, schema catalog.OID, name string) (*Of[D], error) {
	id, err := session.Draft().NewOID()
	if err != nil {
		return nil, err
	}
	header := catalog.Header{ID: id, Parent: schema, Name: name, Owner: session.Role()}
	return &Of[D]{Extra: &catalog.Extra{Header: header, Kind: string(k)}}, nil
}

// Claim starts a CREATE. It returns a New object, or with orReplace the existing one as Edit does,
// or with ifNotExists nil if there is one.
func (k Kind[D]) Claim(session plug.Session, name *pg.RangeVar, orReplace, ifNotExists bool) (*Of[D], error) {
	schema, err := session.Registry().Schema.Target(session, name)
	if err != nil {
		return nil, err
	}
	if schema.Temporary {
		return nil, pgerr.Unsupported("a temporary %s", k)
	}
	switch existing := session.Catalog().ExtraNamed(schema.ID, string(k), name.Relname); {
	case existing == nil:
		return k.New(session, schema.ID, name.Relname)
	case ifNotExists:
		session.Notice(pgerr.New(pgerr.DuplicateObject, `%s "%s" already exists, skipping`, k, name.Relname))
		return nil, nil
	case !orReplace:
		return nil, catalog.ErrNameTaken(existing, name.Relname)
	default:
		if err := session.Catalog().RequireOwner(session.Role(), existing); err != nil {
			return nil, err
		}
		return k.Edit(session, existing.ID)
	}
}

// IsNew reports whether the object has yet to be saved for the first time.
func (o *Of[D]) IsNew() bool { return o.Definition == nil }

// Save puts an object from New or Edit in the session's transaction.
func (o *Of[D]) Save(session plug.Session) (err error) {
	put := session.Registry().Schema.Alter
	if o.IsNew() {
		put = session.Registry().Schema.Create
	}
	if o.Definition, err = json.Marshal(o.Def); err != nil {
		return fmt.Errorf("cannot store %s %s: %w", o.Kind, o.Name, err)
	}
	return put(session, o.Extra)
}

// Name is the parts of a name as written.
func Name(name *pg.RangeVar) []string {
	qualifier := slices.DeleteFunc([]string{name.Catalogname, name.Schemaname}, func(part string) bool { return part == "" })
	return append(qualifier, name.Relname)
}

// MayAdminister checks that the session's role owns an object or has ADMIN on it.
func MayAdminister(session plug.Session, extra *catalog.Extra) error {
	if session.Catalog().Owns(session.Role(), extra) {
		return nil
	}
	return session.Catalog().Authorize(session.Role(), extra, catalog.Admin)
}
