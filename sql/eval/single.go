package eval

import (
	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// Single is an expression over parameters alone, for those who compute one value at a time, such as a routine.
// It calls the same kernels as an [Expr], without the work that pays off only over many rows.
type Single struct {
	scope *Scope
	// The params are filled first. Then each step comes after those of its arguments, and the last leaves the result.
	params []singleParam
	steps  []singleStep
	result *types.Vector
}

type singleParam struct {
	index int
	out   *types.Vector
	// integer is out's one value, if that is an int64.
	integer *int64
}

// singleStep is a call whose result is too small to need a meter, or else a whole node, whose result goes into a slot.
type singleStep struct {
	kernel   builtin.Kernel
	seesNull bool
	args     []*types.Vector
	out      *types.Vector

	node Node
	slot **types.Vector
}

// CompileSingle prepares an expression that has no columns or subqueries.
func CompileSingle(env builtin.Env, e plan.Expr) *Single {
	s := &Single{scope: NewScope(env)}
	s.add(&compiler{scope: s.scope}, e, &s.result)
	return s
}

var oneRow = types.All(1)

// Eval computes the expression into result.
func (s *Single) Eval(params []types.Value, result *types.Value) error {
	s.scope.Start(params)
	for i := range s.params {
		if p := &s.params[i]; p.integer != nil {
			p.out.Nulls[0], *p.integer = params[p.index].IsNull(), params[p.index].Int()
		} else {
			p.out.Set(0, params[p.index])
		}
	}
	for i := range s.steps {
		var err error
		if step := &s.steps[i]; step.node != nil {
			*step.slot, err = step.node.Eval(nil, oneRow)
		} else if step.out.Nulls[0] = step.isNull(); !step.out.Nulls[0] {
			err = step.kernel(step.args, oneRow, step.out)
		}
		if err != nil {
			return err
		}
	}
	s.result.GetInto(result, 0)
	return nil
}

func (s *singleStep) isNull() bool {
	for _, arg := range s.args {
		if arg.Nulls[0] {
			return !s.seesNull
		}
	}
	return false
}

// add sees to it that a slot will point at the value of an expression.
func (s *Single) add(c *compiler, e plan.Expr, slot **types.Vector) {
	switch e := e.(type) {
	case *plan.Const:
		*slot = vectorOf(e.T, e.Value)
		return
	case *plan.Param:
		*slot = s.param(e)
		return
	case *plan.Call:
		if !e.Func.Costly && e.Func.Deferred == 0 && !e.T.CanBeLarge() {
			*slot = s.call(c, e.Func, e.Args, e.T)
			return
		}
	case *plan.Cast:
		if e.Convert != nil && e.Fit == nil && !e.T.CanBeLarge() {
			*slot = s.call(c, e.Convert, []plan.Expr{e.Arg}, e.T)
			return
		}
	}
	s.steps = append(s.steps, singleStep{node: c.compile(e), slot: slot})
}

func vectorOf(t *types.Type, value types.Value) *types.Vector {
	vector := types.NewVector(t)
	vector.Append(value)
	return vector
}

func (s *Single) param(e *plan.Param) *types.Vector {
	p := singleParam{index: e.Index, out: vectorOf(e.T, types.Null)}
	if e.T.Rep == types.RepInt {
		p.integer = &types.Data[int64](p.out)[0]
	}
	s.params = append(s.params, p)
	return p.out
}

func (s *Single) call(c *compiler, f *builtin.Function, args []plan.Expr, result *types.Type) *types.Vector {
	function := c.function(f, typesOf(args), result)
	function.out.Reset(1)
	values := make([]*types.Vector, len(args))
	for i, arg := range args {
		s.add(c, arg, &values[i])
	}
	s.steps = append(s.steps,
		singleStep{kernel: function.kernel, seesNull: function.seesNull, args: values, out: function.out})
	return function.out
}
