package storage

import (
	"math"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
)

const (
	minDiskUnit = 1 << 20
	maxDiskUnit = 32 << 20
	// A filesystem or a cache too small for this many of the largest unit gets a smaller one.
	unitsPerCache = 4
	unitsPerDisk  = 128
	// reserveUnits covers four memtables, each with its WAL and its flushed copy, and leaves some over.
	reserveUnits = 12
	// measureEvery is how long others may fill the filesystem unnoticed.
	measureEvery = 100 * time.Millisecond
	// compactionBackoff keeps Pebble, which retries at once, from spinning on a compaction that has no room.
	compactionBackoff = time.Second
)

// disk keeps the filesystem from filling up, since Pebble cannot survive a failed write to its WAL. Each kind of
// writer has a floor of free bytes that it may not go below: changes to rows stop first, then the consumers of the
// logs, then compactions. What gives room back, such as a DROP or a trim, has no floor.
type disk struct {
	fs  vfs.FS
	dir string
	// unit is the size of a memtable. Files and the reserve are scaled to it.
	unit int64

	mu       sync.Mutex
	free     int64 // as last measured, less what has been admitted since
	measured time.Time
}

func newDisk(dir string, opts Options) *disk {
	unit := min(maxDiskUnit, opts.CacheBytes/unitsPerCache)
	if usage, err := opts.FS.GetDiskUsage(dir); err == nil && usage.TotalBytes > 0 {
		unit = min(unit, int64(usage.TotalBytes/unitsPerDisk))
	}
	return &disk{fs: opts.FS, dir: dir, unit: max(unit, minDiskUnit)}
}

func (d *disk) reserve() int64         { return reserveUnits * d.unit }
func (d *disk) consumerFloor() int64   { return d.reserve() / 2 }
func (d *disk) compactionFloor() int64 { return d.reserve() / 4 }

// measure returns the free bytes. A filesystem that does not tell has no end.
func (d *disk) measure() int64 {
	usage, err := d.fs.GetDiskUsage(d.dir)
	if err != nil || usage.TotalBytes == 0 {
		return math.MaxInt64
	}
	return int64(min(usage.AvailBytes, math.MaxInt64))
}

// low reports whether the reserve is near.
func (d *disk) low() bool { return d.measure() < 2*d.reserve() }

// admit returns ErrDiskFull if writing so many bytes would leave less than floor.
func (d *disk) admit(bytes, floor int64) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	// Pebble's own writes are not counted, so near the floor only a fresh figure will do.
	if d.free-bytes < floor+d.reserve() || time.Since(d.measured) > measureEvery {
		d.free, d.measured = d.measure(), time.Now()
	}
	if d.free-bytes < floor {
		return ErrDiskFull
	}
	d.free -= bytes
	return nil
}

// FreeBytes returns the room left on the data folder's filesystem, and how much of that is held in reserve.
func (s *Store) FreeBytes() (free, reserve int64) { return s.disk.measure(), s.disk.reserve() }

// guardedFile is a file whose writes stop at a floor.
type guardedFile struct {
	vfs.File
	disk    *disk
	floor   int64
	backoff time.Duration // how long a refusal takes
}

func (f *guardedFile) admit(p []byte) error {
	err := f.disk.admit(int64(len(p)), f.floor)
	if err != nil {
		time.Sleep(f.backoff)
	}
	return err
}

func (f *guardedFile) Write(p []byte) (int, error) {
	if err := f.admit(p); err != nil {
		return 0, err
	}
	n, err := f.File.Write(p)
	return n, classify(err)
}

func (f *guardedFile) WriteAt(p []byte, offset int64) (int, error) {
	if err := f.admit(p); err != nil {
		return 0, err
	}
	n, err := f.File.WriteAt(p, offset)
	return n, classify(err)
}

// guardedFS is the filesystem as Pebble sees it: a WAL is padded, and a compaction fails before it takes the room that
// the WAL needs.
type guardedFS struct {
	vfs.FS
	disk *disk
}

func (fs guardedFS) Unwrap() vfs.FS { return fs.FS }

func (fs guardedFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	file, err := fs.FS.Create(name, category)
	return fs.wrap(file, category), err
}

func (fs guardedFS) ReuseForWrite(oldName, newName string, category vfs.DiskWriteCategory) (vfs.File, error) {
	file, err := fs.FS.ReuseForWrite(oldName, newName, category)
	return fs.wrap(file, category), err
}

func (fs guardedFS) wrap(file vfs.File, category vfs.DiskWriteCategory) vfs.File {
	switch {
	case file == nil:
	case category == walCategory:
		return padWAL(file)
	case category == "pebble-compaction":
		return &guardedFile{File: file, disk: fs.disk, floor: fs.disk.compactionFloor(), backoff: compactionBackoff}
	}
	return file
}

// admit refuses a commit that changes rows if there is no room for it.
func (c *committer) admit(t *Txn) error {
	if !t.usage.changesRows || t.spill != nil { // a spilled transaction's files are already on the disk
		return nil
	}
	const copies = 4 // the rows and their changes, in the WAL and in an sstable
	d := c.store.disk
	floor := d.reserve()
	if t.movesCursor() {
		floor = d.consumerFloor()
	}
	return d.admit(copies*t.buf.storedBytes(), floor)
}
