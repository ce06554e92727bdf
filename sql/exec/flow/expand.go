package flow

import (
	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

type expand struct {
	run   *Run
	input Operator
	calls []*setCall
	sizer BatchSizer
	scope *eval.Scope

	// pending is the rows of batch that are not yet exhausted. The first has yielded so many rows.
	batch   *types.Batch
	pending types.Selection
	yielded int64

	sources    []int32
	ordinality *types.Vector
	out        *Buffer
}

// setCall is one set-returning function, which appends to its own columns of the output.
type setCall struct {
	function  *builtin.Function
	call      builtin.Call
	args      *eval.List
	values    []*types.Vector
	columns   []*types.Vector
	generator builtin.Generator
}

// Expand calls a node's set-returning functions for the rows of an operator.
func (b Builder) Expand(rows Operator, n *plan.Expand) Operator {
	input := n.Input.Output()
	e := &expand{run: b.Run, scope: b.Scope, input: rows, out: NewBuffer(n.Output())}
	rest := e.out.Columns[len(input):]
	for _, call := range n.Calls {
		result, width := types.Row, len(call.Columns)
		if width == 1 {
			result = call.Columns[0].T
		}
		e.calls = append(e.calls, &setCall{
			function: call.Func, call: builtin.Call{Args: TypesOf(call.Args), Result: result, Env: b.Run.Env},
			args: b.Scope.CompileList(call.Args, input), columns: rest[:width:width],
		})
		rest = rest[width:]
	}
	if n.Ordinality != nil {
		e.ordinality = rest[0]
	}
	return e
}

func (e *expand) Open() error {
	e.pending, e.yielded = nil, 0
	e.sizer.Reset()
	return e.input.Open()
}

func (e *expand) Next() (*types.Batch, error) {
	e.out.Reset()
	e.sources = e.sources[:0]
	e.sizer.narrowIfHeavy(e.scope)
	for size := e.sizer.Next(); len(e.sources) < size; {
		if len(e.pending) == 0 {
			if len(e.sources) > 0 {
				break
			}
			if more, err := e.load(); !more {
				return nil, err
			}
		}
		if err := e.generate(size - len(e.sources)); err != nil {
			return nil, err
		}
	}
	for i, column := range e.batch.Columns {
		e.out.Columns[i].Gather(column, e.sources)
	}
	e.out.Len = len(e.sources)
	return e.out.Batch(), nil
}

func (e *expand) load() (more bool, err error) {
	e.batch, err = e.input.Next()
	if e.batch == nil || err != nil {
		return false, err
	}
	for _, call := range e.calls {
		if call.values, err = call.args.Eval(e.batch); err != nil {
			return false, err
		}
	}
	e.pending = e.batch.Rows
	return true, nil
}

// generate yields up to limit more rows for the first pending one.
func (e *expand) generate(limit int) error {
	row, longest := e.pending[0], 0
	for _, call := range e.calls {
		if e.yielded == 0 {
			if err := call.start(row); err != nil {
				return err
			}
		}
		n, err := call.generate(limit)
		if err != nil {
			return err
		}
		longest = max(longest, n)
	}
	for range longest {
		e.sources = append(e.sources, row)
		e.yielded++
		if e.ordinality != nil {
			e.ordinality.Append(types.Int(e.yielded))
		}
	}
	for _, call := range e.calls {
		call.pad(len(e.sources))
	}
	if longest < limit {
		e.pending, e.yielded = e.pending[1:], 0
	}
	return e.run.Tick(longest)
}

func (e *expand) Close() { e.input.Close() }

func (c *setCall) start(row int32) (err error) {
	c.generator = nil
	args := make([]types.Value, len(c.values))
	for i, values := range c.values {
		args[i] = values.Get(int(row))
		if args[i].IsNull() && !c.function.SeesNull {
			return nil
		}
	}
	c.generator, err = c.function.Rows(&c.call, args)
	return err
}

// generate appends limit rows, or fewer if the function has no more.
func (c *setCall) generate(limit int) (int, error) {
	total := 0
	for c.generator != nil && total < limit {
		n, err := c.generator(c.columns, limit-total)
		if err != nil {
			return 0, err
		}
		total += n
		if n == 0 {
			c.generator = nil
		}
	}
	return total, nil
}

func (c *setCall) pad(length int) {
	for _, column := range c.columns {
		for column.Len() < length {
			column.Append(types.Null)
		}
	}
}
