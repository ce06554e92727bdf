// Package writeset holds what a transaction has written, until it commits.
//
// Writes are numbered in the order made, and none replaces another. So a statement reads up to its horizon, a savepoint
// is a number, and the change log gets every step. The newest are in a buffer, which is charged to
// [memory.Transactions]. When that is full or refused, it spills into the sections of package bulk, and the commit
// becomes one Pebble Ingest. A [Load] writes such sections directly.
package writeset

import (
	"errors"
	"iter"
	"maps"
	"slices"
	"sync"

	"github.com/freshetdb/freshet/storage/bulk"
	"github.com/freshetdb/freshet/storage/changelog"
	"github.com/freshetdb/freshet/storage/disk"
	"github.com/freshetdb/freshet/storage/kv"
	"github.com/freshetdb/freshet/storage/lock"
)

// ErrTooLarge means that the writes can no longer be numbered.
var ErrTooLarge = errors.New("the transaction has made more than two billion writes")

const maxWrites = bulk.AllWrites / 2

// Env is what sets need of the store.
type Env struct {
	Folder *disk.Folder
	// SpillBytes is the most that a set keeps in memory.
	SpillBytes int64
	Newest     bulk.OpenNewest
	// Failed hears of each failure to spill.
	Failed func(error)
}

// Set is one transaction's writes, for one goroutine at a time. It must be closed. A nil Set has no writes.
type Set struct {
	env    *Env
	writer uint64
	buf    *buffer
	spill  *spill // nil until the buffer first fills
	load   *Load  // nil unless one is open
	files  *Files // nil until a set that has spilled is prepared for its commit
	status status

	hasSpilled, closed bool
}

// status is what decides whether the writes may commit.
type status struct {
	changesRows bool
	refusal     error // the failure of a load
}

var sets = sync.Pool{New: func() any { return &Set{buf: newBuffer()} }}

// New returns an empty set for the transaction with an id.
func New(env *Env, writer uint64) *Set {
	s := sets.Get().(*Set)
	*s = Set{env: env, writer: writer, buf: s.buf}
	return s
}

// Close discards the writes, and whatever a commit has not taken over.
func (s *Set) Close() {
	s.abandonLoad()
	s.dropSpill()
	s.buf.memory.Release()
	s.closed = true
	if !s.hasSpilled && s.buf.scans == 0 && s.buf.reset() { // else an iterator or a load may still refer to it
		s.env = nil
		sets.Put(s)
	}
}

// Writer is the transaction's id.
func (s *Set) Writer() uint64 { return s.writer }

// Count is the number of the last write, leaving out an open load.
func (s *Set) Count() bulk.Seq {
	if s == nil {
		return 0
	}
	return s.buf.base + s.buf.count
}

// Space returns the state of a space, which holds until the next write.
func (s *Set) Space(id kv.SpaceID) *Space { return s.buf.space(id) }

// Touched is Space, but nil for a space that the set has never been asked for.
func (s *Set) Touched(id kv.SpaceID) *Space {
	if s == nil {
		return nil
	}
	return s.buf.spaces[id]
}

// Spaces yields those that have been touched.
func (s *Set) Spaces() iter.Seq[*Space] { return maps.Values(s.buf.spaces) }

// Mutation describes a write. Without an Op it is not a row's change. OpTruncate is an event that changes no key.
type Mutation struct {
	kv.Table
	Op                         changelog.Op
	Statement                  uint32
	RowID                      uint64
	Key, Value, Before, OldKey []byte
	Deleted                    bool
	// Departs marks the deletion of a row that lives on in another space.
	Departs bool
}

// Add copies a write into the set.
func (s *Set) Add(m *Mutation) error {
	s.EndLoad()
	if err := s.makeRoom(int64(len(m.Key)+len(m.Value)+len(m.Before)+len(m.OldKey)) + Overhead); err != nil {
		return err
	}
	w := s.buf.add(m.Key, m.Value, m.Before, m.OldKey)
	w.space, w.rowID, w.Deleted, w.departs = s.buf.space(m.Space), m.RowID, m.Deleted, m.Departs
	w.op, w.Log, w.schema, w.Statement = m.Op, m.Log, m.Schema, m.Statement
	if m.Op != changelog.OpTruncate {
		s.buf.linkLast()
		s.status.changesRows = s.status.changesRows || m.Op != 0
	}
	return nil
}

// Find returns a copy of the newest write of key up to the horizon, or the zero entry.
func (s *Set) Find(space *Space, key []byte, horizon bulk.Seq) (own bulk.Entry, _ error) {
	s.endLoadOf(space.ID, horizon)
	if n := s.buf.find(space, key, s.buf.within(horizon)); n != 0 {
		own = s.buf.entry(n)
	} else if spilled := s.spill.space(space.ID); spilled != nil {
		e, err := spilled.Find(key, horizon)
		if e == nil {
			return bulk.Entry{}, err
		}
		own = *e
	}
	if !own.Present() {
		return bulk.Entry{Seq: own.Seq, Deleted: own.Deleted}, nil
	}
	own.Key, own.Value = key, slices.Clone(own.Value)
	own.SetWriter(s.writer)
	return own, nil
}

// Over reads a scan of a span through the writes up to a horizon.
func (s *Set) Over(it kv.Iterator, space kv.SpaceID, span kv.Span, dir kv.Direction, horizon bulk.Seq) kv.Iterator {
	if s == nil {
		return it
	}
	s.endLoadOf(space, horizon)
	if spilled := s.spill.space(space); spilled != nil && len(spilled.Sections) > 0 {
		overlay := spilled.Overlay(min(horizon, s.buf.base), s.writer, dir)
		overlay.Reset(span)
		it = kv.Merge(it, overlay, dir)
	}
	if sb := s.Touched(space); sb != nil && sb.head[0] != 0 && s.buf.within(horizon) > 0 {
		s.buf.scans++
		overlay := &bufferOverlay{set: s, buf: s.buf, space: sb, horizon: s.buf.within(horizon), dir: dir}
		overlay.Reset(span)
		it = kv.Merge(it, overlay, dir)
	}
	return it
}

// Changes counts the changes to a log so far.
func (s *Set) Changes(log kv.LogID) (count uint64) {
	if s == nil {
		return 0
	}
	s.EndLoad()
	if s.spill != nil {
		count = s.spill.changes(log)
	}
	for w := range s.Buffered {
		if w.Log == log {
			count++
		}
	}
	return count
}

// Mark is a point that a set can return to. The zero Mark is its start.
type Mark struct {
	Count  bulk.Seq
	status status
}

// Mark returns the present point.
func (s *Set) Mark() Mark {
	if s == nil {
		return Mark{}
	}
	s.EndLoad()
	return Mark{s.Count(), s.status}
}

// RollbackTo undoes the writes since a mark, and forgets what rested on the locks since another.
func (s *Set) RollbackTo(mark Mark, locks lock.Mark) {
	if s == nil {
		return
	}
	s.abandonLoad() // it started after the mark
	s.buf.truncate(s.buf.within(mark.Count))
	if mark.Count < s.buf.base {
		s.spill.truncate(mark.Count)
		s.buf.base = mark.Count
	}
	for _, space := range s.buf.spaces {
		space.Claims.releaseTo(locks)
	}
	s.status = mark.status
}
