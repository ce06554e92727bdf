package storage

import (
	"errors"
	"sync"

	"github.com/freshetdb/freshet/storage/disk"
	"github.com/freshetdb/freshet/storage/format"
	"github.com/freshetdb/freshet/storage/kv"
)

// ErrExhausted means that a counter has reached the end of a series that does not cycle.
var ErrExhausted = errors.New("the counter has reached its limit")

// counterBlock is how many values a counter reserves with one write, and so the largest gap that a crash leaves.
const counterBlock = 32

// Series describes the values that a counter goes through. Increment is not zero.
type Series struct {
	Start, Increment, Min, Max int64
	Cycle                      bool
}

// steps returns how many whole increments fit between value and the end of the series.
func (s Series) steps(value int64) uint64 {
	if s.Increment > 0 {
		return (uint64(s.Max) - uint64(min(value, s.Max))) / uint64(s.Increment)
	}
	return (uint64(max(value, s.Min)) - uint64(s.Min)) / -uint64(s.Increment)
}

// CounterValue is where a counter stands. Unless Used, Value is itself the next value.
type CounterValue struct {
	Value int64
	Used  bool
}

func (v CounterValue) next(s Series) (int64, error) {
	switch {
	case !v.Used:
		return v.Value, nil
	case s.steps(v.Value) > 0:
		return v.Value + s.Increment, nil
	case !s.Cycle:
		return 0, ErrExhausted
	case s.Increment > 0:
		return s.Min, nil
	}
	return s.Max, nil
}

// counter is the state behind a SQL sequence. It stands outside transactions, and is stored as the only key of its
// space. Like an allocator, it stores a value some way ahead without a sync; Close stores the exact one.
type counter struct {
	mu sync.Mutex
	CounterValue
	folder   *disk.Folder
	key      []byte
	series   Series // the one that reserved was counted in
	reserved uint64
}

func (c *counter) save(v CounterValue) {
	var used uint64
	if v.Used {
		used = 1
	}
	// The two zeros are a record's row id and writer.
	c.folder.WriteUnsynced(c.key, format.AppendUvarints(nil, 0, 0, uint64(v.Value), used))
}

type counterTable struct {
	mu     sync.RWMutex
	loaded map[kv.SpaceID]*counter
}

func (ct *counterTable) get(folder *disk.Folder, space kv.SpaceID, start int64) (*counter, error) {
	ct.mu.RLock()
	c := ct.loaded[space]
	ct.mu.RUnlock()
	if c != nil {
		return c, nil
	}
	ct.mu.Lock()
	defer ct.mu.Unlock()
	if c := ct.loaded[space]; c != nil {
		return c, nil
	}
	c = &counter{CounterValue: CounterValue{Value: start}, folder: folder, key: format.SpaceKey(nil, space, nil)}
	stored, found, err := format.Get(folder.DB, c.key)
	if found {
		d := format.Decoder{Rest: stored}
		_, _, c.Value, c.Used = d.Uvarint(), d.Uvarint(), int64(d.Uvarint()), d.Uvarint() != 0
		err = d.Err
	}
	if err != nil {
		return nil, err
	}
	if ct.loaded == nil {
		ct.loaded = map[kv.SpaceID]*counter{}
	}
	ct.loaded[space] = c
	return c, nil
}

// forget drops the counter of a space from memory, and returns it if it was there. What is stored must stay until
// the space has durably gone, or a crash would leave a sequence that starts over.
func (ct *counterTable) forget(space kv.SpaceID) *counter {
	ct.mu.Lock()
	defer ct.mu.Unlock()
	c := ct.loaded[space]
	delete(ct.loaded, space)
	return c
}

// discard deletes the counter of a space that was never committed.
func (ct *counterTable) discard(space kv.SpaceID) {
	if c := ct.forget(space); c != nil {
		c.folder.WriteUnsynced(c.key, nil)
	}
}

func (ct *counterTable) saveExact() {
	ct.mu.Lock()
	defer ct.mu.Unlock()
	for _, c := range ct.loaded {
		if c.reserved > 0 {
			c.save(c.CounterValue)
		}
	}
}

// NextCounter advances the counter of a space, which begins at the series' Start. A rollback does not undo it.
func (t *Txn) NextCounter(space kv.SpaceID, series Series) (int64, error) {
	c, err := t.store.counters.get(t.store.folder, space, series.Start)
	if err != nil {
		return 0, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	value, err := c.next(series)
	if err != nil {
		return 0, err
	}
	if c.reserved == 0 || c.series != series {
		ahead := min(counterBlock, series.steps(value))
		c.save(CounterValue{value + int64(ahead)*series.Increment, true})
		c.series, c.reserved, t.needsSync = series, ahead+1, true
	}
	c.CounterValue = CounterValue{value, true}
	c.reserved--
	return value, nil
}

// SetCounter sets the counter of a space. A rollback does not undo it.
func (t *Txn) SetCounter(space kv.SpaceID, value CounterValue) error {
	c, err := t.store.counters.get(t.store.folder, space, value.Value)
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.CounterValue, c.reserved, t.needsSync = value, 0, true
	c.save(value)
	return nil
}

// Counter returns where the counter of a space stands, which is at start if it has never moved.
func (s *Store) Counter(space kv.SpaceID, start int64) (CounterValue, error) {
	c, err := s.counters.get(s.folder, space, start)
	if err != nil {
		return CounterValue{}, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.CounterValue, nil
}
