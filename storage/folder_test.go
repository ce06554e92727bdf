package storage

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2"

	"github.com/freshetdb/freshet/storage/disk"
	"github.com/freshetdb/freshet/storage/format"
)

// populate makes files, each with some text, and the folders whose names end in a slash.
func populate(t *testing.T, dir string, paths ...string) {
	for _, path := range paths {
		folder, file := filepath.Split(path)
		must(t, os.MkdirAll(filepath.Join(dir, folder), 0o755))
		if file != "" {
			must(t, os.WriteFile(filepath.Join(dir, path), []byte("mine"), 0o644))
		}
	}
}

// describe gives all that could show a folder to have been touched.
func describe(t *testing.T, dir string) (lines []string) {
	must(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			lines = append(lines, fmt.Sprint(path, info.Mode(), info.Size(), info.ModTime()))
		}
		return err
	}))
	return lines
}

func wantRefusal(t *testing.T, err error, phrase string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), phrase) || strings.Contains(err.Error(), "\n") {
		t.Fatalf("got %v, want one line with %q", err, phrase)
	}
}

func makeBackup(t *testing.T) string {
	s, err := Open(t.TempDir(), Options{})
	must(t, err)
	backup := t.TempDir()
	must(t, errors.Join(s.Backup(t.Context(), backup), s.Close()))
	return backup
}

func requireRefusedUntouched(t *testing.T, dir, backup, phrase string) {
	must(t, os.Chmod(dir, 0o755))
	before := describe(t, dir)
	_, err := Open(dir, Options{})
	wantRefusal(t, err, phrase)
	wantRefusal(t, CheckFiles(t.Context(), dir, Options{}, func(problem error) { t.Error(problem) }), phrase)
	wantError(t, Restore(t.Context(), backup, dir, Options{}, func(*Store) error { return nil }), disk.ErrNotEmpty)
	equal(t, describe(t, dir), before)
}

func TestOthersFoldersAreRefusedUntouched(t *testing.T) {
	backup := makeBackup(t)
	for _, paths := range []string{
		"tmp/thesis.txt", "tmp/", ".profile", "2024.log", "000001.sst", "LOCK", "marker.pen", "PG_VERSION base/1/2",
		"CURRENT MANIFEST-000001", "lost+found/ notes", "FRESHET_STORE/ tmp/1",
	} {
		t.Run(paths, func(t *testing.T) {
			dir := t.TempDir()
			populate(t, dir, strings.Fields(paths)...)
			requireRefusedUntouched(t, dir, backup, "folder "+dir)
		})
	}
}

func TestAnotherProgramsPebbleStoreIsRefusedUntouched(t *testing.T) {
	backup := makeBackup(t)
	for _, key := range []string{"theirs", string(format.SystemKey(format.TagIdentity))} {
		dir := t.TempDir()
		db, err := pebble.Open(dir, &pebble.Options{})
		must(t, err)
		must(t, errors.Join(db.Set([]byte(key), []byte{1}, pebble.Sync), db.Close()))
		populate(t, dir, "tmp/1")
		requireRefusedUntouched(t, dir, backup, "another program's data")
	}
}

func TestOthersFilesInAStoreStay(t *testing.T) {
	dir, elsewhere := t.TempDir(), t.TempDir()
	populate(t, dir, "lost+found/1")
	reopen := func() error {
		s, err := Open(dir, Options{})
		if err != nil {
			return err
		}
		return s.Close()
	}
	must(t, reopen())
	theirs := []string{"lost+found/1", "notes.txt", "tmp/thesis.txt", "tmp/2024/1"}
	populate(t, dir, append(theirs, "tmp/7")...)
	must(t, reopen())
	for _, path := range theirs {
		_, err := os.Stat(filepath.Join(dir, path))
		must(t, err)
	}
	_, err := os.Stat(filepath.Join(dir, "tmp/7"))
	wantError(t, err, os.ErrNotExist)

	populate(t, elsewhere, "1")
	before, temp := describe(t, elsewhere), filepath.Join(dir, "tmp")
	must(t, errors.Join(os.RemoveAll(temp), os.Symlink(elsewhere, temp)))
	wantRefusal(t, reopen(), "is a link")
	equal(t, describe(t, elsewhere), before)
}

func TestAFailedRestoreTakesBackOnlyItsOwnFiles(t *testing.T) {
	dir, unsound := t.TempDir(), errors.New("unsound")
	wantError(t, Restore(t.Context(), makeBackup(t), dir, Options{}, func(*Store) error {
		populate(t, dir, "notes.txt")
		return unsound
	}), unsound)
	left, err := filepath.Glob(filepath.Join(dir, "*"))
	must(t, err)
	equal(t, left, []string{filepath.Join(dir, "notes.txt")})
}
