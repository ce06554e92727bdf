package safety_test

import (
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/freshetdb/freshet/internal/testkit/sqltest"
	"github.com/freshetdb/freshet/server"
	"github.com/freshetdb/freshet/server/safety"
	"github.com/freshetdb/freshet/storage"
)

// instance is a server that a test can stop, to work on its folder.
type instance struct {
	*server.Server
	t *testing.T
}

// start serves a folder with so little memory for transactions that a few hundred rows spill.
func start(t *testing.T, fs vfs.FS, dir string) instance {
	t.Helper()
	config := server.Config{FS: fs}
	config.Data, config.MaxTransactionMemory = dir, 256<<10
	running, err := server.Start(config)
	sqltest.Must(t, err)
	s := instance{running, t}
	t.Cleanup(s.stop)
	return s
}

func (s instance) stop() { sqltest.Must(s.t, s.Close()) }

func (s instance) connect() *sqltest.Conn {
	s.t.Helper()
	return sqltest.Connect(s.t, "postgres://postgres@"+s.Addr()+"/postgres?sslmode=disable")
}

// check returns all that `freshet check` prints, and whether it passes.
func check(t *testing.T, fs vfs.FS, dir string) (output string, sound bool) {
	var out strings.Builder
	if err := safety.Check(t.Context(), dir, storage.Options{FS: fs}, &out); err != nil {
		return out.String() + err.Error(), false
	}
	return out.String(), true
}

func requireSound(t *testing.T, fs vfs.FS, dir string) {
	t.Helper()
	if output, sound := check(t, fs, dir); !sound {
		t.Fatal(output)
	}
}

func requireRefusal(t *testing.T, err error, phrase string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), phrase) {
		t.Fatalf("got %v, want an error with %q", err, phrase)
	}
}

// largestFile finds the largest file of a folder whose name has a suffix.
func largestFile(t *testing.T, fs vfs.FS, dir, suffix string) (path string, size int64) {
	t.Helper()
	names, err := fs.List(dir)
	sqltest.Must(t, err)
	for _, name := range names {
		info, err := fs.Stat(fs.PathJoin(dir, name))
		sqltest.Must(t, err)
		if strings.HasSuffix(name, suffix) && info.Size() >= size {
			path, size = fs.PathJoin(dir, name), info.Size()
		}
	}
	return path, size
}

// flipBit damages the middle of a folder's largest sstable.
func flipBit(t *testing.T, fs vfs.FS, dir string) {
	t.Helper()
	path, size := largestFile(t, fs, dir, ".sst")
	file, err := fs.OpenReadWrite(path, vfs.WriteCategoryUnspecified)
	sqltest.Must(t, err)
	defer file.Close()
	b := make([]byte, 1)
	_, err = file.ReadAt(b, size/2)
	sqltest.Must(t, err)
	_, err = file.WriteAt([]byte{b[0] ^ 1}, size/2)
	sqltest.Must(t, err)
}
