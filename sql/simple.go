package sql

import (
	"github.com/freshetdb/freshet/sql/types"
)

// Query runs a text of any number of statements, and sends their results to the client. Outside a
// block they are one transaction. It stops at the first error.
func (s *Session) Query(text string) (err error) {
	defer s.settle(&err)
	if err := s.activate(text); err != nil {
		return err
	}
	if err := types.CheckText(text); err != nil {
		return err
	}
	sources, err := s.splitter.Split(text)
	if err != nil {
		return err
	}
	delete(s.statements, "")
	s.ClosePortal("")
	if len(sources) == 0 {
		s.client.Empty()
		return s.commitImplicit()
	}
	statements := make([]statement, len(sources))
	for i := range statements {
		statements[i] = statement{text: text, source: &sources[i], simple: true}
	}
	if err := s.checkSyntax(statements); err != nil {
		return err
	}
	for i := range statements {
		if err := s.runSimple(&statements[i], len(statements) > 1, i == len(statements)-1); err != nil {
			return statements[i].locate(err)
		}
	}
	return nil
}

// checkSyntax makes sure that a syntax error anywhere in a text stops all of it. A statement with
// variables has to wait, as those before it may set them.
func (s *Session) checkSyntax(statements []statement) error {
	if len(statements) == 1 {
		return nil
	}
	for i := range statements {
		if st := &statements[i]; !st.source.UsesVariables && !s.plans.knowsShape(st) {
			if err := st.parse(s); err != nil {
				return st.locate(err)
			}
		}
	}
	return nil
}

func (s *Session) runSimple(st *statement, shared, last bool) error {
	if err := s.startStatementClock(); err != nil {
		return err
	}
	s.engine.counters.statements.Add(1)
	if err := s.describe(st); err != nil {
		return err
	}
	s.tx.shared = s.tx.shared || shared
	p := s.newPortal(st)
	defer s.closePortal(p)
	p.args = append(p.args, st.literals...)
	if fetch := st.node().GetFetchStmt(); fetch != nil && st.columns != nil && s.portals[fetch.Portalname].binary {
		p.formats = append(p.formats, BinaryFormat)
	}
	if st.columns != nil {
		s.client.Columns(st.columns, p.formats)
	}
	outcome, err := s.runPortal(p, allRows, p.toClient)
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
	s.client.Complete(outcome.command, outcome.rows)
	return nil
}
