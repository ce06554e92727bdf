package disk

import (
	"math"
	"time"

	"github.com/freshetdb/freshet/storage/kv"
)

// Pebble cannot survive a failed write to its WAL, so the filesystem must never fill up. Each kind of writer has a
// floor of free bytes that it may not go below: changes to rows stop first, then the consumers of the logs, then
// compactions. What gives room back, such as a DROP or a trim, has no floor.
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

// Reserve is the floor of changes to rows.
func (f *Folder) Reserve() int64 { return reserveUnits * f.Unit }

// ConsumerFloor is that of the consumers of the logs, and of queries that spill.
func (f *Folder) ConsumerFloor() int64 { return f.Reserve() / 2 }

// CompactionFloor is that of compactions and backups.
func (f *Folder) CompactionFloor() int64 { return f.Reserve() / 4 }

// FreeBytes returns the free bytes. A filesystem that does not tell has no end.
func (f *Folder) FreeBytes() int64 {
	usage, err := f.FS.GetDiskUsage(f.Dir)
	if err != nil || usage.TotalBytes == 0 {
		return math.MaxInt64
	}
	return int64(min(usage.AvailBytes, math.MaxInt64))
}

// low reports whether the reserve is near.
func (f *Folder) low() bool { return f.FreeBytes() < 2*f.Reserve() }

// Admit returns kv.ErrDiskFull if writing so many bytes would leave less than floor.
func (f *Folder) Admit(bytes, floor int64) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	// Pebble's own writes are not counted, so near the floor only a fresh figure will do.
	if f.free-bytes < floor+f.Reserve() || time.Since(f.measured) > measureEvery {
		f.free, f.measured = f.FreeBytes(), time.Now()
	}
	if f.free-bytes < floor {
		return kv.ErrDiskFull
	}
	f.free -= bytes
	return nil
}
