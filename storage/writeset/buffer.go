package writeset

import (
	"bytes"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/freshetdb/freshet/internal/memory"
	"github.com/freshetdb/freshet/storage/bulk"
	"github.com/freshetdb/freshet/storage/kv"
)

const (
	maxHeight     = 14 // with one node in four promoted, enough for 2^28 writes
	writesPerPage = 256
	arenaBytes    = 32 << 10
)

// buffer holds a transaction's writes. The list in the order made feeds the log and savepoints. A skip list for each
// space, by key and then newest first, serves reads: no write replaces another, so a reader can ignore those past its
// horizon. Memory comes in pages that never move, so a bulk load neither copies nor allocates for each row.
type buffer struct {
	pages []*[writesPerPage]Write
	// base is how many of the transaction's writes have been spilled. Within the buffer, writes count from 1.
	base   bulk.Seq
	count  bulk.Seq
	links  []bulk.Seq
	arena  []byte
	bytes  int64
	spaces map[kv.SpaceID]*Space
	spare  []*Space
	memory memory.Account
	scans  int // those that are open
}

func newBuffer() *buffer {
	return &buffer{spaces: map[kv.SpaceID]*Space{}, memory: memory.Transactions.Account()}
}

// reserve reports whether there is memory for so many more bytes. A large buffer takes no more than a third of what
// the other transactions leave.
func (b *buffer) reserve(bytes int64) bool {
	total := b.bytes + bytes
	if total <= int64(b.memory.Held()) {
		return true
	}
	if total > smallBufferBytes && total > memory.Transactions.Free()/2 {
		return false
	}
	return b.memory.Resize(int(total+arenaBytes)) == nil
}

// reset readies a buffer for another transaction. It reports false of a large one, which is left to the collector.
func (b *buffer) reset() bool {
	const maxKeptSpaces = 32
	if len(b.pages) > 1 || b.base > 0 || len(b.spaces) > maxKeptSpaces {
		return false
	}
	for _, sb := range b.spaces {
		*sb = Space{}
		b.spare = append(b.spare, sb)
	}
	clear(b.spaces)
	for s := bulk.Seq(1); s <= b.count; s++ {
		*b.at(s) = Write{}
	}
	b.count, b.bytes, b.links, b.arena = 0, 0, b.links[:0], b.arena[:0]
	return true
}

// successor returns the empty buffer that takes over once this one has been spilled.
func (b *buffer) successor() *buffer {
	next := newBuffer()
	next.base = b.base + b.count
	for id, sb := range b.spaces {
		next.spaces[id] = &Space{ID: id, Private: sb.Private, Claims: sb.Claims}
	}
	return next
}

// within turns one of the transaction's horizons into the buffer's.
func (b *buffer) within(horizon bulk.Seq) bulk.Seq { return min(horizon-min(horizon, b.base), b.count) }

func (b *buffer) entry(s bulk.Seq) bulk.Entry {
	w := b.at(s)
	return bulk.Entry{Record: w.Record(0), Seq: b.base + s, Deleted: w.Deleted}
}

func (b *buffer) at(s bulk.Seq) *Write { return &b.pages[(s-1)/writesPerPage][(s-1)%writesPerPage] }

func (b *buffer) space(id kv.SpaceID) *Space {
	sb := b.spaces[id]
	if sb != nil {
		return sb
	}
	if n := len(b.spare); n > 0 {
		sb, b.spare = b.spare[n-1], b.spare[:n-1]
	} else {
		sb = new(Space)
	}
	sb.ID, b.spaces[id] = id, sb
	return sb
}

// add appends a write that holds copies of the four strings, for the caller to fill in and link.
func (b *buffer) add(key, value, before, oldKey []byte) *Write {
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
		b.pages = append(b.pages, new([writesPerPage]Write))
	}
	b.count++
	b.bytes += int64(size) + Overhead
	w := b.at(b.count)
	w.data = append(append(append(append(data, key...), value...), before...), oldKey...)
	w.lead, w.keyEnd = kv.LeadOf(key), uint32(len(key))
	w.valueEnd = w.keyEnd + uint32(len(value))
	w.beforeEnd = w.valueEnd + uint32(len(before))
	w.links = uint32(len(b.links))
	return w
}

// link returns the place that points to the node after s at a level; for s zero, to the first.
func (b *buffer) link(sb *Space, s bulk.Seq, level int) *bulk.Seq {
	if s == 0 {
		return &sb.head[level]
	}
	return &b.links[int(b.at(s).links)+level]
}

// findBefore returns, for each level, the last node whose key is less than key.
func (b *buffer) findBefore(sb *Space, key []byte) [maxHeight]bulk.Seq {
	lead := kv.LeadOf(key)
	precedes := func(s bulk.Seq) bool {
		if s == 0 {
			return false
		}
		w := b.at(s)
		return w.lead < lead || w.lead == lead && bytes.Compare(w.Key(), key) < 0
	}
	if sb.tail[0] == 0 || precedes(sb.tail[0]) {
		return sb.tail
	}
	if s := sb.gap[0]; sb.gapKnown && (s == 0 || precedes(s)) && !precedes(*b.link(sb, s, 0)) {
		return sb.gap
	}
	var s bulk.Seq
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
	prev := b.findBefore(sb, w.Key())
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
func (b *buffer) truncate(count bulk.Seq) {
	for ; b.count > count; b.count-- {
		w := b.at(b.count)
		if w.height > 0 {
			b.unlinkLast(w)
		}
		b.links = b.links[:w.links]
		b.bytes -= int64(len(w.data)) + Overhead
		*w = Write{}
	}
	if kept := int(b.count)/writesPerPage + 1; kept < len(b.pages) {
		b.pages, b.links = slices.Clone(b.pages[:kept]), slices.Clone(b.links)
		b.memory.Shrink(max(b.memory.Held()-int(b.bytes), 0))
	}
}

func (b *buffer) unlinkLast(w *Write) {
	sb := w.space
	prev := b.findBefore(sb, w.Key())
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
func (b *buffer) seek(sb *Space, key []byte) bulk.Seq {
	return *b.link(sb, b.findBefore(sb, key)[0], 0)
}

// find returns the newest write of key up to the horizon.
func (b *buffer) find(sb *Space, key []byte, horizon bulk.Seq) bulk.Seq {
	for s := b.seek(sb, key); s != 0 && bytes.Equal(b.at(s).Key(), key); s = *b.link(sb, s, 0) {
		if s <= horizon {
			return s
		}
	}
	return 0
}

// after returns the newest write, up to the horizon, of the first key that follows the key of s.
func (b *buffer) after(sb *Space, s, horizon bulk.Seq) bulk.Seq {
	key := b.at(s).Key()
	for s != 0 && (s > horizon || bytes.Equal(b.at(s).Key(), key)) {
		s = *b.link(sb, s, 0)
	}
	return s
}
