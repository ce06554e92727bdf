package commit

import (
	"bytes"
	"slices"

	"github.com/freshetdb/freshet/internal/memory"
	"github.com/freshetdb/freshet/storage/kv"
)

// Read sets and footprints are bounded by widening them, which can cause a needless ErrSerialization but never miss
// one.
const (
	maxReadKeys  = 1 << 16 // for each space
	maxReadSpans = 1 << 10 // for each space
)

// readBytes is what a key or a span takes in a read set, beside its own bytes.
const readBytes = 64

// ReadSet is what a serializable transaction has read.
type ReadSet struct {
	spaces readsBySpace
	memory memory.Account
}

type readsBySpace map[kv.SpaceID]*spaceReads

type spaceReads struct {
	keys  map[string]struct{}
	spans []kv.Span
	bytes int
	whole bool
}

// NewReadSet returns an empty set, which the caller must Release.
func NewReadSet() *ReadSet { return &ReadSet{readsBySpace{}, memory.Transactions.Account()} }

// Release gives back the set's memory. The set may be nil.
func (r *ReadSet) Release() {
	if r != nil {
		r.memory.Release()
	}
}

// makeRoom returns the reads of a space, with room for one more. If there is none, the whole space counts as read.
func (r *ReadSet) makeRoom(id kv.SpaceID, bytes int) *spaceReads {
	sr := r.spaces[id]
	if sr == nil {
		sr = &spaceReads{keys: map[string]struct{}{}}
		r.spaces[id] = sr
	}
	if sr.whole {
		return sr
	}
	sr.bytes += readBytes + bytes
	fits := len(sr.keys) < maxReadKeys && len(sr.spans) < maxReadSpans &&
		int64(sr.bytes) < memory.Transactions.Limit()/8
	if !fits || r.memory.Grow(readBytes+bytes) != nil {
		r.memory.Shrink(sr.bytes - readBytes - bytes)
		*sr = spaceReads{spans: []kv.Span{{}}, whole: true}
	}
	return sr
}

// AddKey notes a lookup.
func (r *ReadSet) AddKey(space kv.SpaceID, key []byte) {
	if sr := r.spaces[space]; sr != nil && sr.has(key) {
		return
	}
	if sr := r.makeRoom(space, len(key)); !sr.whole {
		sr.keys[string(key)] = struct{}{}
	}
}

// AddSpan notes a scan.
func (r *ReadSet) AddSpan(space kv.SpaceID, span kv.Span) {
	if sr := r.makeRoom(space, len(span.Start)+len(span.End)); !sr.whole {
		sr.spans = append(sr.spans, span.Clone())
	}
}

func (sr *spaceReads) has(key []byte) bool {
	_, read := sr.keys[string(key)]
	return read
}

func (sr *spaceReads) overlaps(first, last []byte) bool {
	if len(last) == 0 {
		return sr.has(first) || slices.ContainsFunc(sr.spans, func(s kv.Span) bool { return s.Contains(first) })
	}
	for key := range sr.keys {
		if key >= string(first) && key <= string(last) {
			return true
		}
	}
	return slices.ContainsFunc(sr.spans, func(s kv.Span) bool {
		return bytes.Compare(last, s.Start) >= 0 && (s.End == nil || bytes.Compare(first, s.End) < 0)
	})
}
