package storage

import (
	"crypto/rand"
	"fmt"
	"sort"

	"github.com/cockroachdb/pebble/v2"

	"github.com/freshetdb/freshet/storage/changelog"
	"github.com/freshetdb/freshet/storage/format"
	"github.com/freshetdb/freshet/storage/kv"
)

// Epoch is a random name for a stretch of history. A copy of a folder gives out the same positions as the original
// does, to other commits, and no store can tell that it has been copied. So each start has an epoch of its own, and a
// position with its epoch names one commit among all copies.
type Epoch [16]byte

func newEpoch() (epoch Epoch) {
	_, _ = rand.Read(epoch[:]) // never fails
	return epoch
}

// loadIdentity gives an empty store its identity, and returns that of any other.
func loadIdentity(db *pebble.DB) (Epoch, error) {
	identity, found, err := format.ReadIdentity(db)
	if found || err != nil {
		return identity, err
	}
	identity = newEpoch()
	return identity, db.Set(format.SystemKey(format.TagIdentity), format.EncodeIdentity(identity), pebble.Sync)
}

// Epoch returns the identity that the store was given when it was made or restored. A restart keeps it.
func (s *Store) Epoch() Epoch { return s.epochs.identity }

// EpochAt returns the epoch of a commit. It is the same after every restart, for as long as a cursor stands at that
// position or has a change of that commit still to read.
func (s *Store) EpochAt(position kv.Position) Epoch {
	starts := s.epochs.starts
	later := sort.Search(len(starts), func(i int) bool { return starts[i].first > position })
	if later == 0 {
		return s.epochs.identity
	}
	return starts[later-1].epoch
}

// start is one opening of the store, with the position of its first commit.
type start struct {
	first kv.Position
	epoch Epoch
}

func (s start) key() []byte { return format.SystemKey(format.TagEpoch, uint64(s.first)) }

// epochTable does not change once the store is open.
type epochTable struct {
	// identity is also the epoch of the commits before any recorded start: those of format 1, and those of a backup.
	identity Epoch
	// starts are in order, and end with the present one. expired are those that are stored and no longer needed.
	starts, expired []start
}

// load begins an epoch after the last commit. It keeps only the earlier ones that a cursor needs, so there are never
// more than the logs have commits and the store has cursors.
func (t *epochTable) load(db *pebble.DB, cursors []changelog.Cursor) error {
	last, err := format.ReadHead(db)
	if err != nil {
		return err
	}
	stored, err := readStarts(db)
	if err != nil {
		return err
	}
	present := start{last.Position + 1, newEpoch()}
	stored = append(stored, present)
	for i, earlier := range stored[:len(stored)-1] {
		needed, err := cursorsNeed(db, cursors, earlier.first, stored[i+1].first)
		if err != nil {
			return err
		}
		if needed {
			t.starts = append(t.starts, earlier)
		} else {
			t.expired = append(t.expired, earlier)
		}
	}
	t.starts = append(t.starts, present)
	return nil
}

func readStarts(db *pebble.DB) (starts []start, err error) {
	err = format.Each(db, []byte{format.TagEpoch}, []byte{format.TagEpoch + 1}, func(key, value []byte) (bool, error) {
		if len(key) != len(start{}.key()) || len(value) != len(Epoch{}) {
			return false, fmt.Errorf("%w: key %x", kv.ErrCorrupt, key)
		}
		starts = append(starts, start{kv.Position(format.KeyPart(key, 0)), Epoch(value)})
		return true, nil
	})
	return starts, err
}

// cursorsNeed reports whether a cursor stands within [first, end), or has yet to read a commit from there.
func cursorsNeed(db *pebble.DB, cursors []changelog.Cursor, first, end kv.Position) (needed bool, err error) {
	behind := map[kv.LogID]bool{}
	for _, cursor := range cursors {
		switch {
		case cursor.At.Position < first:
			behind[cursor.Log] = true
		case cursor.At.Position < end:
			return true, nil
		}
	}
	for log := range behind {
		needed, err = changelog.HasCommits(db, log, first, end)
		if needed || err != nil {
			break
		}
	}
	return needed, err
}

// save records the present start, and brings the folder to this release's format. It goes with the start's first
// write, so a start that writes nothing, such as a check's, leaves a folder that the earlier release still opens.
func (t *epochTable) save(b *format.Batch) {
	for _, expired := range t.expired {
		b.Delete(expired.key())
	}
	present := t.starts[len(t.starts)-1]
	b.Set(present.key(), present.epoch[:])
	b.Set(format.SystemKey(format.TagIdentity), format.EncodeIdentity(t.identity))
}

// renewIdentity gives all of a store's commits one new epoch.
func renewIdentity(db *pebble.DB) error {
	b := format.Batch{Pebble: db.NewBatch()}
	b.DeleteRange([]byte{format.TagEpoch}, []byte{format.TagEpoch + 1})
	b.Set(format.SystemKey(format.TagIdentity), format.EncodeIdentity(newEpoch()))
	return b.Commit(pebble.Sync)
}
