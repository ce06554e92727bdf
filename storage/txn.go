package storage

import (
	"context"
	"errors"
	"slices"

	"github.com/freshetdb/freshet/storage/lock"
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
	onePinned [1]*Snapshot // backs pinned, as there is seldom a second
	buf       *buffer      // nil until the first write
	spill     *spill       // nil until the buffer first fills
	load      *Load        // nil unless one is open
	ingestion *ingestion   // nil until a spilled transaction commits
	usage     usage
	reads     readSet // kept if serializable
	effects   []effect
}

// usage is what decides whether a transaction's writes may commit.
type usage struct {
	boundedBytes int64 // those that count towards Options.MaxTxnBytes
	changesRows  bool
	refusal      error // the failure of a load
}

// effect is something beside its writes that a transaction does when it commits.
type effect struct {
	derive   func(State) (State, error)
	onCommit func(Position)
	cursor   *cursorOp
	retire   SpaceID
	log      LogID // of retire
	rebuilt  SpaceID
}

// Begin starts a transaction. It takes no view until its first statement or read.
func (s *Store) Begin(opts TxnOptions) *Txn {
	t := &Txn{store: s, owner: opts.Owner, isolation: opts.Isolation}
	if t.owner == nil {
		t.owner = s.locks.NewOwner()
	}
	t.current, t.pinned = Snapshot{txn: t, horizon: allWrites}, t.onePinned[:0]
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

// Wrote reports whether the transaction has anything to commit.
func (t *Txn) Wrote() bool { return t.writes() > 0 || len(t.effects) > 0 }

func (t *Txn) writes() seq {
	if t.buf == nil {
		return 0
	}
	return t.buf.base + t.buf.count
}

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
	t.endLoad()
	t.statement++
	t.current.horizon = t.writes()
	if v := t.current.view; v != nil && t.isolation == ReadCommitted && v != t.store.view.Load() {
		v.Release()
		t.current.view = nil
	}
	t.view()
}

// EndStatement lets go of a ReadCommitted view, so that an idle transaction holds nothing back. It is optional.
func (t *Txn) EndStatement() {
	if t.isolation == ReadCommitted {
		t.current.Release()
	}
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
func (t *Txn) Position() Position { return t.view().position }

// View returns the present statement's view, without the transaction's writes. The caller must Release it.
func (t *Txn) View() *View { return t.view().retain() }

// Get implements Reader.
func (t *Txn) Get(space SpaceID, key []byte) (Record, bool, error) {
	t.view()
	return t.current.Get(space, key)
}

// Scan implements Reader.
func (t *Txn) Scan(space SpaceID, span Span, dir Direction) Iterator {
	t.view()
	return t.current.Scan(space, span, dir)
}

// Derive has the commit replace the store's State with fn's result. fn runs in the committer, on the state that the
// commits before this one left (nil at first), so it must be quick and must not wait. Its error refuses the commit.
func (t *Txn) Derive(fn func(previous State) (State, error)) {
	t.effects = append(t.effects, effect{derive: fn})
}

// OnCommit has Commit call fn once the transaction is durable and visible, and its locks are released.
func (t *Txn) OnCommit(fn func(Position)) { t.effects = append(t.effects, effect{onCommit: fn}) }

// Savepoint is a point that a transaction can return to. It costs nothing and needs no release.
type Savepoint struct {
	writes  seq
	effects int
	locks   lock.Mark
	usage   usage
}

// Savepoint returns the present point.
func (t *Txn) Savepoint() Savepoint {
	t.endLoad()
	return Savepoint{t.writes(), len(t.effects), t.owner.Mark(), t.usage}
}

// RollbackTo undoes the writes and effects since sp, and releases the locks taken since. Later savepoints, and
// snapshots and iterators opened since, must not be used again, except to close them.
func (t *Txn) RollbackTo(sp Savepoint) {
	if t.finished {
		return
	}
	t.abandonLoad() // it started after sp
	if t.buf != nil {
		if t.buf.truncate(t.buf.within(sp.writes)); sp.writes < t.buf.base {
			t.spill.truncate(sp.writes)
			t.buf.base = sp.writes
		}
		for _, sb := range t.buf.spaces {
			sb.claims.releaseTo(sp.locks)
		}
	}
	t.usage = sp.usage
	if t.current.horizon != allWrites {
		t.current.horizon = min(t.current.horizon, sp.writes)
	}
	t.effects = slices.Delete(t.effects, sp.effects, len(t.effects))
	t.owner.ReleaseTo(sp.locks)
}

// Commit makes the transaction durable and visible, and returns its position, or zero if it had nothing to commit.
// On an error it has been rolled back.
func (t *Txn) Commit() (Position, error) {
	if t.finished {
		return 0, errFinished
	}
	if t.endLoad(); !t.Wrote() && !t.needsSync && t.usage.refusal == nil {
		t.finish()
		return 0, nil
	}
	position, err := t.submit()
	if err != nil {
		t.store.reclaimer.noteRefusal(err)
		t.Rollback()
		return 0, err
	}
	effects := t.effects
	t.finish()
	for _, e := range effects {
		if e.onCommit != nil {
			e.onCommit(position)
		}
	}
	return position, nil
}

func (t *Txn) submit() (Position, error) {
	if t.usage.refusal != nil {
		return 0, t.usage.refusal
	}
	if t.spill != nil && t.buf.base == 0 { // all that was spilled has been rolled back
		t.dropSpill()
	}
	if t.spill != nil {
		if err := t.prepareIngestion(); err != nil {
			return 0, err
		}
	}
	return t.store.committer.commit(t)
}

func (t *Txn) dropSpill() {
	if t.ingestion != nil {
		t.ingestion.tables.discard()
	}
	if t.spill != nil {
		for _, space := range t.spill.spaces {
			space.discardBuilt()
		}
		_ = t.spill.file.Close() // the next start removes what stays
	}
	t.spill, t.ingestion = nil, nil
}

// Rollback discards the transaction. After it has ended, Rollback does nothing.
func (t *Txn) Rollback() {
	if t.finished {
		return
	}
	if t.buf != nil {
		for id, sb := range t.buf.spaces {
			if sb.private {
				t.store.counters.discard(id)
			}
		}
	}
	t.finish()
}

func (t *Txn) finish() {
	t.abandonLoad()
	t.finished = true
	t.owner.ReleaseTo(0)
	for len(t.pinned) > 0 {
		t.pinned[len(t.pinned)-1].Release()
	}
	t.current.Release()
	if t.buf != nil {
		t.buf.recycle()
		t.store.writers.Add(-1)
	}
	t.dropSpill()
	t.buf, t.effects, t.reads = nil, nil, nil
}
