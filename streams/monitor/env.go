package monitor

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage/lock"
	"github.com/freshetdb/freshet/streams/follow"
	"github.com/freshetdb/freshet/streams/object"
	"github.com/freshetdb/freshet/streams/upkeep"
)

// Env is what defining and running a stream need of a statement.
type Env interface {
	object.Env
	follow.Env
	upkeep.Env
	Outline(query catalog.Text) (*plan.Statement, error)
	Relation(name []string, mode lock.Mode, need catalog.Privilege) (*catalog.Relation, error)
	Freeze(query *pg.Node) (catalog.Text, *plan.Statement, error)
	Compile(root plan.Node) (*run.Program, error)
	Exec(text string, params ...*plan.Const) ([][]types.Value, error)
}
