package eval

import (
	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// function applies a scalar function to vectors, and keeps NULLs away from one that is strict.
type function struct {
	kernel   builtin.Kernel
	seesNull bool
	known    types.Selection
	out      *types.Vector
	meter    meter
	// costly says that a row may take much memory or time, however small its arguments are.
	costly bool
}

func (c *compiler) function(f *builtin.Function, args []*types.Type, result *types.Type) function {
	switch f.Volatility {
	case builtin.Immutable:
	case builtin.Volatile:
		c.varies(perRow)
	default:
		c.varies(perBatch)
	}
	program := c.scope.program
	kernel := f.Scalar(&builtin.Call{Args: args, Result: result, Env: program.env, Indexed: program.indexed})
	costly := result.CanBeLarge() || f.Costly
	return function{
		kernel: kernel, seesNull: f.SeesNull, out: types.NewVector(result), meter: meter{program: c.scope.program},
		costly: costly,
	}
}

func (f *function) apply(args []*types.Vector, rows types.Selection) (*types.Vector, error) {
	f.meter.reset(f.out, rows)
	if !f.seesNull {
		known := WithoutNulls(args, rows, &f.known)
		if len(known) < len(rows) {
			mark(f.out.Nulls, rows, true)
			mark(f.out.Nulls, known, false)
		}
		rows = known
		if len(rows) == 0 {
			return f.out, nil
		}
	}
	if f.costly || anyHeavy(args, rows) {
		return f.out, f.meter.rowByRow(rows, f.out, func(one types.Selection) error {
			return f.kernel(args, one, f.out)
		})
	}
	if err := f.kernel(args, rows, f.out); err != nil {
		return nil, err
	}
	return f.out, f.meter.holdBatch(rows, f.out)
}

type call struct {
	function
	args   []Node
	values []*types.Vector
	// direct is the comparison that a filter may make without the kernel, or zero.
	direct builtin.Comparison
	// repeats is nil if the call cannot gain from codes.
	repeats *repeats
}

func (c *compiler) call(f *builtin.Function, args []Node, argTypes []*types.Type, result *types.Type) Node {
	node := &call{function: c.function(f, argTypes, result), args: args, values: make([]*types.Vector, len(args))}
	if f.Comparison != 0 && comparesDirectly(argTypes[0], argTypes[1]) {
		node.direct = f.Comparison
	} else if f.Volatility != builtin.Volatile {
		node.repeats = repeatsOf(args, argTypes)
	}
	return node
}

// fused gives a call as it is, or one that does its work and that of its only argument together.
func fused(e *plan.Call) *plan.Call {
	if len(e.Args) != 1 {
		return e
	}
	if inner, ok := e.Args[0].(*plan.Call); ok {
		if both := builtin.Fused(e.Func, inner.Func); both != nil {
			return &plan.Call{Func: both, Args: inner.Args, T: e.T}
		}
	}
	return e
}

func (c *call) Eval(input []*types.Vector, rows types.Selection) (*types.Vector, error) {
	if err := evalAll(c.args, input, rows, c.values); err != nil {
		return nil, err
	}
	if c.repeats.suits(c.values, rows) {
		return c.repeats.apply(&c.function, c.values, rows)
	}
	return c.apply(c.values, rows)
}

func (c *compiler) cast(e *plan.Cast) Node {
	node, from := c.compile(e.Arg), e.Arg.Type()
	switch {
	case e.Convert != nil:
		node = c.call(e.Convert, []Node{node}, []*types.Type{from}, e.T)
	case from != e.T:
		node = &relabel{arg: node, typ: e.T}
	}
	if e.Fit != nil {
		node = c.call(e.Fit, []Node{node}, []*types.Type{e.T}, e.T)
	}
	return node
}

// relabel shows its argument's values as another type's, without copying them.
type relabel struct {
	arg Node
	typ *types.Type
	out types.Vector
}

func (r *relabel) Eval(input []*types.Vector, rows types.Selection) (*types.Vector, error) {
	values, err := r.arg.Eval(input, rows)
	if err != nil {
		return nil, err
	}
	r.out = *values
	r.out.Type = r.typ
	return &r.out, nil
}

// same is IS NOT DISTINCT FROM.
type same struct{ *call }

func (c *compiler) same(e *plan.Same) Node {
	args := []plan.Expr{e.Left, e.Right}
	equal := c.call(e.Equal, c.compileAll(args), typesOf(args), types.Bool).(*call)
	equal.repeats = nil // the result is changed in place
	return same{equal}
}

func (s same) Eval(input []*types.Vector, rows types.Selection) (*types.Vector, error) {
	out, err := s.call.Eval(input, rows)
	if err != nil {
		return nil, err
	}
	truth := types.Data[bool](out)
	for _, i := range rows {
		if out.Nulls[i] {
			out.Nulls[i], truth[i] = false, s.values[0].Nulls[i] && s.values[1].Nulls[i]
		}
	}
	return out, nil
}

// rowwise computes a value from its arguments' values, a row at a time. An argument that is absent
// is NULL. compute must not keep args.
type rowwise struct {
	args    []Node
	compute func(args []types.Value) (types.Value, error)
	vectors []*types.Vector
	values  []types.Value
	out     *types.Vector
	meter   meter
}

func (c *compiler) rowwise(
	args []plan.Expr, result *types.Type, compute func([]types.Value) (types.Value, error),
) Node {
	return &rowwise{
		args: c.compileAll(args), compute: compute, out: types.NewVector(result),
		meter:   meter{program: c.scope.program},
		vectors: make([]*types.Vector, len(args)), values: make([]types.Value, len(args)),
	}
}

func (r *rowwise) Eval(input []*types.Vector, rows types.Selection) (_ *types.Vector, err error) {
	for n, arg := range r.args {
		switch arg := arg.(type) {
		case nil:
		case *uniform: // A long list of constants needs no vectors.
			r.values[n], err = arg.source.current()
		default:
			r.vectors[n], err = arg.Eval(input, rows)
		}
		if err != nil {
			return nil, err
		}
	}
	r.meter.reset(r.out, rows)
	return r.out, r.meter.rowByRow(rows, r.out, func(one types.Selection) error {
		for n, vector := range r.vectors {
			if vector != nil {
				r.values[n] = vector.Get(int(one[0]))
			}
		}
		value, err := r.compute(r.values)
		r.out.Set(int(one[0]), value)
		return err
	})
}
