// Package advisory has the functions that take, release and look at advisory locks.
package advisory

import (
	"context"
	"errors"
	"slices"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/write"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/lock"
)

// Env is what the functions need of the statement that calls them.
type Env interface {
	Context() context.Context
	Txn() *storage.Txn
	Path() catalog.Path
	Notice(notice *pgerr.Error)
}

type lockCall func(env Env, tag lock.Tag, mode lock.Mode) (types.Value, error)

var void = types.Of("")

// Register adds the functions.
func Register(registry *plug.Registry) {
	registry.AddFunctions(
		declare("pg_advisory_unlock_all", types.Void, unlockAll),
		declare("pg_blocking_pids", types.Int4.Array, blockingPIDs, types.Int4),
	)
	registry.AddFunctions(slices.Concat(
		family("pg_advisory_lock", types.Void, acquire((*lock.Owner).AcquireSession, lock.Block)),
		family("pg_advisory_xact_lock", types.Void, acquire((*lock.Owner).Acquire, lock.Block)),
		family("pg_try_advisory_lock", types.Bool, acquire((*lock.Owner).AcquireSession, lock.NoWait)),
		family("pg_try_advisory_xact_lock", types.Bool, acquire((*lock.Owner).Acquire, lock.NoWait)),
		family("pg_advisory_unlock", types.Bool, unlock),
	)...)
}

type computation func(env Env, args []types.Value) (types.Value, error)

func declare(name string, result *types.Type, compute computation, args ...*types.Type) run.Function {
	return run.Function{
		Function: builtin.Function{Name: name, Args: args, Result: result, Volatility: builtin.Volatile},
		ScalarIn: run.OnValues(func(f *run.Frame, args []types.Value) (types.Value, error) { return compute(f, args) }),
	}
}

// family declares a function in its exclusive and shared forms, on one key and on two.
func family(name string, result *types.Type, do lockCall) (functions []run.Function) {
	for _, mode := range []lock.Mode{lock.Exclusive, lock.Share} {
		compute := func(env Env, keys []types.Value) (types.Value, error) { return do(env, tagOf(env, keys), mode) }
		functions = append(functions,
			declare(name, result, compute, types.Int8), declare(name, result, compute, types.Int4, types.Int4))
		name += "_shared"
	}
	return functions
}

func unlockAll(env Env, _ []types.Value) (types.Value, error) {
	env.Txn().Owner().ReleaseAllSession()
	return void, nil
}

func blockingPIDs(env Env, args []types.Value) (types.Value, error) {
	var pids []types.Value
	for _, pid := range env.Txn().Store().Locks().Blockers(args[0].Int()) {
		pids = append(pids, types.Int(pid))
	}
	return types.Of(types.NewArray(types.Int4, pids)), nil
}

// tagOf keeps databases apart, and also the one-key form from the two-key form.
func tagOf(env Env, keys []types.Value) lock.Tag {
	tag := lock.Tag{
		Kind: lock.KindAdvisory, A: uint64(len(keys))<<32 | uint64(env.Path().Database), B: uint64(keys[0].Int()),
	}
	if len(keys) == 2 {
		tag.B = tag.B<<32 | uint64(uint32(keys[1].Int()))
	}
	return tag
}

func acquire(method func(*lock.Owner, context.Context, lock.Tag, lock.Mode, lock.Wait) error, wait lock.Wait) lockCall {
	return func(env Env, tag lock.Tag, mode lock.Mode) (types.Value, error) {
		err := method(env.Txn().Owner(), env.Context(), tag, mode, wait)
		switch {
		case wait == lock.Block:
			return void, write.Error(err)
		case errors.Is(err, lock.ErrNotAvailable):
			return types.Of(false), nil
		}
		return types.Of(true), write.Error(err)
	}
}

func unlock(env Env, tag lock.Tag, mode lock.Mode) (types.Value, error) {
	held := env.Txn().Owner().ReleaseSession(tag, mode)
	if !held {
		env.Notice(pgerr.New(pgerr.Warning, "you don't own a lock of type %s", mode))
	}
	return types.Of(held), nil
}
