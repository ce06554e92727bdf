package bulk

import (
	"bytes"
	"cmp"
	"fmt"
	"hash/crc32"
	"slices"
	"sort"

	"github.com/freshetdb/freshet/storage/kv"
)

const sectionBlockBytes = 16 << 10

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Section is a list of entries in a transaction's spill file, in key order. Only its index is in memory. The file
// does not outlive the process, so its layout is no part of the stored format.
type Section struct {
	file         *File
	blocks       []block
	lastKey      []byte
	Count        uint64
	largestBlock int
	// Its entries were written after the write numbered after. Those beyond UpTo have been rolled back.
	after, UpTo Seq
	tier        int // how many merges they have been through
	// Origin is set if a load wrote the section, and reordered if it had to sort it.
	Origin    *Origin
	reordered bool

	// What follows only saves time, and is kept as memory allows. The filter is made once lookups have wasted as many
	// reads as making it takes, so work in key order needs none. The idle cursor lets neighbouring lookups share a
	// read.
	filter      keyFilter
	wastedReads int
	idle        *sectionCursor

	indexBytes, cursorBytes int // as charged
	released                bool
}

// release gives back the memory of a section that only open scans, or a load's log, will still read.
func (s *Section) release() {
	s.dropCaches()
	s.released = true
	if s.Origin == nil {
		_ = s.file.charge(-s.indexBytes) // cannot fail
		s.indexBytes = 0
	}
}

func (s *Section) dropCaches() {
	if bytes := s.cursorBytes + len(s.filter)*filterLineBytes; bytes > 0 {
		_ = s.file.charge(-bytes) // cannot fail
		s.filter, s.idle, s.cursorBytes, s.wastedReads = nil, nil, 0, 0
	}
}

type block struct {
	firstKey []byte
	offset   int64
	size     uint32
	checksum uint32
}

// readBlock returns the entries of the nth block, in the memory of data if that has room.
func (s *Section) readBlock(n int, data []byte) ([]byte, error) {
	b := s.blocks[n]
	data = slices.Grow(data[:0], int(b.size))[:b.size]
	if _, err := s.file.ReadAt(data, b.offset); err != nil {
		return nil, err
	}
	if crc32.Checksum(data, castagnoli) != b.checksum {
		return nil, fmt.Errorf("%w: a block of a spill file fails its checksum", kv.ErrCorrupt)
	}
	return data, nil
}

// blockBefore returns the last block that starts with a key less than key, or else the first.
func (s *Section) blockBefore(key []byte) int {
	next := sort.Search(len(s.blocks), func(i int) bool { return bytes.Compare(s.blocks[i].firstKey, key) >= 0 })
	return max(next-1, 0)
}

// overlaps reports whether any of the section's keys may be in a span.
func (s *Section) overlaps(span kv.Span) bool {
	return bytes.Compare(s.lastKey, span.Start) >= 0 &&
		(span.End == nil || bytes.Compare(s.blocks[0].firstKey, span.End) < 0)
}

// find returns the newest entry of key up to the horizon, which is valid until the next call.
func (s *Section) find(key []byte, hash uint64, horizon Seq) (*Entry, error) {
	if !s.filter.mayHold(hash) || bytes.Compare(key, s.lastKey) > 0 || bytes.Compare(key, s.blocks[0].firstKey) < 0 {
		return nil, nil
	}
	c := s.openCursor()
	defer c.close()
	reads := c.reads
	for e := c.seekExactly(key); e != nil && bytes.Equal(e.Key, key); e = c.step(kv.Forward) { // they go newest first
		if e.Seq <= min(horizon, s.UpTo) {
			return e, nil
		}
	}
	if c.err != nil {
		return nil, c.err
	}
	s.wastedReads += c.reads - reads
	if s.filter == nil && s.wastedReads > len(s.blocks) {
		return nil, s.makeFilter()
	}
	return nil, nil
}

// makeFilter settles for half the size, or for none, if memory is short.
func (s *Section) makeFilter() error {
	s.wastedReads = 0
	lines := int(s.Count)/filterKeysPerLine + 1
	if !s.file.afford(lines * filterLineBytes) {
		lines = lines/2 + 1
		if !s.file.afford(lines * filterLineBytes) {
			return nil
		}
	}
	filter := make(keyFilter, lines)
	err := s.Each(func(e *Entry) error {
		filter.add(hashKey(e.Key))
		return nil
	})
	if err == nil {
		s.filter = filter
	}
	return err
}

// Recount brings Count up to date after a rollback.
func (s *Section) Recount() error {
	s.Count = 0
	return s.Each(func(*Entry) error {
		s.Count++
		return nil
	})
}

// Each visits the entries that have not been rolled back.
func (s *Section) Each(visit func(*Entry) error) error {
	r := sectionReader{Section: s}
	for r.advance() {
		if err := visit(&r.entry); err != nil {
			return err
		}
	}
	return r.err
}

// EachAsMade is Each, but for a load's section in the order made. If that was sorted it was one run, and fits in
// memory.
func (s *Section) EachAsMade(visit func(*Entry) error) error {
	if !s.reordered {
		return s.Each(visit)
	}
	type place struct {
		seq           Seq
		block, offset uint32
	}
	blocks, places := make([][]byte, len(s.blocks)), make([]place, 0, s.Count)
	var e Entry
	for n := range blocks {
		var err error
		if blocks[n], err = s.readBlock(n, nil); err != nil {
			return err
		}
		for rest := blocks[n]; len(rest) > 0; {
			offset := len(blocks[n]) - len(rest)
			rest = e.decode(rest, s.after)
			places = append(places, place{e.Seq, uint32(n), uint32(offset)})
		}
	}
	slices.SortFunc(places, func(a, b place) int { return cmp.Compare(a.seq, b.seq) })
	for _, p := range places {
		e.decode(blocks[p.block][p.offset:], s.after)
		if err := visit(&e); err != nil {
			return err
		}
	}
	return nil
}

// Origin is what the rows of a load's section have in common. With it they tell their own changes, so a load
// spills nothing for a log that may never be on.
type Origin struct {
	Table     kv.Table
	Statement uint32
}
