package storage

import (
	"bytes"
	"slices"
	"sync"
)

// Read and write sets are bounded by widening them, which can cause a needless ErrSerialization but never miss one.
const (
	maxReadKeys       = 1 << 16 // for each space
	maxReadSpans      = 1 << 10 // for each space
	maxFootprintKeys  = 1 << 12 // for each commit
	maxFootprintBytes = 64 << 20
)

// readSet is what a serializable transaction has read.
type readSet map[SpaceID]*spaceReads

type spaceReads struct {
	keys  map[string]struct{}
	spans []Span
}

func (r *readSet) space(id SpaceID) *spaceReads {
	if *r == nil {
		*r = readSet{}
	}
	sr := (*r)[id]
	if sr == nil || len(sr.keys) > maxReadKeys || len(sr.spans) > maxReadSpans {
		wider := &spaceReads{keys: map[string]struct{}{}}
		if sr != nil {
			wider.spans = []Span{{}}
		}
		sr, (*r)[id] = wider, wider
	}
	return sr
}

func (r *readSet) addKey(space SpaceID, key []byte) { r.space(space).keys[string(key)] = struct{}{} }

func (r *readSet) addSpan(space SpaceID, span Span) {
	sr := r.space(space)
	sr.spans = append(sr.spans, span.clone())
}

// recordingIterator adds the spans that an iterator is reset to.
type recordingIterator struct {
	Iterator
	txn   *Txn
	space SpaceID
}

func (it *recordingIterator) Reset(span Span) {
	it.txn.reads.addSpan(it.space, span)
	it.Iterator.Reset(span)
}

// footprint is what one commit wrote, as a list of (space, first key, last key). An empty last key stands for the
// first.
type footprint struct {
	position Position
	ranges   []byte
	retired  []SpaceID
}

func newFootprint(t *Txn, position Position) footprint {
	f := footprint{position: position}
	for _, e := range t.effects {
		if e.retire != 0 {
			f.retired = append(f.retired, e.retire)
		}
	}
	if t.buf == nil {
		return f
	}
	add := func(space SpaceID, first, last []byte) {
		f.ranges = appendBytes(appendBytes(appendUvarints(f.ranges, uint64(space)), first), last)
	}
	if t.spill != nil { // the commit has spilled the rest of the buffer
		for id, space := range t.spill.spaces {
			add(id, space.firstKey, space.lastKey)
		}
		return f
	}
	b := t.buf
	if b.count > maxFootprintKeys {
		for id, sb := range b.spaces {
			if sb.head[0] != 0 {
				add(id, b.at(sb.head[0]).key(), b.at(sb.tail[0]).key())
			}
		}
		return f
	}
	f.ranges = make([]byte, 0, 16*b.count)
	for s := seq(1); s <= b.count; s++ {
		add(b.at(s).space.id, b.at(s).key(), nil)
	}
	return f
}

func (f *footprint) size() int { return 64 + cap(f.ranges) + 8*len(f.retired) }

func (f *footprint) touches(reads readSet) bool {
	for d := (decoder{rest: f.ranges}); len(d.rest) > 0; {
		sr, first, last := reads[SpaceID(d.uvarint())], d.bytes(), d.bytes()
		if sr != nil && sr.overlaps(first, last) {
			return true
		}
	}
	return slices.ContainsFunc(f.retired, func(space SpaceID) bool { return reads[space] != nil })
}

func (sr *spaceReads) overlaps(first, last []byte) bool {
	if len(last) == 0 {
		_, read := sr.keys[string(first)]
		return read || slices.ContainsFunc(sr.spans, func(s Span) bool { return s.Contains(first) })
	}
	for key := range sr.keys {
		if key >= string(first) && key <= string(last) {
			return true
		}
	}
	return slices.ContainsFunc(sr.spans, func(s Span) bool {
		return bytes.Compare(last, s.Start) >= 0 && (s.End == nil || bytes.Compare(first, s.End) < 0)
	})
}

// history holds the footprints of the commits that some held view does not show. Only the committer changes it, and so
// reads it without the mutex.
type history struct {
	mu         sync.Mutex
	footprints []footprint
	bytes      int
	forgotten  Position // the last commit whose footprint has been dropped
}

func (h *history) add(f footprint) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.footprints = append(h.footprints, f)
	h.bytes += f.size()
}

func (h *history) prune(oldest Position) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for len(h.footprints) > 0 && (h.footprints[0].position <= oldest || h.bytes > maxFootprintBytes) {
		h.bytes -= h.footprints[0].size()
		h.forgotten = h.footprints[0].position
		h.footprints[0] = footprint{}
		h.footprints = h.footprints[1:]
	}
}

// validate fails if a commit after since wrote anything in reads.
func (h *history) validate(reads readSet, since Position) error {
	if since < h.forgotten || slices.ContainsFunc(h.after(since), func(f footprint) bool { return f.touches(reads) }) {
		return ErrSerialization
	}
	return nil
}
