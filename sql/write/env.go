package write

import (
	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/longwork"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/lock"
)

// Env is what writes need of the statement that makes them.
type Env interface {
	builtin.Env
	longwork.Tracker
	Txn() *storage.Txn
	Catalog() *catalog.Catalog
	// LockTable waits for a relation's lock, held to the transaction's end, and refreshes Catalog.
	LockTable(table catalog.OID, mode lock.Mode) error
	Role() catalog.OID
	Functions() *builtin.Library
	// Rules binds a table's defaults, checks and indexes.
	Rules(table *catalog.Relation) (*plan.Rules, error)
	// Deferred is the transaction's deferred checks.
	Deferred() *Deferred
	// OnReplica reports whether session_replication_role is replica.
	OnReplica() bool
	// Events is the triggers that the statement has queued, which fire at its end.
	Events() *Events
	// Fire runs a trigger's function, and gives the row that it returns, or NULL.
	Fire(firing *Firing) (types.Value, error)
}
