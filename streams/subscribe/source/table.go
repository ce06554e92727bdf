package source

import (
	"slices"

	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
)

// The types of this file are stored as JSON, so their field tags are part of the storage format.

// Name is that of a table or a type at the source.
type Name struct {
	Schema string `json:"schema"`
	Name   string `json:"name"`
}

// String quotes the name as PostgreSQL would.
func (n Name) String() string {
	if n.Schema == "" {
		return syntax.QuoteName(n.Name)
	}
	return syntax.QuoteName(n.Schema) + "." + syntax.QuoteName(n.Name)
}

// Selection chooses tables, beside any publications.
type Selection struct {
	// All takes every table but those in Except.
	All    bool
	Except []Name
	// Names are wanted too. One without a schema is in the source's default schema.
	Names []Name
	// IDs are wanted whatever they are called now, unless another table has taken the name that is given here.
	IDs map[string]Name
}

// Listing is what a [Selection] has found.
type Listing struct {
	// DefaultSchema holds the tables whose names have none.
	DefaultSchema string
	Tables        []*Table
	// Warnings are for whoever has just defined the subscription.
	Warnings []string
}

// Table is the shape of a table at the source. Once handed over, it never changes.
//
// A subscription compares the shape that it has stored with a later one. It alters the copy in place if columns were
// only renamed, widened, and either added or dropped, and otherwise copies the table again.
type Table struct {
	Name Name `json:"name"`
	// ID finds the table in the log. Where a source has nothing that outlasts a rename, it is the name.
	ID      string   `json:"id"`
	Columns []Column `json:"columns"`
	// LastColumn is the highest ID that any of its columns has had.
	LastColumn int `json:"last_column,omitempty"`
	// Key names the columns of the primary key, and Identity those by which a change finds its row. If Identity is
	// empty, all columns do.
	Key      []string `json:"key,omitempty"`
	Identity []string `json:"identity,omitempty"`
	// Storage differs once the rows have been written anew. If a column's Version differs too, they are taken to have
	// changed without a word in the log.
	Storage string `json:"storage,omitempty"`
	// Scope differs whenever rows may have joined or left the table without a word in the log.
	Scope string `json:"scope,omitempty"`
	// Partial says that the source leaves out some kinds of change, so that a row may rightly be missing.
	Partial bool `json:"partial,omitempty"`

	// Exact marks the Table of a [Change] that is complete, and true of that very place in the log.
	Exact bool `json:"-"`
	// Unfit says why the table cannot be followed, if it cannot.
	Unfit error `json:"-"`
	// Notices tell what the copy will lack.
	Notices []string `json:"-"`
	// Rows estimates its size, or is zero.
	Rows int64 `json:"-"`
}

// Position finds a column by name, or gives -1.
func (t *Table) Position(name string) int {
	return slices.IndexFunc(t.Columns, func(c Column) bool { return c.Name == name })
}

// Column is a column at the source.
type Column struct {
	// ID outlasts a rename. In a source that has none it is zero, and columns are told apart by name: a table that
	// gains one is then copied again, unless it is Exact.
	ID   int    `json:"id,omitempty"`
	Name string `json:"name"`
	// Was is the former name of a column that an Exact table has renamed, in a source without IDs.
	Was string `json:"-"`
	// Type is the one that the copy has. SourceType is the source's own, in any spelling that the log shares.
	Type       Type   `json:"type"`
	SourceType string `json:"source_type,omitempty"`
	Version    string `json:"version,omitempty"`
	// Missing is the text of the value in the rows that are older than the column. Nil is NULL.
	Missing *string `json:"missing,omitempty"`
}

// Type is a built-in type, or else one that is Defined at the source, or an Array of that.
type Type struct {
	Builtin types.OID   `json:"builtin,omitempty"`
	Mod     types.Mod   `json:"mod"`
	Defined *Definition `json:"defined,omitempty"`
	Array   bool        `json:"array,omitempty"`
}

// Builtin is the Type for one of Freshet's.
func Builtin(t *types.Type, mod types.Mod) Type { return Type{Builtin: t.OID, Mod: mod} }

// Definition is a composite type if it has Fields, and an enum unless it has a Base. With one it is a domain, or
// else one of the Ranges over that.
type Definition struct {
	Name   Name     `json:"name"`
	Labels []Label  `json:"labels,omitempty"`
	Base   *Type    `json:"base,omitempty"`
	Fields []Column `json:"fields,omitempty"`
	Ranges *Ranges  `json:"ranges,omitempty"`
	// Checks are a domain's constraints, each as "CHECK (…)" under its name.
	Checks map[string]string `json:"checks,omitempty"`
}

// Ranges names a range type and its multirange type, which has no name at a source that is too old for those.
type Ranges struct {
	Single Name  `json:"single"`
	Multi  *Name `json:"multi,omitempty"`
}

// Label is a value of an enum. Its ID outlasts a rename, or is zero.
type Label struct {
	ID   uint32 `json:"id,omitempty"`
	Name string `json:"name"`
}
