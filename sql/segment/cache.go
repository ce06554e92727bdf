// Package segment keeps tables' rows in memory, column by column, because a scan of Pebble costs many times what a
// query then does with a row.
//
// A segment is one batch of rows: all those in a range of keys. It is valid from the position of the view that it was
// read from, until the first commit that writes in its range. Its values never change, though columns come and go. A
// scan takes the segments that are valid for its view, reads the gaps between them from Pebble, and leaves what it read
// there as new segments. Nothing is loaded ahead of need, and nothing reaches the disk.
//
// Segments are small so that a write costs the next scan little. (Large ones that are patched from the change log were
// rejected: they need each row's key in memory, and a log on every table.)
package segment

import (
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tidwall/btree"

	"github.com/freshetdb/freshet/internal/memory"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/commit"
	"github.com/freshetdb/freshet/storage/kv"
)

// overheadBytes is charged for each segment, and each column of one, beside its data.
const overheadBytes = 256

// Cache holds the segments of one store, within a budget. It is safe for concurrent use.
type Cache struct {
	store  *storage.Store
	budget int
	// unregister ends the demands to give way.
	unregister func()

	// mu guards all that is reachable from here, but for segments' columns and dictionaries.
	mu     sync.Mutex
	tables map[kv.SpaceID]*table
	memory memory.Account
	// scans counts them, and so is the clock by which columns age.
	scans uint64
}

// table has the segments of one space, which do not overlap, by their first keys.
type table struct {
	space    kv.SpaceID
	segments btree.Map[string, *segment]
	fields   map[catalog.ColumnID]*field
	lastScan uint64
	// spentLookups are those that a scan would have spared, had the table been cached.
	spentLookups int
}

// field is a column of a table, across its segments.
type field struct {
	id catalog.ColumnID
	// A column's id alone does not settle its values: one that was added and rolled back leaves its id to the next.
	typ        types.OID
	missing    []byte
	dictionary dictionary
	// chargedBytes is how much of the dictionary the budget knows of.
	chargedBytes int
	lastScan     uint64
}

type segment struct {
	span kv.Span
	rows int
	// sparse marks one that is worth reading again in order to join it to its neighbour.
	sparse      bool
	from, until kv.Position
	// columns is replaced, never changed, so that readers need no lock.
	columns atomic.Pointer[[]*column]
}

// NewCache makes a cache that follows a store's commits, and gives way when other work needs the heap. The
// caller must Close it.
func NewCache(store *storage.Store, budgetBytes int64) *Cache {
	c := &Cache{store: store, budget: int(budgetBytes), tables: map[kv.SpaceID]*table{}}
	c.memory, c.unregister = memory.Columns.Account(), memory.Heap.AddCache(c.giveWay)
	store.Observe(c.closeWritten)
	return c
}

// Close gives back the cache's memory.
func (c *Cache) Close() {
	c.unregister()
	c.giveWay(math.MaxInt64)
}

// Bytes is the memory that the cache holds.
func (c *Cache) Bytes() int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return int64(c.memory.Held())
}

// CanHold guesses whether the columns that a query reads of so many rows fit in the budget.
func (c *Cache) CanHold(rows float64) bool {
	const usualRowBytes = 32
	return c != nil && rows*usualRowBytes <= float64(c.budget)
}

func (c *Cache) tableFor(space kv.SpaceID) *table {
	if c.tables[space] == nil {
		c.tables[space] = &table{space: space, fields: map[catalog.ColumnID]*field{}}
	}
	return c.tables[space]
}

func (c *Cache) closeWritten(footprint *commit.Footprint) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.tables) == 0 {
		return
	}
	for written := range footprint.Writes {
		if t := c.tables[written.Space]; t != nil {
			for _, s := range t.overlapping(kv.Span{Start: written.First, End: kv.KeyAfter(written.Last)}) {
				s.until = min(s.until, footprint.Position)
			}
		}
	}
	for _, space := range footprint.Retired {
		if t := c.tables[space]; t != nil {
			c.dropTable(t)
		}
	}
}

// overlapping lists, in order, the segments that share a key with a span that is not empty.
func (t *table) overlapping(span kv.Span) (found []*segment) {
	start := string(span.Start)
	t.segments.Descend(start, func(first string, s *segment) bool {
		if s.span.Contains(span.Start) {
			start = first
		}
		return false
	})
	t.segments.Ascend(start, func(first string, s *segment) bool {
		if span.End != nil && first >= string(span.End) {
			return false
		}
		found = append(found, s)
		return true
	})
	return found
}

func (f *field) describes(c *catalog.Column) bool {
	return f.typ == c.Type.OID && (f.missing == nil) == (c.Missing == nil) && slices.Equal(f.missing, c.Missing)
}

// column is nil if the segment does not have the field.
func (s *segment) column(f *field) *column {
	for _, c := range *s.columns.Load() {
		if c.field == f {
			return c
		}
	}
	return nil
}

func (s *segment) bytes() int {
	return overheadBytes + len(s.span.Start) + len(s.span.End) + bytesOf(*s.columns.Load())
}
