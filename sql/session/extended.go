package session

import (
	"fmt"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/txn"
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
		s.CloseStatement(name)
	}
	params, err := s.declaredTypes(paramTypes)
	if err != nil {
		return err
	}
	st, err := run.NewStatement(text, params)
	if err != nil {
		return err
	}
	if err := s.describe(st); err != nil {
		return st.Locate(err)
	}
	return s.keepStatement(name, st, false)
}

func (s *Session) declaredTypes(oids []uint32) ([]*types.Type, error) {
	if len(oids) == 0 {
		return nil, nil
	}
	s.tx.Draft().Refresh()
	declared := make([]*types.Type, len(oids))
	for i, oid := range oids {
		if id := catalog.OID(oid); id != 0 && id != types.Unknown.OID {
			declared[i] = s.frame.Catalog().Type(id)
			if declared[i] == nil {
				return nil, pgerr.Unsupported("a parameter of the type with OID %d", oid)
			}
		}
	}
	return declared, nil
}

// BindPortal makes a portal from a prepared statement and its arguments.
func (s *Session) BindPortal(portalName, statementName string, arguments Arguments, resultFormats Formats) (err error) {
	defer s.settle(&err)
	st, err := s.statementNamed(statementName)
	if err != nil {
		return err
	}
	if err := s.activate(st.Text()); err != nil {
		return err
	}
	if portalName == "" {
		s.ClosePortal("")
	}
	if err := s.describe(st); err != nil {
		return st.Locate(err)
	}
	if len(arguments.Values) != len(st.Params()) {
		return pgerr.New(pgerr.ProtocolViolation,
			`bind message supplies %d parameters, but prepared statement "%s" requires %d`,
			len(arguments.Values), statementName, len(st.Params()))
	}
	if err := resultFormats.check(len(st.Columns()), "result"); err != nil && st.Columns() != nil {
		return err
	}
	s.directory.statements.Add(1)
	p := s.portals.make(st, s.activity.queryStart)
	p.formats = append(p.formats, resultFormats...)
	if p.args, err = s.readArguments(p.args, st.Params(), arguments); err != nil {
		return err
	}
	if err := s.portals.keep(portalName, p); err != nil {
		return err
	}
	if portalName != "" && st.IsQuery() && !st.Writes() {
		return st.Locate(p.start(s.frame)) // like a cursor, it shows the rows as they are now
	}
	return nil
}

func (s *Session) readArguments(
	values []types.Value, params []*types.Type, arguments Arguments,
) ([]types.Value, error) {
	if err := arguments.Formats.check(len(params), "parameter"); err != nil {
		return nil, err
	}
	for i, data := range arguments.Values {
		value, err := s.readArgument(params[i], data, arguments.Formats.Of(i))
		if err != nil {
			failure := run.WithoutPosition(err)
			failure.Where = fmt.Sprintf("portal parameter $%d", i+1)
			return nil, failure
		}
		values = append(values, value)
	}
	return values, nil
}

func (s *Session) readArgument(t *types.Type, data []byte, format int16) (types.Value, error) {
	value, err := s.parseArgument(t, data, format)
	if err != nil || !t.Constrained() {
		return value, err
	}
	return value, s.frame.Conform(t, value)
}

func (s *Session) parseArgument(t *types.Type, data []byte, format int16) (types.Value, error) {
	if data == nil {
		return types.Null, nil
	}
	if format == BinaryFormat {
		return t.ParseBinary(s.frame, data)
	}
	text := string(data)
	if err := types.CheckText(text); err != nil {
		return types.Null, err
	}
	return t.Parse(s.frame, text)
}

// DescribeStatement describes a prepared statement.
func (s *Session) DescribeStatement(name string) (_ Description, err error) {
	defer s.settle(&err)
	st, err := s.statementNamed(name)
	if err != nil {
		return Description{}, err
	}
	if s.tx.Failed() && st.Columns() != nil {
		return Description{}, txn.ErrFailed
	}
	return Description{Params: st.Params(), Columns: st.Columns()}, nil
}

// DescribePortal describes a portal or a cursor.
func (s *Session) DescribePortal(name string) (_ Description, err error) {
	defer s.settle(&err)
	p, err := s.portalNamed(name, "portal")
	if err != nil {
		return Description{}, err
	}
	return Description{Columns: p.statement.Columns(), Formats: p.formats}, nil
}

// Execute runs a portal. With a positive maxRows it may stop early, and then reports true.
func (s *Session) Execute(name string, maxRows int64) (suspended bool, err error) {
	defer s.settle(&err)
	p, err := s.portalNamed(name, "portal")
	if err != nil {
		return false, err
	}
	st := p.statement
	if err := s.activate(st.Text()); err != nil {
		return false, err
	}
	if st.Empty() {
		s.client.Empty()
		return false, nil
	}
	if err := s.enter(st); err != nil {
		return false, err
	}
	if maxRows <= 0 || st.Columns() == nil {
		maxRows = allRows
	}
	outcome, suspended, err := s.runPortal(p, maxRows)
	if err != nil {
		return false, st.Locate(err)
	}
	s.activity.statementAlarm.stop()
	s.tx.Share()
	if !suspended {
		s.client.Complete(outcome.Command, outcome.Rows)
	}
	return suspended, nil
}

// ClosePortal closes a portal or a cursor, if there is one of that name.
func (s *Session) ClosePortal(name string) {
	if p := s.portals.byName[name]; p != nil {
		s.portals.close(p)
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
