package storage

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/freshetdb/freshet/storage/bulk"
	"github.com/freshetdb/freshet/storage/commit"
	"github.com/freshetdb/freshet/storage/kv"
	"github.com/freshetdb/freshet/storage/lock"
	"github.com/freshetdb/freshet/storage/writeset"
)

// Isolation is how far a transaction is shielded from concurrent ones.
type Isolation uint8

const (
	// ReadCommitted takes a new view for each statement.
	ReadCommitted Isolation = iota
	// RepeatableRead keeps its first view, and fails rather than change a row that has changed since.
	RepeatableRead
	// Serializable is RepeatableRead that, if it wrote, commits only if nothing that it read has changed. Writers are
	// thus serial in commit order, and a reader fits in at its view.
	Serializable
)

// TxnOptions configure a transaction.
type TxnOptions struct {
	Isolation Isolation
	// Owner is the session's identity for locks; nil makes one. It serves one transaction at a time.
	Owner *lock.Owner
}

// ErrConcurrentUpdate and ErrConcurrentDelete mean that a row has changed since the transaction's fixed view.
var (
	ErrConcurrentUpdate = errors.New("could not serialize access due to concurrent update")
	ErrConcurrentDelete = errors.New("could not serialize access due to concurrent delete")
)

var errFinished = errors.New("the transaction has ended")

// Txn is a transaction, for one goroutine at a time. It must end with Commit or Rollback. As a Reader it shows what
// the present statement sees: its view and the writes of earlier statements; before any BeginStatement, all writes.
type Txn struct {
	store     *Store
	owner     *lock.Owner
	isolation Isolation
	finished  bool
	needsSync bool
	id        uint64
	statement uint32
	current   Snapshot
	pinned    []*Snapshot
	onePinned [1]*Snapshot    // backs pinned, as there is seldom a second
	writes    *writeset.Set   // nil until the first
	reads     *commit.ReadSet // nil until a serializable transaction reads
	scratches map[*Scratch]struct{}
	effects   []commit.Effect
	parts     []commit.Part

	companions []companion
}

// Begin starts a transaction. It takes no view until its first statement or read.
func (s *Store) Begin(opts TxnOptions) *Txn {
	t := &Txn{store: s, owner: opts.Owner, isolation: opts.Isolation}
	if t.owner == nil {
		t.owner = s.locks.NewOwner()
	}
	t.current, t.pinned = Snapshot{txn: t, horizon: bulk.AllWrites}, t.onePinned[:0]
	return t
}

// Store returns the store that the transaction belongs to.
func (t *Txn) Store() *Store { return t.store }

// Owner returns the holder of the transaction's locks.
func (t *Txn) Owner() *lock.Owner { return t.owner }

// Isolation returns the isolation level.
func (t *Txn) Isolation() Isolation { return t.isolation }

// SetIsolation changes the level. It reports false if it is too late, because a view has been taken.
func (t *Txn) SetIsolation(level Isolation) bool {
	if t.current.view == nil {
		t.isolation = level
	}
	return t.isolation == level
}

// ID returns the transaction's id, which is never reused. It is given out on first need.
func (t *Txn) ID() uint64 {
	if t.id == 0 {
		t.id = t.store.ids[idTxn].take(1)
	}
	return t.id
}

// NeedsID reports whether the transaction has an id, or will take one to commit.
func (t *Txn) NeedsID() bool { return t.id != 0 || t.Wrote() }

// Wrote reports whether the transaction has anything to commit.
func (t *Txn) Wrote() bool { return t.writes.Count() > 0 || len(t.effects) > 0 }

// Lock takes a lock until the transaction ends, or rolls back to an earlier savepoint.
func (t *Txn) Lock(ctx context.Context, tag lock.Tag, mode lock.Mode, wait lock.Wait) error {
	if t.finished {
		return errFinished
	}
	return t.owner.Acquire(ctx, tag, mode, wait)
}

// BeginStatement starts a statement: reads now see the writes made so far and no later ones, and under
// ReadCommitted the newest view. Call it after taking the statement's table locks; calling it again does no harm.
func (t *Txn) BeginStatement() {
	t.writes.EndLoad()
	t.releaseCompanions()
	t.statement++
	t.current.horizon = t.writes.Count()
	if v := t.current.view; v != nil && t.isolation == ReadCommitted && v != t.store.views.newest.Load() {
		v.Release()
		t.current.view = nil
	}
	t.view()
}

// EndStatement lets go of a ReadCommitted view, and of memory that others need, so that an idle transaction holds
// nothing back. It is optional.
func (t *Txn) EndStatement() {
	t.writes.Shed()
	for scratch := range t.scratches {
		scratch.writes.Shed()
	}
	if t.isolation == ReadCommitted {
		t.current.Release()
	}
	t.releaseCompanions()
}

func (t *Txn) view() *View {
	if t.finished {
		panic(errFinished)
	}
	if t.current.view == nil {
		t.current.view = t.store.View()
	}
	return t.current.view
}

// Position returns the last commit that the present statement sees.
func (t *Txn) Position() kv.Position { return t.view().Position() }

// View returns the present statement's view, without the transaction's writes. The caller must Release it.
func (t *Txn) View() *View { return t.view().retain() }

// Get implements kv.Reader.
func (t *Txn) Get(space kv.SpaceID, key []byte) (kv.Record, bool, error) {
	t.view()
	return t.current.Get(space, key)
}

// Scan implements kv.Reader.
func (t *Txn) Scan(space kv.SpaceID, span kv.Span, dir kv.Direction) kv.Iterator {
	t.view()
	return t.current.Scan(space, span, dir)
}

// Derive has the commit replace the store's State with fn's result. fn runs in the committer, on the state that the
// commits before this one left (nil at first), so it must be quick and must not wait. Its error refuses the commit.
func (t *Txn) Derive(fn func(previous commit.State) (commit.State, error)) {
	t.effects = append(t.effects, commit.Effect{Derive: fn})
}

// OnCommit has Commit call fn once the transaction is durable and visible, and its locks are released.
func (t *Txn) OnCommit(fn func(kv.Position)) {
	t.effects = append(t.effects, commit.Effect{OnCommit: fn})
}

// Savepoint is a point that a transaction can return to. It costs nothing and needs no release.
type Savepoint struct {
	writes  writeset.Mark
	effects int
	locks   lock.Mark
}

// Savepoint returns the present point.
func (t *Txn) Savepoint() Savepoint {
	return Savepoint{t.writes.Mark(), len(t.effects), t.owner.Mark()}
}

// RollbackTo undoes the writes and effects since sp, and releases the locks taken since. Later savepoints, and
// snapshots and iterators opened since, must not be used again, except to close them.
func (t *Txn) RollbackTo(sp Savepoint) {
	if t.finished {
		return
	}
	t.writes.RollbackTo(sp.writes, sp.locks)
	if t.current.horizon != bulk.AllWrites {
		t.current.horizon = min(t.current.horizon, sp.writes.Count)
	}
	t.dropPartsAfter(sp.writes.Count)
	t.effects = slices.Delete(t.effects, sp.effects, len(t.effects))
	t.owner.ReleaseTo(sp.locks)
}

// Commit makes the transaction durable and visible, and returns its position, or zero if it had nothing to commit.
// On an error it has been rolled back.
func (t *Txn) Commit() (kv.Position, error) {
	if t.finished {
		return 0, errFinished
	}
	t.writes.EndLoad()
	if !t.Wrote() && !t.needsSync && t.writes.Refusal() == nil {
		t.finish()
		return 0, nil
	}
	position, err := t.submit()
	if err != nil {
		t.store.reclaimer.NoteRefusal(err)
		t.Rollback()
		return 0, err
	}
	effects := t.effects
	t.finish()
	for _, e := range effects {
		if e.OnCommit != nil {
			e.OnCommit(position)
		}
	}
	return position, nil
}

func (t *Txn) submit() (kv.Position, error) {
	if err := cmp.Or(t.writes.Refusal(), t.checkParts()); err != nil {
		return 0, err
	}
	if err := t.writes.Prepare(t.store.logIsOn); err != nil {
		return 0, err
	}
	request := commit.Txn{Writes: t.writes, Effects: t.effects, Parts: t.parts}
	if t.reads != nil && t.Wrote() {
		request.Reads, request.ReadAt = t.reads, t.current.Position()
	}
	return t.store.committer.Commit(request)
}

// Rollback discards the transaction. After it has ended, Rollback does nothing.
func (t *Txn) Rollback() {
	if t.finished {
		return
	}
	if t.writes != nil {
		for space := range t.writes.Spaces() {
			if space.Private {
				t.store.counters.discard(space.ID)
			}
		}
	}
	t.finish()
}

func (t *Txn) finish() {
	t.finished = true
	if t.writes != nil {
		t.writes.Close() // first, as a load relies on the locks
		t.store.writers.Add(-1)
	}
	t.owner.ReleaseTo(0)
	for len(t.pinned) > 0 {
		t.pinned[len(t.pinned)-1].Release()
	}
	t.current.Release()
	t.releaseCompanions()
	t.reads.Release()
	for scratch := range t.scratches {
		scratch.Discard()
	}
	t.writes, t.effects, t.reads = nil, nil, nil
}
