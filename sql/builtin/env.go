package builtin

import (
	"context"
	"time"

	"github.com/freshetdb/freshet/sql/types"
)

// Env is what a function sees of the statement that calls it.
type Env interface {
	types.Env
	// Context ends when the statement is cancelled; its cause is the error to report.
	Context() context.Context
	// StatementStart is when the client's present message arrived.
	StatementStart() time.Time
	// Random is the generator that setseed makes repeatable.
	Random() *Random

	// Conform checks a value, which may be NULL, against the domains in its type.
	Conform(t *types.Type, value types.Value) error
	// HostScalar and HostRows implement the functions that need more than an Env, such as those that
	// read the catalog, and those that users have written.
	HostScalar(function *Function) Scalar
	HostRows(function *Function) RowSource
}

// HostedScalar leaves the implementation of a function to [Env.HostScalar].
func HostedScalar(function *Function) Scalar {
	return func(call *Call) Kernel { return call.Env.HostScalar(function)(call) }
}

// HostedRows leaves the implementation of a function to [Env.HostRows].
func HostedRows(function *Function) RowSource {
	return func(call *Call, args []types.Value) (Generator, error) {
		return call.Env.HostRows(function)(call, args)
	}
}
