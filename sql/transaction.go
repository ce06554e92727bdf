package sql

import (
	"slices"
	"time"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/ddl"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/settings"
	"github.com/freshetdb/freshet/sql/write"
	"github.com/freshetdb/freshet/storage"
)

// transaction is a session's present transaction. Its zero value is none.
//
// Without BEGIN a transaction is implicit: it spans one simple query, or the messages up to a
// Sync, and an error ends it. BEGIN turns it into a block. An error in a block at once undoes the
// work since the last savepoint, or all of it, so that its locks are free while the client decides.
type transaction struct {
	// storage is nil between transactions, and in a block that failed with no savepoint.
	storage       *storage.Txn
	block, failed bool
	// shared says that an implicit transaction has more than one statement.
	shared bool
	start  time.Time
	modes
	// queried says that the isolation level can no longer change.
	queried    bool
	savepoints []savepoint
	// lastSavepoint numbers the savepoints, so that a portal knows which came after it.
	lastSavepoint int
}

// modes are what SET TRANSACTION sets.
type modes struct {
	isolation            string
	readOnly, deferrable bool
}

type savepoint struct {
	name     string
	number   int
	storage  storage.Savepoint
	draft    int
	settings settings.Mark
	readOnly bool
}

const maxSavepoints = 1 << 20

var errFailedTransaction = pgerr.New(pgerr.InFailedSQLTransaction, "current transaction is aborted, commands ignored until end of transaction block")

func (t *transaction) status() Status {
	switch {
	case t.failed:
		return InFailedTransaction
	case t.block:
		return InTransaction
	}
	return Idle
}

var isolationNames = []string{
	storage.ReadCommitted: "read committed", storage.RepeatableRead: "repeatable read", storage.Serializable: "serializable",
}

// storageIsolation treats "read uncommitted" as "read committed", as PostgreSQL does.
func storageIsolation(level string) storage.Isolation {
	return storage.Isolation(max(0, slices.Index(isolationNames, level)))
}

// enter makes the session ready for a statement: in a transaction, with the newest catalog. A
// failed block lets in only a statement that ends the failure.
func (s *Session) enter(st *statement) error {
	if s.tx.failed {
		if !st.endsFailure() {
			return errFailedTransaction
		}
		return nil
	}
	if s.tx.storage == nil {
		s.begin(s.config.modes, s.activity.queryStart)
	}
	s.draft.Refresh()
	s.leaveDroppedDatabase()
	return nil
}

func (s *Session) begin(modes modes, start time.Time) {
	txn := s.engine.store.Begin(storage.TxnOptions{Isolation: storageIsolation(modes.isolation), Owner: s.locks})
	s.tx = transaction{storage: txn, modes: modes, start: start}
	s.activity.transactionAlarm.start(s.config.transactionTimeout, (*Session).Terminate, s, errTransactionTimeout)
}

// commitImplicit commits a transaction that no BEGIN holds open.
func (s *Session) commitImplicit() error {
	if s.tx.block || s.tx.storage == nil {
		return nil
	}
	return s.commit()
}

// commit ends the transaction. On an error the caller must roll back, and no block is left open.
func (s *Session) commit() error {
	s.tx.block, s.tx.savepoints = false, nil
	if err := s.holdCursors(); err != nil {
		return err
	}
	if err := ddl.BeforeCommit(s); err != nil {
		return err
	}
	if err := s.draft.Prepare(); err != nil {
		return err
	}
	if err := write.Commit(s); err != nil {
		return err
	}
	for _, p := range s.portals {
		p.committed = true
	}
	s.settings.Commit()
	s.endTransaction()
	return nil
}

func (s *Session) rollback() {
	s.closePortals(func(p *portal) bool { return !p.committed })
	if s.tx.storage != nil {
		s.tx.storage.Rollback()
	}
	s.settings.RollbackTo(0)
	s.endTransaction()
}

func (s *Session) endTransaction() {
	s.tx = transaction{}
	s.draft.Reset()
	s.activity.transactionAlarm.stop()
	s.applySettings()
}

// abort undoes what an error has spoiled.
func (s *Session) abort() {
	if n := len(s.tx.savepoints); n > 0 {
		s.rollbackTo(n - 1)
		s.tx.failed = true
		return
	}
	block, modes := s.tx.block, s.tx.modes
	s.rollback()
	s.tx.block, s.tx.failed, s.tx.modes = block, block, modes
}

func (s *Session) rollbackTo(index int) {
	point := s.tx.savepoints[index]
	s.closePortals(func(p *portal) bool { return !p.committed && p.savepoint >= point.number })
	s.tx.storage.RollbackTo(point.storage)
	s.draft.RollbackTo(point.draft)
	s.settings.RollbackTo(point.settings)
	s.tx.savepoints, s.tx.readOnly, s.tx.failed = s.tx.savepoints[:index+1], point.readOnly, false
	s.applySettings()
}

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

func (s *Session) refuseInBlock(command string) error {
	if s.InBlock() {
		return pgerr.New(pgerr.ActiveSQLTransaction, "%s cannot run inside a transaction block", command)
	}
	return nil
}

func errReadOnly(command string) error {
	return pgerr.New(pgerr.ReadOnlySQLTransaction, "cannot execute %s in a read-only transaction", command)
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
