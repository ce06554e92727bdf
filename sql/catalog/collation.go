package catalog

import (
	"cmp"
	"slices"

	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types/collation"
)

// Collation is one made by CREATE COLLATION. Whatever uses it stores a copy of Rules, whose ID is this one's.
type Collation struct {
	Header
	Rules *collation.Collation `json:"rules"`
}

// Collation finds a user's collation.
func (c *Catalog) Collation(id OID) *Collation { return as[*Collation](c.Get(id)) }

// FindCollation resolves the name of a predefined collation or a user's, or gives nil.
func (c *Catalog) FindCollation(path Path, name []string) (*collation.Collation, error) {
	return search(c, path, name, func(schema OID, name string) *collation.Collation {
		if schema == PgCatalog {
			return collation.ByName(name)
		}
		if own := c.Collation(c.named(schema, collationNames, name)); own != nil {
			return own.Rules
		}
		return nil
	})
}

// CollationName has the parts of the shortest name that finds a collation. It is nil if there is no such collation.
func (c *Catalog) CollationName(path Path, id OID) []string {
	name := []string{"pg_catalog", collation.NameOf(uint32(id))}
	if own := c.Collation(id); own != nil {
		name = []string{c.Schema(own.Parent).Name, own.Name}
	} else if name[1] == "" {
		return nil
	}
	if found, _ := c.FindCollation(path, name[1:]); OID(found.OID()) == id {
		return name[1:]
	}
	return name
}

// SpellCollation is a COLLATE clause after a space, or "" for nil.
func (c *Catalog) SpellCollation(path Path, of *collation.Collation) (clause string) {
	separator := " COLLATE "
	for _, part := range c.CollationName(path, OID(of.OID())) {
		clause, separator = clause+separator+syntax.QuoteName(part), "."
	}
	return clause
}

// Locale is a database's default collation.
func (d *Database) Locale() *collation.Collation {
	if d == nil {
		return collation.C
	}
	return cmp.Or(d.Collation, collation.C)
}

// UsersCollation is the OID of a collation that can be dropped, and otherwise zero.
func UsersCollation(c *collation.Collation) OID {
	if c == nil || collation.NameOf(c.ID) != "" {
		return 0
	}
	return OID(c.ID)
}

// IsOutdated reports whether the index's keys were made by another version of a collation.
func (x *Index) IsOutdated() bool {
	return slices.ContainsFunc(x.Keys, func(key IndexKey) bool { return key.Order.IsOutdated() })
}

// IsCollated reports whether some key is not in the order of its type.
func (x *Index) IsCollated() bool {
	return slices.ContainsFunc(x.Keys, func(key IndexKey) bool { return key.Order != nil })
}
