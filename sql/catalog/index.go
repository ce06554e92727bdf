package catalog

import "github.com/freshetdb/freshet/storage/kv"

// Index is an index, with the primary key or unique constraint that it enforces, if any.
type Index struct {
	ID   OID    `json:"id"`
	Name string `json:"name"`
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

// IndexKey is a column, or an expression when Column is zero.
type IndexKey struct {
	Column     ColumnID `json:"column,omitempty"`
	Expr       *Text    `json:"expr,omitempty"`
	Descending bool     `json:"descending,omitempty"`
	NullsFirst bool     `json:"nulls_first,omitempty"`
}

// Texts lists the index's key expressions and its predicate.
func (x *Index) Texts() []*Text {
	texts := []*Text{x.Predicate}
	for _, key := range x.Keys {
		texts = append(texts, key.Expr)
	}
	return withoutNil(texts)
}
