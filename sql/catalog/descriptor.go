// Package catalog holds the descriptors of every database, schema, relation, type and role, in
// immutable versions. A descriptor is never changed in place: DDL puts a changed copy.
//
// Descriptors are stored as JSON, so their field tags are part of the storage format.
package catalog

import (
	"encoding/json"

	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/collation"
)

// OID identifies an object. It is unique across databases and never reused.
type OID = types.OID

// Descriptor is a *Database, *Schema, *Role, *Relation, *Enum, *Domain, *Range, *Routine, *Collation, *Extension
// or *Extra.
type Descriptor interface{ Head() *Header }

// Header is what all descriptors share.
type Header struct {
	ID OID `json:"id"`
	// Parent is the database of a schema, and the schema of whatever lives in one.
	Parent  OID    `json:"parent,omitempty"`
	Name    string `json:"name"`
	Owner   OID    `json:"owner,omitempty"`
	Comment string `json:"comment,omitempty"`
	// Grants is nil while the object has the default privileges of its kind.
	Grants []Grant `json:"grants"`
	// Extension is the one whose script made the object, if any. The two are dropped and dumped as one.
	Extension OID `json:"extension,omitempty"`

	// revision counts the changes to the object since the server started. A
	// copy carries it along, which is how [Draft.Put] knows that the copy is stale.
	revision uint64
	builtIn  bool
}

// BuiltIn reports whether the object is part of the program, and so is neither stored nor changed.
func (h *Header) BuiltIn() bool { return h.builtIn }

// Head makes whatever embeds a Header a Descriptor.
func (h *Header) Head() *Header { return h }

// Database is a namespace of schemas.
type Database struct {
	Header
	// ConnectionLimit is nil when there is none.
	ConnectionLimit *int32    `json:"connection_limit,omitempty"`
	Closed          bool      `json:"closed,omitempty"` // ALLOW_CONNECTIONS false
	Template        bool      `json:"template,omitempty"`
	Settings        []Setting `json:"settings,omitempty"`
	// Collation is nil in a database of storage format 1, whose locale is C.
	Collation *collation.Collation `json:"collation,omitempty"`
}

// Setting is a value that ALTER DATABASE or ALTER ROLE gives a setting at login.
type Setting struct {
	// Database, if not zero, confines a role's setting to one database.
	Database OID    `json:"database,omitempty"`
	Name     string `json:"name"`
	Value    string `json:"value"`
}

// Schema is a namespace of relations, types and extras. One with no Parent is in every database.
type Schema struct {
	Header
	// Temporary marks the schema of one session's temporary objects.
	Temporary bool `json:"temporary,omitempty"`
	// External is set if the schema has a table for each of a server's. It is replaced whole.
	External *External `json:"external,omitempty"`
}

// Role is a user or a group.
type Role struct {
	Header
	Superuser   bool `json:"superuser,omitempty"`
	Login       bool `json:"login,omitempty"`
	NoInherit   bool `json:"no_inherit,omitempty"`
	CreateRole  bool `json:"create_role,omitempty"`
	CreateDB    bool `json:"create_db,omitempty"`
	Replication bool `json:"replication,omitempty"`
	BypassRLS   bool `json:"bypass_rls,omitempty"`
	// ConnectionLimit is nil when there is none.
	ConnectionLimit *int32 `json:"connection_limit,omitempty"`
	// Verifier is the password as PostgreSQL stores it, "SCRAM-SHA-256$…", or empty.
	Verifier string `json:"verifier,omitempty"`
	// ValidUntil is the timestamptz at which the password expires, or nil.
	ValidUntil *int64          `json:"valid_until,omitempty"`
	MemberOf   []Membership    `json:"member_of,omitempty"`
	Settings   []Setting       `json:"settings,omitempty"`
	Defaults   []DefaultGrants `json:"defaults,omitempty"`
}

// Membership is a role's place in a group, with the options of GRANT.
type Membership struct {
	Group   OID  `json:"group"`
	Grantor OID  `json:"grantor"`
	Admin   bool `json:"admin,omitempty"`
	Inherit bool `json:"inherit,omitempty"`
	Set     bool `json:"set,omitempty"`
}

// Enum is a type made by CREATE TYPE.
type Enum struct {
	Header
	ArrayID OID           `json:"array_id"`
	Labels  []types.Label `json:"labels"`
	// Renames lists every change of a label's name, oldest first. A Text keeps the names of its time.
	Renames []Rename `json:"renames,omitempty"`
	// Type is made from the rest when the descriptor enters a catalog.
	Type *types.Type `json:"-"`
}

// Rename is a change of an enum label's name.
type Rename struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// LabelToday follows a label from the name that it had after the first so many Renames.
func (e *Enum) LabelToday(name string, renames int) string {
	for _, rename := range e.Renames[renames:] {
		if rename.From == name {
			name = rename.To
		}
	}
	return name
}

// Extra is an object that a package outside sql defines, such as a stream or a sink. The catalog
// gives it a name, an owner, grants, dependencies and transactions.
type Extra struct {
	Header
	// Kind, such as "stream", is also the namespace of Name within the schema.
	Kind string `json:"kind"`
	// Uses lists what cannot be dropped before this object without CASCADE.
	Uses []OID `json:"uses,omitempty"`
	// Follows lists the tables whose changes must be logged while this object exists.
	Follows    []OID      `json:"follows,omitempty"`
	Definition Definition `json:"definition"`
}

// Definition is a value of the type that an extra's kind has for it. It is replaced whole, and never
// changed once it is in a catalog.
type Definition interface {
	json.Marshaler
	json.Unmarshaler
}

// Definitions makes an empty definition for an extra of a kind, or gives nil if it knows no such kind.
type Definitions func(kind string) Definition

// Text is a stored query or expression. It is bound again for each catalog version, against the
// names that held when it was written, so that it follows renames and its * does not grow.
type Text struct {
	// SQL spells its dates, times and intervals in a way that no setting reads otherwise.
	SQL string `json:"sql"`
	// Settled is false for a text of storage format 1, whose constants may still be as they were typed.
	Settled bool `json:"settled,omitempty"`
	// Names holds what each relation, type and function name in SQL meant. An expression that belongs to a
	// table finds that table under the empty name.
	Names []FrozenName `json:"names,omitempty"`
}

// OwnColumns lists the columns of its own table that an expression uses.
func (t *Text) OwnColumns() (ids []ColumnID) {
	for _, name := range t.Names {
		for _, column := range name.Columns {
			if len(name.Written) == 0 && column.Used {
				ids = append(ids, column.ID)
			}
		}
	}
	return ids
}

// FrozenName is the meaning that a name had when a Text was written.
type FrozenName struct {
	// Written is the name's parts as the text spells them.
	Written     []string `json:"written"`
	IsType      bool     `json:"is_type,omitempty"`
	IsFunction  bool     `json:"is_function,omitempty"`
	IsCollation bool     `json:"is_collation,omitempty"`
	ID          OID      `json:"id"`
	// ReadAs is set for a name inside a constant: to regtype or one of its kin, or to the enum whose
	// labels the text spells. It is also the composite type whose fields the text names or counts.
	// A regclass is recorded as any other name of a relation.
	ReadAs OID `json:"read_as,omitempty"`
	// Renames is how many that enum had had.
	Renames int `json:"renames,omitempty"`
	// Columns are the relation's columns at that time.
	Columns []FrozenColumn `json:"columns,omitempty"`
	// Key is the index of the relation's primary key, if a GROUP BY relies on it.
	Key OID `json:"key,omitempty"`
}

// FrozenColumn is a column as a Text knows it. Only a Used column is a dependency.
type FrozenColumn struct {
	ID   ColumnID `json:"id"`
	Name string   `json:"name"`
	Used bool     `json:"used,omitempty"`
}
