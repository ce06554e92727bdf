package session

import (
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/types"
)

// Query runs a text of any number of statements, and sends their results to the client. Outside a
// block they are one transaction. It stops at the first error.
func (s *Session) Query(text string) (err error) {
	defer s.settle(&err)
	if err := s.activate(text); err != nil {
		return err
	}
	statements, err := s.split(text)
	if err != nil {
		return err
	}
	s.CloseStatement("")
	s.ClosePortal("")
	if len(statements) == 0 {
		s.client.Empty()
		return s.commitImplicit()
	}
	if err := s.checkSyntax(statements); err != nil {
		return err
	}
	for i := range statements {
		if err := s.runSimple(&statements[i], len(statements) > 1, i == len(statements)-1); err != nil {
			return statements[i].Locate(err)
		}
	}
	return nil
}

func (s *Session) split(text string) ([]run.Statement, error) {
	if err := types.CheckText(text); err != nil {
		return nil, err
	}
	sources, err := s.splitter.Split(text)
	statements := make([]run.Statement, len(sources))
	for i := range statements {
		statements[i] = run.Simple(text, &sources[i])
	}
	return statements, err
}

// checkSyntax makes sure that a syntax error anywhere in a text stops all of it.
func (s *Session) checkSyntax(statements []run.Statement) error {
	if len(statements) == 1 {
		return nil
	}
	for i := range statements {
		if err := s.frame.CheckSyntax(&statements[i]); err != nil {
			return statements[i].Locate(err)
		}
	}
	return nil
}

func (s *Session) runSimple(st *run.Statement, shared, last bool) error {
	if err := s.startStatementClock(); err != nil {
		return err
	}
	s.directory.statements.Add(1)
	if err := s.describe(st); err != nil {
		return err
	}
	if shared {
		s.tx.Share()
	}
	p := s.portals.make(st, s.activity.queryStart)
	defer s.portals.close(p)
	p.args = append(p.args, st.Literals()...)
	if st.Columns() != nil {
		if fetch := st.Node().GetFetchStmt(); fetch != nil && s.portals.byName[fetch.Portalname].binary {
			p.formats = append(p.formats, BinaryFormat)
		}
		s.client.Columns(st.Columns(), p.formats)
	}
	outcome, _, err := s.runPortal(p, allRows)
	if err != nil {
		return err
	}
	s.activity.statementAlarm.stop()
	// The client must not hear of success before the commit has had its chance to fail.
	if last {
		if err := s.commitImplicit(); err != nil {
			return err
		}
	}
	s.client.Complete(outcome.Command, outcome.Rows)
	return nil
}
