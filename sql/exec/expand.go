package exec

import (
	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

type expand struct {
	run   *run
	input operator
	calls []*setCall
	sizer batchSizer
	scope *eval.Scope

	// pending is the rows of batch that are not yet exhausted. The first has yielded so many rows.
	batch   *types.Batch
	pending types.Selection
	yielded int64

	sources    []int32
	ordinality *types.Vector
	out        *buffer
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

func (b builder) expand(rows operator, n *plan.Expand) operator {
	input := n.Input.Output()
	e := &expand{run: b.run, scope: b.scope, input: rows, out: newBuffer(n.Output())}
	rest := e.out.columns[len(input):]
	for _, call := range n.Calls {
		result, width := types.Row, len(call.Columns)
		if width == 1 {
			result = call.Columns[0].T
		}
		e.calls = append(e.calls, &setCall{
			function: call.Func, call: builtin.Call{Args: typesOf(call.Args), Result: result, Env: b.run.session},
			args: b.scope.CompileList(call.Args, input), columns: rest[:width:width],
		})
		rest = rest[width:]
	}
	if n.Ordinality != nil {
		e.ordinality = rest[0]
	}
	return e
}

func (e *expand) open() error {
	e.pending, e.yielded = nil, 0
	e.sizer.reset()
	return e.input.open()
}

func (e *expand) next() (*types.Batch, error) {
	e.out.reset()
	e.sources = e.sources[:0]
	e.sizer.narrowIfHeavy(e.scope)
	for size := e.sizer.next(); len(e.sources) < size; {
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
		e.out.columns[i].Gather(column, e.sources)
	}
	e.out.len = len(e.sources)
	return e.out.batch(), nil
}

func (e *expand) load() (more bool, err error) {
	if e.batch, err = e.input.next(); e.batch == nil || err != nil {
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
		if e.yielded++; e.ordinality != nil {
			e.ordinality.Append(types.Int(e.yielded))
		}
	}
	for _, call := range e.calls {
		call.pad(len(e.sources))
	}
	if longest < limit {
		e.pending, e.yielded = e.pending[1:], 0
	}
	return e.run.tick(longest)
}

func (e *expand) close() { e.input.close() }

func (c *setCall) start(row int32) (err error) {
	c.generator = nil
	args := make([]types.Value, len(c.values))
	for i, values := range c.values {
		if args[i] = values.Get(int(row)); args[i].IsNull() && !c.function.SeesNull {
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
		if total += n; n == 0 {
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
