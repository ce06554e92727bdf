package bulk

import (
	"bytes"
	"sort"

	"github.com/freshetdb/freshet/storage/kv"
)

// sectionCursor moves through a section, holding one block. Its moves return nil past either end, or on an error.
type sectionCursor struct {
	*Section
	loaded int // the block in data, or -1
	data   []byte
	starts []uint32 // of each entry in data
	at     int
	entry  Entry
	reads  int
	err    error
}

func (s *Section) openCursor() *sectionCursor {
	c := s.idle
	if c == nil {
		return &sectionCursor{Section: s, loaded: -1}
	}
	s.idle = nil
	return c
}

// close leaves the cursor for the section's next reader.
func (c *sectionCursor) close() {
	more := cap(c.data) + 4*cap(c.starts) - c.cursorBytes
	if c.released || c.err != nil || more > 0 && !c.file.afford(more) {
		return
	}
	c.idle = c
	c.cursorBytes += max(more, 0)
}

func (c *sectionCursor) load(n int) bool {
	if n < 0 || n >= len(c.blocks) {
		return false
	}
	if n == c.loaded {
		return true
	}
	c.loaded, c.starts = -1, c.starts[:0]
	c.reads++
	c.data, c.err = c.readBlock(n, c.data)
	if c.err != nil {
		return false
	}
	for rest := c.data; len(rest) > 0; rest = c.entry.decode(rest, c.after) {
		c.starts = append(c.starts, uint32(len(c.data)-len(rest)))
	}
	c.loaded = n
	return true
}

func (c *sectionCursor) moveTo(at int) *Entry {
	c.at = at
	c.entry.decode(c.data[c.starts[at]:], c.after)
	return &c.entry
}

// stopBefore moves to the last entry whose key is less than key, or to just before the first, for a step from there.
func (c *sectionCursor) stopBefore(key []byte) bool {
	if !c.load(c.blockBefore(key)) {
		return false
	}
	c.at = sort.Search(len(c.starts), func(i int) bool { return bytes.Compare(c.moveTo(i).Key, key) >= 0 }) - 1
	return true
}

// seekExactly is seek that reads no second block only to find some other key.
func (c *sectionCursor) seekExactly(key []byte) *Entry {
	if !c.stopBefore(key) {
		return nil
	}
	next := c.loaded + 1
	if c.at+1 == len(c.starts) && next < len(c.blocks) && !bytes.Equal(c.blocks[next].firstKey, key) {
		return nil
	}
	return c.step(kv.Forward)
}

// seek moves to the first entry whose key is at least key.
func (c *sectionCursor) seek(key []byte) *Entry {
	if !c.stopBefore(key) {
		return nil
	}
	return c.step(kv.Forward)
}

// enter moves to the first entry that a scan of a span meets, or to one beyond the span.
func (c *sectionCursor) enter(span kv.Span, dir kv.Direction) *Entry {
	if dir == kv.Forward {
		return c.seek(span.Start)
	}
	if span.End == nil {
		span.End = kv.KeyAfter(c.lastKey)
	}
	if !c.stopBefore(span.End) || c.at < 0 {
		return nil
	}
	return c.moveTo(c.at)
}

func (c *sectionCursor) step(dir kv.Direction) *Entry {
	switch {
	case dir == kv.Forward && c.at+1 < len(c.starts):
		return c.moveTo(c.at + 1)
	case dir == kv.Reverse && c.at > 0:
		return c.moveTo(c.at - 1)
	case dir == kv.Forward && c.load(c.loaded+1):
		return c.moveTo(0)
	case dir == kv.Reverse && c.load(c.loaded-1):
		return c.moveTo(len(c.starts) - 1)
	}
	return nil
}
