package storage

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/freshetdb/freshet/internal/testkit/crashfs"
	"github.com/freshetdb/freshet/storage/disk"
)

func walsIn(t *testing.T, fs vfs.FS) (wals []string) {
	names, err := fs.List("data")
	must(t, err)
	for _, name := range slices.Sorted(slices.Values(names)) {
		if strings.HasSuffix(name, ".log") {
			wals = append(wals, "data/"+name)
		}
	}
	return wals
}

// cleaners are what tools for text logs do to a file.
var cleaners = map[string]func(fs vfs.FS, path string) error{
	"delete":   func(fs vfs.FS, path string) error { return fs.Remove(path) },
	"compress": func(fs vfs.FS, path string) error { return fs.Rename(path, path+".gz") },
	"truncate": func(fs vfs.FS, path string) error { return disk.WriteFile(fs, "data", filepath.Base(path), nil) },
	"truncate under a writer": func(fs vfs.FS, path string) error {
		return disk.WriteFile(fs, "data", filepath.Base(path), append(make([]byte, 100), "later"...))
	},
}

// crashWithWALs leaves a WAL that has been flushed, and then two that have not.
func crashWithWALs(t *testing.T) *vfs.MemFS {
	var flushesFail atomic.Bool
	fs := crashfs.New()
	s := open(t, Options{FS: errorfs.Wrap(fs, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if flushesFail.Load() && op.Kind == errorfs.OpCreate && strings.HasSuffix(op.Path, ".sst") {
			return errorfs.ErrInjected
		}
		return nil
	}))})
	write := func(key string) { mustCommit(t, s, func(txn *Txn) { insert(t, txn, testTable, key, "") }) }
	rotate := func() <-chan struct{} {
		flushed, err := s.folder.DB.AsyncFlush()
		must(t, err)
		return flushed
	}
	flushesFail.Store(true)
	for _, key := range []string{"a", "b"} { // so that two WALs wait to be recycled
		write(key)
		rotate()
	}
	flushesFail.Store(false)
	must(t, s.folder.DB.Flush())
	flushesFail.Store(true)
	defer flushesFail.Store(false)
	write("c")
	rotate()
	write("d")
	return fs.CrashClone(vfs.CrashCloneCfg{})
}

func TestAWALIsMissedExactlyWhenCommitsWereInIt(t *testing.T) {
	crashed := crashWithWALs(t)
	wals := walsIn(t, crashed)
	if len(wals) < 3 {
		t.Fatalf("the crash left only %v", wals)
	}
	for name, clean := range cleaners {
		for i, wal := range wals {
			t.Run(fmt.Sprint(name, " ", i), func(t *testing.T) {
				opts := Options{FS: crashed.CrashClone(vfs.CrashCloneCfg{})}
				must(t, clean(opts.FS, wal))
				var problems error
				must(t, CheckFiles(t.Context(), "data", opts,
					func(problem error) { problems = errors.Join(problems, problem) }))
				if i < len(wals)-2 {
					must(t, problems)
				} else {
					wantRefusal(t, problems, filepath.Base(wal))
					_, err := Open("data", opts)
					wantRefusal(t, err, filepath.Base(wal))
					must(t, vfs.CopyAcrossFS(crashed, wal, opts.FS, wal))
				}
				equal(t, contents(t, open(t, opts), testTable.Space), []string{"a=", "b=", "c=", "d="})
			})
		}
	}
}

func TestAStoreThatStopsCleanlyNeedsNoWAL(t *testing.T) {
	opts := Options{FS: vfs.NewMem()}
	clean := func() {
		for _, wal := range walsIn(t, opts.FS) {
			must(t, opts.FS.Remove(wal))
		}
	}
	s := open(t, opts)
	for _, key := range []string{"a", "b", "c"} {
		mustCommit(t, s, func(txn *Txn) { insert(t, txn, testTable, key, "") })
		clean()
		must(t, s.folder.DB.Flush())
	}
	must(t, s.Close())
	clean()
	equal(t, contents(t, open(t, opts), testTable.Space), []string{"a=", "b=", "c="})
}
