package sql

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
)

// prepare is PREPARE. Its statements share one table with those of the protocol.
func (s *Session) prepare(outer *statement, stmt *pg.PrepareStmt) error {
	template := *outer
	template.params, template.simple = nil, false
	for _, name := range stmt.Argtypes {
		t, _, err := bind.TypeName(s, name.GetTypeName())
		if err != nil {
			return err
		}
		template.params = append(template.params, t)
	}
	st, err := s.describeWithin(&template, stmt.Query)
	if err != nil {
		return err
	}
	st.fromSQL = true
	return s.keepStatement(stmt.Name, st)
}

// executePrepared is EXECUTE.
func (s *Session) executePrepared(outer *portal, stmt *pg.ExecuteStmt, emit emitter) (outcome, error) {
	prepared, args, err := s.resolveExecute(stmt)
	if err != nil {
		return outcome{}, err
	}
	if !sameColumns(outer.statement.columns, prepared.columns) {
		return outcome{}, errResultChanged()
	}
	result, err := s.runOnce(prepared, args, emit)
	if err != nil {
		return outcome{}, withoutPosition(err)
	}
	return result, nil
}

// resolveExecute returns the query that an EXECUTE names, described, and the values to run it with.
func (s *Session) resolveExecute(stmt *pg.ExecuteStmt) (*statement, []types.Value, error) {
	prepared, err := s.statementNamed(stmt.Name)
	if err != nil {
		return nil, nil, err
	}
	if len(prepared.params) > 0 && len(stmt.Params) != len(prepared.params) {
		return nil, nil, pgerr.New(pgerr.SyntaxError, `wrong number of parameters for prepared statement "%s"`, stmt.Name).
			WithDetail("Expected %d parameters but got %d.", len(prepared.params), len(stmt.Params))
	}
	args := make([]types.Value, len(prepared.params))
	for i, t := range prepared.params {
		if args[i], err = s.evaluateArgument(stmt.Params[i], t); err != nil {
			return nil, nil, err
		}
	}
	if err := s.describe(prepared); err != nil {
		return nil, nil, withoutPosition(err)
	}
	if prepared.plan == nil {
		return nil, nil, pgerr.Unsupported("EXECUTE of a statement that is not a query")
	}
	return prepared, args, nil
}

func (s *Session) evaluateArgument(argument *pg.Node, t *types.Type) (types.Value, error) {
	expr, err := bind.Scalar(s, argument, t)
	if err != nil {
		return types.Null, err
	}
	return eval.Constant(s, expr)
}

func (s *Session) deallocate(stmt *pg.DeallocateStmt) (string, error) {
	if stmt.Isall {
		s.deallocateAll()
		return "DEALLOCATE ALL", nil
	}
	_, err := s.statementNamed(stmt.Name)
	s.CloseStatement(stmt.Name)
	return "DEALLOCATE", err
}

func (s *Session) deallocateAll() {
	for name := range s.statements {
		if name != "" {
			s.CloseStatement(name)
		}
	}
}
