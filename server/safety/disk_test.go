package safety_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/freshetdb/freshet/internal/testkit/sqltest"
	"github.com/freshetdb/freshet/internal/testkit/streamtest"
)

// smallDisk is a filesystem in memory that has an end. Reaching it fails the test.
type smallDisk struct {
	vfs.FS
	files     *vfs.MemFS
	overflown atomic.Bool
}

const smallDiskBytes = 32 << 20

func newSmallDisk(t *testing.T) *smallDisk {
	d := &smallDisk{files: vfs.NewMem()}
	d.FS = errorfs.Wrap(d.files, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind == errorfs.OpFileSyncData && d.used("data") >= smallDiskBytes {
			d.overflown.Store(true)
		}
		return nil
	}))
	t.Cleanup(func() {
		if d.overflown.Load() {
			t.Error("the disk ran out")
		}
	})
	return d
}

func (d *smallDisk) used(dir string) (bytes uint64) {
	names, _ := d.files.List(dir)
	for _, name := range names {
		path := d.PathJoin(dir, name)
		if info, err := d.files.Stat(path); err == nil && info.IsDir() {
			bytes += d.used(path)
		} else if err == nil {
			bytes += uint64(info.Size())
		}
	}
	return bytes
}

func (d *smallDisk) GetDiskUsage(string) (vfs.DiskUsage, error) {
	used := min(d.used("data"), smallDiskBytes)
	return vfs.DiskUsage{TotalBytes: smallDiskBytes, UsedBytes: used, AvailBytes: smallDiskBytes - used}, nil
}

// noise is about a kilobyte that does not compress.
var noise = "decode(" + strings.Repeat("md5(random()::text) || ", 64) + "'', 'hex')"

func insertNoise(table string, rows int) string {
	return fmt.Sprintf("INSERT INTO %s SELECT %s FROM generate_series(1, %d)", table, noise, rows)
}

// fill inserts until neither a spilled commit nor a small one has room.
func fill(t *testing.T, db *sqltest.Conn, table string) {
	t.Helper()
	for _, rows := range []int{500, 20} {
		var err error
		for n := 0; err == nil && n < 2*smallDiskBytes>>10; n += rows {
			_, err = db.Try(insertNoise(table, rows))
		}
		requireRefusal(t, err, "53100")
	}
}

func awaitRoom(t *testing.T, db *sqltest.Conn, rows int) {
	t.Helper()
	if got := sqltest.Poll("<nil>", func() string {
		_, err := db.Try(insertNoise("spare", rows))
		return fmt.Sprint(err)
	}); got != "<nil>" {
		t.Fatal(got)
	}
}

func TestWaysOutOfAFullDisk(t *testing.T) {
	for name, escape := range map[string][]string{
		"skip the backlog": {"ALTER STREAM s SKIP ALL"},
		"drop the stream":  {"DROP STREAM s"},
		"truncate":         {"TRUNCATE t", "ALTER STREAM s SKIP ALL"},
		"drop the table":   {"DROP STREAM s", "DROP TABLE t"},
		"mend the webhook": {"ALTER STREAM s RESUME"},
	} {
		t.Run(name, func(t *testing.T) {
			disk, hook := newSmallDisk(t), streamtest.NewWebhook(t)
			hook.Respond(http.StatusServiceUnavailable)
			s := start(t, disk, "data")
			db := s.connect()
			db.Exec("CREATE TABLE t (b bytea)", "CREATE TABLE spare (b bytea)",
				"CREATE STREAM s ON t WITH OPTIONS (DESTINATION = '"+hook.URL+"')")
			fill(t, db, "t")
			rows := db.Exec("SELECT count(*) FROM t")
			db.Exec("ALTER STREAM s SUSPEND")

			s.stop()
			s = start(t, disk, "data")
			db = s.connect()
			db.Expect("SELECT backlog FROM freshet.streams", rows)
			fill(t, db, "t") // a restart deletes the spare WALs
			db.Fails(insertNoise("spare", 1500), "53100", "disk is full")
			hook.Respond(http.StatusOK)
			db.Exec(escape...)
			awaitRoom(t, db, 1500)
			s.stop()
			requireSound(t, disk, "data")
		})
	}
}

func TestDroppedDataMakesRoomForALargeLoad(t *testing.T) {
	db := start(t, newSmallDisk(t), "data").connect()
	db.Exec("CREATE TABLE t (b bytea)", "CREATE TABLE spare (b bytea)", insertNoise("t", 3500),
		"CREATE TABLE u AS TABLE t")
	db.Exec("DROP TABLE t, u")
	awaitRoom(t, db, 5000)
}

func TestTableStreamsDeliverFromTheReserve(t *testing.T) {
	db := start(t, newSmallDisk(t), "data").connect()
	db.Exec("CREATE TABLE t (b bytea)", "CREATE TABLE ballast (b bytea)",
		"CREATE STREAM s ON t WITH OPTIONS (DESTINATION = 'table://audit')",
		"ALTER STREAM s SUSPEND", insertNoise("t", 1000))
	fill(t, db, "ballast")
	db.Exec("ALTER STREAM s RESUME")
	db.Await("SELECT count(*) FROM audit", "1000")
}
