package catalog

import (
	"slices"
	"time"

	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/collation"
)

// Kind is a relation's kind, spelled as in pg_class.relkind.
type Kind string

// The kinds of relation. An index is part of its table's descriptor.
const (
	TableKind            Kind = "r"
	ViewKind             Kind = "v"
	MaterializedViewKind Kind = "m"
	ExternalKind         Kind = "f"
	SequenceKind         Kind = "S"
	CompositeKind        Kind = "c"
)

// Relation is what all that can stand in FROM has in common. The rest is in its Form.
type Relation struct {
	Header
	Form      Form `json:"-"`
	Temporary bool `json:"temporary,omitempty"`
	// Unlogged records the keyword. The rows are as durable as any others.
	Unlogged bool `json:"unlogged,omitempty"`
	// Columns are the live columns, in order. LastColumn is the highest id ever given.
	Columns    []Column `json:"columns"`
	LastColumn ColumnID `json:"last_column"`
	// RowType has the relation's own OID. The catalog makes it from Columns.
	RowType *types.Type `json:"-"`
	// Version grows whenever Columns change.
	Version uint32 `json:"version"`
	// Triggers are in the order of their names, in which they fire.
	Triggers []TableTrigger `json:"triggers,omitempty"`
	// Tracked is CHANGE_TRACKING.
	Tracked bool `json:"tracked,omitempty"`
	// RetentionDays is DATA_RETENTION_TIME_IN_DAYS, or nil for the default.
	RetentionDays *float64 `json:"retention_days,omitempty"`
}

// Form is a *Table, *View, *MaterializedView, *External, *Sequence, *Composite or *System. A copy of a
// relation that is to be changed needs a form of its own: see [Clone].
type Form interface {
	kind() Kind
	clone() Form
}

// NewForm gives an empty form of a kind, or nil if there is no such kind.
func NewForm(kind Kind) Form {
	switch kind {
	case TableKind:
		return &Table{}
	case ViewKind:
		return &View{}
	case MaterializedViewKind:
		return &MaterializedView{}
	case ExternalKind:
		return &External{}
	case SequenceKind:
		return &Sequence{}
	case CompositeKind:
		return &Composite{}
	}
	return nil
}

func formOf[F Form](r *Relation) F {
	form, _ := r.Form.(F)
	return form
}

// Kind is that of the relation's form.
func (r *Relation) Kind() Kind { return r.Form.kind() }

// ColumnID is a column's attnum: counted from 1 and never reused within a relation.
type ColumnID int16

// Column is a column of a relation.
type Column struct {
	ID   ColumnID `json:"id"`
	Name string   `json:"name"`
	// Type is resolved from TypeID by the catalog version that holds the relation.
	Type   *types.Type `json:"-"`
	TypeID OID         `json:"type"`
	Mod    types.Mod   `json:"mod"`
	// Collation is nil if it is the type's.
	Collation *collation.Collation `json:"collation,omitempty"`
	NotNull   bool                 `json:"not_null,omitempty"`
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
	// Recomputed counts the rewrites that may have given the column other values. No log has those.
	Recomputed uint32 `json:"recomputed,omitempty"`
	Comment    string `json:"comment,omitempty"`
	// Grants add to the relation's. They are nil if there are none, and are only ever replaced whole.
	Grants []Grant `json:"grants,omitempty"`
}

// IsSystemColumn reports whether PostgreSQL gives every table a column of this name.
func IsSystemColumn(name string) bool {
	return slices.Contains([]string{"tableoid", "ctid", "xmin", "xmax", "cmin", "cmax"}, name)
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
	for i := range r.Indexes() {
		if r.Indexes()[i].Primary {
			return &r.Indexes()[i]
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

// Texts lists the relation's stored query and expressions, less its policies', which may read views of it.
func (r *Relation) Texts() []*Text {
	texts := []*Text{r.Query()}
	for i := range r.Columns {
		texts = append(texts, r.Columns[i].Default)
	}
	for i := range r.Checks() {
		texts = append(texts, &r.Checks()[i].Expr)
	}
	for i := range r.Indexes() {
		texts = append(texts, r.Indexes()[i].Texts()...)
	}
	for i := range r.Triggers {
		texts = append(texts, r.Triggers[i].When)
	}
	for i := 0; r.IsPartitioned() && i < len(r.Partitioning().Keys); i++ {
		texts = append(texts, r.Partitioning().Keys[i].Expr)
	}
	return withoutNil(texts)
}

func withoutNil(texts []*Text) []*Text {
	return slices.DeleteFunc(texts, func(text *Text) bool { return text == nil })
}

// String names the kind as messages do.
func (k Kind) String() string {
	switch k {
	case ViewKind:
		return "view"
	case MaterializedViewKind:
		return "materialized view"
	case ExternalKind:
		return "foreign table"
	case SequenceKind:
		return "sequence"
	case CompositeKind:
		return "type"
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
