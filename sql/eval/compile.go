package eval

import (
	"fmt"
	"slices"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// pace is how often an expression's value can change.
type pace uint8

const (
	perRun pace = iota
	perBatch
	perRow
)

// compiler turns one expression into nodes.
type compiler struct {
	scope *Scope
	input []*plan.Column
	lets  map[*plan.Column]*letValue
	// pace is that of the fastest-changing part seen so far of the expression being compiled.
	pace pace
}

// compile wraps whatever is the same for all rows so that it is computed for one of them.
func (c *compiler) compile(e plan.Expr) Node {
	siblings := c.pace
	c.pace = perRun
	node := c.node(e)
	if _, done := node.(*uniform); !done && c.pace < perRow {
		node = &uniform{source: &hoisted{node: node, program: c.scope.program, pace: c.pace}, typ: e.Type()}
	}
	c.varies(siblings)
	return node
}

func (c *compiler) varies(p pace) { c.pace = max(c.pace, p) }

// compileAll leaves nil where an expression is nil.
func (c *compiler) compileAll(exprs []plan.Expr) []Node {
	nodes := make([]Node, len(exprs))
	for i, e := range exprs {
		if e != nil {
			nodes[i] = c.compile(e)
		}
	}
	return nodes
}

func (c *compiler) node(e plan.Expr) Node {
	switch e := e.(type) {
	case *plan.Column:
		return c.column(e)
	case *plan.Const:
		return &uniform{source: (*constant)(e), typ: e.T}
	case *plan.Param:
		return &uniform{source: &param{c.scope.program, e.Index}, typ: e.T}
	case *plan.Call:
		if e.Func.Deferred > 0 {
			return c.deferring(e)
		}
		e = fused(e)
		return c.call(e.Func, c.compileAll(e.Args), typesOf(e.Args), e.T)
	case *plan.Cast:
		return c.cast(e)
	case *plan.Logic:
		return &logic{decisive: e.Or, args: c.compileAll(e.Args), out: types.NewVector(types.Bool)}
	case *plan.Not:
		return &not{arg: c.compile(e.Arg), out: types.NewVector(types.Bool)}
	case *plan.Test:
		return &test{arg: c.compile(e.Arg), is: e.Is, negated: e.Negated, out: types.NewVector(types.Bool)}
	case *plan.Same:
		return c.same(e)
	case *plan.Case:
		return c.choice(e)
	case *plan.Coalesce:
		return &coalesce{args: c.compileAll(e.Args), out: types.NewVector(e.Type())}
	case *plan.Let:
		return c.let(e)
	case *plan.Quantified:
		return c.quantified(e)
	case *plan.MakeArray:
		return c.makeArray(e)
	case *plan.MakeRow:
		return c.makeRow(e)
	case *plan.Field:
		return c.field(e)
	case *plan.Subscript:
		return c.subscript(e)
	case *plan.Subquery:
		return c.subquery(e)
	}
	return fault{fmt.Errorf("cannot evaluate a %T", e)}
}

func (c *compiler) column(column *plan.Column) Node {
	if node := c.local(column); node != nil {
		c.varies(perRow)
		return node
	}
	slot := c.scope.Read(column)
	if slot == nil {
		return fault{fmt.Errorf("column %q is not available here", column.Name)}
	}
	c.varies(perBatch)
	return &uniform{source: slot, typ: column.T}
}

// local finds a column that varies with the rows, or gives nil.
func (c *compiler) local(column *plan.Column) Node {
	if value, found := c.lets[column]; found {
		return value
	}
	if position := slices.Index(c.input, column); position >= 0 {
		return inputColumn(position)
	}
	return nil
}

func (c *compiler) nest() *Scope {
	return &Scope{program: c.scope.program, parent: c.scope, enclosing: c}
}

func (c *compiler) subquery(e *plan.Subquery) Node {
	compile := c.scope.program.subqueries
	if compile == nil {
		return fault{pgerr.Unsupported("a subquery in this place")}
	}
	inner := c.nest()
	node := compile(inner, e)
	c.varies(perBatch)
	if inner.Correlated() || e.Test != nil && plan.VolatilityOf(e.Test) == builtin.Volatile {
		c.varies(perRow)
	}
	return node
}

func typesOf(exprs []plan.Expr) []*types.Type {
	list := make([]*types.Type, len(exprs))
	for i, e := range exprs {
		list[i] = e.Type()
	}
	return list
}

type inputColumn int

func (position inputColumn) Eval(input []*types.Vector, _ types.Selection) (*types.Vector, error) {
	return input[position], nil
}

// fault stands for what could not be compiled.
type fault struct{ err error }

func (f fault) Eval([]*types.Vector, types.Selection) (*types.Vector, error) { return nil, f.err }
