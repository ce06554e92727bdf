package segment

import (
	"slices"

	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/kv"
)

// Fetching one row by its key takes about as long as scanning so many.
const (
	storedRowsPerLookup = 8
	cachedRowsPerLookup = 512
)

// Use is what a scan's rows are for, as the number of lookups that takes as long as doing it to cachedRowsPerLookup
// of them.
type Use int

// The uses.
const (
	Streamed Use = 1
	Hashed   Use = 6
	Sorted   Use = 32
)

// BeatsLookups reports whether to scan a table of about so many rows, rather than fetch some of them one by one. count
// tells how many those are, up to a limit.
//
// A scan of a table that is not cached is dear, but makes later ones cheap. So it is chosen once the lookups that it
// would have spared add up to its price. At worst that doubles the work.
func (c *Cache) BeatsLookups(
	view *storage.View, request Request, rows int, use Use, count func(limit int) (int, error),
) (bool, error) {
	c.mu.Lock()
	t := c.tableFor(request.Table.Space())
	cached := t.cachedRows(view.Position(), request)
	whenCached := max(rows, cached) * int(use) / cachedRowsPerLookup
	price := whenCached + max(0, (rows-cached)/storedRowsPerLookup-t.spentLookups)
	c.mu.Unlock()

	lookups, err := count(price)

	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case lookups >= price:
		t.spentLookups = 0
	case lookups > whenCached:
		t.spentLookups += lookups
	}
	return lookups >= price, err
}

func (t *table) cachedRows(position kv.Position, request Request) (rows int) {
	fields := make([]*field, len(request.Columns))
	for i, id := range request.Columns {
		fields[i] = t.fields[id]
	}
	t.segments.Scan(func(_ string, s *segment) bool {
		if s.from <= position && position < s.until &&
			!slices.ContainsFunc(fields, func(f *field) bool { return s.column(f) == nil }) {
			rows += s.rows
		}
		return true
	})
	return rows
}
