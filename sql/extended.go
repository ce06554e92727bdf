package sql

import (
	"fmt"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
)

// maxNamed bounds a session's prepared statements, and its portals.
const maxNamed = 100_000

// Parse prepares one statement under a name. A parameter whose type is missing or zero is inferred.
func (s *Session) Parse(name, text string, paramTypes []uint32) (err error) {
	defer s.settle(&err)
	if err := s.activate(text); err != nil {
		return err
	}
	if name == "" {
		delete(s.statements, name)
	}
	st, err := s.newStatement(text)
	if err != nil {
		return err
	}
	if st.params, err = s.declaredTypes(paramTypes); err != nil {
		return err
	}
	if err := s.describe(st); err != nil {
		return st.locate(err)
	}
	return s.keepStatement(name, st)
}

// newStatement takes a text of at most one statement.
func (s *Session) newStatement(text string) (*statement, error) {
	if err := types.CheckText(text); err != nil {
		return nil, err
	}
	sources, err := syntax.Split(text)
	switch {
	case err != nil:
		return nil, err
	case len(sources) > 1:
		return nil, pgerr.New(pgerr.SyntaxError, "cannot insert multiple commands into a prepared statement")
	case len(sources) == 0:
		return &statement{text: text}, nil
	}
	return &statement{text: text, source: &sources[0]}, nil
}

func (s *Session) declaredTypes(oids []uint32) ([]*types.Type, error) {
	if len(oids) == 0 {
		return nil, nil
	}
	s.draft.Refresh()
	declared := make([]*types.Type, len(oids))
	for i, oid := range oids {
		if id := catalog.OID(oid); id != 0 && id != types.Unknown.OID {
			if declared[i] = s.Catalog().Type(id); declared[i] == nil {
				return nil, pgerr.Unsupported("a parameter of the type with OID %d", oid)
			}
		}
	}
	return declared, nil
}

func (s *Session) keepStatement(name string, st *statement) error {
	if s.statements[name] != nil {
		return pgerr.New(pgerr.DuplicatePreparedStatement, `prepared statement "%s" already exists`, name)
	}
	if len(s.statements) >= maxNamed {
		return pgerr.New(pgerr.ProgramLimitExceeded, "a session can have at most %d prepared statements", maxNamed)
	}
	if name != "" { // the unnamed one is replaced by the next
		if err := s.kept.resize(&st.keptBytes, st.bytes()); err != nil {
			return err
		}
	}
	st.prepared, s.statements[name] = s.activity.queryStart, st
	return nil
}

func (s *Session) statementNamed(name string) (*statement, error) {
	if st := s.statements[name]; st != nil {
		return st, nil
	}
	if name == "" {
		return nil, pgerr.New(pgerr.InvalidSQLStatementName, "unnamed prepared statement does not exist")
	}
	return nil, pgerr.New(pgerr.InvalidSQLStatementName, `prepared statement "%s" does not exist`, name)
}

// BindPortal makes a portal from a prepared statement and its arguments.
func (s *Session) BindPortal(portalName, statementName string, arguments Arguments, resultFormats Formats) (err error) {
	defer s.settle(&err)
	st, err := s.statementNamed(statementName)
	if err != nil {
		return err
	}
	if err := s.activate(st.text); err != nil {
		return err
	}
	if portalName == "" {
		s.ClosePortal("")
	}
	if err := s.describe(st); err != nil {
		return st.locate(err)
	}
	if len(arguments.Values) != len(st.params) {
		return pgerr.New(pgerr.ProtocolViolation, `bind message supplies %d parameters, but prepared statement "%s" requires %d`,
			len(arguments.Values), statementName, len(st.params))
	}
	if err := resultFormats.check(len(st.columns), "result"); err != nil && st.columns != nil {
		return err
	}
	s.engine.counters.statements.Add(1)
	p := s.newPortal(st)
	p.formats = append(p.formats, resultFormats...)
	if p.args, err = s.readArguments(p.args, st.params, arguments); err != nil {
		return err
	}
	if err := s.keepPortal(portalName, p); err != nil {
		return err
	}
	if portalName != "" && st.plan != nil && !st.plan.Writes {
		return st.locate(s.start(p)) // like a cursor, it shows the rows as they are now
	}
	return nil
}

func (s *Session) readArguments(values []types.Value, params []*types.Type, arguments Arguments) ([]types.Value, error) {
	if err := arguments.Formats.check(len(params), "parameter"); err != nil {
		return nil, err
	}
	for i, data := range arguments.Values {
		value, err := s.readArgument(params[i], data, arguments.Formats.Of(i))
		if err != nil {
			failure := withoutPosition(err)
			failure.Where = fmt.Sprintf("portal parameter $%d", i+1)
			return nil, failure
		}
		values = append(values, value)
	}
	return values, nil
}

func (s *Session) readArgument(t *types.Type, data []byte, format int16) (types.Value, error) {
	if data == nil {
		return types.Null, nil
	}
	if format == BinaryFormat {
		return t.ParseBinary(s, data)
	}
	text := string(data)
	if err := types.CheckText(text); err != nil {
		return types.Null, err
	}
	return t.Parse(s, text)
}

// DescribeStatement describes a prepared statement.
func (s *Session) DescribeStatement(name string) (_ Description, err error) {
	defer s.settle(&err)
	st, err := s.statementNamed(name)
	if err != nil {
		return Description{}, err
	}
	if s.tx.failed && st.columns != nil {
		return Description{}, errFailedTransaction
	}
	return Description{Params: st.params, Columns: st.columns}, nil
}

// DescribePortal describes a portal or a cursor.
func (s *Session) DescribePortal(name string) (_ Description, err error) {
	defer s.settle(&err)
	p, err := s.portalNamed(name, "portal")
	if err != nil {
		return Description{}, err
	}
	return Description{Columns: p.statement.columns, Formats: p.formats}, nil
}

// Execute runs a portal. With a positive maxRows it may stop early, and then reports true.
func (s *Session) Execute(name string, maxRows int64) (suspended bool, err error) {
	defer s.settle(&err)
	p, err := s.portalNamed(name, "portal")
	if err != nil {
		return false, err
	}
	st := p.statement
	if err := s.activate(st.text); err != nil {
		return false, err
	}
	if st.source == nil {
		s.client.Empty()
		return false, nil
	}
	if err := s.enter(st); err != nil {
		return false, err
	}
	if maxRows <= 0 || st.columns == nil {
		maxRows = allRows
	}
	outcome, err := s.runPortal(p, maxRows, p.toClient)
	if err != nil {
		return false, st.locate(err)
	}
	s.activity.statementAlarm.stop()
	s.tx.shared = s.tx.storage != nil
	if !outcome.suspended {
		s.client.Complete(outcome.command, outcome.rows)
	}
	return outcome.suspended, nil
}

// CloseStatement forgets a prepared statement, if there is one of that name.
func (s *Session) CloseStatement(name string) {
	if st := s.statements[name]; st != nil {
		s.kept.release(&st.keptBytes)
		delete(s.statements, name)
	}
}

// ClosePortal closes a portal or a cursor, if there is one of that name.
func (s *Session) ClosePortal(name string) {
	if p := s.portals[name]; p != nil {
		s.closePortal(p)
	}
}

// Sync commits the messages since the last Sync, unless a block is open.
func (s *Session) Sync() (err error) {
	defer s.settle(&err)
	if s.activity.ctx.Err() != nil && s.Terminated() != nil {
		return s.Terminated()
	}
	return s.commitImplicit()
}
