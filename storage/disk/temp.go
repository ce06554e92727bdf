package disk

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strconv"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/freshetdb/freshet/storage/kv"
)

// tempFolder, within the data folder, holds scratch files, which are named by number.
const tempFolder = "tmp"

var tempFileName = regexp.MustCompile(`^[1-9]\d*$`)

// resetTempFolder deletes the scratch files of an earlier start.
func resetTempFolder(fs vfs.FS, dir string) error {
	dir = fs.PathJoin(dir, tempFolder)
	if fs == vfs.Default {
		// A link could lead to anyone's files, another server's among them.
		if info, err := os.Lstat(dir); err == nil && !info.IsDir() {
			return fmt.Errorf("%s is a link or a file, where Freshet needs a folder of its own: move it away", dir)
		}
	}
	if err := removeMatching(fs, dir, tempFileName); err != nil {
		return err
	}
	return fs.MkdirAll(dir, 0o700)
}

// removeTempFolder leaves a folder that holds more than scratch files.
func removeTempFolder(fs vfs.FS, dir string) {
	dir = fs.PathJoin(dir, tempFolder)
	if removeMatching(fs, dir, tempFileName) == nil {
		_ = fs.Remove(dir)
	}
}

// TempPath names a new scratch file.
func (f *Folder) TempPath() string {
	return f.FS.PathJoin(f.Dir, tempFolder, strconv.FormatUint(f.tempFiles.Add(1), 10))
}

// CreateTemp makes a scratch file whose writes stop at a floor, and which closing deletes.
func (f *Folder) CreateTemp(floor int64) (vfs.File, error) {
	path := f.TempPath()
	file, err := f.FS.Create(path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return nil, kv.Classify(err)
	}
	return &tempFile{guardedFile{File: file, disk: f, floor: floor}, path}, nil
}

type tempFile struct {
	guardedFile
	path string
}

func (f *tempFile) Close() error { return errors.Join(f.File.Close(), f.disk.FS.Remove(f.path)) }
