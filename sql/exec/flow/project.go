package flow

import (
	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

type filter struct {
	Operator
	condition *eval.Expr
	out       types.Batch
}

// Filter keeps the rows for which a condition, which may be nil, is true.
func (b Builder) Filter(input Operator, condition plan.Expr, columns []*plan.Column) Operator {
	if condition == nil {
		return input
	}
	return &filter{Operator: pacedFor(input, condition), condition: b.Scope.Compile(condition, columns)}
}

func (f *filter) Next() (*types.Batch, error) {
	for {
		batch, err := f.Operator.Next()
		if batch == nil || err != nil {
			return nil, err
		}
		rows, err := f.condition.Filter(batch)
		if err != nil {
			return nil, err
		}
		if len(rows) > 0 {
			f.out = types.Batch{Columns: batch.Columns, Rows: rows}
			return &f.out, nil
		}
	}
}

type project struct {
	Operator
	items *eval.List
	out   types.Batch
}

// Project computes a node's items over the rows of an operator.
func (b Builder) Project(input Operator, n *plan.Project) Operator {
	items := ExprsOf(n.Items)
	return &project{Operator: pacedFor(input, items...), items: b.Scope.CompileList(items, n.Input.Output())}
}

func (p *project) Next() (*types.Batch, error) {
	batch, err := p.Operator.Next()
	if batch == nil || err != nil {
		return nil, err
	}
	columns, err := p.items.Eval(batch)
	if err != nil {
		return nil, err
	}
	p.out = types.Batch{Columns: columns, Rows: batch.Rows}
	return &p.out, nil
}
