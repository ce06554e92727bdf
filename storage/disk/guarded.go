package disk

import (
	"errors"
	"os"
	"strings"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/freshetdb/freshet/storage/kv"
)

// guardedFile is a file whose writes stop at a floor.
type guardedFile struct {
	vfs.File
	disk    *Folder
	floor   int64
	backoff time.Duration // how long a refusal takes
}

func (f *guardedFile) admit(p []byte) error {
	err := f.disk.Admit(int64(len(p)), f.floor)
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
	return n, kv.Classify(err)
}

func (f *guardedFile) WriteAt(p []byte, offset int64) (int, error) {
	if err := f.admit(p); err != nil {
		return 0, err
	}
	n, err := f.File.WriteAt(p, offset)
	return n, kv.Classify(err)
}

// guardedFS is the filesystem as Pebble sees it: a WAL is padded and has a witness, and a compaction fails before it
// takes the room that the WAL needs.
type guardedFS struct {
	vfs.FS
	disk *Folder
}

func (fs guardedFS) Unwrap() vfs.FS { return fs.FS }

func (fs guardedFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	file, err := fs.FS.Create(name, category)
	return fs.wrap(file, name, category), err
}

// ReuseForWrite recycles a WAL that is no longer needed. If a log cleaner has taken that, a new file does as well.
func (fs guardedFS) ReuseForWrite(oldName, newName string, category vfs.DiskWriteCategory) (vfs.File, error) {
	dismissWitness(fs.FS, oldName)
	file, err := fs.FS.ReuseForWrite(oldName, newName, category)
	if errors.Is(err, os.ErrNotExist) {
		return fs.Create(newName, category)
	}
	return fs.wrap(file, newName, category), err
}

func (fs guardedFS) Remove(name string) error {
	if strings.HasSuffix(name, walSuffix) {
		dismissWitness(fs.FS, name)
	}
	return fs.FS.Remove(name)
}

func (fs guardedFS) wrap(file vfs.File, name string, category vfs.DiskWriteCategory) vfs.File {
	switch {
	case file == nil:
	case category == walCategory:
		return &witnessedWAL{File: padWAL(file), fs: fs.FS, path: name}
	case category == "pebble-compaction":
		return &guardedFile{File: file, disk: fs.disk, floor: fs.disk.CompactionFloor(), backoff: compactionBackoff}
	}
	return file
}
