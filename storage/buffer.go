package storage

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"math/rand/v2"
	"slices"
	"sync"
	"unsafe"
)

// seq numbers a transaction's writes from 1, in the order made. Zero is none.
type seq uint32

const (
	allWrites = ^seq(0)
	maxWrites = allWrites / 2
	maxHeight = 14 // with one node in four promoted, enough for 2^28 writes

	writesPerPage = 256
	arenaBytes    = 32 << 10
	// writeOverhead is what a write costs beside its data.
	writeOverhead = int64(unsafe.Sizeof(write{})) + 8
)

// write is one buffered change of one key, and a node of its space's skip list.
type write struct {
	lead                        uint64 // of its key, which decides most comparisons without a visit to data
	data                        []byte // key, value, before-image and old key, end to end
	keyEnd, valueEnd, beforeEnd uint32
	links                       uint32 // where its skip-list links start in buffer.links
	statement                   uint32
	schema                      uint64
	rowID                       uint64
	log                         LogID
	space                       *spaceBuffer
	height                      uint8 // zero for an event that changes no key
	op                          Op    // zero if the write is not a row's change
	deleted                     bool
}

func (w *write) key() []byte    { return w.data[:w.keyEnd:w.keyEnd] }
func (w *write) value() []byte  { return w.data[w.keyEnd:w.valueEnd:w.valueEnd] }
func (w *write) before() []byte { return w.data[w.valueEnd:w.beforeEnd] }
func (w *write) oldKey() []byte { return w.data[w.beforeEnd:] }

// leadOf is a key's first eight bytes, padded with zeros. Keys with different leads are ordered as those are.
func leadOf(key []byte) uint64 {
	if len(key) >= leadBytes {
		return binary.BigEndian.Uint64(key)
	}
	var lead [leadBytes]byte
	copy(lead[:], key)
	return binary.BigEndian.Uint64(lead[:])
}

// moves reports whether the write gives a row another key.
func (w *write) moves() bool { return w.op == OpUpdate && len(w.oldKey()) > 0 }

// buffer holds a transaction's writes. The list in the order made feeds the log and savepoints. A skip list for each
// space, by key and then newest first, serves reads: no write replaces another, so a reader can ignore those past its
// horizon. Memory comes in pages that never move, so a bulk load neither copies nor allocates for each row.
type buffer struct {
	pages []*[writesPerPage]write
	// base is how many of the transaction's writes have been spilled. Within the buffer, writes count from 1.
	base   seq
	count  seq
	links  []seq
	arena  []byte
	bytes  int64
	spaces map[SpaceID]*spaceBuffer
	spare  []*spaceBuffer
}

// spaceBuffer is what a transaction has done to one space.
type spaceBuffer struct {
	id   SpaceID
	head [maxHeight]seq
	tail [maxHeight]seq // the last node of each level, which makes ascending keys cheap to add
	// gap is what findBefore last found, if gapKnown. Claiming a key and then writing it needs only one search.
	gap      [maxHeight]seq
	gapKnown bool
	// private is set if the transaction made the space: it has nothing stored, and nobody else can reach it.
	private bool
	// unique is set once a key has been claimed: more lookups will follow.
	unique bool
	linked int // the nodes in the skip list
	claims keyClaims
}

var buffers = sync.Pool{New: func() any { return &buffer{spaces: map[SpaceID]*spaceBuffer{}} }}

// recycle returns a small buffer to the pool. A large one is left to the collector.
func (b *buffer) recycle() {
	const maxPooledSpaces = 32
	if len(b.pages) > 1 || b.base > 0 || len(b.spaces) > maxPooledSpaces {
		return
	}
	for _, sb := range b.spaces {
		*sb = spaceBuffer{}
		b.spare = append(b.spare, sb)
	}
	clear(b.spaces)
	for s := seq(1); s <= b.count; s++ {
		*b.at(s) = write{}
	}
	b.count, b.bytes, b.links, b.arena = 0, 0, b.links[:0], b.arena[:0]
	buffers.Put(b)
}

// successor returns the empty buffer that takes over once this one has been spilled.
func (b *buffer) successor() *buffer {
	next := &buffer{base: b.base + b.count, spaces: make(map[SpaceID]*spaceBuffer, len(b.spaces))}
	for id, sb := range b.spaces {
		next.spaces[id] = &spaceBuffer{id: id, private: sb.private, unique: sb.unique, claims: sb.claims}
	}
	return next
}

// within turns one of the transaction's horizons into the buffer's.
func (b *buffer) within(horizon seq) seq { return min(horizon-min(horizon, b.base), b.count) }

// storedBytes estimates what the writes take in a Pebble batch.
func (b *buffer) storedBytes() int64 {
	const perKey = 24
	return b.bytes - int64(b.count)*(writeOverhead-perKey)
}

func (b *buffer) entry(s seq) entry {
	w := b.at(s)
	return entry{w.record(0), b.base + s, w.deleted}
}

func (b *buffer) at(s seq) *write { return &b.pages[(s-1)/writesPerPage][(s-1)%writesPerPage] }

func (b *buffer) space(id SpaceID) *spaceBuffer {
	sb := b.spaces[id]
	if sb != nil {
		return sb
	}
	if n := len(b.spare); n > 0 {
		sb, b.spare = b.spare[n-1], b.spare[:n-1]
	} else {
		sb = new(spaceBuffer)
	}
	sb.id, b.spaces[id] = id, sb
	return sb
}

// add appends a write that holds copies of the four strings, for the caller to fill in and link.
func (b *buffer) add(key, value, before, oldKey []byte) *write {
	size := len(key) + len(value) + len(before) + len(oldKey)
	var data []byte
	if size > arenaBytes/8 {
		data = make([]byte, 0, size)
	} else {
		if size > cap(b.arena)-len(b.arena) {
			b.arena = make([]byte, 0, arenaBytes)
		}
		n := len(b.arena)
		b.arena = b.arena[:n+size]
		data = b.arena[n : n : n+size]
	}
	if int(b.count) == len(b.pages)*writesPerPage {
		b.pages = append(b.pages, new([writesPerPage]write))
	}
	b.count++
	b.bytes += int64(size) + writeOverhead
	w := b.at(b.count)
	w.data = append(append(append(append(data, key...), value...), before...), oldKey...)
	w.lead, w.keyEnd = leadOf(key), uint32(len(key))
	w.valueEnd = w.keyEnd + uint32(len(value))
	w.beforeEnd = w.valueEnd + uint32(len(before))
	w.links = uint32(len(b.links))
	return w
}

// link returns the place that points to the node after s at a level; for s zero, to the first.
func (b *buffer) link(sb *spaceBuffer, s seq, level int) *seq {
	if s == 0 {
		return &sb.head[level]
	}
	return &b.links[int(b.at(s).links)+level]
}

// findBefore returns, for each level, the last node whose key is less than key.
func (b *buffer) findBefore(sb *spaceBuffer, key []byte) [maxHeight]seq {
	lead := leadOf(key)
	precedes := func(s seq) bool {
		if s == 0 {
			return false
		}
		w := b.at(s)
		return w.lead < lead || w.lead == lead && bytes.Compare(w.key(), key) < 0
	}
	if sb.tail[0] == 0 || precedes(sb.tail[0]) {
		return sb.tail
	}
	if s := sb.gap[0]; sb.gapKnown && (s == 0 || precedes(s)) && !precedes(*b.link(sb, s, 0)) {
		return sb.gap
	}
	var s seq
	for level := maxHeight - 1; level >= 0; level-- {
		for next := *b.link(sb, s, level); precedes(next); next = *b.link(sb, s, level) {
			s = next
		}
		sb.gap[level] = s
	}
	sb.gapKnown = true
	return sb.gap
}

// linkLast puts the write just added into its space's skip list.
func (b *buffer) linkLast() {
	w := b.at(b.count)
	sb := w.space
	prev := b.findBefore(sb, w.key())
	sb.linked, sb.gapKnown = sb.linked+1, false
	w.height = uint8(min(1+bits.TrailingZeros32(rand.Uint32())/2, maxHeight))
	for level := range int(w.height) {
		next := *b.link(sb, prev[level], level)
		b.links = append(b.links, next)
		*b.link(sb, prev[level], level) = b.count
		if next == 0 {
			sb.tail[level] = b.count
		}
	}
}

// truncate undoes the writes after the first count. Each is the newest of its key when its turn comes.
func (b *buffer) truncate(count seq) {
	for ; b.count > count; b.count-- {
		w := b.at(b.count)
		if w.height > 0 {
			b.unlinkLast(w)
		}
		b.links = b.links[:w.links]
		b.bytes -= int64(len(w.data)) + writeOverhead
		*w = write{}
	}
}

func (b *buffer) unlinkLast(w *write) {
	sb := w.space
	prev := b.findBefore(sb, w.key())
	sb.linked, sb.gapKnown = sb.linked-1, false
	for level := range int(w.height) {
		next := *b.link(sb, b.count, level)
		*b.link(sb, prev[level], level) = next
		if next == 0 {
			sb.tail[level] = prev[level]
		}
	}
}

// seek returns the first node whose key is at least key.
func (b *buffer) seek(sb *spaceBuffer, key []byte) seq {
	return *b.link(sb, b.findBefore(sb, key)[0], 0)
}

// find returns the newest write of key up to the horizon.
func (b *buffer) find(sb *spaceBuffer, key []byte, horizon seq) seq {
	for s := b.seek(sb, key); s != 0 && bytes.Equal(b.at(s).key(), key); s = *b.link(sb, s, 0) {
		if s <= horizon {
			return s
		}
	}
	return 0
}

// after returns the newest write, up to the horizon, of the first key that follows the key of s.
func (b *buffer) after(sb *spaceBuffer, s, horizon seq) seq {
	key := b.at(s).key()
	for s != 0 && (s > horizon || bytes.Equal(b.at(s).key(), key)) {
		s = *b.link(sb, s, 0)
	}
	return s
}

// bufferOverlay yields one space's writes up to a horizon. It rests only on writes within its horizon, so later
// writes, and rollbacks of them, do not disturb it.
type bufferOverlay struct {
	buf     *buffer
	space   *spaceBuffer
	horizon seq
	writer  uint64
	dir     Direction
	span    Span
	at      seq
	rec     Record
}

func (o *bufferOverlay) reset(span Span) {
	o.at = 0
	o.span.Start = append(o.span.Start[:0], span.Start...)
	o.span.End = slices.Clone(span.End)
}

func (o *bufferOverlay) next() (*Record, bool, error) {
	var s seq
	if o.dir == Forward {
		s = o.forward()
	} else {
		s = o.backward()
	}
	if s == 0 || !o.span.Contains(o.buf.at(s).key()) {
		return nil, false, nil
	}
	o.at = s
	w := o.buf.at(s)
	o.rec = w.record(o.writer)
	return &o.rec, w.deleted, nil
}

func (o *bufferOverlay) forward() seq {
	if o.at != 0 {
		return o.buf.after(o.space, o.at, o.horizon)
	}
	s := o.buf.seek(o.space, o.span.Start)
	for s > o.horizon {
		s = *o.buf.link(o.space, s, 0)
	}
	return s
}

func (o *bufferOverlay) backward() seq {
	s := o.space.tail[0]
	if o.at != 0 {
		s = o.buf.findBefore(o.space, o.buf.at(o.at).key())[0]
	} else if o.span.End != nil {
		s = o.buf.findBefore(o.space, o.span.End)[0]
	}
	// Coming from behind, s is the oldest write of its key: if it is past the horizon, they all are.
	for s > o.horizon {
		s = o.buf.findBefore(o.space, o.buf.at(s).key())[0]
	}
	if s == 0 {
		return 0
	}
	return o.buf.find(o.space, o.buf.at(s).key(), o.horizon)
}

func (w *write) record(writer uint64) Record {
	rec := Record{Key: w.key(), Value: w.value(), RowID: w.rowID}
	rec.setWriter(writer)
	return rec
}
