package follow

import (
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/storage"
)

// Env is what binding and running a consumer's query need of a statement.
type Env interface {
	Txn() *storage.Txn
	Draft() *catalog.Draft
	Role() catalog.OID
	Bind(query catalog.Text) (*plan.Statement, error)
}

// Engine is what background work sees of the database.
type Engine interface {
	Store() *storage.Store
	// Catalog is the latest committed catalog.
	Catalog() *catalog.Catalog
	// NewWorker makes a runner that no client is attached to.
	NewWorker(database, role catalog.OID, settings map[string]string) (*run.Runner, error)
}
