package backup

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/freshetdb/freshet/storage/disk"
	"github.com/freshetdb/freshet/storage/format"
	"github.com/freshetdb/freshet/storage/kv"
)

const maxManifestBytes = 64 << 20

// Manifest says which commit a backup shows, and what its files must hold.
type Manifest struct {
	Format   int         `json:"format"`
	Position kv.Position `json:"position"`
	Time     time.Time   `json:"time"`
	Files    []File      `json:"files"`
}

// File describes the file whose name is its number in the list.
type File struct {
	Bytes  int64  `json:"bytes"`
	SHA256 string `json:"sha256"`
}

func filePath(fs vfs.FS, dir string, index int) string {
	return fs.PathJoin(dir, fmt.Sprintf("%06d.sst", index+1))
}

// digest describes a file, copying it to a writer on the way.
func digest(fs vfs.FS, path string, to io.Writer) (File, error) {
	file, err := fs.Open(path)
	if err != nil {
		return File{}, err
	}
	hash := sha256.New()
	size, err := io.Copy(io.MultiWriter(hash, to), file)
	return File{size, hex.EncodeToString(hash.Sum(nil))}, errors.Join(err, file.Close())
}

// ReadManifest fails unless the backup is whole, and of a format that this release reads.
func ReadManifest(fs vfs.FS, dir string) (m Manifest, err error) {
	file, err := fs.Open(fs.PathJoin(dir, disk.BackupManifest))
	if err != nil {
		return m, fmt.Errorf("%s is not a backup made by BACKUP TO: %w", dir, err)
	}
	err = errors.Join(json.NewDecoder(io.LimitReader(file, maxManifestBytes)).Decode(&m), file.Close())
	switch {
	case m.Format > format.Version:
		return m, fmt.Errorf("the backup %s has format %d and this release reads up to %d: run a newer release",
			dir, m.Format, format.Version)
	case err != nil || len(m.Files) == 0:
		return m, fmt.Errorf("the backup %s is unfinished, or its %s is damaged: use another", dir, disk.BackupManifest)
	}
	return m, nil
}

// copyFile copies one of a backup's files, and fails unless it is what the manifest says.
func (m *Manifest) copyFile(fs vfs.FS, dir string, index int, to io.Writer) error {
	path := filePath(fs, dir, index)
	found, err := digest(fs, path, to)
	if err == nil && found != m.Files[index] {
		return fmt.Errorf("%w: %s does not match its checksum", kv.ErrCorrupt, path)
	}
	return err
}
