package write

import (
	"context"
	"errors"
	"slices"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage/lock"
)

// Register adds the functions that work on sequences and locks.
func Register(registry *plug.Registry) {
	registry.Functions.Add(slices.Concat(sequenceFunctions(), advisoryFunctions())...)
}

type advisoryCall func(session plug.Session, tag lock.Tag, mode lock.Mode) (types.Value, error)

var void = types.Of("")

func advisoryFunctions() []builtin.Function {
	functions := []builtin.Function{{
		Name: "pg_advisory_unlock_all", Result: types.Void, Volatility: builtin.Volatile,
		Scalar: builtin.OnValues(func(call *builtin.Call, _ []types.Value) (types.Value, error) {
			plug.SessionOf(call).Txn().Owner().ReleaseAllSession()
			return void, nil
		}),
	}, {
		Name: "pg_blocking_pids", Args: []*types.Type{types.Int4}, Result: types.Int4.Array, Volatility: builtin.Volatile,
		Scalar: builtin.OnValues(blockingPIDs),
	}}
	return slices.Concat(functions,
		advisoryFamily("pg_advisory_lock", types.Void, acquire((*lock.Owner).AcquireSession, lock.Block)),
		advisoryFamily("pg_advisory_xact_lock", types.Void, acquire((*lock.Owner).Acquire, lock.Block)),
		advisoryFamily("pg_try_advisory_lock", types.Bool, acquire((*lock.Owner).AcquireSession, lock.NoWait)),
		advisoryFamily("pg_try_advisory_xact_lock", types.Bool, acquire((*lock.Owner).Acquire, lock.NoWait)),
		advisoryFamily("pg_advisory_unlock", types.Bool, unlock),
	)
}

func blockingPIDs(call *builtin.Call, args []types.Value) (types.Value, error) {
	var pids []types.Value
	for _, pid := range plug.SessionOf(call).Txn().Store().Locks().Blockers(args[0].Int()) {
		pids = append(pids, types.Int(pid))
	}
	return types.Of(types.NewArray(types.Int4, pids)), nil
}

// advisoryFamily declares a function in its exclusive and shared forms, on one key and on two.
func advisoryFamily(name string, result *types.Type, do advisoryCall) (functions []builtin.Function) {
	for _, mode := range []lock.Mode{lock.Exclusive, lock.Share} {
		scalar := builtin.OnValues(func(call *builtin.Call, args []types.Value) (types.Value, error) {
			session := plug.SessionOf(call)
			return do(session, advisoryTag(session, args), mode)
		})
		for _, args := range [][]*types.Type{{types.Int8}, {types.Int4, types.Int4}} {
			functions = append(functions, builtin.Function{Name: name, Args: args, Result: result, Volatility: builtin.Volatile, Scalar: scalar})
		}
		name += "_shared"
	}
	return functions
}

// advisoryTag keeps databases apart, and also the one-key form from the two-key form.
func advisoryTag(session plug.Session, keys []types.Value) lock.Tag {
	tag := lock.Tag{Kind: lock.KindAdvisory, A: uint64(len(keys))<<32 | uint64(session.Path().Database), B: uint64(keys[0].Int())}
	if len(keys) == 2 {
		tag.B = tag.B<<32 | uint64(uint32(keys[1].Int()))
	}
	return tag
}

func acquire(method func(*lock.Owner, context.Context, lock.Tag, lock.Mode, lock.Wait) error, wait lock.Wait) advisoryCall {
	return func(session plug.Session, tag lock.Tag, mode lock.Mode) (types.Value, error) {
		err := method(session.Txn().Owner(), session.Context(), tag, mode, wait)
		switch {
		case wait == lock.Block:
			return void, Error(err)
		case errors.Is(err, lock.ErrNotAvailable):
			return types.Of(false), nil
		}
		return types.Of(true), Error(err)
	}
}

func unlock(session plug.Session, tag lock.Tag, mode lock.Mode) (types.Value, error) {
	held := session.Txn().Owner().ReleaseSession(tag, mode)
	if !held {
		session.Notice(pgerr.New(pgerr.Warning, "you don't own a lock of type %s", mode))
	}
	return types.Of(held), nil
}
