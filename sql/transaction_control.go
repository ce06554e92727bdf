package sql

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/settings"
)

const maxSavepoints = 1 << 20

// controlTransaction carries out BEGIN, COMMIT and their kin, and returns the command tag.
func (s *Session) controlTransaction(stmt *pg.TransactionStmt) (string, error) {
	switch stmt.Kind {
	case pg.TransactionStmtKind_TRANS_STMT_BEGIN:
		return "BEGIN", s.beginBlock(stmt.Options)
	case pg.TransactionStmtKind_TRANS_STMT_START:
		return "START TRANSACTION", s.beginBlock(stmt.Options)
	case pg.TransactionStmtKind_TRANS_STMT_COMMIT:
		return s.endBlock("COMMIT", stmt.Chain)
	case pg.TransactionStmtKind_TRANS_STMT_ROLLBACK:
		return s.endBlock("ROLLBACK", stmt.Chain)
	case pg.TransactionStmtKind_TRANS_STMT_SAVEPOINT:
		return "SAVEPOINT", s.setSavepoint(stmt.SavepointName)
	case pg.TransactionStmtKind_TRANS_STMT_RELEASE:
		index, err := s.findSavepoint("RELEASE SAVEPOINT", stmt.SavepointName)
		if err == nil {
			s.tx.savepoints = s.tx.savepoints[:index]
		}
		return "RELEASE", err
	case pg.TransactionStmtKind_TRANS_STMT_ROLLBACK_TO:
		index, err := s.findSavepoint("ROLLBACK TO SAVEPOINT", stmt.SavepointName)
		if err == nil {
			s.rollbackTo(index)
		}
		return "ROLLBACK", err
	}
	return "", pgerr.Unsupported("two-phase commit")
}

func (s *Session) beginBlock(options []*pg.Node) error {
	if s.tx.block {
		s.warn(pgerr.New(pgerr.ActiveSQLTransaction, "there is already a transaction in progress"))
	}
	s.tx.block = true
	return s.setModes(options, "")
}

func (s *Session) endBlock(command string, chain bool) (string, error) {
	if !s.tx.block && chain {
		return "", errNeedsBlock(command + " AND CHAIN")
	}
	if !s.tx.block {
		s.warn(pgerr.New(pgerr.NoActiveSQLTransaction, "there is no transaction in progress"))
	}
	modes := s.tx.modes
	if command == "ROLLBACK" || s.tx.failed {
		command = "ROLLBACK"
		s.rollback()
	} else if err := s.commit(); err != nil {
		return "", err
	}
	if chain {
		s.begin(modes, s.engine.options.Now())
		s.tx.block = true
	}
	return command, nil
}

func (s *Session) setSavepoint(name string) error {
	if !s.tx.block {
		return errNeedsBlock("SAVEPOINT")
	}
	if len(s.tx.savepoints) >= maxSavepoints {
		return pgerr.New(pgerr.ProgramLimitExceeded, "a transaction can have at most %d savepoints", maxSavepoints)
	}
	s.tx.lastSavepoint++
	s.tx.savepoints = append(s.tx.savepoints, savepoint{
		name: name, number: s.tx.lastSavepoint, readOnly: s.tx.readOnly,
		storage: s.tx.storage.Savepoint(), draft: s.draft.Savepoint(), settings: s.settings.Mark(),
	})
	return nil
}

func (s *Session) findSavepoint(command, name string) (int, error) {
	if !s.tx.block {
		return 0, errNeedsBlock(command)
	}
	for i, point := range slices.Backward(s.tx.savepoints) {
		if point.name == name {
			return i, nil
		}
	}
	return 0, pgerr.New(pgerr.InvalidSavepointSpecification, `savepoint "%s" does not exist`, name)
}

func errNeedsBlock(command string) *pgerr.Error {
	return pgerr.New(pgerr.NoActiveSQLTransaction, "%s can only be used in transaction blocks", command)
}

// warnOutsideBlock warns of a command whose effect would end with its own statement.
func (s *Session) warnOutsideBlock(command string) {
	if !s.InBlock() {
		s.warn(errNeedsBlock(command))
	}
}

// setModes applies `ISOLATION LEVEL …, READ ONLY, …` to the settings of that name with a prefix.
func (s *Session) setModes(options []*pg.Node, prefix string) error {
	for _, option := range options {
		mode := option.GetDefElem()
		if _, err := s.set(settings.Lookup(prefix+mode.Defname), settings.ConstantText(mode.Arg), false); err != nil {
			return err
		}
	}
	return nil
}

// setMode changes one of the three settings that the transaction holds.
func (t *transaction) setMode(setting *settings.Setting, value string) error {
	tooLate := t.queried || len(t.savepoints) > 0
	switch on := value == "on"; setting {
	case settings.Isolation:
		if value != t.isolation && (tooLate || !t.storage.SetIsolation(storageIsolation(value))) {
			return pgerr.New(pgerr.ActiveSQLTransaction, "SET TRANSACTION ISOLATION LEVEL must be called before any query")
		}
		t.isolation = value
	case settings.ReadOnly:
		if t.readOnly && !on && tooLate {
			return pgerr.New(pgerr.ActiveSQLTransaction, "transaction read-write mode must be set before any query")
		}
		t.readOnly = on
	default:
		if tooLate {
			return pgerr.New(pgerr.ActiveSQLTransaction, "SET TRANSACTION [NOT] DEFERRABLE must be called before any query")
		}
		t.deferrable = on
	}
	return nil
}
