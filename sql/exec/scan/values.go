package scan

import (
	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/exec/flow"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

type values struct {
	run  *flow.Run
	rows [][]plan.Expr
	// cells has the rows' expressions end to end, with nil for a constant.
	cells           []*eval.Expr
	done, batchSize int
	out             *flow.Buffer
}

// Values yields the rows that a statement spells out.
func Values(b flow.Builder, n *plan.Values) flow.Operator {
	v := &values{
		run: b.Run, rows: n.Rows, cells: make([]*eval.Expr, 0, len(n.Rows)*len(n.Columns)),
		out: flow.NewBuffer(n.Columns), batchSize: types.BatchSize,
	}
	for _, row := range n.Rows {
		for _, e := range row {
			if _, constant := e.(*plan.Const); constant {
				e = nil
			} else if len(n.Rows) > 1 && flow.CallsVolatileRoutine(e) {
				v.batchSize = 1
			}
			v.cells = append(v.cells, b.Scope.Compile(e, nil))
		}
	}
	return v
}

func (v *values) Open() error {
	v.done = 0
	return nil
}

func (v *values) Next() (*types.Batch, error) {
	v.out.Reset()
	for ; v.done < len(v.rows) && v.out.Len < v.batchSize; v.done++ {
		for i, column := range v.out.Columns {
			value, err := v.cell(i)
			if err != nil {
				return nil, err
			}
			column.Append(value)
		}
		v.out.Len++
	}
	return v.out.Batch(), v.run.Tick(v.out.Len)
}

func (v *values) cell(column int) (types.Value, error) {
	if cell := v.cells[v.done*len(v.out.Columns)+column]; cell != nil {
		return cell.Value()
	}
	return v.rows[v.done][column].(*plan.Const).Value, nil
}

func (v *values) Close() {}
