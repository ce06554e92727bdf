package exec

import (
	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

type values struct {
	run  *run
	rows [][]plan.Expr
	// cells has the rows' expressions end to end, with nil for a constant.
	cells []*eval.Expr
	done  int
	out   *buffer
}

func (b builder) values(n *plan.Values) operator {
	v := &values{run: b.run, rows: n.Rows, cells: make([]*eval.Expr, 0, len(n.Rows)*len(n.Columns)), out: newBuffer(n.Columns)}
	for _, row := range n.Rows {
		for _, e := range row {
			if _, constant := e.(*plan.Const); constant {
				e = nil
			}
			v.cells = append(v.cells, b.scope.Compile(e, nil))
		}
	}
	return v
}

func (v *values) open() error {
	v.done = 0
	return nil
}

func (v *values) next() (*types.Batch, error) {
	v.out.reset()
	for ; v.done < len(v.rows) && v.out.len < types.BatchSize; v.done++ {
		for i, column := range v.out.columns {
			value, err := v.cell(i)
			if err != nil {
				return nil, err
			}
			column.Append(value)
		}
		v.out.len++
	}
	return v.out.batch(), v.run.tick(v.out.len)
}

func (v *values) cell(column int) (types.Value, error) {
	if cell := v.cells[v.done*len(v.out.columns)+column]; cell != nil {
		return cell.Value()
	}
	return v.rows[v.done][column].(*plan.Const).Value, nil
}

func (v *values) close() {}
