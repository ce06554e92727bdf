package catalog

import (
	"slices"

	"github.com/freshetdb/freshet/sql/types/collation"
	"github.com/freshetdb/freshet/storage/kv"
)

// Index is an index, with the primary key, unique or exclusion constraint that it enforces, if any.
type Index struct {
	ID   OID    `json:"id"`
	Name string `json:"name"`
	// Method is what was declared with USING, or empty for btree. Inverted tells which structure serves it.
	Method   string     `json:"method,omitempty"`
	Inverted bool       `json:"inverted,omitempty"`
	State    IndexState `json:"state,omitempty"`
	// Space is zero for the index that keys the table's own rows.
	Space            kv.SpaceID `json:"space,omitempty"`
	Keys             []IndexKey `json:"keys"`
	Predicate        *Text      `json:"predicate,omitempty"`
	Unique           bool       `json:"unique,omitempty"`
	NullsNotDistinct bool       `json:"nulls_not_distinct,omitempty"`
	Primary          bool       `json:"primary,omitempty"`
	// Constraint is the OID of the constraint, which shares the index's name.
	Constraint OID `json:"constraint,omitempty"`
	Deferral
	// Inherits, in a partition, is the index of the table above of which this is a part.
	Inherits OID `json:"inherits,omitempty"`
	// Include lists the columns of an INCLUDE clause, which are read from the row.
	Include           []ColumnID `json:"include,omitempty"`
	Comment           string     `json:"comment,omitempty"`
	ConstraintComment string     `json:"constraint_comment,omitempty"`
}

// IndexState is how far a CONCURRENTLY has got with an index.
type IndexState string

// The states.
const (
	// Valid has an entry for each row, and no other.
	Valid IndexState = ""
	// Invalid is kept up by writers, and read by nobody.
	Invalid IndexState = "invalid"
	// Dead is neither.
	Dead IndexState = "dead"
)

// IndexKey is a column, or an expression when Column is zero.
type IndexKey struct {
	Column     ColumnID `json:"column,omitempty"`
	Expr       *Text    `json:"expr,omitempty"`
	Descending bool     `json:"descending,omitempty"`
	NullsFirst bool     `json:"nulls_first,omitempty"`
	// Class names an operator class, unless that is the default one with no ClassOptions, which are as SQL has them.
	// Extension is the one that the class comes with, default or not.
	Class        string `json:"class,omitempty"`
	ClassOptions string `json:"class_options,omitempty"`
	Extension    OID    `json:"extension,omitempty"`
	// Digested says that a long value ends in a digest, so that it fits but is out of order.
	Digested bool `json:"digested,omitempty"`
	// Operator is that of an exclusion constraint.
	Operator string `json:"operator,omitempty"`
	// Collation is nil unless the key was declared with one. Order is the collation that its entries were made by,
	// from wherever it comes, and nil if they are in the order of the type.
	Collation *collation.Collation `json:"collation,omitempty"`
	Order     *collation.Collation `json:"order,omitempty"`
}

// Texts lists the index's key expressions and its predicate.
func (x *Index) Texts() []*Text {
	texts := []*Text{x.Predicate}
	for _, key := range x.Keys {
		texts = append(texts, key.Expr)
	}
	return withoutNil(texts)
}

// IsExclusion reports whether the index is that of an EXCLUDE constraint.
func (x *Index) IsExclusion() bool { return len(x.Keys) > 0 && x.Keys[0].Operator != "" }

// Enforces reports whether the index is unique, and the rows are known to obey.
func (x *Index) Enforces() bool { return x.Unique && x.State == Valid }

// EntryOrder gives the positions of the keys as an entry has them. An exclusion constraint puts first those that it
// compares with =.
func (x *Index) EntryOrder() (positions []int) {
	for _, equal := range [...]bool{true, false} {
		for n, key := range x.Keys {
			if (key.Operator == "=") == equal {
				positions = append(positions, n)
			}
		}
	}
	return positions
}

// Ordered reports whether rows may be looked for in the index by its keys, from the first on.
func (x *Index) Ordered() bool {
	return x.State == Valid && !x.Inverted && (!x.IsExclusion() || slices.IsSorted(x.EntryOrder()))
}
