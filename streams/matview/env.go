package matview

import (
	"github.com/freshetdb/freshet/streams/object"
	"github.com/freshetdb/freshet/streams/upkeep"
)

// Env is what defining and filling a view need of a statement.
type Env interface {
	object.Env
	upkeep.Env
}
