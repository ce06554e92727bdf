package storage

import (
	"bytes"
	"cmp"
	"container/heap"
	"slices"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// spill holds the writes that have outgrown a transaction's memory. Each time that its buffer fills, every space gains
// a sorted section and every log a section of changes in the order made. Entries keep their numbers, so horizons and
// savepoints work as they do in the buffer. The commit merges the sections into files for Pebble to ingest.
type spill struct {
	file vfs.File
	// end is the file's, and memory is what its sections keep off the disk. A load's lanes add to both at once.
	end, memory atomic.Int64
	spaces      map[SpaceID]*spilledSpace
	// In a log's sections, an entry's Value is a change and its RowID the change's statement. Those of a load are
	// instead the very sections of its rows.
	logs  map[LogID][]*section
	moves []spilledMove
	// err is a failure that had nobody to tell. It refuses the commit.
	err error
}

type spilledSpace struct {
	sections []*section // oldest first
	// firstKey and lastKey bound every key that has been spilled.
	firstKey, lastKey []byte
	// built has the sections as sstables, from the end of a load or the start of the commit, until they change.
	built []*tableWriter
}

func (space *spilledSpace) discardBuilt() {
	discardTables(space.built)
	space.built = nil
}

// spilledMove is a change of a row's key, for which the commit leaves a forwarding note.
type spilledMove struct {
	rowAddress
	key []byte
	seq seq
}

// spillBuffer moves the buffer's writes to disk. The old buffer stays as it is, for the scans that have it open.
func (t *Txn) spillBuffer() error {
	if t.spill == nil {
		file, err := t.store.createTemp(t.store.disk.reserve())
		if err != nil {
			return err
		}
		t.spill = &spill{file: file, spaces: map[SpaceID]*spilledSpace{}, logs: map[LogID][]*section{}}
	}
	if t.writes() > maxWrites {
		return ErrTooLarge
	}
	spaces, err := t.spill.writeSpaces(t.buf)
	if err != nil {
		return err
	}
	logs, err := t.spill.writeLogs(t.buf)
	if err != nil {
		return err
	}
	t.spill.adopt(t.buf, spaces, logs)
	t.buf = t.buf.successor()
	return nil
}

func (sp *spill) newSection(after, upTo seq) *sectionWriter {
	return &sectionWriter{section: &section{file: sp.file, after: after, upTo: upTo}, spill: sp}
}

func (sp *spill) writeSpaces(b *buffer) (map[SpaceID]*section, error) {
	sections := map[SpaceID]*section{}
	for id, sb := range b.spaces {
		if sb.head[0] == 0 {
			continue
		}
		w := sp.newSection(b.base, b.base+b.count)
		if sb.unique {
			w.filter = newKeyFilter(sb.linked)
		}
		for s := sb.head[0]; s != 0; s = *b.link(sb, s, 0) {
			w.add(b.entry(s))
		}
		if err := w.finish(); err != nil {
			return nil, err
		}
		sections[id] = w.section
	}
	return sections, nil
}

// writeLogs keeps the changes even of logs that are off, since one may be on by the time of the commit.
func (sp *spill) writeLogs(b *buffer) (map[LogID]*section, error) {
	writers, sections := map[LogID]*sectionWriter{}, map[LogID]*section{}
	var change []byte
	for s := seq(1); s <= b.count; s++ {
		w := b.at(s)
		if w.log == 0 {
			continue
		}
		if writers[w.log] == nil {
			writers[w.log] = sp.newSection(b.base, b.base+b.count)
		}
		change = appendChange(change[:0], w)
		writers[w.log].add(entry{Record: Record{Value: change, RowID: uint64(w.statement)}, seq: b.base + s})
	}
	for log, w := range writers {
		if err := w.finish(); err != nil {
			return nil, err
		}
		sections[log] = w.section
	}
	return sections, nil
}

// adopt makes a buffer's sections part of the spill, once nothing can fail.
func (sp *spill) adopt(b *buffer, spaces map[SpaceID]*section, logs map[LogID]*section) {
	for id, s := range spaces {
		sp.addSection(id, s)
	}
	for log, s := range logs {
		sp.logs[log] = append(sp.logs[log], s)
	}
	for s := seq(1); s <= b.count; s++ {
		if w := b.at(s); w.moves() {
			sp.moves = append(sp.moves, spilledMove{rowAddress{w.space.id, w.rowID}, slices.Clone(w.key()), b.base + s})
		}
	}
}

func (sp *spill) addSection(id SpaceID, s *section) {
	first, space := s.blocks[0].firstKey, sp.spaces[id]
	if space == nil {
		space = &spilledSpace{firstKey: first, lastKey: s.lastKey}
		sp.spaces[id] = space
	}
	space.discardBuilt()
	space.sections = append(space.sections, s)
	space.firstKey = slices.MinFunc([][]byte{space.firstKey, first}, bytes.Compare)
	space.lastKey = slices.MaxFunc([][]byte{space.lastKey, s.lastKey}, bytes.Compare)
}

// truncate undoes the writes after the first count. Their room in the file is not reused.
func (sp *spill) truncate(count seq) {
	for _, space := range sp.spaces {
		if n := len(space.sections); n > 0 && space.sections[n-1].upTo > count {
			space.discardBuilt()
		}
		space.sections, _ = truncateSections(space.sections, count)
	}
	for log, sections := range sp.logs {
		var cut *section
		if sp.logs[log], cut = truncateSections(sections, count); cut != nil {
			cut.count = 0
			sp.err = cmp.Or(sp.err, cut.each(func(*entry) error {
				cut.count++
				return nil
			}))
		}
	}
	sp.moves = slices.DeleteFunc(sp.moves, func(m spilledMove) bool { return m.seq > count })
}

// truncateSections returns the sections that remain, and the one among them that has lost entries, if any.
func truncateSections(sections []*section, count seq) (kept []*section, cut *section) {
	kept = slices.DeleteFunc(sections, func(s *section) bool { return s.after >= count })
	if n := len(kept); n > 0 && kept[n-1].upTo > count {
		cut = kept[n-1]
		cut.upTo = count
	}
	return kept, cut
}

// sections returns those of a space. The spill may be nil.
func (sp *spill) sections(id SpaceID) []*section {
	if sp == nil || sp.spaces[id] == nil {
		return nil
	}
	return sp.spaces[id].sections
}

// find returns the newest entry of key up to the horizon, which is valid until the next call.
func (sp *spill) find(id SpaceID, key []byte, horizon seq) (*entry, error) {
	space := sp.spaces[id]
	if space == nil || bytes.Compare(key, space.lastKey) > 0 {
		return nil, nil
	}
	hash := hashKey(key)
	for _, s := range slices.Backward(space.sections) {
		if e, err := s.find(key, hash, horizon); e != nil || err != nil {
			return e, err
		}
	}
	return nil, nil
}

func (sp *spill) changes(log LogID) (count uint64) {
	for _, s := range sp.logs[log] {
		count += s.count
	}
	return count
}

// spillOverlay merges a space's sections, and yields the newest entry of each key up to a horizon.
type spillOverlay struct {
	cursors []*sectionCursor
	horizon seq
	writer  uint64
	span    Span
	ahead   cursorHeap
	newest  entry
	err     error
}

func newSpillOverlay(sections []*section, horizon seq, writer uint64, dir Direction) *spillOverlay {
	o := &spillOverlay{horizon: horizon, writer: writer, ahead: cursorHeap{dir: dir}}
	for _, s := range sections {
		if s.after < horizon {
			o.cursors = append(o.cursors, s.cursor())
		}
	}
	return o
}

func (o *spillOverlay) reset(span Span) {
	o.span, o.ahead.cursors = span.clone(), o.ahead.cursors[:0]
	for _, c := range o.cursors {
		if c.overlaps(span) && c.enter(span, o.ahead.dir) != nil {
			o.ahead.cursors = append(o.ahead.cursors, c)
		}
		o.err = cmp.Or(o.err, c.err)
	}
	heap.Init(&o.ahead)
}

func (o *spillOverlay) next() (*Record, bool, error) {
	for o.err == nil && o.ahead.Len() > 0 && o.span.Contains(o.ahead.entry(0).Key) {
		if o.takeKey(); o.newest.seq != 0 && o.err == nil {
			o.newest.setWriter(o.writer)
			return &o.newest.Record, o.newest.deleted, nil
		}
	}
	return nil, false, o.err
}

// takeKey moves past all the entries of the nearest key, and copies the newest one within the horizon, if any.
func (o *spillOverlay) takeKey() {
	newest := &o.newest
	newest.Key, newest.seq = append(newest.Key[:0], o.ahead.entry(0).Key...), 0
	for o.ahead.Len() > 0 && bytes.Equal(o.ahead.entry(0).Key, newest.Key) {
		c, e := o.ahead.cursors[0], o.ahead.entry(0)
		if e.seq > newest.seq && e.seq <= min(o.horizon, c.upTo) {
			newest.Value, newest.RowID = append(newest.Value[:0], e.Value...), e.RowID
			newest.seq, newest.deleted = e.seq, e.deleted
		}
		if c.step(o.ahead.dir) != nil {
			heap.Fix(&o.ahead, 0)
			continue
		}
		o.err = cmp.Or(o.err, c.err)
		heap.Pop(&o.ahead)
	}
}

// cursorHeap has on top the cursor whose entry a scan meets first.
type cursorHeap struct {
	cursors []*sectionCursor
	dir     Direction
}

func (h *cursorHeap) entry(i int) *entry { return &h.cursors[i].entries[h.cursors[i].at] }
func (h *cursorHeap) Len() int           { return len(h.cursors) }
func (h *cursorHeap) Less(i, j int) bool { return h.dir.compare(h.entry(i).Key, h.entry(j).Key) < 0 }
func (h *cursorHeap) Swap(i, j int)      { h.cursors[i], h.cursors[j] = h.cursors[j], h.cursors[i] }
func (h *cursorHeap) Push(c any)         { h.cursors = append(h.cursors, c.(*sectionCursor)) }

func (h *cursorHeap) Pop() any {
	last := h.cursors[len(h.cursors)-1]
	h.cursors = h.cursors[:len(h.cursors)-1]
	return last
}
