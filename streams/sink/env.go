package sink

import (
	"context"

	"github.com/freshetdb/freshet/streams/object"
)

// Env is what defining a sink or a credential needs of a statement.
type Env interface {
	object.Env
	Context() context.Context
}
