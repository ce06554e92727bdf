// Package catalog holds the descriptors of every database, schema, relation, type and role, in
// immutable versions. A descriptor is never changed in place: DDL puts a changed copy.
//
// Descriptors are stored as JSON, so their field tags are part of the storage format.
package catalog

import (
	"encoding/json"

	"github.com/freshetdb/freshet/sql/types"
)

// OID identifies an object. It is unique across databases and never reused.
type OID = types.OID

// Descriptor is a *Database, *Schema, *Role, *Relation, *Enum or *Extra.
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
}

// Head makes whatever embeds a Header a Descriptor.
func (h *Header) Head() *Header { return h }

// Grant gives privileges to a role, or to PUBLIC when Grantee is zero.
type Grant struct {
	Grantee    OID       `json:"grantee"`
	Grantor    OID       `json:"grantor"`
	Privileges Privilege `json:"privileges"`
	Grantable  Privilege `json:"grantable,omitempty"`
}

// Privilege is a set of rights.
type Privilege uint32

// The privileges. Their bits are stored.
const (
	Insert Privilege = 1 << iota
	Select
	Update
	Delete
	Truncate
	References
	Trigger
	Execute
	Usage
	Create
	Temporary
	Connect
	Maintain
	Admin
)

// Database is a namespace of schemas.
type Database struct{ Header }

// Schema is a namespace of relations, types and extras.
type Schema struct{ Header }

// Role is a user or a group.
type Role struct {
	Header
	Superuser bool `json:"superuser,omitempty"`
	Login     bool `json:"login,omitempty"`
}

// Enum is a type made by CREATE TYPE.
type Enum struct {
	Header
	ArrayID OID           `json:"array_id"`
	Labels  []types.Label `json:"labels"`
}

// Extra is an object that a package outside sql defines, such as a stream or a sink. The catalog
// gives it a name, an owner, grants, dependencies and transactions, and does not read Definition.
type Extra struct {
	Header
	// Kind, such as "stream", is also the namespace of Name within the schema.
	Kind string `json:"kind"`
	// Uses lists what cannot be dropped before this object without CASCADE.
	Uses []OID `json:"uses,omitempty"`
	// Follows lists the tables whose changes must be logged while this object exists.
	Follows    []OID           `json:"follows,omitempty"`
	Definition json.RawMessage `json:"definition"`
}

// Text is a stored query or expression. It is bound again for each catalog version, against the
// names that held when it was written, so that it follows renames and its * does not grow.
type Text struct {
	SQL string `json:"sql"`
	// Names holds what each relation and type name in SQL meant. An expression that belongs to a
	// table finds that table under the empty name.
	Names []FrozenName `json:"names,omitempty"`
}

// FrozenName is the meaning that a name had when a Text was written.
type FrozenName struct {
	// Written is the name's parts as the text spells them.
	Written []string `json:"written"`
	IsType  bool     `json:"is_type,omitempty"`
	ID      OID      `json:"id"`
	// Columns are the relation's columns at that time.
	Columns []FrozenColumn `json:"columns,omitempty"`
}

// FrozenColumn is a column as a Text knows it. Only a Used column is a dependency.
type FrozenColumn struct {
	ID   ColumnID `json:"id"`
	Name string   `json:"name"`
	Used bool     `json:"used,omitempty"`
}
