package catalog

import "iter"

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
	// NoInherit keeps the table from being partitioned, and means nothing else.
	NoInherit bool `json:"no_inherit,omitempty"`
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
	// Cleared, if not empty, are those of Columns that ON DELETE SET NULL or SET DEFAULT changes.
	Cleared []ColumnID `json:"cleared,omitempty"`
	// Inherits, in a partition, is the key of the table above of which this is a part.
	Inherits OID `json:"inherits,omitempty"`
	Deferral
	// NotValid says that rows older than the constraint have not been checked.
	NotValid bool   `json:"not_valid,omitempty"`
	Comment  string `json:"comment,omitempty"`
}

// Constraints gives the names of all the relation's constraints, by OID.
func (r *Relation) Constraints() iter.Seq2[OID, string] {
	return func(yield func(OID, string) bool) {
		for _, column := range r.Columns {
			if column.NotNullName != "" && !yield(column.NotNullID, column.NotNullName) {
				return
			}
		}
		for _, index := range r.Indexes() {
			if index.Constraint != 0 && !yield(index.Constraint, index.Name) {
				return
			}
		}
		for _, check := range r.Checks() {
			if !yield(check.ID, check.Name) {
				return
			}
		}
		for _, key := range r.ForeignKeys() {
			if !yield(key.ID, key.Name) {
				return
			}
		}
		for _, trigger := range r.Triggers {
			if trigger.Constraint != 0 && !yield(trigger.Constraint, trigger.Name) {
				return
			}
		}
	}
}

// ConstraintNames lists the names alone.
func (r *Relation) ConstraintNames() []string {
	var names []string
	for _, name := range r.Constraints() {
		names = append(names, name)
	}
	return names
}

// Checks are those of a table or an external table. Other relations have none.
func (r *Relation) Checks() []Check {
	if checked := r.Checked(); checked != nil {
		return checked.Checks
	}
	return nil
}

// Checked is the part of a form that holds CHECK constraints.
type Checked struct {
	Checks []Check `json:"checks,omitempty"`
}

// Checked is nil for a relation that can have no CHECK.
func (r *Relation) Checked() *Checked {
	switch form := r.Form.(type) {
	case *Table:
		return &form.Checked
	case *External:
		return &form.Checked
	}
	return nil
}
