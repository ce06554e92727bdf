package builtin

import (
	"context"

	"github.com/freshetdb/freshet/sql/types"
)

// Interruption tells why the running statement must stop, or gives nil. A function whose work can
// far outgrow the size of its arguments asks it as it goes. It is safe for concurrent use.
type Interruption func() error

// InterruptionOf asks whichever statement env is running at the time.
func InterruptionOf(env Env) Interruption {
	return func() error {
		if ctx := env.Context(); ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return nil
	}
}

// interruptible is Binary for a function that asks whether to stop.
func interruptible[A, B, R types.Native](f func(stop Interruption, a A, b B) (R, error)) Scalar {
	return PerCall(func(call *Call) Scalar {
		stop := InterruptionOf(call.Env)
		return Binary(func(a A, b B) (R, error) { return f(stop, a, b) })
	})
}
