package catalog

import "slices"

// Table is the form of an ordinary table.
type Table struct {
	Stored
	Checked
	ForeignKeys []ForeignKey `json:"foreign_keys,omitempty"`
	// IdleKeys are the foreign keys, from or to the table, that DISABLE TRIGGER ALL has switched off for its writes.
	// The list is only ever replaced whole.
	IdleKeys []OID `json:"idle_keys,omitempty"`
	// Partitioning and Partition are the table's places in a tree of partitions. It may have both.
	Partitioning *Partitioning `json:"partitioning,omitempty"`
	Partition    *Partition    `json:"partition,omitempty"`
	// Security binds the statements that name this table. A partition has its own.
	Security RowSecurity `json:"security,omitzero"`
	// ReplicaIdentity, spelled as in pg_class, ReplicaIndex and ClusterIndex only record what ALTER TABLE has said.
	// The indexes may have been dropped.
	ReplicaIdentity string `json:"replica_identity,omitempty"`
	ReplicaIndex    OID    `json:"replica_index,omitempty"`
	ClusterIndex    OID    `json:"cluster_index,omitempty"`
	// OnCommit is what each commit does to a temporary table.
	OnCommit OnCommit `json:"on_commit,omitempty"`
	// ReadOnly marks a table that only Freshet writes, such as a data stream's copy.
	ReadOnly bool `json:"read_only,omitempty"`
}

// OnCommit is an ON COMMIT clause. The zero value preserves the rows.
type OnCommit string

// The other ON COMMIT clauses.
const (
	DeleteRows OnCommit = "delete"
	DropTable  OnCommit = "drop"
)

func (*Table) kind() Kind { return TableKind }

func (t *Table) clone() Form {
	clone := *t
	clone.Stored, clone.Checks, clone.ForeignKeys = t.cloned(), slices.Clone(t.Checks), slices.Clone(t.ForeignKeys)
	return &clone
}

// Table is nil for any other relation.
func (r *Relation) Table() *Table { return formOf[*Table](r) }

// ForeignKeys are those of a table. Other relations have none.
func (r *Relation) ForeignKeys() []ForeignKey {
	if table := r.Table(); table != nil {
		return table.ForeignKeys
	}
	return nil
}

// OnCommit is that of a table. Other relations stay as they are.
func (r *Relation) OnCommit() OnCommit {
	if table := r.Table(); table != nil {
		return table.OnCommit
	}
	return ""
}

// ReadOnly reports whether the relation is a table that only Freshet writes.
func (r *Relation) ReadOnly() bool { return r.Table() != nil && r.Table().ReadOnly }
