package bind

import (
	"context"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage/lock"
)

// Resolver is what the binder needs to give names and constants their meaning.
type Resolver interface {
	types.Env
	// Context ends when the statement is cancelled.
	Context() context.Context
	// Catalog is the committed catalog as of the last lock taken, plus this transaction's DDL.
	Catalog() *catalog.Catalog
	// LockTable waits for a relation's lock, held to the transaction's end, and refreshes Catalog.
	LockTable(table catalog.OID, mode lock.Mode) error
	Role() catalog.OID
	// RefusesPolicies reports whether row_security is off.
	RefusesPolicies() bool
	Path() catalog.Path
	Functions() *builtin.Library
	// Rules is this package's [Rules], cached.
	Rules(table *catalog.Relation) (*plan.Rules, error)

	// ScanOf describes a read of a relation whose rows are not stored here.
	ScanOf(table *catalog.Relation) (plan.Request, error)
	// Transition finds a transition table of the trigger whose function is running, or gives nil.
	Transition(name string) (*catalog.Relation, plan.Request)
	// CurrentRow describes a read of the row that a cursor is on, given the cursor's name.
	CurrentRow() plan.Request
	// ChangesOf describes a CHANGES clause. ends has AT and, if given, END.
	ChangesOf(table *catalog.Relation, mode plan.ChangesMode, ends []plan.Moment) (plan.Request, error)
}
