package storage

import "slices"

// Snapshot is a Reader of what one statement sees: a view, and its transaction's writes up to a horizon.
type Snapshot struct {
	txn     *Txn
	view    *View
	horizon seq
	// latest marks a read of the newest view, which locks protect instead of validation.
	latest bool
}

// Pin returns what the present statement sees, unchanged by later statements: the reader for a cursor or a portal.
// It ends with Release, or with the transaction.
func (t *Txn) Pin() *Snapshot {
	horizon := min(t.current.horizon, t.writes())
	s := &Snapshot{txn: t, view: t.view().retain(), horizon: horizon}
	t.pinned = append(t.pinned, s)
	return s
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
func (s *Snapshot) Position() Position { return s.view.position }

// Committed returns the view behind the snapshot, unless the transaction has itself written to the space. Other
// goroutines may read the view while the snapshot lasts. What they read is not noted for validation, so the caller must
// have begun a Scan that covers it.
func (s *Snapshot) Committed(space SpaceID) (*View, bool) {
	return s.view, s.txn.writesTo(space) == nil
}

func (t *Txn) writesTo(space SpaceID) *spaceBuffer {
	if t.buf == nil {
		return nil
	}
	return t.buf.spaces[space]
}

// check refuses to read a space that was built from rows which the view does not show.
func (s *Snapshot) check(space SpaceID) error {
	switch {
	case s.view == nil:
		return errFinished
	case s.txn.store.notes.rebuiltAfter(space, s.view.position):
		return ErrConcurrentUpdate
	}
	return nil
}

func (s *Snapshot) validated() bool { return s.txn.isolation == Serializable && !s.latest }

// Get implements Reader.
func (s *Snapshot) Get(space SpaceID, key []byte) (Record, bool, error) {
	if err := s.check(space); err != nil {
		return Record{}, false, err
	}
	t := s.txn
	if sb := t.writesTo(space); sb != nil {
		if own, err := t.ownWrite(sb, key, s.horizon); own.seq != 0 || sb.private || err != nil {
			return own.Record, own.present(), err
		}
	}
	if s.validated() {
		t.reads.addKey(space, key)
	}
	return s.view.Get(space, key)
}

// ownWrite returns a copy of the transaction's newest write of key up to the horizon, or the zero entry.
func (t *Txn) ownWrite(sb *spaceBuffer, key []byte, horizon seq) (own entry, _ error) {
	t.endLoadOf(sb.id, horizon)
	if s := t.buf.find(sb, key, t.buf.within(horizon)); s != 0 {
		own = t.buf.entry(s)
	} else if t.spill != nil {
		spilled, err := t.spill.find(sb.id, key, horizon)
		if spilled == nil {
			return entry{}, err
		}
		own = *spilled
	}
	if !own.present() {
		return entry{seq: own.seq, deleted: own.deleted}, nil
	}
	own.Key, own.Value = key, slices.Clone(own.Value)
	own.setWriter(t.id)
	return own, nil
}

// Scan implements Reader.
func (s *Snapshot) Scan(space SpaceID, span Span, dir Direction) Iterator {
	if err := s.check(space); err != nil {
		return failedIterator{err}
	}
	t := s.txn
	t.endLoadOf(space, s.horizon)
	it := s.view.Scan(space, span, dir)
	if sections := t.spill.sections(space); len(sections) > 0 {
		it = newMergeIterator(it, newSpillOverlay(sections, min(s.horizon, t.buf.base), t.id, dir), span, dir)
	}
	if sb := t.writesTo(space); sb != nil && sb.head[0] != 0 {
		own := &bufferOverlay{buf: t.buf, space: sb, horizon: t.buf.within(s.horizon), writer: t.id, dir: dir}
		it = newMergeIterator(it, own, span, dir)
	}
	if s.validated() {
		t.reads.addSpan(space, span)
		it = &recordingIterator{it, t, space}
	}
	return it
}

// Latest returns a Reader of the newest view and all of the transaction's writes, whatever its isolation level. It
// is for checking constraints, under locks that keep the answer true.
func (t *Txn) Latest() Reader { return (*latestReader)(t) }

type latestReader Txn

func (r *latestReader) snapshot() Snapshot {
	return Snapshot{txn: (*Txn)(r), view: r.store.View(), horizon: allWrites, latest: true}
}

func (r *latestReader) Get(space SpaceID, key []byte) (Record, bool, error) {
	s := r.snapshot()
	defer s.view.Release()
	return s.Get(space, key)
}

func (r *latestReader) Scan(space SpaceID, span Span, dir Direction) Iterator {
	s := r.snapshot()
	defer s.view.Release()
	return s.Scan(space, span, dir)
}
