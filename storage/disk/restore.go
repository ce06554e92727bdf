package disk

import (
	"errors"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// BeginRestore locks and marks an empty folder. Only under the lock is it certain that no server has come first.
func BeginRestore(fs vfs.FS, dir string) (*pebble.Lock, error) {
	if err := MakeEmptyDir(fs, dir); err != nil {
		return nil, err
	}
	folderLock, err := lockFolder(fs, dir)
	if err != nil {
		return nil, err
	}
	err = requireEmpty(fs, dir, lockFile)
	if err == nil {
		err = WriteFile(fs, dir, restoreMarker, nil)
	}
	if err != nil {
		return nil, errors.Join(err, folderLock.Close())
	}
	return folderLock, nil
}

// FinishRestore lets the folder be served.
func FinishRestore(fs vfs.FS, dir string) error {
	return errors.Join(fs.Remove(fs.PathJoin(dir, restoreMarker)), SyncDir(fs, dir))
}

// UndoRestore empties the folder again.
func UndoRestore(fs vfs.FS, dir string) error {
	removeTempFolder(fs, dir)
	return TakeBack(fs, dir, restoreMarker)
}
