// Package crashfs is a disk in memory whose power tests can cut while it is being written to.
package crashfs

import (
	"io"
	"math/rand/v2"
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// Disk is Pebble's crashable filesystem. Three of its operations take its clone lock twice, and so
// deadlock with a clone that comes between; a Disk keeps them apart from clones.
type Disk struct {
	*vfs.MemFS
	cutting sync.Mutex
}

// New makes an empty disk.
func New() *Disk { return &Disk{MemFS: vfs.NewCrashableMem()} }

// Cut gives what a power cut now would leave: what was synced, and none, half or all of the rest.
func (d *Disk) Cut(random *rand.Rand) *Disk {
	d.cutting.Lock()
	defer d.cutting.Unlock()
	return &Disk{MemFS: d.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 50 * random.IntN(3), RNG: random})}
}

// Link implements vfs.FS.
func (d *Disk) Link(oldName, newName string) error {
	d.cutting.Lock()
	defer d.cutting.Unlock()
	return d.MemFS.Link(oldName, newName)
}

// ReuseForWrite implements vfs.FS.
func (d *Disk) ReuseForWrite(oldName, newName string, category vfs.DiskWriteCategory) (vfs.File, error) {
	d.cutting.Lock()
	defer d.cutting.Unlock()
	return d.MemFS.ReuseForWrite(oldName, newName, category)
}

// Lock implements vfs.FS.
func (d *Disk) Lock(name string) (io.Closer, error) {
	d.cutting.Lock()
	defer d.cutting.Unlock()
	return d.MemFS.Lock(name)
}
