package disk

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// ErrNotEmpty refuses a folder that holds something.
var ErrNotEmpty = errors.New("the folder is not empty")

// ownFile matches the name of each file that a store or a backup has. Nothing else is ever deleted.
var ownFile = regexp.MustCompile(`^(\d{6,}\.(sst|log|blob)|temporary\.\d+\.dbtmp|(MANIFEST|OPTIONS|WAL)-\d+|` +
	`marker\.(manifest|format-version)\..+|` + lockFile + `|` + storeMarker + `)$`)

// listFolder gives what a folder holds that is not the filesystem's. A missing folder holds nothing.
func listFolder(fs vfs.FS, dir string) ([]string, error) {
	names, err := fs.List(dir)
	if errors.Is(err, os.ErrNotExist) {
		return nil, nil
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == lostAndFound }), err
}

// makePrivateDir is for a folder that is known to be missing, empty or Freshet's.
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

// requireEmpty returns ErrNotEmpty if a folder holds anything but the allowed names.
func requireEmpty(fs vfs.FS, dir string, allowed ...string) error {
	names, err := listFolder(fs, dir)
	if slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(allowed, name) }) {
		return fmt.Errorf("%w: %s", ErrNotEmpty, dir)
	}
	return err
}

// MakeEmptyDir makes a private folder, or takes one that is there and holds nothing.
func MakeEmptyDir(fs vfs.FS, dir string) error {
	if err := requireEmpty(fs, dir); err != nil {
		return err
	}
	if err := makePrivateDir(fs, dir); err != nil {
		return err
	}
	return SyncDir(fs, fs.PathDir(strings.TrimRight(dir, "/")))
}

// TakeBack deletes what was put into a folder from MakeEmptyDir, with a marker last. What others have put there since
// stays.
func TakeBack(fs vfs.FS, dir, marker string) error {
	if err := removeMatching(fs, dir, ownFile); err != nil {
		return err
	}
	return fs.Remove(fs.PathJoin(dir, marker))
}

// removeMatching deletes the files of a folder that have certain names, and no folder.
func removeMatching(fs vfs.FS, dir string, pattern *regexp.Regexp) error {
	names, err := listFolder(fs, dir)
	for _, name := range names {
		path := fs.PathJoin(dir, name)
		if info, missing := fs.Stat(path); missing == nil && !info.IsDir() && pattern.MatchString(name) {
			err = errors.Join(err, fs.Remove(path))
		}
	}
	return err
}

// SyncDir makes the names in a folder durable.
func SyncDir(fs vfs.FS, dir string) error {
	folder, err := fs.OpenDir(dir)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// WriteFile makes a small file durable, its name included.
func WriteFile(fs vfs.FS, dir, name string, content []byte) error {
	file, err := fs.Create(fs.PathJoin(dir, name), vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	if len(content) > 0 {
		_, err = file.Write(content)
		err = errors.Join(err, file.Sync())
	}
	return errors.Join(err, file.Close(), SyncDir(fs, dir))
}
