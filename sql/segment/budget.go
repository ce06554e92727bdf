package segment

import (
	"math"
	"slices"

	"github.com/freshetdb/freshet/internal/memory"
	"github.com/freshetdb/freshet/storage/kv"
)

// add keeps a segment that a scan has read, in place of any that are closed or sparse. It leaves alone those that
// another scan has added meanwhile.
func (c *Cache) add(scan *Scan, s *segment, columns []*column) {
	c.mu.Lock()
	defer c.mu.Unlock()
	t, position := scan.table, scan.view.Position()
	columns, wanted := c.admit(scan, columns)
	replaced := t.overlapping(s.span)
	isBetter := func(old *segment) bool { return old.from > position || !old.sparse && old.until > position }
	if !wanted || slices.ContainsFunc(replaced, isBetter) {
		return
	}
	for _, old := range replaced {
		c.dropSegment(t, old)
	}
	s.columns.Store(&columns)
	if c.reserve(scan, s.bytes()) {
		s.from, s.until = position, c.store.FirstWriteAfter(scan.view, t.space, s.span)
		t.segments.Set(string(s.span.Start), s)
	}
}

// widen gives a segment more columns.
func (c *Cache) widen(scan *Scan, s *segment, columns []*column) {
	c.mu.Lock()
	defer c.mu.Unlock()
	columns = slices.DeleteFunc(columns, func(added *column) bool { return s.column(added.field) != nil })
	columns, wanted := c.admit(scan, columns)
	present, _ := scan.table.segments.Get(string(s.span.Start))
	if wanted && present == s && c.reserve(scan, bytesOf(columns)) {
		s.columns.Store(new(slices.Concat(*s.columns.Load(), columns)))
	}
}

// admit leaves out the columns that have been evicted since the scan began, and charges for what the others have added
// to their dictionaries. It reports whether the table itself is still cached.
func (c *Cache) admit(scan *Scan, columns []*column) ([]*column, bool) {
	t := scan.table
	if c.tables[t.space] != t {
		scan.full.Store(true)
		return nil, false
	}
	for _, column := range columns {
		if f := column.field; t.fields[f.id] == f {
			c.chargeDictionary(scan, f)
		}
	}
	c.makeRoom(scan, overheadBytes+bytesOf(columns))
	isEvicted := func(column *column) bool { return t.fields[column.field.id] != column.field }
	return slices.DeleteFunc(columns, isEvicted), true
}

func (c *Cache) chargeDictionary(scan *Scan, f *field) {
	more := int(f.dictionary.bytes.Load()) - f.chargedBytes
	c.makeRoom(scan, more)
	if scan.table.fields[f.id] == f && c.reserve(scan, more) {
		f.chargedBytes += more
	}
}

func (c *Cache) makeRoom(scan *Scan, bytes int) {
	for bytes > min(c.budget-c.memory.Held(), int(memory.Columns.Free())) {
		if !c.evictOldest(scan.number) {
			return
		}
	}
}

// giveWay drops about so many bytes, even of what scans are reading.
func (c *Cache) giveWay(bytes int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for keep := int64(c.memory.Held()) - bytes; int64(c.memory.Held()) > keep; {
		if !c.evictOldest(math.MaxUint64) {
			return
		}
	}
}

// reserve charges for memory, or else tells the scan to keep no more. A table that is larger than the budget so keeps
// its first part, instead of each segment driving out one that the next scan will want.
func (c *Cache) reserve(scan *Scan, bytes int) bool {
	if c.memory.Held()+bytes > c.budget || !c.memory.GrowIfFree(bytes) {
		scan.full.Store(true)
		return false
	}
	return true
}

// evictOldest drops the column or table that has gone unread for longest, if none has read it since a scan began.
func (c *Cache) evictOldest(since uint64) bool {
	var owner *table
	var victim *field
	for _, t := range c.tables {
		if t.lastScan < since {
			since, owner, victim = t.lastScan, t, nil
		}
		for _, f := range t.fields {
			if f.lastScan < since {
				since, owner, victim = f.lastScan, t, f
			}
		}
	}
	switch {
	case victim != nil:
		c.dropField(owner, victim)
	case owner != nil:
		c.dropTable(owner)
	}
	return owner != nil
}

// dropSegment lets go of the values at once, even if a scan still lists the segment. That scan then reads Pebble.
func (c *Cache) dropSegment(t *table, s *segment) {
	t.segments.Delete(string(s.span.Start))
	c.memory.Shrink(s.bytes())
	s.columns.Store(new([]*column))
}

func (c *Cache) dropField(t *table, f *field) {
	t.segments.Scan(func(_ string, s *segment) bool {
		if dropped := s.column(f); dropped != nil {
			c.memory.Shrink(dropped.bytes)
			rest := slices.DeleteFunc(slices.Clone(*s.columns.Load()), func(c *column) bool { return c == dropped })
			s.columns.Store(&rest)
		}
		return true
	})
	c.memory.Shrink(f.chargedBytes)
	delete(t.fields, f.id)
}

func (c *Cache) dropTable(t *table) {
	for _, s := range t.overlapping(kv.Span{}) {
		c.dropSegment(t, s)
	}
	for _, f := range t.fields {
		c.dropField(t, f)
	}
	delete(c.tables, t.space)
}

func bytesOf(columns []*column) (bytes int) {
	for _, c := range columns {
		bytes += c.bytes
	}
	return bytes
}
