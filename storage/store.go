// Package storage is a transactional, ordered key-value store with a change log, on Pebble. It knows no SQL.
//
// Data lives in spaces, each an ordered set of records: the rows of one table, or the entries of one index. A key
// holds only its latest value. Readers get their consistency from a [View], a Pebble snapshot, and history lives in
// the change log alone, so nothing needs a vacuum. (Keeping versions under each key was rejected: scans would pay
// for every update, and consumers would still need a log in commit order.)
//
// A [Txn] buffers its writes and guards them with in-memory locks. One goroutine, the committer, gives each commit
// its [Position], writes a group of commits as one atomic batch, syncs it, and only then publishes a new view.
// Locks are released after that. Two invariants follow:
//
//   - Nobody sees what a crash could still erase.
//   - Whoever obtains a lock finds the writes of its earlier holders in the newest view.
//
// A transaction that outgrows memory spills sorted sections to a file, and commits them as one Pebble Ingest. A [Load]
// writes such sections directly. Changes to rows are refused while the filesystem is nearly full, and a write that
// fails all the same ends the process.
//
// docs/storage-format.md describes what is on disk.
package storage

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/rs/zerolog"

	"github.com/freshetdb/freshet/storage/lock"
)

// SpaceID names a space. Ids are never reused.
type SpaceID uint64

// FirstSpace is the first id that NewSpace gives out. The layers above may give fixed uses to 1 up to FirstSpace-1.
const FirstSpace SpaceID = 64

// LogID names one table's change log. It outlives the table's spaces. Zero is no log.
type LogID uint64

// Position is a commit's place in the order of all commits. The first is 1.
type Position uint64

// The errors that callers act on, beside those of package lock.
var (
	ErrClosed = errors.New("the store is closed")
	// ErrConcurrentUpdate and ErrConcurrentDelete mean that a row has changed since the transaction's fixed view.
	ErrConcurrentUpdate = errors.New("could not serialize access due to concurrent update")
	ErrConcurrentDelete = errors.New("could not serialize access due to concurrent delete")
	// ErrSerialization means that what a transaction read no longer holds.
	ErrSerialization = errors.New("could not serialize access due to read/write dependencies among transactions")
	ErrTooLarge      = errors.New("the transaction's writes exceed the memory limit")
	ErrDuplicate     = errors.New("duplicate key value violates a unique constraint")
	ErrNotCovered    = errors.New("the change log does not cover the requested range")
	ErrCursorExists  = errors.New("the cursor already exists")
	ErrNoCursor      = errors.New("the cursor does not exist")
	// ErrCursorPassed means that a cursor is already beyond where a transaction meant to move it.
	ErrCursorPassed = errors.New("the cursor has moved on")
	ErrCorrupt      = errors.New("stored data is corrupt")
	ErrDiskFull     = errors.New("the disk is full")
	ErrNotEmpty     = errors.New("the folder is not empty")
)

// classify marks a failure of Pebble or the filesystem with the error above that it amounts to.
func classify(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT):
		return fmt.Errorf("%w: %w", ErrDiskFull, err)
	case pebble.IsCorruptionError(err):
		return fmt.Errorf("%w: %w", ErrCorrupt, err)
	}
	return err
}

// Options configure a store. Every field has a default.
type Options struct {
	FS     vfs.FS
	Logger zerolog.Logger
	// Now gives commits their time and ages the logs.
	Now func() time.Time
	// CacheBytes is the size of the block cache; 256 MiB by default. The record cache takes up to a quarter as much again.
	CacheBytes int64
	// MaxTxnBytes bounds one transaction's writes other than insertions, since each also holds a lock in memory;
	// 1 GiB by default, which is also the most.
	MaxTxnBytes int64
	// SpillBytes is how much of a transaction's writes is kept in memory; by default a quarter of MaxTxnBytes, up to
	// 32 MiB.
	SpillBytes int64
	// TrimEvery is how often the logs are trimmed; a minute by default.
	TrimEvery time.Duration
}

const (
	defaultCacheBytes = 256 << 20
	defaultSpillBytes = 32 << 20
	maxTxnBytes       = 1 << 30
	// closingFlushTimeout keeps a flush that cannot finish from holding up Close.
	closingFlushTimeout = 3 * time.Second
)

func (o *Options) fillDefaults() {
	if o.FS == nil {
		o.FS = vfs.Default
	}
	if o.Now == nil {
		o.Now = time.Now
	}
	if o.CacheBytes <= 0 {
		o.CacheBytes = defaultCacheBytes
	}
	if o.MaxTxnBytes <= 0 || o.MaxTxnBytes > maxTxnBytes {
		o.MaxTxnBytes = maxTxnBytes
	}
	if o.SpillBytes <= 0 {
		o.SpillBytes = min(defaultSpillBytes, o.MaxTxnBytes/4)
	}
	if o.TrimEvery <= 0 {
		o.TrimEvery = time.Minute
	}
}

// Store is an open data folder. It is safe for concurrent use.
type Store struct {
	opts       Options
	dir        string
	disk       *disk
	pebbleOpts *pebble.Options
	db         *pebble.DB
	epoch      Epoch
	locks      lock.Manager
	view       atomic.Pointer[View]
	ids        [idKinds]allocator
	counters   counterTable
	cursors    cursorTable
	watchers   watcherTable
	notes      noteTable
	observer   atomic.Pointer[func(Commit)]
	committer  *committer
	reclaimer  *reclaimer
	tempFiles  atomic.Uint64
	writers    atomic.Int64 // the open transactions that have begun to write
	backingUp  sync.Mutex
	closeOnce  sync.Once
}

// Open opens the store in dir, creating it if need be. Its errors are single lines for an operator to read.
func Open(dir string, opts Options) (*Store, error) {
	opts.fillDefaults()
	if err := requireServable(opts.FS, dir); err != nil {
		return nil, err
	}
	if err := makePrivateDir(opts.FS, dir); err != nil {
		return nil, fmt.Errorf("cannot create the data folder %s: %w", dir, err)
	}
	return openFolder(dir, opts, func(*Store) error { return nil })
}

func newStore(dir string, opts Options) *Store {
	s := &Store{opts: opts, dir: dir, disk: newDisk(dir, opts)}
	s.pebbleOpts, s.locks.OwnerBytes = s.pebbleOptions(), opts.MaxTxnBytes
	return s
}

// openFolder opens the store in a folder that exists. fill may write to Pebble before the store reads it.
func openFolder(dir string, opts Options, fill func(*Store) error) (_ *Store, err error) {
	s := newStore(dir, opts)
	if s.pebbleOpts.Lock, err = lockFolder(opts.FS, dir); err != nil {
		return nil, err
	}
	// Spill files that a crash left may be taking the room that Pebble needs to start.
	if err = s.resetTempFolder(); err == nil {
		s.db, err = pebble.Open(dir, s.pebbleOpts)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("cannot open the data folder %s: %w", dir, err), s.pebbleOpts.Lock.Close())
	}
	if err = fill(s); err == nil {
		err = s.load()
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("cannot use the data folder %s: %w", dir, err), s.db.Close(), s.pebbleOpts.Lock.Close())
	}
	s.reclaimer = startReclaimer(s)
	go s.committer.run()
	return s, nil
}

func (s *Store) load() (err error) {
	if s.epoch, err = loadIdentity(s.db); err != nil {
		return err
	}
	if err := redoIngestion(s.db); err != nil {
		return err
	}
	for kind := range s.ids {
		if err := s.ids[kind].load(s, idKind(kind)); err != nil {
			return err
		}
	}
	if err := s.cursors.load(s.db); err != nil {
		return err
	}
	s.committer, err = newCommitter(s)
	return err
}

// Close finishes the commits in flight and closes the store. Every transaction, view and iterator must have ended.
func (s *Store) Close() error {
	err := ErrClosed
	s.closeOnce.Do(func() {
		s.reclaimer.stop()
		s.committer.stop()
		s.view.Load().Release()
		s.counters.saveExact()
		err = errors.Join(s.db.LogData(nil, pebble.Sync), s.flushBriefly(), s.db.Close(), s.pebbleOpts.Lock.Close())
	})
	return err
}

// flushBriefly moves the WAL's contents into sstables. There damage is told by a checksum, whereas at the end of a WAL
// it cannot be told from a write that a crash cut short.
func (s *Store) flushBriefly() error {
	flushed, err := s.db.AsyncFlush()
	if err != nil {
		return err
	}
	select {
	case <-flushed:
	case <-time.After(closingFlushTimeout):
	}
	return nil
}

// Epoch returns the random identity that the store was given when it was made.
func (s *Store) Epoch() Epoch { return s.epoch }

// Locks returns the lock manager, which makes the owners that sessions pass to Begin.
func (s *Store) Locks() *lock.Manager { return &s.locks }

// DiskBytes returns the size of the store's files.
func (s *Store) DiskBytes() uint64 { return s.db.Metrics().DiskSpaceUsage() }

// SpaceBytes estimates what a space takes on disk, leaving out its most recent writes.
func (s *Store) SpaceBytes(space SpaceID) (uint64, error) {
	return s.db.EstimateDiskUsage(spaceKey(nil, space, nil), spaceKey(nil, space+1, nil))
}
