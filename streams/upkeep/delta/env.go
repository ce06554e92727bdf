package delta

import (
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/storage"
)

// Env is what a circuit needs of a statement.
type Env interface {
	Txn() *storage.Txn
	Compile(root plan.Node) (*run.Program, error)
}
