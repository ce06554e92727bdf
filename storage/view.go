package storage

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"github.com/freshetdb/freshet/storage/cache"
	"github.com/freshetdb/freshet/storage/changelog"
	"github.com/freshetdb/freshet/storage/commit"
	"github.com/freshetdb/freshet/storage/format"
	"github.com/freshetdb/freshet/storage/kv"
)

// View is the store as it stood after one commit. It is safe for concurrent use. While it is held, Pebble keeps what
// later commits overwrite, so do not hold one across a network call.
type View struct {
	changelog.Snapshot
	snap    *pebble.Snapshot
	head    format.Head
	state   commit.State
	records *cache.Records
	refs    atomic.Int64
}

type viewTable struct {
	newest atomic.Pointer[View]
	// The rest belongs to the committer.
	held    []*View // those that may still be, oldest first
	sweepAt int     // the length of held at which to look for released ones among them all
}

// publish replaces the newest view, and returns the position of the oldest that is held.
func (s *Store) publish(version commit.Version) (oldest kv.Position) {
	v := &View{
		Snapshot: version.Logs, snap: version.Pebble, head: version.Head, state: version.State, records: s.records,
	}
	views := &s.views
	if old := views.newest.Swap(v.retain()); old != nil {
		old.Release()
	}
	released := func(v *View) bool { return v.refs.Load() == 0 }
	views.held = append(views.held, v)
	if len(views.held) > views.sweepAt || released(views.held[0]) {
		views.held = slices.DeleteFunc(views.held, released)
		views.sweepAt = 2 * len(views.held)
	}
	return views.held[0].Position()
}

func (s *Store) openNewest() (*pebble.Snapshot, func()) {
	v := s.View()
	return v.snap, v.Release
}

// View returns the newest view, which the caller must Release.
func (s *Store) View() *View {
	for {
		v := s.views.newest.Load()
		refs := v.refs.Load()
		if refs > 0 && v.refs.CompareAndSwap(refs, refs+1) {
			return v
		}
		if refs == 0 && s.views.newest.Load() == v {
			panic(kv.ErrClosed)
		}
	}
}

// State returns the newest state. It is nil until a transaction has derived one.
func (s *Store) State() commit.State { return s.views.newest.Load().state }

// Position returns the position of the last commit.
func (s *Store) Position() kv.Position { return s.views.newest.Load().Position() }

// Position returns the position of the last commit that the view shows.
func (v *View) Position() kv.Position { return v.head.Position }

// Time returns the time of that commit.
func (v *View) Time() time.Time { return v.head.Time() }

// State returns the state as of that commit.
func (v *View) State() commit.State { return v.state }

func (v *View) retain() *View {
	v.refs.Add(1)
	return v
}

// Release ends the caller's use of the view.
func (v *View) Release() {
	if v.refs.Add(-1) == 0 {
		_ = v.snap.Close() // never fails
	}
}

var keyBuffers = sync.Pool{New: func() any { return new([]byte) }}

// Get implements kv.Reader.
func (v *View) Get(space kv.SpaceID, key []byte) (kv.Record, bool, error) {
	buf := keyBuffers.Get().(*[]byte)
	*buf = format.SpaceKey((*buf)[:0], space, key)
	stored, found, err := v.records.Read(v.snap, v.head.Position, *buf)
	keyBuffers.Put(buf)
	if !found || err != nil {
		return kv.Record{}, false, err
	}
	rec := kv.Record{Key: key}
	err = format.DecodeRecord(&rec, stored)
	return rec, err == nil, err
}

// Observe has the committer call a function for each commit, before any view shows it. See [commit.Committer.Observe].
func (s *Store) Observe(observe func(*commit.Footprint)) { s.committer.Observe(observe) }

// FirstWriteAfter is the first commit so far that a held view does not show and that may have written in a span, or
// kv.Never. If the view is too old to tell, that is the very next commit.
func (s *Store) FirstWriteAfter(view *View, space kv.SpaceID, span kv.Span) kv.Position {
	return s.committer.FirstWriteAfter(view.Position(), space, span)
}
