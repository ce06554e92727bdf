package tracking

import (
	"context"
	"time"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/lock"
)

// Env is what change tracking needs of a statement.
type Env interface {
	Context() context.Context
	Txn() *storage.Txn
	Catalog() *catalog.Catalog
	Draft() *catalog.Draft
	DDL() run.DDL
	Role() catalog.OID
	Now() time.Time
	Notice(notice *pgerr.Error)
	LockTable(table catalog.OID, mode lock.Mode) error
	Relation(name []string, mode lock.Mode, need catalog.Privilege) (*catalog.Relation, error)
	Bind(query catalog.Text) (*plan.Statement, error)
	Compile(root plan.Node) (*run.Program, error)
}
