package run

import (
	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/types"
)

// Function is a function that needs the frame of the statement that calls it. One of ScalarIn and
// RowsIn stands in for the declaration's own implementation.
type Function struct {
	builtin.Function
	ScalarIn func(f *Frame) builtin.Scalar
	RowsIn   func(f *Frame) builtin.RowSource
}

// OnValues implements a scalar function row by row.
func OnValues(compute func(f *Frame, args []types.Value) (types.Value, error)) func(*Frame) builtin.Scalar {
	return func(f *Frame) builtin.Scalar {
		return builtin.OnValues(func(_ *builtin.Call, args []types.Value) (types.Value, error) {
			return compute(f, args)
		})
	}
}

// OnRows implements a set-returning function that makes all its rows at once.
func OnRows(compute func(f *Frame, args []types.Value) ([][]types.Value, error)) func(*Frame) builtin.RowSource {
	return func(f *Frame) builtin.RowSource {
		return func(_ *builtin.Call, args []types.Value) (builtin.Generator, error) {
			rows, err := compute(f, args)
			return builtin.Listed(rows), err
		}
	}
}

// AddFunctions declares functions that need a frame. Add the others to Functions.
func (features *Features) AddFunctions(functions ...Function) {
	for _, function := range functions {
		declared := &function.Function
		if function.RowsIn != nil {
			declared.Rows = builtin.HostedRows(declared)
		} else {
			declared.Scalar = builtin.HostedScalar(declared)
		}
		features.hosted[declared] = function
		features.Functions.Add(*declared)
	}
}

// HostScalar implements [builtin.Env].
func (f *Frame) HostScalar(function *builtin.Function) builtin.Scalar {
	if function.ID != 0 {
		return f.runner.Routines().Scalar(f, function)
	}
	return f.runner.shared.Features.hosted[function].ScalarIn(f)
}

// HostRows implements [builtin.Env].
func (f *Frame) HostRows(function *builtin.Function) builtin.RowSource {
	if function.ID != 0 {
		return f.runner.Routines().Rows(f, function)
	}
	return f.runner.shared.Features.hosted[function].RowsIn(f)
}

// Routines runs users' routines for one runner. Each function is as the binder has declared it for one call.
type Routines interface {
	Scalar(f *Frame, function *builtin.Function) builtin.Scalar
	Rows(f *Frame, function *builtin.Function) builtin.RowSource
	// Call gives a procedure's outputs as a row value.
	Call(f *Frame, procedure *builtin.Function, args []types.Value) (types.Value, error)
	// Check finds the mistakes in a body that need no call to show.
	Check(f *Frame, routine *catalog.Routine) error
	// Forget lets go of all compiled bodies.
	Forget()
}

// Routines are made at their first use.
func (r *Runner) Routines() Routines {
	if r.plans.routines == nil {
		r.plans.routines = r.shared.Features.NewRoutines()
	}
	return r.plans.routines
}

// CheckRoutine is [Routines.Check].
func (f *Frame) CheckRoutine(routine *catalog.Routine) error {
	return f.runner.Routines().Check(f, routine)
}
