package storage

import (
	"iter"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2"
)

// State is what the layer above keeps in step with commits: an immutable value that each view carries. See
// [Txn.Derive].
type State interface {
	// Tracked yields the logs that are on whether or not they have a cursor, each with how long it keeps changes.
	Tracked() iter.Seq2[LogID, time.Duration]
}

// View is the store as it stood after one commit. It is safe for concurrent use. While it is held, Pebble keeps what
// later commits overwrite, so do not hold one across a network call.
type View struct {
	snap     *pebble.Snapshot
	position Position
	time     time.Time
	state    State
	logs     logsInView
	records  *recordCache
	refs     atomic.Int64
}

// View returns the newest view, which the caller must Release.
func (s *Store) View() *View {
	for {
		v := s.view.Load()
		refs := v.refs.Load()
		if refs > 0 && v.refs.CompareAndSwap(refs, refs+1) {
			return v
		}
		if refs == 0 && s.view.Load() == v {
			panic(ErrClosed)
		}
	}
}

// State returns the newest state. It is nil until a transaction has derived one.
func (s *Store) State() State { return s.view.Load().state }

// Position returns the position of the last commit.
func (s *Store) Position() Position { return s.view.Load().position }

// Position returns the position of the last commit that the view shows.
func (v *View) Position() Position { return v.position }

// Time returns the time of that commit.
func (v *View) Time() time.Time { return v.time }

// State returns the state as of that commit.
func (v *View) State() State { return v.state }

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

// Get implements Reader.
func (v *View) Get(space SpaceID, key []byte) (Record, bool, error) {
	buf := keyBuffers.Get().(*[]byte)
	*buf = spaceKey((*buf)[:0], space, key)
	stored, found, err := v.records.read(v, *buf)
	keyBuffers.Put(buf)
	if !found || err != nil {
		return Record{}, false, err
	}
	rec := Record{Key: key}
	err = rec.decode(stored)
	return rec, err == nil, err
}

// Scan implements Reader.
func (v *View) Scan(space SpaceID, span Span, dir Direction) Iterator {
	it := &viewIterator{view: v.retain(), space: space, dir: dir, prefixLen: spacePrefixLen(space)}
	it.Reset(span)
	return it
}

// viewIterator reads one space from Pebble.
type viewIterator struct {
	view      *View
	iter      *pebble.Iterator // opened by the first span that is not empty
	space     SpaceID
	dir       Direction
	prefixLen int
	started   bool
	exhausted bool
	rec       Record
	err       error
	bounds    []byte
}

func (it *viewIterator) Reset(span Span) {
	it.started, it.exhausted = false, span.Empty() || it.err != nil
	if it.exhausted {
		return
	}
	if it.bounds == nil {
		it.bounds = make([]byte, 0, 2*it.prefixLen+len(span.Start)+len(span.End)+1)
	}
	it.bounds = spaceKey(it.bounds[:0], it.space, span.Start)
	n := len(it.bounds)
	if span.End == nil {
		it.bounds = spaceKey(it.bounds, it.space+1, nil)
	} else {
		it.bounds = spaceKey(it.bounds, it.space, span.End)
	}
	lower, upper := it.bounds[:n], it.bounds[n:] // Pebble copies them
	if it.iter != nil {
		it.iter.SetBounds(lower, upper)
		return
	}
	it.iter, it.err = it.view.snap.NewIter(&pebble.IterOptions{LowerBound: lower, UpperBound: upper})
	it.exhausted = it.err != nil
}

func (it *viewIterator) Next() bool {
	if it.exhausted {
		return false
	}
	if !it.step() {
		it.exhausted, it.err = true, classify(it.iter.Error())
		return false
	}
	it.rec.Key = it.iter.Key()[it.prefixLen:]
	stored, err := it.iter.ValueAndErr()
	if err == nil {
		err = it.rec.decode(stored)
	}
	if err != nil {
		it.exhausted, it.err = true, err
	}
	return err == nil
}

func (it *viewIterator) step() bool {
	switch {
	case it.started && it.dir == Forward:
		return it.iter.NextPrefix() // unlike Next, it seeks past the old versions of an often-updated key
	case it.started:
		return it.iter.Prev()
	}
	it.started = true
	if it.dir == Forward {
		return it.iter.First()
	}
	return it.iter.Last()
}

func (it *viewIterator) Record() *Record { return &it.rec }
func (it *viewIterator) Err() error      { return it.err }

func (it *viewIterator) Close() {
	if it.view == nil {
		return
	}
	if it.iter != nil {
		_ = it.iter.Close() // repeats the error that Next has recorded
	}
	it.view.Release()
	it.view, it.iter, it.exhausted = nil, nil, true
}
