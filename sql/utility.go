package sql

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"

	"github.com/freshetdb/freshet/sql/explain"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/write"
)

// utilitySignature finds the parameters and columns of a statement that is not a query.
func (s *Session) utilitySignature(st *statement) (params []*types.Type, columns []*plan.Column, err error) {
	if columns, err = s.utilityColumns(st); err != nil || st.simple || st.described {
		return st.params, columns, err
	}
	if query := parameterizedQuery(st); query != nil {
		inner, err := s.describeWithin(st, query)
		if err != nil {
			return nil, nil, err
		}
		return inner.params, columns, nil
	}
	if i := slices.Index(st.params, nil); i >= 0 {
		return nil, nil, pgerr.New(pgerr.IndeterminateDatatype, "could not determine data type of parameter $%d", i+1)
	}
	return st.params, columns, nil
}

// parameterizedQuery returns the query, if any, that gives a utility statement its parameters.
func parameterizedQuery(st *statement) *pg.Node {
	if set, ok := st.parsed.Statement.(*syntax.SetVariable); ok && set.Value.Node.GetAConst() == nil {
		return selectOf(set.Value.Node)
	}
	if query := st.node().GetExplainStmt().GetQuery(); isQuery(query) {
		return query
	}
	return st.node().GetDeclareCursorStmt().GetQuery()
}

func (s *Session) utilityColumns(st *statement) ([]*plan.Column, error) {
	switch n := st.node().GetNode().(type) {
	case *pg.Node_TransactionStmt:
		return nil, nil
	case *pg.Node_VariableShowStmt:
		fields, err := s.showColumns(n.VariableShowStmt.Name)
		return columnsOf(fields), err
	case *pg.Node_ExplainStmt:
		options, err := explain.ParseOptions(n.ExplainStmt.Options)
		return columnsOf([]types.Field{options.Column()}), err
	case *pg.Node_FetchStmt:
		if cursor := s.portals[n.FetchStmt.Portalname]; cursor != nil && !n.FetchStmt.Ismove {
			return cursor.statement.columns, nil
		}
	case *pg.Node_ExecuteStmt:
		if prepared := s.statements[n.ExecuteStmt.Name]; prepared != nil {
			return prepared.columns, nil
		}
	}
	if _, ok := st.parsed.Statement.(*syntax.ShowVariables); ok {
		return columnsOf(variableColumns), nil
	}
	if handler, _ := s.Registry().Handler(st.parsed.Statement); handler.Columns != nil {
		return columnsOf(handler.Columns(st.parsed.Statement)), nil
	}
	return nil, nil
}

func columnsOf(fields []types.Field) []*plan.Column {
	columns := make([]*plan.Column, len(fields))
	for i, field := range fields {
		columns[i] = plan.NewColumn(field.Name, field.Type)
	}
	return columns
}

// runUtility runs a statement that is not a query.
func (s *Session) runUtility(p *portal, emit emitter) (outcome, error) {
	switch stmt := p.statement.parsed.Statement.(type) {
	case *syntax.Standard:
		return s.runStandard(p, stmt, emit)
	case *syntax.SetVariable:
		return tagged(stmt.Command()), s.setToExpression(p, stmt)
	case *syntax.UnsetVariable:
		return tagged(stmt.Command()), s.unsetVariables(stmt.Names...)
	case *syntax.ShowVariables:
		return tagged(stmt.Command()), p.emitRows(s.variables.rows(), emit)
	case *syntax.Use:
		return tagged(stmt.Command()), s.use(stmt.Database)
	default:
		return s.runHandler(p, stmt, emit)
	}
}

func (s *Session) runStandard(p *portal, stmt *syntax.Standard, emit emitter) (outcome, error) {
	switch n := stmt.Node.Node.(type) {
	case *pg.Node_TransactionStmt:
		return taggedBy(s.controlTransaction(n.TransactionStmt))
	case *pg.Node_VariableSetStmt:
		return taggedBy(s.runSet(n.VariableSetStmt))
	case *pg.Node_VariableShowStmt:
		return tagged("SHOW"), p.emitRows(s.showRows(n.VariableShowStmt.Name), emit)
	case *pg.Node_PrepareStmt:
		return tagged("PREPARE"), s.prepare(p.statement, n.PrepareStmt)
	case *pg.Node_ExecuteStmt:
		return s.executePrepared(p, n.ExecuteStmt, emit)
	case *pg.Node_DeallocateStmt:
		return taggedBy(s.deallocate(n.DeallocateStmt))
	case *pg.Node_DeclareCursorStmt:
		return tagged("DECLARE CURSOR"), s.declareCursor(p, n.DeclareCursorStmt)
	case *pg.Node_FetchStmt:
		return s.fetch(p, n.FetchStmt, emit)
	case *pg.Node_ClosePortalStmt:
		return taggedBy(s.closeCursor(n.ClosePortalStmt))
	case *pg.Node_ExplainStmt:
		return tagged("EXPLAIN"), s.explain(p, n.ExplainStmt, emit)
	case *pg.Node_CopyStmt:
		return s.runCopy(n.CopyStmt)
	case *pg.Node_LockStmt:
		return tagged("LOCK TABLE"), s.lockTables(n.LockStmt)
	case *pg.Node_DiscardStmt:
		return taggedBy(s.discard(n.DiscardStmt.Target))
	case *pg.Node_ConstraintsSetStmt:
		s.warnOutsideBlock("SET CONSTRAINTS")
		return tagged("SET CONSTRAINTS"), write.SetConstraints(s, n.ConstraintsSetStmt)
	case *pg.Node_UnlistenStmt: // there is no LISTEN, so nothing is listened to
		return tagged("UNLISTEN"), nil
	case *pg.Node_CheckPointStmt: // every commit is already on disk
		return tagged("CHECKPOINT"), nil
	case *pg.Node_SelectStmt:
		return s.runHandler(p, selectIntoAsCreate(stmt), emit)
	}
	return s.runHandler(p, stmt, emit)
}

func taggedBy(command string, err error) (outcome, error) { return tagged(command), err }

// selectIntoAsCreate rewrites SELECT INTO as the CREATE TABLE AS that it means.
func selectIntoAsCreate(stmt *syntax.Standard) *syntax.Standard {
	query := proto.CloneOf(stmt.Node)
	first := leftmost(query.GetSelectStmt())
	create := &pg.CreateTableAsStmt{Query: query, Into: first.IntoClause, Objtype: pg.ObjectType_OBJECT_TABLE, IsSelectInto: true}
	first.IntoClause = nil
	return &syntax.Standard{Node: &pg.Node{Node: &pg.Node_CreateTableAsStmt{CreateTableAsStmt: create}}, SQL: stmt.SQL}
}

// runHandler gives a statement to the feature that has registered for it.
func (s *Session) runHandler(p *portal, stmt syntax.Statement, emit emitter) (outcome, error) {
	handler, found := s.Registry().Handler(stmt)
	if !found {
		return outcome{}, pgerr.Unsupported("%s", stmt.Command())
	}
	if handler.Columns == nil && s.tx.readOnly {
		return outcome{}, errReadOnly(stmt.Command())
	}
	s.beginStatement()
	result, err := handler.Run(s, stmt)
	if err != nil {
		return outcome{}, err
	}
	return tagged(result.Tag), p.emitRows(result.Rows, emit)
}

// emitRows sends rows that have the portal's columns.
func (p *portal) emitRows(rows [][]types.Value, emit emitter) error {
	vectors := make([]*types.Vector, len(p.statement.columns))
	for i, column := range p.statement.columns {
		vectors[i] = types.NewVector(column.T)
	}
	for chunk := range slices.Chunk(rows, types.BatchSize) {
		for i, vector := range vectors {
			vector.Reset(len(chunk))
			for r, row := range chunk {
				vector.Set(r, row[i])
			}
		}
		if err := emit(types.Batch{Columns: vectors, Rows: types.All(len(chunk))}); err != nil {
			return err
		}
	}
	return nil
}
