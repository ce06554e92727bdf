// Package backup writes and reads backups. A backup is the keys of one snapshot, as sstables, and a manifest. (Pebble's
// Checkpoint was rejected: it shares files with the live store through hard links, copies damage unread, and may catch
// half of a spilled commit.)
package backup

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/freshetdb/freshet/storage/disk"
	"github.com/freshetdb/freshet/storage/format"
)

// claiming keeps two backups from both finding one folder empty.
var claiming sync.Mutex

// Begin takes a folder that is missing or empty, and marks it as an unfinished backup.
func Begin(fs vfs.FS, dir string) error {
	claiming.Lock()
	defer claiming.Unlock()
	if err := disk.MakeEmptyDir(fs, dir); err != nil {
		return err
	}
	return disk.WriteFile(fs, dir, disk.BackupManifest, nil)
}

// Copy writes all the keys of a snapshot into a backup's folder, and returns the files.
func Copy(ctx context.Context, from *disk.Folder, snap *pebble.Snapshot, dir string) ([]string, error) {
	files := 0
	// The floor matters only if the backup shares the store's filesystem.
	tables := from.NewTableWriter(from.CompactionFloor(), func() string {
		files++
		return filePath(from.FS, dir, files-1)
	})
	err := format.Each(snap, nil, nil, func(key, value []byte) (bool, error) {
		if ctx.Err() != nil {
			return false, context.Cause(ctx)
		}
		return true, tables.Set(key, value)
	})
	paths, cutErr := tables.Cut()
	return paths, errors.Join(err, cutErr)
}

// Finish makes a backup whole, given the commit that its files show.
func Finish(fs vfs.FS, dir string, head format.Head, paths []string) error {
	manifest := Manifest{Format: format.Version, Position: head.Position, Time: head.Time().UTC()}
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
	if err := disk.SyncDir(fs, dir); err != nil {
		return err
	}
	return disk.WriteFile(fs, dir, disk.BackupManifest, append(content, '\n'))
}

// Abandon takes back an unfinished backup. What stays is still marked as such.
func Abandon(fs vfs.FS, dir string) { _ = disk.TakeBack(fs, dir, disk.BackupManifest) }

// Exists reports whether a folder holds a backup, whole or not.
func Exists(fs vfs.FS, dir string) bool {
	names, _ := fs.List(dir)
	return slices.Contains(names, disk.BackupManifest)
}

// Verify checks a backup's files against its manifest.
func Verify(fs vfs.FS, dir string) error {
	m, err := ReadManifest(fs, dir)
	for i := 0; err == nil && i < len(m.Files); i++ {
		err = m.copyFile(fs, dir, i, io.Discard)
	}
	return err
}

// Fill puts a backup's keys into a new store.
func (m *Manifest) Fill(ctx context.Context, from string, to *disk.Folder) error {
	paths := make([]string, len(m.Files))
	for i := range paths {
		paths[i] = to.TempPath()
		file, err := to.FS.Create(paths[i], vfs.WriteCategoryUnspecified)
		if err != nil {
			return err
		}
		err = errors.Join(m.copyFile(to.FS, from, i, file), file.Sync(), file.Close(), context.Cause(ctx))
		if err != nil {
			return err
		}
	}
	return to.DB.Ingest(ctx, paths)
}
