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
	node  Node
}

// CompileSingle prepares an expression that has no columns or subqueries.
func CompileSingle(env builtin.Env, e plan.Expr) *Single {
	c := compiler{scope: NewScope(env)}
	return &Single{scope: c.scope, node: c.single(e)}
}

var oneRow = types.All(1)

// Eval computes the expression into result.
func (s *Single) Eval(params []types.Value, result *types.Value) error {
	s.scope.Start(params)
	values, err := s.node.Eval(nil, oneRow)
	if err == nil {
		values.GetInto(result, 0)
	}
	return err
}

func (c *compiler) single(e plan.Expr) Node {
	switch e := e.(type) {
	case *plan.Const:
		return &fixed{vectorOf(e.T, e.Value)}
	case *plan.Param:
		node := &singleParam{program: c.scope.program, index: e.Index, out: vectorOf(e.T, types.Null)}
		if e.T.Rep == types.RepInt {
			node.integer = &types.Data[int64](node.out)[0]
		}
		return node
	case *plan.Call:
		if !e.Func.Costly && e.Func.Deferred == 0 && !e.T.CanBeLarge() {
			return c.singleCall(e.Func, e.Args, e.T)
		}
	case *plan.Cast:
		if e.Convert != nil && e.Fit == nil && !e.T.CanBeLarge() {
			return c.singleCall(e.Convert, []plan.Expr{e.Arg}, e.T)
		}
	}
	return c.compile(e)
}

func vectorOf(t *types.Type, value types.Value) *types.Vector {
	vector := types.NewVector(t)
	vector.Append(value)
	return vector
}

type fixed struct{ out *types.Vector }

func (f *fixed) Eval([]*types.Vector, types.Selection) (*types.Vector, error) { return f.out, nil }

type singleParam struct {
	program *program
	index   int
	out     *types.Vector
	// integer is out's one value, if that is an int64.
	integer *int64
}

func (p *singleParam) Eval([]*types.Vector, types.Selection) (*types.Vector, error) {
	if value := &p.program.params[p.index]; p.integer != nil {
		p.out.Nulls[0], *p.integer = value.IsNull(), value.Int()
	} else {
		p.out.Set(0, *value)
	}
	return p.out, nil
}

// singleCall is a call whose result is too small to need a meter.
type singleCall struct {
	function
	args   []Node
	values []*types.Vector
}

func (c *compiler) singleCall(f *builtin.Function, args []plan.Expr, result *types.Type) Node {
	node := &singleCall{function: c.function(f, typesOf(args), result), values: make([]*types.Vector, len(args))}
	node.out.Reset(1)
	for _, arg := range args {
		node.args = append(node.args, c.single(arg))
	}
	return node
}

func (c *singleCall) Eval([]*types.Vector, types.Selection) (*types.Vector, error) {
	hasNull := false
	for i, arg := range c.args {
		values, err := arg.Eval(nil, oneRow)
		if err != nil {
			return nil, err
		}
		c.values[i], hasNull = values, hasNull || values.Nulls[0]
	}
	c.out.Nulls[0] = hasNull && !c.seesNull
	if c.out.Nulls[0] {
		return c.out, nil
	}
	return c.out, c.kernel(c.values, oneRow, c.out)
}
