// Package disk looks after a data folder: whose it is, the Pebble store in it, its scratch files, and the room that is
// left on its filesystem. It knows nothing of transactions.
package disk

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/rs/zerolog"
)

// closingFlushTimeout keeps a flush that cannot finish from holding up Close.
const closingFlushTimeout = 3 * time.Second

// Options say how to use a folder.
type Options struct {
	FS         vfs.FS
	Logger     zerolog.Logger
	CacheBytes int64
}

// Folder is an open data folder. It is safe for concurrent use.
type Folder struct {
	Options
	Dir string
	DB  *pebble.DB
	// Unit is the size of a memtable. Files and the reserve are scaled to it.
	Unit int64

	pebble    *pebble.Options
	tempFiles atomic.Uint64

	mu       sync.Mutex
	free     int64 // as last measured, less what has been admitted since
	measured time.Time
}

// newFolder leaves Pebble for the caller to open.
func newFolder(dir string, opts Options) *Folder {
	unit := min(maxDiskUnit, opts.CacheBytes/unitsPerCache)
	if usage, err := opts.FS.GetDiskUsage(dir); err == nil && usage.TotalBytes > 0 {
		unit = min(unit, int64(usage.TotalBytes/unitsPerDisk))
	}
	f := &Folder{Options: opts, Dir: dir, Unit: max(unit, minDiskUnit)}
	f.pebble = f.pebbleOptions()
	return f
}

// Open opens the store in dir, creating it if need be. Its errors are single lines for an operator to read.
func Open(dir string, opts Options) (*Folder, error) {
	if _, err := inspect(dir, opts); err != nil {
		return nil, err
	}
	if err := makePrivateDir(opts.FS, dir); err != nil {
		return nil, fmt.Errorf("cannot create the data folder %s: %w", dir, err)
	}
	folderLock, err := lockFolder(opts.FS, dir)
	if err != nil {
		return nil, err
	}
	return OpenLocked(dir, opts, folderLock)
}

// OpenLocked opens the store in a folder, and takes over its lock.
func OpenLocked(dir string, opts Options, folderLock *pebble.Lock) (*Folder, error) {
	f := newFolder(dir, opts)
	f.pebble.Lock = folderLock
	err := prepareFolder(opts.FS, dir)
	if err == nil {
		f.DB, err = pebble.Open(dir, f.pebble)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("cannot open the data folder %s: %w", dir, err), folderLock.Close())
	}
	return f, nil
}

// Close leaves nothing in the WAL, if it can.
func (f *Folder) Close() error { return errors.Join(f.closePebble(), f.pebble.Lock.Close()) }

// Abandon closes a folder that has turned out to be of no use, and writes nothing.
func (f *Folder) Abandon() error { return errors.Join(f.DB.Close(), f.pebble.Lock.Close()) }

func (f *Folder) closePebble() error {
	syncErr := f.DB.LogData(nil, pebble.Sync)
	flushed, flushErr := f.flushBriefly()
	if err := errors.Join(syncErr, flushErr, f.DB.Close()); err != nil || !flushed {
		return err
	}
	return removeMatching(f.FS, f.Dir, witnessName) // no WAL holds anything now
}

// flushBriefly moves the WAL's contents into sstables. There damage is told by a checksum, whereas at the end of a WAL
// it cannot be told from a write that a crash cut short.
func (f *Folder) flushBriefly() (flushed bool, err error) {
	done, err := f.DB.AsyncFlush()
	if err != nil {
		return false, err
	}
	select {
	case <-done:
		return true, nil
	case <-time.After(closingFlushTimeout):
		return false, nil
	}
}
