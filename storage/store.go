// Package storage is a transactional, ordered key-value store with a change log, on Pebble. It knows no SQL.
//
// Data lives in spaces, each an ordered set of records: the rows of one table, or the entries of one index. A key
// holds only its latest value. Readers get their consistency from a [View], a Pebble snapshot, and history lives in
// the change log alone, so nothing needs a vacuum. (Keeping versions under each key was rejected: scans would pay
// for every update, and consumers would still need a log in commit order.)
//
// A [Txn] keeps its writes to itself and guards them with in-memory locks. The committer syncs them, and only then
// publishes a new view. Locks are released after that. Two invariants follow:
//
//   - Nobody sees what a crash could still erase.
//   - Whoever obtains a lock finds the writes of its earlier holders in the newest view.
//
// The parts, each of which imports only those after it:
//
//	commit     gives transactions their order, and makes them durable
//	writeset   one transaction's writes, in memory or spilled
//	bulk       sorted runs on disk, and the sstables made of them
//	lock       locks, their escalation, and deadlocks
//	changelog  each table's changes, and the cursors of those who follow them
//	backup     a snapshot as a folder of files
//	cache      records that were read by their key
//	disk       the data folder, Pebble, and the room that is left
//	format     the layout of keys and values: see docs/storage-format.md
//	kv         spaces, records, spans and iterators
package storage

import (
	"cmp"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/rs/zerolog"

	"github.com/freshetdb/freshet/storage/cache"
	"github.com/freshetdb/freshet/storage/commit"
	"github.com/freshetdb/freshet/storage/disk"
	"github.com/freshetdb/freshet/storage/format"
	"github.com/freshetdb/freshet/storage/kv"
	"github.com/freshetdb/freshet/storage/lock"
	"github.com/freshetdb/freshet/storage/writeset"
)

// Options configure a store. Every field has a default.
type Options struct {
	FS     vfs.FS
	Logger zerolog.Logger
	// Now gives commits their time and ages the logs.
	Now func() time.Time
	// CacheBytes is the size of the block cache; 256 MiB by default. The record cache takes up to a quarter as much
	// again.
	CacheBytes int64
	// MaxTxnBytes is what one transaction may hold of [memory.Transactions] before it spills its writes and escalates
	// its locks; 1 GiB by default, which is also the most. It does both sooner if that pool is short.
	MaxTxnBytes int64
	// SpillBytes is the part of that for its writes; by default a quarter, up to 32 MiB.
	SpillBytes int64
	// TrimEvery is how often the logs are trimmed; a minute by default.
	TrimEvery time.Duration
}

const (
	defaultCacheBytes = 256 << 20
	defaultSpillBytes = 32 << 20
	maxTxnBytes       = 1 << 30
	// leastLockBytes keeps a small MaxTxnBytes from making writers wait for each other.
	leastLockBytes = 4 << 20
)

func (o Options) withDefaults() Options {
	if o.FS == nil {
		o.FS = vfs.Default
	}
	if o.Now == nil {
		o.Now = time.Now
	}
	o.CacheBytes = cmp.Or(o.CacheBytes, defaultCacheBytes)
	o.MaxTxnBytes = min(cmp.Or(o.MaxTxnBytes, maxTxnBytes), maxTxnBytes)
	o.SpillBytes = cmp.Or(o.SpillBytes, min(defaultSpillBytes, o.MaxTxnBytes/4))
	o.TrimEvery = cmp.Or(o.TrimEvery, time.Minute)
	return o
}

func (o Options) disk() disk.Options {
	return disk.Options{FS: o.FS, Logger: o.Logger, CacheBytes: o.CacheBytes}
}

// Store is an open data folder. It is safe for concurrent use.
type Store struct {
	folder    *disk.Folder
	committer *commit.Committer
	reclaimer *disk.Reclaimer
	records   *cache.Records
	locks     lock.Manager
	views     viewTable
	epochs    epochTable
	ids       [idKinds]allocator
	counters  counterTable
	writeEnv  writeset.Env
	writers   atomic.Int64 // the open transactions that have begun to write
	closeOnce sync.Once
}

// Open opens the store in dir, creating it if need be. Its errors are single lines for an operator to read.
func Open(dir string, opts Options) (*Store, error) {
	opts = opts.withDefaults()
	folder, err := disk.Open(dir, opts.disk())
	if err != nil {
		return nil, err
	}
	return startStore(folder, opts, func() error { return nil })
}

// startStore takes over a folder. fill may write to Pebble before the store reads it.
func startStore(folder *disk.Folder, opts Options, fill func() error) (*Store, error) {
	s := &Store{folder: folder, records: cache.New(opts.CacheBytes / 4)}
	err := fill()
	if err == nil {
		err = s.load(opts)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("cannot use the data folder %s: %w", folder.Dir, err), folder.Abandon())
	}
	s.locks.SetBytes = max(opts.MaxTxnBytes/4, leastLockBytes)
	s.reclaimer = folder.StartReclaimer(func() { _ = s.Trim() })
	s.writeEnv = writeset.Env{
		Folder: folder, SpillBytes: opts.SpillBytes, Newest: s.openNewest, Failed: s.reclaimer.NoteRefusal,
	}
	s.committer.Start()
	return s, nil
}

func (s *Store) load(opts Options) (err error) {
	db := s.folder.DB
	if s.epochs.identity, err = loadIdentity(db); err != nil {
		return err
	}
	if err := commit.Recover(db); err != nil {
		return err
	}
	for kind := range s.ids {
		if err := s.ids[kind].load(s.folder, idKind(kind)); err != nil {
			return err
		}
	}
	s.committer, err = commit.New(commit.Env{
		Folder: s.folder, Records: s.records, Now: opts.Now, TrimEvery: opts.TrimEvery,
		Writers:    s.writers.Load,
		FirstWrite: s.epochs.save,
		Retired:    func(space kv.SpaceID) { s.counters.forget(space) },
		Deleted:    func(spans []kv.Span) { s.reclaimer.NoteDeleted(spans) },
		Publish:    s.publish,
	})
	if err != nil {
		return err
	}
	return s.epochs.load(db, s.Cursors())
}

// Close finishes the commits in flight and closes the store. Every transaction, view and iterator must have ended.
func (s *Store) Close() error {
	err := kv.ErrClosed
	s.closeOnce.Do(func() {
		s.reclaimer.Stop()
		s.committer.Stop()
		s.views.newest.Load().Release()
		s.counters.saveExact()
		err = s.folder.Close()
	})
	return err
}

// Locks returns the lock manager, which makes the owners that sessions pass to Begin.
func (s *Store) Locks() *lock.Manager { return &s.locks }

// DiskBytes returns the size of the store's files.
func (s *Store) DiskBytes() uint64 { return s.folder.DB.Metrics().DiskSpaceUsage() }

// SpaceBytes estimates what a space takes on disk, leaving out its most recent writes.
func (s *Store) SpaceBytes(space kv.SpaceID) (uint64, error) {
	return s.folder.DB.EstimateDiskUsage(format.SpaceKey(nil, space, nil), format.SpaceKey(nil, space+1, nil))
}

// FreeBytes returns the room left on the data folder's filesystem, and how much of that is held in reserve.
func (s *Store) FreeBytes() (free, reserve int64) { return s.folder.FreeBytes(), s.folder.Reserve() }

// CreateTemp makes a scratch file in the data folder, which closing deletes. Writing to it fails for lack of room
// only when half of the reserve has gone, so that a query can still spill while changes to rows are refused.
func (s *Store) CreateTemp() (vfs.File, error) { return s.folder.CreateTemp(s.folder.ConsumerFloor()) }
