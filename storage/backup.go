package storage

import (
	"context"
	"errors"

	"github.com/freshetdb/freshet/storage/backup"
	"github.com/freshetdb/freshet/storage/disk"
	"github.com/freshetdb/freshet/storage/kv"
)

// Backup copies the newest view into a folder that is missing or empty, while commits go on.
func (s *Store) Backup(ctx context.Context, dir string) error {
	fs := s.folder.FS
	if err := backup.Begin(fs, dir); err != nil {
		return kv.Classify(err)
	}
	view := s.View()
	paths, err := backup.Copy(ctx, s.folder, view.snap, dir)
	view.Release()
	if err == nil {
		err = backup.Finish(fs, dir, view.head, paths)
	}
	if err != nil {
		backup.Abandon(fs, dir)
	}
	return kv.Classify(err)
}

// IsBackup reports whether a folder holds a backup, whole or not.
func IsBackup(dir string, opts Options) bool { return backup.Exists(opts.withDefaults().FS, dir) }

// VerifyBackup checks a backup's files against its manifest.
func VerifyBackup(dir string, opts Options) error { return backup.Verify(opts.withDefaults().FS, dir) }

// Restore makes a store with a new epoch out of a backup, in a folder that is missing or empty. The store can be
// served only once verify has passed it; on any failure the folder is emptied again.
func Restore(ctx context.Context, from, dir string, opts Options, verify func(*Store) error) error {
	opts = opts.withDefaults()
	manifest, err := backup.ReadManifest(opts.FS, from)
	if err != nil {
		return err
	}
	folderLock, err := disk.BeginRestore(opts.FS, dir)
	if err != nil {
		return err
	}
	var s *Store
	folder, err := disk.OpenLocked(dir, opts.disk(), folderLock)
	if err == nil {
		s, err = startStore(folder, opts, func() error {
			if err := manifest.Fill(ctx, from, folder); err != nil {
				return err
			}
			return renewIdentity(folder.DB)
		})
	}
	if err == nil {
		err = errors.Join(verify(s), s.Close())
	}
	if err != nil {
		return errors.Join(err, disk.UndoRestore(opts.FS, dir))
	}
	return disk.FinishRestore(opts.FS, dir)
}
