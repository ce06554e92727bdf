package run

import (
	"github.com/freshetdb/freshet/sql/bind"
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
		return builtin.OnValues((&sqlCall{caller: f, function: function.ID}).run)
	}
	return f.runner.shared.Features.hosted[function].ScalarIn(f)
}

// HostRows implements [builtin.Env].
func (f *Frame) HostRows(function *builtin.Function) builtin.RowSource {
	return f.runner.shared.Features.hosted[function].RowsIn(f)
}

// sqlCall runs the body of a user's function for one place in a plan, as a statement inside the
// caller's. The body is bound at the first call, so a recursive function unfolds only as far as it runs.
type sqlCall struct {
	caller   *Frame
	function catalog.OID

	body *Program
	// memo and meaning are what the body was bound under.
	memo    catalog.Memo
	meaning meaning
}

func (c *sqlCall) run(_ *builtin.Call, args []types.Value) (types.Value, error) {
	if err := c.prepare(); err != nil {
		return types.Null, err
	}
	if err := c.body.Open(args); err != nil {
		return types.Null, err
	}
	defer c.body.Close()
	batch, err := c.body.Next()
	if batch == nil || err != nil {
		return types.Null, err
	}
	return batch.Columns[0].Get(int(batch.Rows[0])), nil
}

func (c *sqlCall) prepare() error {
	f := c.caller
	if c.meaning == f.meaning() && f.Draft().Holds(&c.memo) {
		return nil
	}
	memo, err := f.Draft().Remember(c.compile)
	if err == nil {
		c.memo, c.meaning = memo, f.meaning()
	}
	return err
}

func (c *sqlCall) compile() error {
	root, err := bind.FunctionBodyOf(c.caller, c.function)
	if err != nil {
		return err
	}
	c.body, err = c.caller.Compile(root)
	return err
}
