// Package eval computes scalar expressions a batch at a time.
//
// An expression is compiled once, in a [Scope], into a tree of nodes that each own and reuse their
// result vector. A result has its values at the same positions as the input, and holds until the
// expression is next evaluated. A node sees only the rows that reach it, so a branch that is not
// taken raises no error.
package eval

import (
	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// Node computes the selected rows, of which there is at least one.
type Node interface {
	Eval(input []*types.Vector, rows types.Selection) (*types.Vector, error)
}

// Expr is a compiled expression. It is used by one goroutine at a time.
type Expr struct {
	node      Node
	typ       *types.Type
	condition condition
}

// Eval computes the expression for a batch's live rows.
func (e *Expr) Eval(batch *types.Batch) (*types.Vector, error) {
	if len(batch.Rows) == 0 {
		return types.NewVector(e.typ), nil
	}
	return e.node.Eval(batch.Columns, batch.Rows)
}

// Filter picks the live rows for which the expression is true.
func (e *Expr) Filter(batch *types.Batch) (types.Selection, error) {
	if len(batch.Rows) == 0 {
		return nil, nil
	}
	if e.condition == nil {
		e.condition = conditionOf(e.node)
	}
	return e.condition.filter(batch.Columns, batch.Rows)
}

// Value computes an expression that uses no input column.
func (e *Expr) Value() (types.Value, error) { return valueOf(e.node) }

// List is several expressions over one input.
type List struct {
	exprs   []*Expr
	results []*types.Vector
}

// Eval computes each expression for a batch's live rows.
func (l *List) Eval(batch *types.Batch) (results []*types.Vector, err error) {
	for i, e := range l.exprs {
		if l.results[i], err = e.Eval(batch); err != nil {
			return nil, err
		}
	}
	return l.results, nil
}

// AppendValues computes expressions that use no input column.
func (l *List) AppendValues(values []types.Value) ([]types.Value, error) {
	for _, e := range l.exprs {
		value, err := e.Value()
		if err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, nil
}

// Constant computes an expression that has no columns, parameters or subqueries.
func Constant(env builtin.Env, e plan.Expr) (types.Value, error) {
	if constant, ok := e.(*plan.Const); ok {
		return constant.Value, nil
	}
	return NewScope(env).Compile(e, nil).Value()
}

func evalAll(nodes []Node, input []*types.Vector, rows types.Selection, results []*types.Vector) (err error) {
	for i, node := range nodes {
		if results[i], err = node.Eval(input, rows); err != nil {
			return err
		}
	}
	return nil
}
