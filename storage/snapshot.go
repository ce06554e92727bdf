package storage

import (
	"slices"

	"github.com/freshetdb/freshet/storage/bulk"
	"github.com/freshetdb/freshet/storage/commit"
	"github.com/freshetdb/freshet/storage/kv"
)

// Snapshot is a Reader of what one statement sees: a view, and its transaction's writes up to a horizon.
type Snapshot struct {
	txn     *Txn
	view    *View
	horizon bulk.Seq
	// statement numbers the one that pinned the snapshot.
	statement uint32
	// latest marks a read of the newest view, which locks protect instead of validation.
	latest bool
}

// Pin returns what the present statement sees, unchanged by later statements: the reader for a cursor or a portal.
// It ends with Release, or with the transaction.
func (t *Txn) Pin() *Snapshot {
	horizon := min(t.current.horizon, t.writes.Count())
	s := &Snapshot{txn: t, view: t.view().retain(), horizon: horizon, statement: t.statement}
	t.pinned = append(t.pinned, s)
	return s
}

// Revisit has the present statement see what a pinned snapshot does, as it must when another has run inside it.
func (t *Txn) Revisit(s *Snapshot) {
	if t.current.view != s.view {
		t.current.Release()
		t.current.view = s.view.retain()
	}
	t.current.horizon = s.horizon
}

// Release ends the snapshot. Releasing it again does nothing.
func (s *Snapshot) Release() {
	if s.view == nil {
		return
	}
	s.view.Release()
	s.view = nil
	if i := slices.Index(s.txn.pinned, s); i >= 0 {
		s.txn.pinned = slices.Delete(s.txn.pinned, i, i+1)
	}
}

// Position returns the last commit that the snapshot shows.
func (s *Snapshot) Position() kv.Position { return s.view.Position() }

// Committed returns the view behind the snapshot, unless the transaction has itself written to the space. Other
// goroutines may read the view while the snapshot lasts. What they read is not noted for validation, so the caller must
// have begun a Scan that covers it.
func (s *Snapshot) Committed(space kv.SpaceID) (*View, bool) {
	return s.view, s.txn.writes.Touched(space) == nil
}

// oldestSeen is the position of the oldest view from which the transaction may have read a row.
func (t *Txn) oldestSeen() kv.Position {
	oldest := t.view().Position()
	for _, s := range t.pinned {
		oldest = min(oldest, s.view.Position())
	}
	return oldest
}

// check refuses to read a space that was built from rows which the view does not show.
func (s *Snapshot) check(space kv.SpaceID) error {
	switch {
	case s.view == nil:
		return errFinished
	case s.txn.store.committer.Notes.RebuiltAfter(space, s.view.Position()):
		return ErrConcurrentUpdate
	}
	return nil
}

func (s *Snapshot) validated() bool { return s.txn.isolation == Serializable && !s.latest }

// Get implements kv.Reader.
func (s *Snapshot) Get(space kv.SpaceID, key []byte) (kv.Record, bool, error) {
	if err := s.check(space); err != nil {
		return kv.Record{}, false, err
	}
	t := s.txn
	if sb := t.writes.Touched(space); sb != nil {
		if own, err := t.writes.Find(sb, key, s.horizon); own.Seq != 0 || sb.Private || err != nil {
			return own.Record, own.Present(), err
		}
	}
	if s.validated() {
		t.readSet().AddKey(space, key)
	}
	return s.view.Get(space, key)
}

// Scan implements kv.Reader.
func (s *Snapshot) Scan(space kv.SpaceID, span kv.Span, dir kv.Direction) kv.Iterator {
	if err := s.check(space); err != nil {
		return kv.EmptyScan(err)
	}
	t := s.txn
	it := t.writes.Over(s.view.Scan(space, span, dir), space, span, dir, s.horizon)
	if s.validated() {
		t.readSet().AddSpan(space, span)
		it = &recordingIterator{it, t, space}
	}
	return it
}

func (t *Txn) readSet() *commit.ReadSet {
	if t.reads == nil {
		t.reads = commit.NewReadSet()
	}
	return t.reads
}

// recordingIterator adds the spans that an iterator is reset to.
type recordingIterator struct {
	kv.Iterator
	txn   *Txn
	space kv.SpaceID
}

func (it *recordingIterator) Reset(span kv.Span) {
	it.txn.readSet().AddSpan(it.space, span)
	it.Iterator.Reset(span)
}

// Latest returns a Reader of the newest view and all of the transaction's writes, whatever its isolation level. It
// is for checking constraints, under locks that keep the answer true.
func (t *Txn) Latest() kv.Reader { return (*latestReader)(t) }

type latestReader Txn

func (r *latestReader) snapshot() Snapshot {
	return Snapshot{txn: (*Txn)(r), view: r.store.View(), horizon: bulk.AllWrites, latest: true}
}

func (r *latestReader) Get(space kv.SpaceID, key []byte) (kv.Record, bool, error) {
	s := r.snapshot()
	defer s.view.Release()
	return s.Get(space, key)
}

func (r *latestReader) Scan(space kv.SpaceID, span kv.Span, dir kv.Direction) kv.Iterator {
	s := r.snapshot()
	defer s.view.Release()
	return s.Scan(space, span, dir)
}
