// Package txn is one transaction after another of a session or a worker: the storage transaction, the
// draft of the catalog, savepoints, and whatever else must follow them.
//
// Without BEGIN a transaction is implicit: it spans one simple query, or the messages up to a Sync,
// and an error ends it. BEGIN turns it into a block. An error in a block at once undoes the work since
// the last savepoint, or all of it, so that its locks are free while the client decides.
package txn

import (
	"context"
	"slices"
	"time"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/lock"
)

// Participant is state that follows the transactions, such as settings or open cursors.
//
// Participants build on those that joined before them. So they prepare last one first, which lets a
// participant still write or run DDL, and they roll back and finish first one first.
type Participant interface {
	// Mark gives the present point. A mark needs no release.
	Mark() int
	// RollbackTo undoes what came after a mark. It may be given one mark many times.
	RollbackTo(mark int)
	// Prepare does what is left before the commit, and may refuse it.
	Prepare() error
	// Finish ends the transaction.
	Finish(committed bool)
}

// Idle gives a participant that embeds it the steps in which it has nothing to do.
type Idle struct{}

// Mark implements [Participant].
func (Idle) Mark() int { return 0 }

// RollbackTo implements [Participant].
func (Idle) RollbackTo(int) {}

// Prepare implements [Participant].
func (Idle) Prepare() error { return nil }

// Finish implements [Participant].
func (Idle) Finish(bool) {}

// Transaction is for one goroutine at a time.
type Transaction struct {
	store        *storage.Store
	locks        *lock.Owner
	draft        *catalog.Draft
	participants []Participant
	// ctx ends a wait for a lock.
	ctx context.Context
	state
}

// state is that of the present transaction. Its zero value is none.
type state struct {
	// storage is nil between transactions, and in a block that failed with no savepoint.
	storage       *storage.Txn
	block, failed bool
	// shared says that an implicit transaction has more than one statement.
	shared bool
	start  time.Time
	modes  Modes
	// queried says that the isolation level can no longer change.
	queried    bool
	savepoints []savepoint
}

// New makes a Transaction that has yet to begin.
func New(store *storage.Store) *Transaction {
	t := &Transaction{store: store, locks: store.Locks().NewOwner(), ctx: context.Background()}
	t.draft = catalog.NewDraft(store, t)
	t.Join(t.draft)
	return t
}

// Join adds a participant to every later transaction.
func (t *Transaction) Join(p Participant) { t.participants = append(t.participants, p) }

// Txn is the storage transaction, or nil if none is open.
func (t *Transaction) Txn() *storage.Txn { return t.storage }

// Draft records the transaction's DDL.
func (t *Transaction) Draft() *catalog.Draft { return t.draft }

// Locks holds the transaction's locks, and those that outlast it.
func (t *Transaction) Locks() *lock.Owner { return t.locks }

// Context ends when the present work is cancelled; its cause is the error to report.
func (t *Transaction) Context() context.Context { return t.ctx }

// SetContext gives the context of the work that comes next.
func (t *Transaction) SetContext(ctx context.Context) { t.ctx = ctx }

// Start is when the transaction began.
func (t *Transaction) Start() time.Time { return t.start }

// IsBlock reports whether BEGIN holds the transaction open.
func (t *Transaction) IsBlock() bool { return t.block }

// Failed reports whether an error has spoiled the block.
func (t *Transaction) Failed() bool { return t.failed }

// Shared reports whether the transaction may hold other statements than the present one.
func (t *Transaction) Shared() bool { return t.block || t.shared }

// Share notes that an open transaction has more than one statement.
func (t *Transaction) Share() { t.shared = t.storage != nil }

// Begin opens an implicit transaction.
func (t *Transaction) Begin(modes Modes, start time.Time) {
	options := storage.TxnOptions{Isolation: modes.storageIsolation(), Owner: t.locks}
	t.state = state{storage: t.store.Begin(options), modes: modes, start: start}
}

// BeginBlock holds the open transaction open until COMMIT or ROLLBACK.
func (t *Transaction) BeginBlock() { t.block = true }

// BeginStatement fixes the rows that a statement sees. Its table locks must have been taken.
func (t *Transaction) BeginStatement() {
	t.queried = true
	t.storage.BeginStatement()
}

// EndStatement lets go of those rows, so that an idle transaction holds nothing back.
func (t *Transaction) EndStatement() {
	if t.storage != nil {
		t.storage.EndStatement()
	}
}

// Commit ends the open transaction. On an error it has been rolled back, and no block is left open.
func (t *Transaction) Commit() error {
	t.block, t.savepoints = false, nil
	if err := t.commit(); err != nil {
		t.Rollback()
		return err
	}
	t.finish(true)
	return nil
}

func (t *Transaction) commit() error {
	for _, p := range slices.Backward(t.participants) {
		if err := p.Prepare(); err != nil {
			return err
		}
	}
	_, err := t.storage.Commit()
	return err
}

// Rollback ends the transaction, if there is one.
func (t *Transaction) Rollback() {
	// Participants close their readers before the storage goes.
	open := t.storage
	t.finish(false)
	if open != nil {
		open.Rollback()
	}
}

func (t *Transaction) finish(committed bool) {
	for _, p := range t.participants {
		p.Finish(committed)
	}
	t.state = state{}
}

// Abort undoes what an error has spoiled.
func (t *Transaction) Abort() {
	if n := len(t.savepoints); n > 0 {
		t.rollbackTo(n - 1)
		t.failed = true
		return
	}
	block, modes := t.block, t.modes
	t.Rollback()
	t.block, t.failed, t.modes = block, block, modes
}

// ErrFailed refuses a statement in a block that an error has spoiled.
var ErrFailed = pgerr.New(pgerr.InFailedSQLTransaction,
	"current transaction is aborted, commands ignored until end of transaction block")

// ErrNeedsBlock refuses a command whose effect would end with its own statement.
func ErrNeedsBlock(command string) *pgerr.Error {
	return pgerr.New(pgerr.NoActiveSQLTransaction, "%s can only be used in transaction blocks", command)
}

// ErrInBlock refuses a command that must be alone in its transaction.
func ErrInBlock(command string) error {
	return pgerr.New(pgerr.ActiveSQLTransaction, "%s cannot run inside a transaction block", command)
}

// ErrReadOnly refuses a command that writes.
func ErrReadOnly(command string) error {
	return pgerr.New(pgerr.ReadOnlySQLTransaction, "cannot execute %s in a read-only transaction", command)
}
