package safety_test

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/freshetdb/freshet/internal/testkit/sqltest"
	"github.com/freshetdb/freshet/internal/testkit/streamtest"
	"github.com/freshetdb/freshet/internal/version"
)

var writeRelease = flag.Bool("write-release", false, "add this release's folder to testdata/releases")

const (
	releases      = "testdata/releases"
	everyTypeRows = "SELECT * FROM every_type ORDER BY id"
	copiedAmounts = "SELECT amount FROM relationalai.data.orders_copy ORDER BY id"
)

// addRelease runs testdata/release.sql, in which a blank line ends a transaction.
func addRelease(t *testing.T, dir string) {
	script, err := os.ReadFile("testdata/release.sql")
	sqltest.Must(t, err)
	sqltest.Must(t, os.MkdirAll(releases, 0o755))
	sqltest.Must(t, os.Mkdir(dir, 0o755)) // a release is never rewritten
	s := start(t, vfs.Default, filepath.Join(dir, "data"))
	db := s.connect()
	db.Exec(strings.Split(strings.ReplaceAll(string(script), "$webhook", streamtest.NewWebhook(t).URL), "\n\n")...)
	db.Await(copiedAmounts, "11;20;30")
	db.Exec("BACKUP TO '" + filepath.Join(dir, "backup") + "'")
	sqltest.Must(t, os.WriteFile(filepath.Join(dir, "every_type.txt"), []byte(db.Exec(everyTypeRows)), 0o644))
	s.stop()
}

func TestEveryReleaseOpens(t *testing.T) {
	if *writeRelease {
		addRelease(t, filepath.Join(releases, version.Release))
	}
	found, err := os.ReadDir(releases)
	if len(found) == 0 {
		t.Fatal("no release is kept: ", err)
	}
	for _, release := range found {
		kept := filepath.Join(releases, release.Name())
		rows, err := os.ReadFile(filepath.Join(kept, "every_type.txt"))
		sqltest.Must(t, err)
		t.Run(release.Name()+" data", func(t *testing.T) {
			dir := t.TempDir()
			sqltest.Must(t, os.CopyFS(dir, os.DirFS(filepath.Join(kept, "data"))))
			useRelease(t, dir, string(rows))
		})
		t.Run(release.Name()+" backup", func(t *testing.T) {
			dir := t.TempDir()
			sqltest.Must(t, restore(t, vfs.Default, filepath.Join(kept, "backup"), dir))
			useRelease(t, dir, string(rows))
		})
	}
}

// useRelease requires that all that release.sql made is there, and goes on working.
func useRelease(t *testing.T, dir, rows string) {
	requireSound(t, vfs.Default, dir)
	s, hook := start(t, vfs.Default, dir), streamtest.NewWebhook(t)
	db := s.connect()
	db.Expect(everyTypeRows, rows)
	db.Expect("SELECT * FROM first_total", "61")
	db.Expect("SELECT stream_name, status FROM freshet.streams WHERE backlog > 0 ORDER BY 1",
		"caller|suspended;copier|suspended")
	db.Fails("INSERT INTO orders (kind, amount) VALUES (1, 0)", "23514")
	db.Fails("INSERT INTO orders (kind, amount) VALUES (9, 1)", "23503")
	db.Fails("SET ROLE clerk; SELECT * FROM orders; DELETE FROM orders", "42501")

	db.Exec("ALTER DATA SINK hook SET PROPERTY LOCATION = '"+hook.URL+"'", "ALTER STREAM caller RESUME",
		"ALTER STREAM copier RESUME")
	hook.Await(`{"id":1,"kind":1,"amount":10}`, `{"id":2,"kind":2,"amount":20}`, `{"id":3,"kind":3,"amount":30}`)
	db.Exec("INSERT INTO orders (kind, amount) VALUES (1, 40)")
	db.Expect("SELECT count(*) FROM large_orders", "3")
	db.Await("SELECT amount FROM audit ORDER BY id", "10;20;30;40")
	db.Await(copiedAmounts, "11;20;30;40")
	db.Await("SELECT * FROM running_total", "101")
	s.stop()
	requireSound(t, vfs.Default, dir)
}
