package sql

import (
	"slices"
	"time"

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

func (s *Session) refuseInBlock(command string) error {
	if s.InBlock() {
		return pgerr.New(pgerr.ActiveSQLTransaction, "%s cannot run inside a transaction block", command)
	}
	return nil
}

func errReadOnly(command string) error {
	return pgerr.New(pgerr.ReadOnlySQLTransaction, "cannot execute %s in a read-only transaction", command)
}
