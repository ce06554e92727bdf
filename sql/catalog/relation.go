package catalog

import (
	"slices"
	"time"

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

// OnCommit is an ON COMMIT clause. The zero value preserves the rows.
type OnCommit string

// The other ON COMMIT clauses.
const (
	DeleteRows OnCommit = "delete"
	DropTable  OnCommit = "drop"
)

// Relation is anything that can stand in FROM.
type Relation struct {
	Header
	Kind      Kind `json:"kind"`
	Temporary bool `json:"temporary,omitempty"`
	// Unlogged records the keyword. The rows are as durable as any others.
	Unlogged bool `json:"unlogged,omitempty"`
	// OnCommit is what each commit does to a temporary table.
	OnCommit OnCommit `json:"on_commit,omitempty"`
	// Columns are the live columns, in order. LastColumn is the highest id ever given.
	Columns    []Column `json:"columns"`
	LastColumn ColumnID `json:"last_column"`
	// Version grows whenever Columns change.
	Version uint32 `json:"version"`

	// Space holds the rows, keyed by the index that has no space or else by row id. For a sequence
	// it holds the counter.
	Space       storage.SpaceID `json:"space,omitempty"`
	Indexes     []Index         `json:"indexes,omitempty"`
	Checks      []Check         `json:"checks,omitempty"`
	ForeignKeys []ForeignKey    `json:"foreign_keys,omitempty"`
	Statistics  *Statistics     `json:"statistics,omitempty"`

	// Query defines a view or a materialized view.
	Query *Text `json:"query,omitempty"`
	// Unpopulated marks a materialized view made WITH NO DATA.
	Unpopulated bool `json:"unpopulated,omitempty"`
	// Refreshed is when a statement last filled a materialized view, as a timestamptz. It rises each time.
	Refreshed int64 `json:"refreshed,omitempty"`
	// ContentKeyed puts a digest of each row's values before its row id in its key, so that the
	// upkeep of a view or a copy finds a row by its values. Such rows are never updated.
	ContentKeyed bool `json:"content_keyed,omitempty"`
	// Engine names the registered source of a relation whose rows are not stored here: an
	// external table or a system catalog. Options are that engine's.
	Engine  string            `json:"engine,omitempty"`
	Options map[string]string `json:"options,omitempty"`
	// Secrets are the options that nothing may show, such as a password.
	Secrets map[string]string `json:"secrets,omitempty"`
	// Counter defines a sequence.
	Counter *Counter `json:"counter,omitempty"`
	// ReadOnly marks a table that only Freshet writes, such as a data stream's copy.
	ReadOnly bool `json:"read_only,omitempty"`
	// Tracked is CHANGE_TRACKING.
	Tracked bool `json:"tracked,omitempty"`
	// RetentionDays is DATA_RETENTION_TIME_IN_DAYS, or nil for the default.
	RetentionDays *float64 `json:"retention_days,omitempty"`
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
	// NotNullID and NotNullName identify the constraint behind NotNull in a table.
	NotNullID   OID    `json:"not_null_id,omitempty"`
	NotNullName string `json:"not_null_name,omitempty"`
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
	// Include lists the columns of an INCLUDE clause, which are read from the row.
	Include           []ColumnID `json:"include,omitempty"`
	Comment           string     `json:"comment,omitempty"`
	ConstraintComment string     `json:"constraint_comment,omitempty"`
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
	// NotValid says that rows older than the constraint have not been checked.
	NotValid bool   `json:"not_valid,omitempty"`
	Comment  string `json:"comment,omitempty"`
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
	// NotValid says that rows older than the constraint have not been checked.
	NotValid bool   `json:"not_valid,omitempty"`
	Comment  string `json:"comment,omitempty"`
}

// Counter is a sequence's definition. Its current value lives outside transactions.
type Counter struct {
	TypeID    OID   `json:"type"`
	Start     int64 `json:"start"`
	Increment int64 `json:"increment"`
	Min       int64 `json:"min"`
	Max       int64 `json:"max"`
	Cycle     bool  `json:"cycle,omitempty"`
	Cache     int64 `json:"cache,omitempty"`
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

// Retention is how long the changes of a tracked table are kept.
func (r *Relation) Retention() time.Duration {
	const day, mostDays = 24 * time.Hour, 100_000 // more would overflow
	if r.RetentionDays == nil {
		return day
	}
	return time.Duration(min(*r.RetentionDays, mostDays) * float64(day))
}

// Texts lists the relation's stored query and expressions.
func (r *Relation) Texts() []*Text {
	texts := []*Text{r.Query}
	for i := range r.Columns {
		texts = append(texts, r.Columns[i].Default)
	}
	for i := range r.Checks {
		texts = append(texts, &r.Checks[i].Expr)
	}
	for i := range r.Indexes {
		texts = append(texts, r.Indexes[i].Texts()...)
	}
	return withoutNil(texts)
}

// Texts lists the index's key expressions and its predicate.
func (x *Index) Texts() []*Text {
	texts := []*Text{x.Predicate}
	for _, key := range x.Keys {
		texts = append(texts, key.Expr)
	}
	return withoutNil(texts)
}

func withoutNil(texts []*Text) []*Text {
	return slices.DeleteFunc(texts, func(text *Text) bool { return text == nil })
}

// String names the kind as messages do.
func (k Kind) String() string {
	switch k {
	case View:
		return "view"
	case MaterializedView:
		return "materialized view"
	case External:
		return "foreign table"
	case Sequence:
		return "sequence"
	default:
		return "table"
	}
}

// AddColumn appends a column to a relation that is being made or changed, giving it its ID and
// the TypeID of its Type.
func (r *Relation) AddColumn(column Column) *Column {
	r.LastColumn++
	column.ID, column.TypeID = r.LastColumn, column.Type.OID
	r.Columns = append(r.Columns, column)
	return &r.Columns[len(r.Columns)-1]
}

// Spaces lists the storage of the relation and its indexes.
func (r *Relation) Spaces() []storage.SpaceID {
	spaces := []storage.SpaceID{r.Space}
	for _, index := range r.Indexes {
		spaces = append(spaces, index.Space)
	}
	return slices.DeleteFunc(spaces, func(space storage.SpaceID) bool { return space == 0 })
}

// Retire has the commit delete the relation's rows, indexes or counter. Rows stay for as long as
// the relation's change log needs them.
func (r *Relation) Retire(txn *storage.Txn) {
	switch {
	case r.Space == 0:
	case r.Kind == Sequence:
		txn.RetireSpace(r.Space, 0)
	default:
		txn.RetireSpace(r.Space, storage.LogID(r.ID))
	}
	r.RetireIndexes(txn)
}

// RetireIndexes has the commit delete the entries of the relation's indexes.
func (r *Relation) RetireIndexes(txn *storage.Txn) {
	for _, index := range r.Indexes {
		if index.Space != 0 {
			txn.RetireSpace(index.Space, 0)
		}
	}
}
