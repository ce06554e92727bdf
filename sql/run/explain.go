package run

import (
	"github.com/freshetdb/freshet/sql/explain"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// ExplainColumns describes the result of an EXPLAIN.
func ExplainColumns(_ *Frame, st *Statement) ([]*plan.Column, error) {
	options, err := explain.ParseOptions(st.Node().GetExplainStmt().Options)
	return columnsOf([]types.Field{options.Column()}), err
}

// Explain carries out an EXPLAIN, given the prepared query that it is about.
func (f *Frame) Explain(st, query *Statement, args []types.Value, emit Emitter) (Outcome, error) {
	options, err := explain.ParseOptions(st.Node().GetExplainStmt().Options)
	if err == nil && options.Analyze {
		err = f.refuseWrites(query.plan.Statement)
	}
	if err != nil {
		return Outcome{}, err
	}
	f.runner.beginStatement()
	lines, err := explain.Run(f, query.plan.optimized, args, options)
	if err != nil {
		return Outcome{}, err
	}
	rows := make([][]types.Value, len(lines))
	for i, line := range lines {
		rows[i] = []types.Value{types.Of(line)}
	}
	return Tagged("EXPLAIN"), emitRows(st.columns, rows, emit)
}
