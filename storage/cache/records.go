// Package cache keeps the records that have been read by their key, in step with commits.
package cache

import (
	"bytes"
	"hash/maphash"
	"sync"

	"github.com/cockroachdb/pebble/v2"

	"github.com/freshetdb/freshet/storage/format"
	"github.com/freshetdb/freshet/storage/kv"
)

const (
	recordShards = 1 << 10
	// MaxRecordBytes bounds a key with its value. A larger one costs more to copy than to find.
	MaxRecordBytes = 2 << 10
	// cachedRecordBytes is what one entry takes in a shard's map, with its share of the free slots.
	cachedRecordBytes = 56
)

// Records keeps what has been read by its key, which spares a search of each of Pebble's levels. All views share it.
// It holds no pointer for each record, so the collector has nothing to trace.
//
// It has only the newest value of a key, with a position since which that has not changed. The committer tells it of
// each write before publishing the commit, so no view shows a commit that it does not know of.
type Records struct {
	seed   maphash.Seed
	shards [recordShards]recordShard
}

// recordShard grows with use, and starts afresh when it is full. What is hot comes back at once.
type recordShard struct {
	mu sync.Mutex
	// written is the last commit that may have changed any key of the shard.
	written kv.Position
	records map[uint64]cachedRecord // by the hash of the key
	data    []byte                  // each record's key, then its stored value

	maxRecords, maxData int
}

type cachedRecord struct {
	since             kv.Position
	start             uint32
	keyLen, storedLen uint16
}

// New makes an empty cache.
func New(budgetBytes int64) *Records {
	const maxShardBytes = 1 << 30 // which cachedRecord.start can address
	c, share := &Records{seed: maphash.MakeSeed()}, int(min(budgetBytes/recordShards, maxShardBytes))
	for i := range c.shards {
		c.shards[i].maxRecords, c.shards[i].maxData = share/3/cachedRecordBytes, share-share/3
	}
	return c
}

func (c *Records) locate(key []byte) (_ *recordShard, hash uint64) {
	hash = maphash.Bytes(c.seed, key)
	return &c.shards[hash%recordShards], hash
}

// Read returns a copy of what a snapshot, which is at a position, has under a Pebble key.
func (c *Records) Read(snap *pebble.Snapshot, at kv.Position, key []byte) (stored []byte, found bool, err error) {
	shard, hash := c.locate(key)
	stored, found = shard.find(hash, key, at)
	if found {
		return stored, true, nil
	}
	stored, found, err = format.Get(snap, key)
	if found && err == nil {
		shard.offer(hash, key, stored, at)
	}
	return stored, found, err
}

// Write notes that a commit sets a key, or with nil deletes it. A record that has been read stays, with its new value.
func (c *Records) Write(key, stored []byte, at kv.Position) {
	s, hash := c.locate(key)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.written = at
	switch r, held := s.records[hash]; {
	case !held:
	case stored != nil && len(key) == int(r.keyLen) && len(stored) <= int(r.storedLen):
		copy(s.data[r.start:], key)
		copy(s.data[int(r.start)+len(key):], stored)
		s.records[hash] = cachedRecord{at, r.start, r.keyLen, uint16(len(stored))}
	default:
		delete(s.records, hash)
		if stored != nil {
			s.add(hash, key, stored)
		}
	}
}

// Sweep notes that a commit changes keys without naming each.
func (c *Records) Sweep(at kv.Position) {
	for i := range c.shards {
		s := &c.shards[i]
		s.mu.Lock()
		s.written, s.records, s.data = at, nil, nil
		s.mu.Unlock()
	}
}

func (s *recordShard) find(hash uint64, key []byte, at kv.Position) (stored []byte, found bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r, held := s.records[hash]
	if !held || r.since > at || !bytes.Equal(s.data[r.start:][:r.keyLen], key) {
		return nil, false
	}
	return bytes.Clone(s.data[r.start:][r.keyLen:][:r.storedLen]), true
}

// offer keeps what was read at a position, unless a later commit may have changed it.
func (s *recordShard) offer(hash uint64, key, stored []byte, at kv.Position) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.written <= at {
		s.add(hash, key, stored)
	}
}

func (s *recordShard) add(hash uint64, key, stored []byte) {
	size := len(key) + len(stored)
	if size > min(MaxRecordBytes, s.maxData) {
		return
	}
	if len(s.records) >= s.maxRecords || len(s.data)+size > s.maxData {
		clear(s.records)
		s.data = s.data[:0]
	}
	if s.records == nil {
		s.records = map[uint64]cachedRecord{}
	}
	if needed := len(s.data) + size; needed > cap(s.data) {
		s.data = append(make([]byte, 0, min(2*needed, s.maxData)), s.data...)
	}
	s.records[hash] = cachedRecord{s.written, uint32(len(s.data)), uint16(len(key)), uint16(len(stored))}
	s.data = append(append(s.data, key...), stored...)
}
