package longwork

import (
	"slices"
	"sync"
	"time"

	"github.com/freshetdb/freshet/sql/catalog"
)

// Entry is long work, and whose it is.
type Entry struct {
	*Progress
	ProcessID      uint32
	Role, Database catalog.OID
	Started        time.Time
}

// Board lists the long work that is under way. It is safe for concurrent use.
type Board struct {
	mu      sync.Mutex
	entries []*Entry
}

// Add shows an entry until remove is called, which it may be more than once.
func (b *Board) Add(entry *Entry) (remove func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.entries = append(b.entries, entry)
	return func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.entries = slices.DeleteFunc(b.entries, func(other *Entry) bool { return other == entry })
	}
}

// List gives the entries, oldest first.
func (b *Board) List() []*Entry {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.entries)
}
