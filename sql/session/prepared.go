package session

import (
	"time"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/types"
)

// prepared is a statement that a session keeps under a name. PREPARE and the protocol share one table.
type prepared struct {
	*run.Statement
	at      time.Time
	fromSQL bool
	// dormant marks an unnamed statement that has let go of all but its text.
	dormant bool
	// keptBytes is the statement's share of the kept memory.
	keptBytes int
}

// maxUnpaidBytes is the largest unnamed statement that keeps its tree and its plan while the session is idle.
const maxUnpaidBytes = 64 << 10

func (s *Session) keepStatement(name string, st *run.Statement, fromSQL bool) error {
	if s.statements[name] != nil {
		return pgerr.New(pgerr.DuplicatePreparedStatement, `prepared statement "%s" already exists`, name)
	}
	if len(s.statements) >= maxNamed {
		return pgerr.New(pgerr.ProgramLimitExceeded, "a session can have at most %d prepared statements", maxNamed)
	}
	kept := &prepared{Statement: st, at: s.activity.queryStart, fromSQL: fromSQL}
	bytes := 0
	switch {
	case name != "":
		bytes = st.Bytes()
	case len(st.Text()) > longTextBytes:
		bytes = len(st.Text()) // it loses the rest when the session goes idle
	}
	if err := s.runner.Kept().Resize(&kept.keptBytes, bytes); err != nil {
		return err
	}
	s.statements[name] = kept
	return nil
}

func (s *Session) statementNamed(name string) (*run.Statement, error) {
	if st := s.statements[name]; st != nil {
		if st.dormant {
			if err := st.Wake(); err != nil {
				return nil, err
			}
			st.dormant = false
		}
		return st.Statement, nil
	}
	if name == "" {
		return nil, pgerr.New(pgerr.InvalidSQLStatementName, "unnamed prepared statement does not exist")
	}
	return nil, pgerr.New(pgerr.InvalidSQLStatementName, `prepared statement "%s" does not exist`, name)
}

// CloseStatement forgets a prepared statement, if there is one of that name.
func (s *Session) CloseStatement(name string) {
	if st := s.statements[name]; st != nil {
		s.runner.Kept().Release(&st.keptBytes)
		delete(s.statements, name)
	}
}

func (s *Session) prepare(f *run.Frame, outer *run.Statement, _ run.Emitter) (run.Outcome, error) {
	stmt := outer.Node().GetPrepareStmt()
	var params []*types.Type
	for _, name := range stmt.Argtypes {
		t, _, err := bind.TypeName(f, name.GetTypeName())
		if err != nil {
			return run.Outcome{}, err
		}
		params = append(params, t)
	}
	st, err := f.PrepareApart(outer, stmt.Query, params)
	if err != nil {
		return run.Outcome{}, err
	}
	return run.Tagged("PREPARE"), s.keepStatement(stmt.Name, st, true)
}

func (d *Directory) executeColumns(f *run.Frame, st *run.Statement) ([]*plan.Column, error) {
	if s := d.sessionOf(f); s != nil {
		if named := s.statements[st.Node().GetExecuteStmt().Name]; named != nil {
			return named.Columns(), nil
		}
	}
	return nil, nil
}

func (s *Session) execute(f *run.Frame, outer *run.Statement, emit run.Emitter) (run.Outcome, error) {
	st, args, err := s.resolveExecute(f, outer.Node().GetExecuteStmt())
	if err != nil {
		return run.Outcome{}, err
	}
	if err := run.RequireSameColumns(st.Columns(), outer.Columns()); err != nil {
		return run.Outcome{}, err
	}
	outcome, err := f.Run(st, args, emit)
	if err != nil {
		return run.Outcome{}, run.WithoutPosition(err)
	}
	return outcome, nil
}

// ResolveExecute implements [run.Client].
func (c runnerClient) ResolveExecute(f *run.Frame, stmt *pg.ExecuteStmt) (*run.Statement, []types.Value, error) {
	return c.session.resolveExecute(f, stmt)
}

// resolveExecute returns the query that an EXECUTE names, prepared, and the values to run it with.
func (s *Session) resolveExecute(f *run.Frame, stmt *pg.ExecuteStmt) (*run.Statement, []types.Value, error) {
	st, err := s.statementNamed(stmt.Name)
	if err != nil {
		return nil, nil, err
	}
	args, err := executeArguments(f, stmt, st.Params())
	if err != nil {
		return nil, nil, err
	}
	if err := f.Prepare(st); err != nil {
		return nil, nil, run.WithoutPosition(err)
	}
	if !st.IsQuery() {
		return nil, nil, pgerr.Unsupported("EXECUTE of a statement that is not a query")
	}
	return st, args, nil
}

func executeArguments(f *run.Frame, stmt *pg.ExecuteStmt, params []*types.Type) ([]types.Value, error) {
	if len(params) > 0 && len(stmt.Params) != len(params) {
		return nil, pgerr.New(pgerr.SyntaxError, `wrong number of parameters for prepared statement "%s"`, stmt.Name).
			WithDetail("Expected %d parameters but got %d.", len(params), len(stmt.Params))
	}
	args := make([]types.Value, len(params))
	for i, t := range params {
		expr, err := bind.Scalar(f, stmt.Params[i], t)
		if err != nil {
			return nil, err
		}
		if args[i], err = eval.Constant(f, expr); err != nil {
			return nil, err
		}
	}
	return args, nil
}

func (s *Session) deallocate(_ *run.Frame, st *run.Statement, _ run.Emitter) (run.Outcome, error) {
	stmt := st.Node().GetDeallocateStmt()
	if stmt.Isall {
		s.deallocateAll()
		return run.Tagged("DEALLOCATE ALL"), nil
	}
	_, err := s.statementNamed(stmt.Name)
	s.CloseStatement(stmt.Name)
	return run.Tagged("DEALLOCATE"), err
}

func (s *Session) deallocateAll() {
	for name := range s.statements {
		if name != "" {
			s.CloseStatement(name)
		}
	}
}
