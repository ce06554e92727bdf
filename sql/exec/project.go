package exec

import (
	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

type filter struct {
	operator
	condition *eval.Expr
	out       types.Batch
}

func (b builder) filter(input operator, condition plan.Expr, columns []*plan.Column) operator {
	if condition == nil {
		return input
	}
	return &filter{operator: input, condition: b.scope.Compile(condition, columns)}
}

func (f *filter) next() (*types.Batch, error) {
	for {
		batch, err := f.operator.next()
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
	operator
	items *eval.List
	out   types.Batch
}

func (b builder) project(input operator, n *plan.Project) operator {
	return &project{operator: input, items: b.scope.CompileList(exprsOf(n.Items), n.Input.Output())}
}

func (p *project) next() (*types.Batch, error) {
	batch, err := p.operator.next()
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
