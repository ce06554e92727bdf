package storage

import (
	"iter"
	"math"
	"sort"
)

// Never is later than every commit.
const Never Position = math.MaxUint64

// maxCommitsToSearch bounds the time for which FirstWriteAfter holds up the committer.
const maxCommitsToSearch = 4096

// Commit tells an observer where one commit writes. It holds only during the call.
type Commit struct{ footprint *footprint }

// KeyRange is the keys of a space from First up to and including Last.
type KeyRange struct {
	Space       SpaceID
	First, Last []byte
}

// Position is the commit's place in the order of all commits.
func (c Commit) Position() Position { return c.footprint.position }

// Retired lists the spaces that the commit drops.
func (c Commit) Retired() []SpaceID { return c.footprint.retired }

// Writes covers every key that the commit writes, and for a large commit the keys between them too.
func (c Commit) Writes() iter.Seq[KeyRange] {
	return func(yield func(KeyRange) bool) {
		for d := (decoder{rest: c.footprint.ranges}); len(d.rest) > 0; {
			written := KeyRange{SpaceID(d.uvarint()), d.bytes(), d.bytes()}
			if len(written.Last) == 0 {
				written.Last = written.First
			}
			if !yield(written) {
				return
			}
		}
	}
}

// Observe has the committer call a function for each commit, before any view shows it. There is one observer, and it
// must be quick. Together with FirstWriteAfter it misses no write: a commit that is not yet found there is yet to be
// observed.
func (s *Store) Observe(observe func(Commit)) { s.observer.Store(&observe) }

// record remembers where a commit writes, and then tells the observer.
func (c *committer) record(f footprint) {
	c.history.add(f)
	if observe := c.store.observer.Load(); observe != nil {
		(*observe)(Commit{&c.history.footprints[len(c.history.footprints)-1]})
	}
}

// FirstWriteAfter is the first commit so far that a held view does not show and that may have written in a span, or
// Never. If the view is too old to tell, that is the very next commit.
func (s *Store) FirstWriteAfter(view *View, space SpaceID, span Span) Position {
	h := &s.committer.history
	h.mu.Lock()
	defer h.mu.Unlock()
	later := h.after(view.position)
	if view.position < h.forgotten || len(later) > maxCommitsToSearch {
		return view.position + 1
	}
	reads := readSet{space: {spans: []Span{span}}}
	for i := range later {
		if later[i].touches(reads) {
			return later[i].position
		}
	}
	return Never
}

func (h *history) after(position Position) []footprint {
	return h.footprints[sort.Search(len(h.footprints), func(i int) bool { return h.footprints[i].position > position }):]
}
