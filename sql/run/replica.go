package run

import (
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/write"
)

// Replica writes the changes that another database has made, with no plan between them and the table.
type Replica = write.Replica

// NewReplica makes one for a table that the caller has locked. It may serve the frame's later transactions for as
// long as the catalog stays the same. No privilege is checked, and the table may be read-only.
func (f *Frame) NewReplica(table *catalog.Relation, identity []int) (*Replica, error) {
	return write.NewReplica(f, table, identity)
}
