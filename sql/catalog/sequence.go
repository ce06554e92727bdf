package catalog

import "github.com/freshetdb/freshet/storage/kv"

// Sequence is the form of a sequence. Its current value lives outside transactions.
type Sequence struct {
	// Space holds the current value.
	Space   kv.SpaceID `json:"space,omitempty"`
	Counter `json:"counter"`
}

// Counter says how a sequence counts.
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

func (*Sequence) kind() Kind { return SequenceKind }

func (s *Sequence) clone() Form { return new(*s) }

// Sequence is nil for any other relation.
func (r *Relation) Sequence() *Sequence { return formOf[*Sequence](r) }
