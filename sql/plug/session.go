// Package plug is where features plug into SQL. It has what they see of a session, and what they
// can register: statement handlers, table sources, functions and observers of DDL.
package plug

import (
	"context"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/segment"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/lock"
)

// Session is a client's or a background worker's session, seen from inside a transaction. The
// value stays the same for the session's life, and is used by one goroutine at a time.
type Session interface {
	types.Env
	Tracker
	Registry() *Registry
	// Locals holds what features keep for the session; see [Local].
	Locals() *Locals

	// Context ends when the statement is cancelled; its cause is the error to report.
	Context() context.Context
	Txn() *storage.Txn
	// Segments is the column cache, or nil if the session is not to use it.
	Segments() *segment.Cache
	// InBlock reports whether the transaction may hold other statements than the present one.
	InBlock() bool
	// VacateDatabase makes sure that no other session is in a database, ending them if force is
	// set, and keeps new ones out until the transaction ends.
	VacateDatabase(database catalog.OID, force bool) error
	// Catalog is the committed catalog as of the last lock taken, plus this transaction's DDL.
	Catalog() *catalog.Catalog
	// Draft records this transaction's DDL.
	Draft() *catalog.Draft
	// LockTable waits for a relation's lock, held to the transaction's end, and refreshes Catalog.
	LockTable(table catalog.OID, mode lock.Mode) error

	// Role is current_user.
	Role() catalog.OID
	// Path is the current database and the schemas in which unqualified names are sought.
	Path() catalog.Path
	Notice(notice *pgerr.Error)

	// Relation resolves a name, locks the relation, and checks that the role has these privileges.
	Relation(name []string, mode lock.Mode, need catalog.Privilege) (*catalog.Relation, error)
	// Freeze checks a query, privileges included, and returns it in the form to store.
	Freeze(query *pg.Node) (catalog.Text, *plan.Statement, error)
	// Bind binds a stored query with the session's rights, and takes its table locks.
	Bind(query catalog.Text) (*plan.Statement, error)
	// Rules binds a table's defaults, checks and indexes, once for each descriptor.
	Rules(table *catalog.Relation) (*plan.Rules, error)
	// Compile optimises a tree and sets it up to run, in this transaction or a later one.
	Compile(root plan.Node) (Program, error)
	// Memory opens an empty share of the queries' memory, which the caller must Release.
	Memory() Memory
	// Exec runs a statement within the current transaction and returns all its rows.
	Exec(sql string, params ...*plan.Const) ([][]types.Value, error)
}

// SessionOf is the session in which a function is called.
func SessionOf(call *builtin.Call) Session { return call.Env.(Session) }

// Engine is what background work sees of the database.
type Engine interface {
	Store() *storage.Store
	// Catalog is the latest committed catalog.
	Catalog() *catalog.Catalog
	// NewWorker opens a session that no client is attached to.
	NewWorker(database, role catalog.OID, settings map[string]string) (Worker, error)
}

// Worker is a background session.
type Worker interface {
	Tracker
	// Transact runs work in a transaction, and commits unless it fails.
	Transact(ctx context.Context, isolation storage.Isolation, work func(Session) error) error
	Close()
}
