package upkeep

import (
	"context"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/longwork"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/storage/lock"
	"github.com/freshetdb/freshet/streams/delta"
	"github.com/freshetdb/freshet/streams/follow"
)

// Env is what keeping a result up to date needs of a statement.
type Env interface {
	follow.Env
	delta.Env
	longwork.Tracker
	Context() context.Context
	Notice(notice *pgerr.Error)
	LockTable(table catalog.OID, mode lock.Mode) error
	DDL() run.DDL
	AsWorker(database, role catalog.OID, work func() error) error
}
