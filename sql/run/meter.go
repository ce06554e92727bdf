package run

import (
	"time"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/syntax"
)

// Meter counts the statements that clients have run to their end. Any goroutine may use it.
type Meter interface {
	// Watches reports whether a database's statements are wanted.
	Watches(cat *catalog.Catalog, database catalog.OID) bool
	Add(Record)
}

// Record is one run of a statement. Source holds only for the length of the call.
type Record struct {
	Role, Database catalog.OID
	Source         *syntax.Source
	Rows           int64
	Elapsed        time.Duration
	End            time.Time
}

// Source is nil if the statement is empty.
func (st *Statement) Source() *syntax.Source { return st.source }
