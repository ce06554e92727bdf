package catalog

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/btree"

	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/kv"
)

// Catalog is one immutable version of all descriptors. Two versions share what they have in
// common, and a new version is a new pointer, so a cache can be keyed by it. A lookup gives nil
// for what is absent.
type Catalog struct {
	// objects finds a descriptor by its own OID, and by those of its indexes and its array type.
	objects *btree.Map[OID, Descriptor]
	// entries holds every other way to find one.
	entries *btree.BTreeG[entry]
	// forking guards the trees' copy-on-write marks, which a fork changes and no lookup reads.
	forking sync.Mutex
	// reads is nil but in the view of a version that a [Memo] is being computed from.
	reads *reads
}

// Latest is the last committed catalog of a store that [Open] has loaded.
func Latest(store *storage.Store) *Catalog { return store.State().(*Catalog) }

// holder finds the descriptor that has an OID, as its own or as that of a part.
func (c *Catalog) holder(id OID) Descriptor {
	d, _ := c.objects.Get(id)
	if c.reads != nil {
		c.reads.noteHolder(id, d)
	}
	return d
}

// Get finds a descriptor.
func (c *Catalog) Get(id OID) Descriptor {
	if d := c.holder(id); d != nil && d.Head().ID == id {
		return d
	}
	return nil
}

func as[D Descriptor](d Descriptor) D {
	typed, _ := d.(D)
	return typed
}

// Relation finds a relation.
func (c *Catalog) Relation(id OID) *Relation { return as[*Relation](c.Get(id)) }

// Role finds a role.
func (c *Catalog) Role(id OID) *Role { return as[*Role](c.Get(id)) }

// Database finds a database.
func (c *Catalog) Database(id OID) *Database { return as[*Database](c.Get(id)) }

// Schema finds a schema.
func (c *Catalog) Schema(id OID) *Schema { return as[*Schema](c.Get(id)) }

// Extra finds an extra.
func (c *Catalog) Extra(id OID) *Extra { return as[*Extra](c.Get(id)) }

// Enum finds an enum by its own OID or by that of its array type.
func (c *Catalog) Enum(id OID) *Enum {
	return as[*Enum](c.holder(id))
}

// Index finds an index and its table.
func (c *Catalog) Index(id OID) (*Relation, *Index) {
	if table := as[*Relation](c.holder(id)); table != nil {
		if i := slices.IndexFunc(table.Indexes(), func(x Index) bool { return x.ID == id }); i >= 0 {
			return table, &table.Indexes()[i]
		}
	}
	return nil, nil
}

// RoleNamed finds a role by name.
func (c *Catalog) RoleNamed(name string) *Role { return c.Role(c.named(0, roleNames, name)) }

// DatabaseNamed finds a database by name.
func (c *Catalog) DatabaseNamed(name string) *Database {
	return c.Database(c.named(0, databaseNames, name))
}

// SchemaNamed finds a schema of a database, or one that is in every database.
func (c *Catalog) SchemaNamed(database OID, name string) *Schema {
	return c.Schema(cmp.Or(c.named(0, schemaNames, name), c.named(database, schemaNames, name)))
}

// RelationID is the OID of the relation or index that has a name in a schema, or zero.
func (c *Catalog) RelationID(schema OID, name string) OID {
	return c.named(schema, relationNames, name)
}

// RelationNamed finds a relation in a schema.
func (c *Catalog) RelationNamed(schema OID, name string) *Relation {
	return c.Relation(c.RelationID(schema, name))
}

// EnumNamed finds an enum in a schema.
func (c *Catalog) EnumNamed(schema OID, name string) *Enum {
	return c.Enum(c.named(schema, typeNames, name))
}

// ExtraNamed finds an extra of a kind in a schema.
func (c *Catalog) ExtraNamed(schema OID, kind, name string) *Extra {
	return c.Extra(c.named(schema, extraNames(kind), name))
}

// ConstraintsNamed gives the tables of a schema that have a constraint of this name.
func (c *Catalog) ConstraintsNamed(schema OID, name string) iter.Seq[*Relation] {
	return find[*Relation](c, entry{scope: schema, list: constraintNames, name: name})
}

// TableOfConstraint finds the table that has a constraint.
func (c *Catalog) TableOfConstraint(id OID) *Relation {
	return c.Relation(c.named(id, constrainedTables, ""))
}

// Databases gives the databases by name, less the hidden one.
func (c *Catalog) Databases() iter.Seq[*Database] {
	return func(yield func(*Database) bool) {
		for database := range find[*Database](c, entry{list: databaseNames}) {
			if !database.builtIn && !yield(database) {
				return
			}
		}
	}
}

// Roles gives the roles by name.
func (c *Catalog) Roles() iter.Seq[*Role] { return find[*Role](c, entry{list: roleNames}) }

// Schemas gives the schemas that are in every database, then a database's own, by name.
func (c *Catalog) Schemas(database OID) iter.Seq[*Schema] {
	return func(yield func(*Schema) bool) {
		for _, scope := range slices.Compact([]OID{0, database}) {
			for schema := range find[*Schema](c, entry{scope: scope, list: schemaNames}) {
				if !yield(schema) {
					return
				}
			}
		}
	}
}

// Children gives what a database or a schema holds, oldest first.
func (c *Catalog) Children(parent OID) iter.Seq[Descriptor] {
	return find[Descriptor](c, entry{scope: parent, list: children})
}

// Relations gives the relations of a schema by name.
func (c *Catalog) Relations(schema OID) iter.Seq[*Relation] {
	return find[*Relation](c, entry{scope: schema, list: relationNames})
}

// Extras gives the extras of a kind in all databases, oldest first.
func (c *Catalog) Extras(kind string) iter.Seq[*Extra] {
	return find[*Extra](c, entry{list: extrasOfKind, name: kind})
}

// Dependents gives the other descriptors that refer to an object, oldest first: as owner or
// grantee, as a column's type, in a stored text, by a foreign key, or in an extra's lists.
func (c *Catalog) Dependents(id OID) iter.Seq[Descriptor] {
	return find[Descriptor](c, entry{scope: id, list: dependents})
}

// ForeignKeysTo gives the foreign keys that point at a table, its own included, with their tables.
func (c *Catalog) ForeignKeysTo(table OID) iter.Seq2[*Relation, *ForeignKey] {
	return func(yield func(*Relation, *ForeignKey) bool) {
		for from := range find[*Relation](c, entry{scope: table, list: referencingTables}) {
			for i := range from.ForeignKeys() {
				if key := &from.ForeignKeys()[i]; key.Table == table && !yield(from, key) {
					return
				}
			}
		}
	}
}

// Tracked implements [commit.State]. It gives the tables whose changes are logged, and how long
// those are kept once no cursor needs them.
func (c *Catalog) Tracked() iter.Seq2[kv.LogID, time.Duration] {
	return func(yield func(kv.LogID, time.Duration) bool) {
		var last OID
		for e := range c.scan(entry{list: loggedTables}) {
			table := c.Relation(e.id)
			if e.id == last || table == nil || table.Space() == 0 {
				continue
			}
			last = e.id
			var retention time.Duration
			if table.Tracked {
				retention = table.Retention()
			}
			if !yield(kv.LogID(e.id), retention) {
				return
			}
		}
	}
}

// DatabaseOf is the database that holds an object. It is zero for a role, and for what is in
// every database.
func (c *Catalog) DatabaseOf(d Descriptor) OID {
	for d != nil {
		if database, ok := d.(*Database); ok {
			return database.ID
		}
		d = c.Get(d.Head().Parent)
	}
	return 0
}

// QualifiedName is schema.name for what lives in a schema, and the bare name otherwise, quoted
// where SQL needs it.
func (c *Catalog) QualifiedName(d Descriptor) string {
	name := syntax.QuoteName(d.Head().Name)
	if schema := c.Schema(d.Head().Parent); schema != nil {
		return syntax.QuoteName(schema.Name) + "." + name
	}
	return name
}

// Noun names an object's kind as messages do, such as "materialized view".
func Noun(d Descriptor) string {
	switch d := d.(type) {
	case *Database:
		return "database"
	case *Schema:
		return "schema"
	case *Collation:
		return "collation"
	case *Extension:
		return "extension"
	case *Role:
		return "role"
	case *Relation:
		return d.Kind().String()
	case *Routine:
		return d.Kind()
	case *Enum, *Domain, *Range:
		return "type"
	default:
		return strings.ToLower(d.(*Extra).Kind)
	}
}

// LoginSettings gives the settings for a new session, in the order in which to apply them.
func (c *Catalog) LoginSettings(database, role OID) []Setting {
	var settings []Setting
	if d := c.Database(database); d != nil {
		settings = slices.Clone(d.Settings)
	}
	if r := c.Role(role); r != nil {
		for _, scope := range []OID{0, database} {
			for _, setting := range r.Settings {
				if setting.Database == scope {
					settings = append(settings, setting)
				}
			}
		}
	}
	return settings
}
