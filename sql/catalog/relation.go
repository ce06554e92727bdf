package catalog

import (
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage"
)

// Kind is a relation's kind, spelled as in pg_class.relkind.
type Kind string

// The kinds of relation. An index is part of its table's descriptor.
const (
	Table            Kind = "r"
	View             Kind = "v"
	MaterializedView Kind = "m"
	External         Kind = "f"
	Sequence         Kind = "S"
)

// Relation is anything that can stand in FROM.
type Relation struct {
	Header
	Kind      Kind `json:"kind"`
	Temporary bool `json:"temporary,omitempty"`
	// Columns are the live columns, in order. LastColumn is the highest id ever given.
	Columns    []Column `json:"columns"`
	LastColumn ColumnID `json:"last_column"`
	// Version grows whenever Columns change.
	Version uint32 `json:"version"`

	// Space holds the rows, keyed by the primary index or else by row id.
	Space       storage.SpaceID `json:"space,omitempty"`
	Indexes     []Index         `json:"indexes,omitempty"`
	Checks      []Check         `json:"checks,omitempty"`
	ForeignKeys []ForeignKey    `json:"foreign_keys,omitempty"`
	Statistics  *Statistics     `json:"statistics,omitempty"`

	// Query defines a view or a materialized view.
	Query *Text `json:"query,omitempty"`
	// Unpopulated marks a materialized view made WITH NO DATA.
	Unpopulated bool `json:"unpopulated,omitempty"`
	// Engine names the registered source of a relation whose rows are not stored here: an
	// external table or a system catalog. Options are that engine's.
	Engine  string            `json:"engine,omitempty"`
	Options map[string]string `json:"options,omitempty"`
	// Counter defines a sequence.
	Counter *Counter `json:"counter,omitempty"`
	// ReadOnly marks a table that only Freshet writes, such as a data stream's copy.
	ReadOnly bool `json:"read_only,omitempty"`
	// Tracked is CHANGE_TRACKING.
	Tracked bool `json:"tracked,omitempty"`
}

// ColumnID is a column's attnum: counted from 1 and never reused within a relation.
type ColumnID int16

// Column is a column of a relation.
type Column struct {
	ID   ColumnID `json:"id"`
	Name string   `json:"name"`
	// Type is resolved from TypeID by the catalog version that holds the relation.
	Type    *types.Type `json:"-"`
	TypeID  OID         `json:"type"`
	Mod     types.Mod   `json:"mod"`
	NotNull bool        `json:"not_null,omitempty"`
	// Default is the generation expression of a Generated column.
	Default   *Text `json:"default,omitempty"`
	Generated bool  `json:"generated,omitempty"`
	// Identity is "a" for ALWAYS or "d" for BY DEFAULT; Sequence then supplies the values.
	Identity string `json:"identity,omitempty"`
	Sequence OID    `json:"sequence,omitempty"`
	// Missing is the stored form of the value of rows older than the column; nil means NULL.
	Missing []byte `json:"missing"`
	Comment string `json:"comment,omitempty"`
}

// Index is an index, with the primary key or unique constraint that it enforces, if any.
type Index struct {
	ID   OID    `json:"id"`
	Name string `json:"name"`
	// Space is zero for the index that keys the table's own rows.
	Space            storage.SpaceID `json:"space,omitempty"`
	Keys             []IndexKey      `json:"keys"`
	Predicate        *Text           `json:"predicate,omitempty"`
	Unique           bool            `json:"unique,omitempty"`
	NullsNotDistinct bool            `json:"nulls_not_distinct,omitempty"`
	Primary          bool            `json:"primary,omitempty"`
	// Constraint is the OID of the constraint, which shares the index's name.
	Constraint OID `json:"constraint,omitempty"`
	Deferral
}

// IndexKey is a column, or an expression when Column is zero.
type IndexKey struct {
	Column     ColumnID `json:"column,omitempty"`
	Expr       *Text    `json:"expr,omitempty"`
	Descending bool     `json:"descending,omitempty"`
	NullsFirst bool     `json:"nulls_first,omitempty"`
}

// Deferral says when a constraint may be checked.
type Deferral struct {
	Deferrable        bool `json:"deferrable,omitempty"`
	InitiallyDeferred bool `json:"initially_deferred,omitempty"`
}

// Check is a CHECK constraint.
type Check struct {
	ID   OID    `json:"id"`
	Name string `json:"name"`
	Expr Text   `json:"expr"`
}

// ForeignKey is held by the referencing table.
type ForeignKey struct {
	ID      OID        `json:"id"`
	Name    string     `json:"name"`
	Columns []ColumnID `json:"columns"`
	// Table, its unique Index and its Referenced columns are what Columns point at.
	Table      OID        `json:"table"`
	Index      OID        `json:"index"`
	Referenced []ColumnID `json:"referenced"`
	// OnUpdate and OnDelete are spelled as in pg_constraint: a, r, c, n or d.
	OnUpdate  string `json:"on_update"`
	OnDelete  string `json:"on_delete"`
	MatchFull bool   `json:"match_full,omitempty"`
	Deferral
}

// Counter is a sequence's definition. Its current value lives outside transactions.
type Counter struct {
	TypeID    OID   `json:"type"`
	Start     int64 `json:"start"`
	Increment int64 `json:"increment"`
	Min       int64 `json:"min"`
	Max       int64 `json:"max"`
	Cycle     bool  `json:"cycle,omitempty"`
	// Table and Column own the sequence, which is dropped with them.
	Table  OID      `json:"table,omitempty"`
	Column ColumnID `json:"column,omitempty"`
}

// Statistics are what ANALYZE last saw.
type Statistics struct {
	Rows    float64                       `json:"rows"`
	Columns map[ColumnID]ColumnStatistics `json:"columns,omitempty"`
}

// ColumnStatistics estimate a column's distinct values and its share of NULLs.
type ColumnStatistics struct {
	Distinct  float64 `json:"distinct"`
	NullShare float64 `json:"null_share,omitempty"`
}

// Position finds a live column by id, or gives -1.
func (r *Relation) Position(id ColumnID) int {
	for i := range r.Columns {
		if r.Columns[i].ID == id {
			return i
		}
	}
	return -1
}

// Column finds a live column by name, or gives nil.
func (r *Relation) Column(name string) *Column {
	for i := range r.Columns {
		if r.Columns[i].Name == name {
			return &r.Columns[i]
		}
	}
	return nil
}

// PrimaryKey is the index of the primary key, or nil.
func (r *Relation) PrimaryKey() *Index {
	for i := range r.Indexes {
		if r.Indexes[i].Primary {
			return &r.Indexes[i]
		}
	}
	return nil
}
