package delta

import (
	"github.com/freshetdb/freshet/internal/memory"
	"github.com/freshetdb/freshet/sql/pgerr"
)

// entryOverheadBytes is about what holding a row takes beyond the row itself.
const entryOverheadBytes = 128

// Bag adds up the weights of equal rows, so that a row that came and went is no change at all. The
// zero Bag is empty.
type Bag struct {
	// Entries are in the order in which their rows first came. A weight may be zero.
	Entries []Entry

	positions map[string]int
	scratch   []byte
}

// Entry is a stored row, with the key under which its user files it.
type Entry struct {
	Key, Row string
	Weight   int64
}

// Add adds to a row's weight, and charges a new row to memory. No key may be a prefix of another.
func (b *Bag) Add(account *memory.Account, key, row []byte, weight int64) error {
	b.scratch = append(append(b.scratch[:0], key...), row...)
	if position, found := b.positions[string(b.scratch)]; found {
		b.Entries[position].Weight += weight
		return nil
	}
	if err := account.Grow(len(b.scratch) + entryOverheadBytes); err != nil {
		return err
	}
	if b.positions == nil {
		b.positions = map[string]int{}
	}
	both := string(b.scratch)
	b.positions[both] = len(b.Entries)
	b.Entries = append(b.Entries, Entry{both[:len(key)], both[len(key):], weight})
	return nil
}

func errCorruptState() error {
	return pgerr.New(pgerr.DataCorrupted, "the stored state of a view's upkeep is malformed")
}
