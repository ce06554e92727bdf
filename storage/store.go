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
// docs/storage-format.md describes what is on disk.
package storage

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/sstable"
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
	ErrNotCovered    = errors.New("the change log does not cover the requested range")
	ErrCursorExists  = errors.New("the cursor already exists")
	ErrNoCursor      = errors.New("the cursor does not exist")
	// ErrCursorPassed means that a cursor is already beyond where a transaction meant to move it.
	ErrCursorPassed = errors.New("the cursor has moved on")
	ErrCorrupt      = errors.New("stored data is corrupt")
)

// Options configure a store. Every field has a default.
type Options struct {
	FS     vfs.FS
	Logger zerolog.Logger
	// Now gives commits their time and ages the logs.
	Now func() time.Time
	// CacheBytes is the size of the block cache; 256 MiB by default.
	CacheBytes int64
	// MaxTxnBytes bounds the memory that one transaction's writes take; 1 GiB by default, which is also the most.
	MaxTxnBytes int64
	// TrimEvery is how often the logs are trimmed; a minute by default.
	TrimEvery time.Duration
}

const (
	defaultCacheBytes = 256 << 20
	// maxTxnBytes keeps a commit, with its log entries, well within the 4 GiB of a Pebble batch.
	maxTxnBytes   = 1 << 30
	memTableBytes = 32 << 20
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
	if o.TrimEvery <= 0 {
		o.TrimEvery = time.Minute
	}
}

// Store is an open data folder. It is safe for concurrent use.
type Store struct {
	opts      Options
	db        *pebble.DB
	dirLock   *pebble.Lock
	epoch     Epoch
	locks     lock.Manager
	view      atomic.Pointer[View]
	ids       [idKinds]allocator
	counters  counterTable
	cursors   cursorTable
	watchers  watcherTable
	notes     noteTable
	committer *committer
	closeOnce sync.Once
}

// Open opens the store in dir, creating it if need be. Its errors are single lines for an operator to read.
func Open(dir string, opts Options) (*Store, error) {
	opts.fillDefaults()
	s := &Store{opts: opts}
	if err := s.openPebble(dir); err != nil {
		return nil, err
	}
	if err := s.load(); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot use the data folder %s: %w", dir, err), s.db.Close(), s.dirLock.Close())
	}
	go s.committer.run()
	return s, nil
}

func (s *Store) openPebble(dir string) (err error) {
	if err := makePrivateDir(s.opts.FS, dir); err != nil {
		return fmt.Errorf("cannot create the data folder %s: %w", dir, err)
	}
	if s.dirLock, err = pebble.LockDirectory(dir, s.opts.FS); err != nil {
		if errors.Is(err, os.ErrPermission) || errors.Is(err, syscall.EROFS) {
			return fmt.Errorf("cannot write to the data folder %s: check its owner and mode, or choose another", dir)
		}
		return fmt.Errorf("the data folder %s is locked (%w): stop the server that uses it, or choose another", dir, err)
	}
	if s.db, err = pebble.Open(dir, s.pebbleOptions()); err != nil {
		return errors.Join(fmt.Errorf("cannot open the data folder %s: %w", dir, err), s.dirLock.Close())
	}
	return nil
}

func makePrivateDir(fs vfs.FS, dir string) error {
	if err := fs.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if fs == vfs.Default {
		// The folder may have been there already. A mounted volume may refuse this and still be usable.
		_ = os.Chmod(dir, 0o700)
	}
	return nil
}

func (s *Store) pebbleOptions() *pebble.Options {
	o := &pebble.Options{
		FS:     s.opts.FS,
		Lock:   s.dirLock,
		Logger: pebbleLogger{s.opts.Logger},
		// Memtables are charged to the cache.
		CacheSize:                   s.opts.CacheBytes + 2*memTableBytes,
		FormatMajorVersion:          pebble.FormatValueSeparation,
		MemTableSize:                memTableBytes,
		MemTableStopWritesThreshold: 4,
		L0StopWritesThreshold:       100,
		LBaseMaxBytes:               256 << 20,
		// Range deletions slow every read for as long as they stay in a memtable.
		FlushDelayDeleteRange: 10 * time.Second,
	}
	o.TargetFileSizes[0] = 16 << 20
	for i := range o.Levels {
		o.Levels[i].FilterPolicy = bloom.FilterPolicy(10)
		o.Levels[i].Compression = func() *sstable.CompressionProfile { return sstable.SnappyCompression }
	}
	return o
}

func (s *Store) load() (err error) {
	if s.epoch, err = loadIdentity(s.db); err != nil {
		return err
	}
	for kind := range s.ids {
		if err := s.ids[kind].load(s.db, idKind(kind)); err != nil {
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
		s.committer.stop()
		s.view.Load().Release()
		err = errors.Join(s.counters.saveExact(), s.db.LogData(nil, pebble.Sync), s.db.Close(), s.dirLock.Close())
	})
	return err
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

// pebbleLogger routes Pebble's messages to zerolog. A fatal one, such as a failed sync, ends the process.
type pebbleLogger struct{ log zerolog.Logger }

func (l pebbleLogger) Infof(format string, args ...any)  { l.log.Debug().Msgf(format, args...) }
func (l pebbleLogger) Errorf(format string, args ...any) { l.log.Error().Msgf(format, args...) }

func (l pebbleLogger) Fatalf(format string, args ...any) {
	l.log.WithLevel(zerolog.FatalLevel).Msgf(format, args...)
	os.Exit(1)
}
