package storage

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// What a data folder may hold beside Pebble's files.
const (
	tempFolder    = "tmp"       // emptied at each start
	restoreMarker = "RESTORING" // there until a restore has finished
)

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

// requireServable refuses a folder that Pebble would take for an empty store, and whose files it would then delete.
func requireServable(fs vfs.FS, dir string) error {
	names, _ := fs.List(dir) // opening it reports any failure
	switch {
	case slices.Contains(names, backupManifestName):
		return fmt.Errorf("%s is a backup, which cannot be served in place: run `freshet restore %[1]s --data DIR`", dir)
	case slices.Contains(names, restoreMarker):
		return fmt.Errorf("a restore into %s has not finished: empty the folder, and restore again", dir)
	case !slices.ContainsFunc(names, func(name string) bool { return strings.HasSuffix(name, ".sst") || isWAL(name) }):
		return nil
	}
	if found, err := pebble.Peek(dir, fs); err == nil && !found.Exists {
		return fmt.Errorf("the data folder %s has data files but has lost its manifest: restore a backup into another folder", dir)
	}
	return nil
}

func isWAL(name string) bool {
	number, isLog := strings.CutSuffix(name, ".log")
	_, err := strconv.ParseUint(number, 10, 64)
	return isLog && err == nil
}

func lockFolder(fs vfs.FS, dir string) (*pebble.Lock, error) {
	lock, err := pebble.LockDirectory(dir, fs)
	switch {
	case err == nil:
		return lock, nil
	case errors.Is(err, os.ErrPermission) || errors.Is(err, syscall.EROFS):
		return nil, fmt.Errorf("cannot write to the data folder %s: check its owner and mode, or choose another", dir)
	}
	return nil, fmt.Errorf("the data folder %s is locked (%w): stop the server that uses it, or choose another", dir, err)
}

// makeEmptyDir makes a private folder, or takes one that is there and holds nothing.
func makeEmptyDir(fs vfs.FS, dir string) error {
	names, _ := fs.List(dir) // making it reports any failure
	if slices.ContainsFunc(names, func(name string) bool { return name != "lost+found" }) {
		return fmt.Errorf("%w: %s", ErrNotEmpty, dir)
	}
	if err := makePrivateDir(fs, dir); err != nil {
		return err
	}
	return syncDir(fs, fs.PathDir(strings.TrimRight(dir, "/")))
}

// emptyDir takes back what was put into a folder from makeEmptyDir, with a marker last.
func emptyDir(fs vfs.FS, dir, marker string) error {
	names, err := fs.List(dir)
	for _, name := range names {
		if name != marker && name != "lost+found" {
			err = errors.Join(err, fs.RemoveAll(fs.PathJoin(dir, name)))
		}
	}
	if err != nil {
		return err
	}
	return fs.RemoveAll(fs.PathJoin(dir, marker))
}

func syncDir(fs vfs.FS, dir string) error {
	folder, err := fs.OpenDir(dir)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// writeFile makes a small file durable, its name included.
func writeFile(fs vfs.FS, dir, name string, content []byte) error {
	file, err := fs.Create(fs.PathJoin(dir, name), vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Sync(), file.Close(), syncDir(fs, dir))
}

func (s *Store) resetTempFolder() error {
	fs := s.opts.FS
	dir := fs.PathJoin(s.dir, tempFolder)
	if err := fs.RemoveAll(dir); err != nil {
		return err
	}
	return fs.MkdirAll(dir, 0o700)
}

func (s *Store) tempPath() string {
	return s.opts.FS.PathJoin(s.dir, tempFolder, strconv.FormatUint(s.tempFiles.Add(1), 10))
}

// CreateTemp makes a scratch file in the data folder, which closing deletes. Writing to it fails with ErrDiskFull only
// when half of the reserve has gone, so that a query can still spill while changes to rows are being refused.
func (s *Store) CreateTemp() (vfs.File, error) { return s.createTemp(s.disk.consumerFloor()) }

func (s *Store) createTemp(floor int64) (vfs.File, error) {
	path := s.tempPath()
	file, err := s.opts.FS.Create(path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return nil, classify(err)
	}
	return &tempFile{guardedFile{File: file, disk: s.disk, floor: floor}, path}, nil
}

type tempFile struct {
	guardedFile
	path string
}

func (f *tempFile) Close() error { return errors.Join(f.File.Close(), f.disk.fs.Remove(f.path)) }
