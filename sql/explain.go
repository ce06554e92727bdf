package sql

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/explain"
	"github.com/freshetdb/freshet/sql/types"
)

// explain is EXPLAIN, of a query or of an EXECUTE.
func (s *Session) explain(p *portal, stmt *pg.ExplainStmt, emit emitter) error {
	options, err := explain.ParseOptions(stmt.Options)
	if err != nil {
		return err
	}
	query, args := p.statement, p.args
	if execute := stmt.Query.GetExecuteStmt(); execute != nil {
		query, args, err = s.resolveExecute(execute)
	} else {
		query, err = s.describeWithin(query, stmt.Query)
	}
	if err == nil && options.Analyze {
		err = s.refuseWrites(query.plan.Statement)
	}
	if err != nil {
		return err
	}
	s.beginStatement()
	lines, err := explain.Run(s, query.plan.optimized, args, options)
	if err != nil {
		return err
	}
	rows := make([][]types.Value, len(lines))
	for i, line := range lines {
		rows[i] = []types.Value{types.Of(line)}
	}
	return p.emitRows(rows, emit)
}
