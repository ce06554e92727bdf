package storage

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// A backup is the keys of one view, as sstables, and a manifest. (Pebble's Checkpoint was rejected: it shares files
// with the live store through hard links, copies damage unread, and may catch half of a spilled commit.)
const (
	// backupManifestName is there from the start, which marks the folder, but is empty until the backup is whole.
	backupManifestName = "BACKUP.json"
	maxManifestBytes   = 64 << 20
)

type backupManifest struct {
	Format   int          `json:"format"`
	Position Position     `json:"position"`
	Time     time.Time    `json:"time"`
	Files    []backupFile `json:"files"`
}

// backupFile describes the file whose name is its number in the list.
type backupFile struct {
	Bytes  int64  `json:"bytes"`
	SHA256 string `json:"sha256"`
}

func backupPath(fs vfs.FS, dir string, index int) string {
	return fs.PathJoin(dir, fmt.Sprintf("%06d.sst", index+1))
}

// Backup copies the newest view into a folder that is missing or empty, while commits go on.
func (s *Store) Backup(ctx context.Context, dir string) error {
	s.backingUp.Lock() // or two backups could both find one folder empty
	fs := s.opts.FS
	err := makeEmptyDir(fs, dir)
	if err == nil {
		err = writeFile(fs, dir, backupManifestName, nil)
	}
	if s.backingUp.Unlock(); err != nil {
		return classify(err)
	}
	if err := s.writeBackup(ctx, dir); err != nil {
		_ = emptyDir(fs, dir, backupManifestName) // what stays is marked as unfinished
		return classify(err)
	}
	return nil
}

func (s *Store) writeBackup(ctx context.Context, dir string) error {
	fs, view := s.opts.FS, s.View()
	manifest := backupManifest{Format: formatVersion, Position: view.position, Time: view.time.UTC()}
	// The floor matters only if the backup shares the store's filesystem.
	tables := s.newTableWriter(s.disk.compactionFloor(), nil)
	tables.nextPath = func() string { return backupPath(fs, dir, len(tables.paths)) }
	err := eachIn(view.snap, nil, nil, func(key, value []byte) (bool, error) {
		if ctx.Err() != nil {
			return false, context.Cause(ctx)
		}
		return true, tables.set(key, value)
	})
	view.Release()
	paths, cutErr := tables.cut()
	if err != nil || cutErr != nil {
		return errors.Join(err, cutErr)
	}
	for _, path := range paths {
		file, err := digest(fs, path, io.Discard)
		if err != nil {
			return err
		}
		manifest.Files = append(manifest.Files, file)
	}
	content, err := json.MarshalIndent(manifest, "", "  ")
	if err != nil {
		return err
	}
	// The files' names must be durable before the manifest vouches for them.
	if err := syncDir(fs, dir); err != nil {
		return err
	}
	return writeFile(fs, dir, backupManifestName, append(content, '\n'))
}

// digest describes a file, copying it to a writer on the way.
func digest(fs vfs.FS, path string, to io.Writer) (backupFile, error) {
	file, err := fs.Open(path)
	if err != nil {
		return backupFile{}, err
	}
	hash := sha256.New()
	size, err := io.Copy(io.MultiWriter(hash, to), file)
	return backupFile{size, hex.EncodeToString(hash.Sum(nil))}, errors.Join(err, file.Close())
}

func readManifest(fs vfs.FS, dir string) (m backupManifest, err error) {
	file, err := fs.Open(fs.PathJoin(dir, backupManifestName))
	if err != nil {
		return m, fmt.Errorf("%s is not a backup made by BACKUP TO: %w", dir, err)
	}
	err = errors.Join(json.NewDecoder(io.LimitReader(file, maxManifestBytes)).Decode(&m), file.Close())
	switch {
	case m.Format > formatVersion:
		return m, fmt.Errorf("the backup %s has format %d and this release reads up to %d: run a newer release", dir, m.Format, formatVersion)
	case err != nil || len(m.Files) == 0:
		return m, fmt.Errorf("the backup %s is unfinished, or its %s is damaged: use another", dir, backupManifestName)
	}
	return m, nil
}

// copyFile copies one of a backup's files, and fails unless it is what the manifest says.
func (m *backupManifest) copyFile(fs vfs.FS, dir string, index int, to io.Writer) error {
	path := backupPath(fs, dir, index)
	found, err := digest(fs, path, to)
	if err == nil && found != m.Files[index] {
		return fmt.Errorf("%w: %s does not match its checksum", ErrCorrupt, path)
	}
	return err
}

// IsBackup reports whether a folder holds a backup, whole or not.
func IsBackup(dir string, opts Options) bool {
	opts.fillDefaults()
	names, _ := opts.FS.List(dir)
	return slices.Contains(names, backupManifestName)
}

// VerifyBackup checks a backup's files against its manifest.
func VerifyBackup(dir string, opts Options) error {
	opts.fillDefaults()
	m, err := readManifest(opts.FS, dir)
	for i := 0; err == nil && i < len(m.Files); i++ {
		err = m.copyFile(opts.FS, dir, i, io.Discard)
	}
	return err
}

// Restore makes a store with a new epoch out of a backup, in a folder that is missing or empty. The store can be
// served only once verify has passed it; on any failure the folder is emptied again.
func Restore(ctx context.Context, from, dir string, opts Options, verify func(*Store) error) error {
	opts.fillDefaults()
	m, err := readManifest(opts.FS, from)
	if err != nil {
		return err
	}
	if err := makeEmptyDir(opts.FS, dir); err != nil {
		return err
	}
	if err := writeFile(opts.FS, dir, restoreMarker, nil); err != nil {
		return err
	}
	s, err := openFolder(dir, opts, func(s *Store) error { return s.fill(ctx, from, &m) })
	if err == nil {
		err = errors.Join(verify(s), s.Close())
	}
	if err != nil {
		return errors.Join(err, emptyDir(opts.FS, dir, restoreMarker))
	}
	return errors.Join(opts.FS.Remove(opts.FS.PathJoin(dir, restoreMarker)), syncDir(opts.FS, dir))
}

// fill puts a backup's keys into a new Pebble store.
func (s *Store) fill(ctx context.Context, from string, m *backupManifest) error {
	paths := make([]string, len(m.Files))
	for i := range paths {
		paths[i] = s.tempPath()
		file, err := s.opts.FS.Create(paths[i], vfs.WriteCategoryUnspecified)
		if err != nil {
			return err
		}
		if err := errors.Join(m.copyFile(s.opts.FS, from, i, file), file.Sync(), file.Close(), context.Cause(ctx)); err != nil {
			return err
		}
	}
	if err := s.db.Ingest(ctx, paths); err != nil {
		return err
	}
	return s.db.Set(systemKey(tagIdentity), encodeIdentity(newEpoch()), pebble.Sync)
}
