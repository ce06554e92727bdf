package upkeep

import (
	"context"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/longwork"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/storage/lock"
	"github.com/freshetdb/freshet/streams/follow"
)

// Env is what keeping a table up to date needs of a statement.
type Env interface {
	follow.Env
	longwork.Tracker
	Context() context.Context
	DDL() run.DDL
	LockTable(table catalog.OID, mode lock.Mode) error
	Compile(root plan.Node) (*run.Program, error)
}
