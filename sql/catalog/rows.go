package catalog

import (
	"cmp"
	"slices"

	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/kv"
)

// Stored is the part of a form that says where a table's or a materialized view's rows are.
type Stored struct {
	// Space holds the rows, keyed by the index that has no space or else by row id.
	Space      kv.SpaceID  `json:"space,omitempty"`
	Indexes    []Index     `json:"indexes,omitempty"`
	Statistics *Statistics `json:"statistics,omitempty"`
	// ContentKeyed puts a digest of each row's values before its row id in its key, so that the
	// upkeep of a view or a copy finds a row by its values. Such rows are never updated.
	ContentKeyed bool `json:"content_keyed,omitempty"`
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

func (s Stored) cloned() Stored {
	s.Indexes = slices.Clone(s.Indexes)
	for i := range s.Indexes {
		s.Indexes[i].Keys = slices.Clone(s.Indexes[i].Keys)
	}
	return s
}

// Stored is nil for a relation that has no rows of its own.
func (r *Relation) Stored() *Stored {
	switch form := r.Form.(type) {
	case *Table:
		return &form.Stored
	case *MaterializedView:
		return &form.Stored
	}
	return nil
}

// notStored is read in place of a nil Stored.
var notStored Stored

func (r *Relation) rows() *Stored { return cmp.Or(r.Stored(), &notStored) }

// Indexes are those of a relation that has rows of its own.
func (r *Relation) Indexes() []Index { return r.rows().Indexes }

// Statistics are nil unless the relation has been analyzed.
func (r *Relation) Statistics() *Statistics {
	if external := r.External(); external != nil {
		return external.Statistics
	}
	return r.rows().Statistics
}

// ContentKeyed is [Stored.ContentKeyed].
func (r *Relation) ContentKeyed() bool { return r.rows().ContentKeyed }

// Space holds the relation's rows, or a sequence's counter. It is zero if there is neither.
func (r *Relation) Space() kv.SpaceID {
	if sequence := r.Sequence(); sequence != nil {
		return sequence.Space
	}
	return r.rows().Space
}

// SetSpace moves a relation that has rows or a counter to another space.
func (r *Relation) SetSpace(space kv.SpaceID) {
	if sequence := r.Sequence(); sequence != nil {
		sequence.Space = space
	} else {
		r.Stored().Space = space
	}
}

// Spaces lists the storage of the relation and its indexes.
func (r *Relation) Spaces() []kv.SpaceID {
	spaces := []kv.SpaceID{r.Space()}
	for _, index := range r.Indexes() {
		spaces = append(spaces, index.Space)
	}
	return slices.DeleteFunc(spaces, func(space kv.SpaceID) bool { return space == 0 })
}

// Retire has the commit delete the relation's rows, indexes or counter. Rows stay for as long as
// the relation's change log needs them.
func (r *Relation) Retire(txn *storage.Txn) {
	switch {
	case r.Space() == 0:
	case r.Kind() == SequenceKind:
		txn.RetireSpace(r.Space(), 0)
	default:
		txn.RetireSpace(r.Space(), kv.LogID(r.ID))
	}
	r.RetireIndexes(txn)
}

// RetireIndexes has the commit delete the entries of the relation's indexes.
func (r *Relation) RetireIndexes(txn *storage.Txn) {
	for _, index := range r.Indexes() {
		if index.Space != 0 {
			txn.RetireSpace(index.Space, 0)
		}
	}
}
