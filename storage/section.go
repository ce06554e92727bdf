package storage

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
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

// appendEntryHead starts the form in which a section holds its nth entry. The key and the value follow, each with its length.
func appendEntryHead(dst []byte, n seq, deleted bool, rowID uint64) []byte {
	head := uint64(n) << 1
	if deleted {
		head |= 1
	}
	return binary.AppendUvarint(binary.AppendUvarint(dst, head), rowID)
}

// decode reads the first entry of data, whose numbers count from after, and returns the rest.
func (e *entry) decode(data []byte, after seq) []byte {
	head, at := uvarintAt(data, 0)
	e.seq, e.deleted = after+seq(head>>1), head&1 != 0
	e.RowID, at = uvarintAt(data, at)
	size, at := uvarintAt(data, at)
	end := at + int(size)
	e.Key = data[at:end:end]
	size, at = uvarintAt(data, end)
	end = at + int(size)
	e.Value = data[at:end:end]
	return data[end:]
}

// uvarintAt is for bytes that this process wrote, and that have passed their checksum.
func uvarintAt(data []byte, at int) (v uint64, end int) {
	for shift := 0; ; at, shift = at+1, shift+7 {
		if v |= uint64(data[at]&0x7f) << (shift & 63); data[at] < 0x80 {
			return v, at + 1
		}
	}
}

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
	// origin is set if a load wrote the section, and reordered if it had to sort it.
	origin    *loadOrigin
	reordered bool
}

type block struct {
	firstKey []byte
	offset   int64
	size     uint32
	checksum uint32
}

// readBlock returns the entries of the nth block, in the memory of data if that has room.
func (s *section) readBlock(n int, data []byte) ([]byte, error) {
	b := s.blocks[n]
	data = slices.Grow(data[:0], int(b.size))[:b.size]
	if _, err := s.file.ReadAt(data, b.offset); err != nil {
		return nil, err
	}
	if crc32.Checksum(data, castagnoli) != b.checksum {
		return nil, fmt.Errorf("%w: a block of a spill file fails its checksum", ErrCorrupt)
	}
	return data, nil
}

// blockBefore returns the last block that starts with a key less than key, or else the first.
func (s *section) blockBefore(key []byte) int {
	return max(sort.Search(len(s.blocks), func(i int) bool { return bytes.Compare(s.blocks[i].firstKey, key) >= 0 })-1, 0)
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
	r := sectionReader{section: s}
	for r.advance() {
		if err := visit(&r.entry); err != nil {
			return err
		}
	}
	return r.err
}

// sectionWriter adds a section to a spill file. It keeps its first error for finish to return.
type sectionWriter struct {
	*section
	spill   *spill
	pending []byte
	largest int // of its blocks, one of which a cursor holds
	err     error
}

func (w *sectionWriter) add(e entry) {
	w.begin(e.Key)
	w.pending = appendBytes(appendBytes(appendEntryHead(w.pending, e.seq-w.after, e.deleted, e.RowID), e.Key), e.Value)
}

func (w *sectionWriter) addEncoded(key, encoded []byte) {
	w.begin(key)
	w.pending = append(w.pending, encoded...)
}

// begin makes ready for an entry.
func (w *sectionWriter) begin(key []byte) {
	if len(w.pending) >= sectionBlockBytes {
		w.flush()
	}
	if len(w.pending) == 0 {
		w.blocks = append(w.blocks, block{firstKey: slices.Clone(key)})
	}
	w.lastKey = key
	w.count++
	if w.filter != nil {
		w.filter.add(hashKey(key))
	}
}

func (w *sectionWriter) flush() {
	const perBlock = 48
	b, size := &w.blocks[len(w.blocks)-1], len(w.pending)
	b.offset, b.size, b.checksum = w.spill.end.Add(int64(size))-int64(size), uint32(size), crc32.Checksum(w.pending, castagnoli)
	if w.err == nil {
		_, w.err = w.file.WriteAt(w.pending, b.offset)
	}
	w.charge(perBlock + len(b.firstKey) + max(size-w.largest, 0))
	w.pending, w.largest = w.pending[:0], max(w.largest, size)
}

// charge counts what the section keeps off the disk.
func (w *sectionWriter) charge(bytes int) {
	if w.spill.memory.Add(int64(bytes)) > maxTxnBytes && w.err == nil {
		w.err = ErrTooLarge
	}
}

// finish ends a section that has at least one entry.
func (w *sectionWriter) finish() error {
	w.flush()
	w.lastKey = slices.Clone(w.lastKey)
	w.charge(len(w.filter) * filterLineBytes)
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
	c.loaded, c.entries = -1, c.entries[:0]
	if c.data, c.err = c.readBlock(n, c.data); c.err != nil {
		return false
	}
	for rest := c.data; len(rest) > 0; {
		c.entries = append(c.entries, entry{})
		rest = c.entries[len(c.entries)-1].decode(rest, c.after)
	}
	c.loaded = n
	return true
}

// stopBefore moves to the last entry whose key is less than key, or to just before the first.
func (c *sectionCursor) stopBefore(key []byte) bool {
	if !c.load(c.blockBefore(key)) {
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
