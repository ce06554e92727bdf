package disk

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"syscall"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/freshetdb/freshet/storage/format"
)

// What a data folder may hold beside Pebble's files and the witnesses of its WALs.
const (
	storeMarker   = "FRESHET_STORE" // says that the folder is Freshet's, without the need to open it
	restoreMarker = "RESTORING"     // there until a restore has finished
	// BackupManifest marks a backup from its start, but is empty until that is whole.
	BackupManifest = "BACKUP.json"
	lostAndFound   = "lost+found" // the filesystem's own, at the root of a volume
)

// The files that Pebble makes before its store exists.
const lockFile, firstManifest = "LOCK", "MANIFEST-000001"

// inspect reports whether a folder holds a store, and fails unless it does or one can be made there. It changes
// nothing, as the folder may be someone else's: Pebble would delete the files that it takes for its own.
func inspect(dir string, opts Options) (holdsStore bool, err error) {
	names, err := listFolder(opts.FS, dir)
	switch {
	case err != nil:
		return false, fmt.Errorf("cannot read the data folder %s (%w): check its owner and mode, or choose another",
			dir, err)
	case len(names) == 0:
		return false, nil
	case slices.Contains(names, BackupManifest):
		return false, fmt.Errorf("%s is a backup, which cannot be served in place: "+
			"run `freshet restore %[1]s --data DIR`", dir)
	case slices.Contains(names, restoreMarker):
		return false, fmt.Errorf("a restore into %s has not finished: empty the folder, and restore again", dir)
	}
	marked := slices.Contains(names, storeMarker)
	found, err := pebble.Peek(dir, opts.FS)
	switch {
	case marked && err != nil:
		return false, fmt.Errorf("cannot open the data folder %s: %w", dir, err)
	case marked && found.Exists:
		return true, nil
	case err == nil && found.Exists:
		return true, inspectUnmarked(dir, opts, found)
	case leftByFirstStart(opts.FS, dir, names):
		return false, nil
	case marked:
		return false, fmt.Errorf("the data folder %s has lost its manifest: restore a backup into another folder", dir)
	}
	return false, fmt.Errorf("the folder %s is not empty and holds no Freshet store (it has %q): "+
		"give --data a store's folder, or a new or empty one", dir, slices.Min(names))
}

// leftByFirstStart recognises a folder in which a crash came before the store existed.
func leftByFirstStart(fs vfs.FS, dir string, names []string) bool {
	for _, name := range names {
		switch path := fs.PathJoin(dir, name); name {
		case storeMarker, firstManifest:
		case lockFile:
			if info, err := fs.Stat(path); err != nil || info.IsDir() || info.Size() > 0 {
				return false
			}
		case tempFolder:
			if files, err := fs.List(path); err != nil || len(files) > 0 {
				return false
			}
		default:
			return false
		}
	}
	return slices.Contains(names, lockFile) || slices.Contains(names, storeMarker)
}

// inspectUnmarked tells a store that has no marker, as those of format 1 have none, from another program's.
func inspectUnmarked(dir string, opts Options, found *pebble.DBDesc) error {
	options := newFolder(dir, opts).pebble
	options.ReadOnly, options.FS = true, locklessFS{opts.FS}
	db, err := pebble.Open(dir, options)
	if err == nil {
		_, _, err = format.ReadIdentity(db)
		err = errors.Join(err, db.Close())
	}
	if err == nil {
		err = requireUnwitnessedWAL(opts.FS, dir, found)
	}
	if err != nil {
		return fmt.Errorf("cannot use the data folder %s: %w", dir, err)
	}
	return nil
}

// locklessFS lets Pebble read a folder without writing its lock file.
type locklessFS struct{ vfs.FS }

func (locklessFS) Lock(string) (io.Closer, error) { return io.NopCloser(nil), nil }

func lockFolder(fs vfs.FS, dir string) (*pebble.Lock, error) {
	lock, err := pebble.LockDirectory(dir, fs)
	switch {
	case err == nil:
		return lock, nil
	case errors.Is(err, os.ErrPermission) || errors.Is(err, syscall.EROFS):
		return nil, fmt.Errorf("cannot write to the data folder %s: check its owner and mode, or choose another", dir)
	}
	return nil, fmt.Errorf("the data folder %s is locked (%w): stop the server that uses it, or choose another", dir,
		err)
}

// prepareFolder readies a locked folder for Pebble.
func prepareFolder(fs vfs.FS, dir string) error {
	needless, err := requireWALs(fs, dir)
	if err != nil {
		return err
	}
	for _, witness := range needless {
		if err := fs.Remove(witness); err != nil {
			return err
		}
	}
	if _, err := fs.Stat(fs.PathJoin(dir, storeMarker)); err != nil {
		if err := WriteFile(fs, dir, storeMarker, nil); err != nil {
			return err
		}
	}
	// Spill files that a crash left may be taking the room that Pebble needs to start.
	return resetTempFolder(fs, dir)
}
