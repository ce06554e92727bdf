package eval

import (
	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// deferring is a call whose last arguments are computed only for the rows in which the function asks for them.
type deferring struct {
	*call
	allArgs []Node
	input   []*types.Vector
}

func (c *compiler) deferring(e *plan.Call) Node {
	node, asking := &deferring{allArgs: c.compileAll(e.Args)}, *e.Func
	asking.Scalar = func(call *builtin.Call) builtin.Kernel {
		call.Deferred = node.argument
		return e.Func.Scalar(call)
	}
	eager := node.allArgs[:len(e.Args)-e.Func.Deferred]
	node.call = &call{
		function: c.function(&asking, typesOf(e.Args), e.T), args: eager, values: make([]*types.Vector, len(eager)),
	}
	return node
}

func (d *deferring) Eval(input []*types.Vector, rows types.Selection) (*types.Vector, error) {
	d.input = input
	return d.call.Eval(input, rows)
}

func (d *deferring) argument(n int, row int32) (types.Value, error) {
	values, err := d.allArgs[n].Eval(d.input, types.Selection{row})
	if err != nil {
		return types.Null, err
	}
	return values.Get(int(row)), nil
}
