package mirror

import (
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage/lock"
	"github.com/freshetdb/freshet/streams/object"
	"github.com/freshetdb/freshet/streams/upkeep"
)

// Env is what the procedures and views need of a statement.
type Env interface {
	object.Env
	upkeep.Env
	types.Env
	Relation(name []string, mode lock.Mode, need catalog.Privilege) (*catalog.Relation, error)
}
