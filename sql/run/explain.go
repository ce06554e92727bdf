package run

import (
	"time"

	"github.com/freshetdb/freshet/sql/explain"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// ExplainColumns describes the result of an EXPLAIN.
func ExplainColumns(_ *Frame, st *Statement) ([]*plan.Column, error) {
	options, err := explain.ParseOptions(st.Node().GetExplainStmt().Options)
	return columnsOf([]types.Field{options.Column()}), err
}

// Explain carries out an EXPLAIN. prepare gives the query that it is about, and that query's arguments.
func (f *Frame) Explain(
	st *Statement, prepare func(explain.Options) (*Statement, []types.Value, error), emit Emitter,
) (Outcome, error) {
	options, err := explain.ParseOptions(st.Node().GetExplainStmt().Options)
	if err != nil {
		return Outcome{}, err
	}
	start := time.Now()
	query, args, err := prepare(options)
	if err == nil && options.Analyze {
		err = f.refuseWrites(query.plan.Statement)
	}
	if err != nil {
		return Outcome{}, err
	}
	f.runner.beginStatement()
	lines, err := explain.Run(f, explain.Query{
		Root: query.plan.optimized, Params: args, Planning: time.Since(start), Bytes: query.plan.bytes,
	}, options)
	if err != nil {
		return Outcome{}, err
	}
	rows := make([][]types.Value, len(lines))
	for i, line := range lines {
		rows[i] = []types.Value{types.Of(line)}
	}
	return Tagged("EXPLAIN"), emitRows(st.columns, rows, emit)
}
