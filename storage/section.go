package storage

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"hash/maphash"
	"slices"
	"sort"

	"github.com/cockroachdb/pebble/v2/vfs"
)

const sectionBlockBytes = 16 << 10

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// entry is one of a transaction's writes, wherever it is kept.
type entry struct {
	Record
	seq     seq
	deleted bool
}

func (e *entry) present() bool { return e.seq != 0 && !e.deleted }

// section is a list of entries in a transaction's spill file, in key order. Only its index is in memory. The file
// does not outlive the process, so its layout is no part of the stored format.
type section struct {
	file    vfs.File
	blocks  []block
	lastKey []byte
	count   uint64
	// Its entries were written after the write numbered after. Those beyond upTo have been rolled back.
	after, upTo seq
	filter      keyFilter      // nil unless lookups are expected
	probe       *sectionCursor // serves lookups, so that neighbouring ones share a read
}

type block struct {
	firstKey []byte
	offset   int64
	size     uint32
	checksum uint32
}

// memory is what the section keeps off the disk, with the block that a cursor holds.
func (s *section) memory() int64 {
	const perBlock = 48
	largest := slices.MaxFunc(s.blocks, func(a, b block) int { return cmp.Compare(a.size, b.size) })
	return int64(len(s.blocks)*(perBlock+len(s.lastKey)) + len(s.filter)*filterLineBytes + int(largest.size))
}

// overlaps reports whether any of the section's keys may be in a span.
func (s *section) overlaps(span Span) bool {
	return bytes.Compare(s.lastKey, span.Start) >= 0 && (span.End == nil || bytes.Compare(s.blocks[0].firstKey, span.End) < 0)
}

// find returns the newest entry of key up to the horizon, which is valid until the next call.
func (s *section) find(key []byte, hash uint64, horizon seq) (*entry, error) {
	if !s.filter.mayHold(hash) || bytes.Compare(key, s.lastKey) > 0 || bytes.Compare(key, s.blocks[0].firstKey) < 0 {
		return nil, nil
	}
	if s.probe == nil {
		s.probe = s.cursor()
	}
	e := s.probe.seek(key)
	for ; e != nil && bytes.Equal(e.Key, key); e = s.probe.step(Forward) { // a key's entries go newest first
		if e.seq <= min(horizon, s.upTo) {
			return e, nil
		}
	}
	return nil, s.probe.err
}

// each visits the entries that have not been rolled back.
func (s *section) each(visit func(*entry) error) error {
	c := s.cursor()
	for e := c.seek(nil); e != nil; e = c.step(Forward) {
		if e.seq <= s.upTo {
			if err := visit(e); err != nil {
				return err
			}
		}
	}
	return c.err
}

// sectionWriter adds a section to a spill file. It keeps its first error for finish to return.
type sectionWriter struct {
	*section
	end     *int64 // of the file, which other sections may be growing too
	pending []byte
	err     error
}

func (w *sectionWriter) add(e entry) {
	if len(w.pending) >= sectionBlockBytes {
		w.flush()
	}
	if len(w.pending) == 0 {
		w.blocks = append(w.blocks, block{firstKey: slices.Clone(e.Key)})
	}
	head := uint64(e.seq-w.after) << 1
	if e.deleted {
		head |= 1
	}
	w.pending = binary.AppendUvarint(binary.AppendUvarint(w.pending, head), e.RowID)
	w.pending = appendBytes(appendBytes(w.pending, e.Key), e.Value)
	w.lastKey = e.Key
	w.count++
	if w.filter != nil {
		w.filter.add(hashKey(e.Key))
	}
}

func (w *sectionWriter) flush() {
	b := &w.blocks[len(w.blocks)-1]
	b.offset, b.size, b.checksum = *w.end, uint32(len(w.pending)), crc32.Checksum(w.pending, castagnoli)
	if w.err == nil {
		_, w.err = w.file.WriteAt(w.pending, b.offset)
	}
	*w.end += int64(b.size)
	w.pending = w.pending[:0]
}

// finish ends a section that has at least one entry.
func (w *sectionWriter) finish() error {
	w.flush()
	w.lastKey = slices.Clone(w.lastKey)
	return w.err
}

// sectionCursor moves through a section, holding one block. Its moves return nil past either end, or on an error.
type sectionCursor struct {
	*section
	loaded  int // the block that entries come from, or -1
	data    []byte
	entries []entry
	at      int
	err     error
}

func (s *section) cursor() *sectionCursor { return &sectionCursor{section: s, loaded: -1} }

func (c *sectionCursor) load(n int) bool {
	if n < 0 || n >= len(c.blocks) {
		return false
	}
	if n == c.loaded {
		return true
	}
	b := c.blocks[n]
	c.loaded, c.entries, c.data = -1, c.entries[:0], slices.Grow(c.data[:0], int(b.size))[:b.size]
	if _, c.err = c.file.ReadAt(c.data, b.offset); c.err != nil {
		return false
	}
	if crc32.Checksum(c.data, castagnoli) != b.checksum {
		c.err = fmt.Errorf("%w: a block of a spill file fails its checksum", ErrCorrupt)
		return false
	}
	for d := (decoder{rest: c.data}); len(d.rest) > 0; {
		head, rowID := d.uvarint(), d.uvarint()
		c.entries = append(c.entries, entry{Record{Key: d.bytes(), Value: d.bytes(), RowID: rowID}, c.after + seq(head>>1), head&1 != 0})
	}
	c.loaded = n
	return true
}

// stopBefore moves to the last entry whose key is less than key, or to just before the first.
func (c *sectionCursor) stopBefore(key []byte) bool {
	n := sort.Search(len(c.blocks), func(i int) bool { return bytes.Compare(c.blocks[i].firstKey, key) >= 0 })
	if !c.load(max(n-1, 0)) {
		return false
	}
	c.at = sort.Search(len(c.entries), func(i int) bool { return bytes.Compare(c.entries[i].Key, key) >= 0 }) - 1
	return true
}

// seek moves to the first entry whose key is at least key.
func (c *sectionCursor) seek(key []byte) *entry {
	if !c.stopBefore(key) {
		return nil
	}
	return c.step(Forward)
}

// enter moves to the first entry that a scan of a span meets, or to one beyond the span.
func (c *sectionCursor) enter(span Span, dir Direction) *entry {
	if dir == Forward {
		return c.seek(span.Start)
	}
	if span.End == nil {
		span.End = KeyAfter(c.lastKey)
	}
	if !c.stopBefore(span.End) || c.at < 0 {
		return nil
	}
	return &c.entries[c.at]
}

func (c *sectionCursor) step(dir Direction) *entry {
	switch {
	case dir == Forward && c.at+1 < len(c.entries):
		c.at++
	case dir == Reverse && c.at > 0:
		c.at--
	case dir == Forward && c.load(c.loaded+1):
		c.at = 0
	case dir == Reverse && c.load(c.loaded-1):
		c.at = len(c.entries) - 1
	default:
		return nil
	}
	return &c.entries[c.at]
}

// keyFilter is a Bloom filter in which a key sets one bit in each word of one cache line. It is wrong about one time
// in a thousand, which spares a load in random key order from reading every section for every row.
type keyFilter [][filterLineBytes / 8]uint64

const (
	filterLineBytes   = 64
	filterKeysPerLine = 32
)

var filterSeed = maphash.MakeSeed()

func hashKey(key []byte) uint64 { return maphash.Bytes(filterSeed, key) }

func newKeyFilter(keys int) keyFilter { return make(keyFilter, keys/filterKeysPerLine+1) }

// line picks by the top 16 bits of a hash, leaving 48 for the eight bit numbers.
func (f keyFilter) line(hash uint64) *[filterLineBytes / 8]uint64 {
	return &f[(hash>>48)*uint64(len(f))>>16]
}

func (f keyFilter) add(hash uint64) {
	line := f.line(hash)
	for i := range line {
		line[i] |= 1 << (hash >> (6 * i) & 63)
	}
}

func (f keyFilter) mayHold(hash uint64) bool {
	if f == nil {
		return true
	}
	for i, word := range f.line(hash) {
		if word&(1<<(hash>>(6*i)&63)) == 0 {
			return false
		}
	}
	return true
}
