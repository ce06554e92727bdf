package safety_test

import (
	"io"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/freshetdb/freshet/internal/testkit/sqltest"
	"github.com/freshetdb/freshet/internal/testkit/streamtest"
	"github.com/freshetdb/freshet/server"
	"github.com/freshetdb/freshet/server/safety"
	"github.com/freshetdb/freshet/storage"
)

func restore(t *testing.T, fs vfs.FS, from, dir string) error {
	return safety.Restore(t.Context(), from, dir, storage.Options{FS: fs}, io.Discard)
}

func TestBackupIsOneMoment(t *testing.T) {
	fs := vfs.NewMem()
	s := start(t, fs, "data")
	db, writer := s.connect(), s.connect()
	db.Exec("CREATE TABLE entry (id serial PRIMARY KEY, amount int)", "CREATE INDEX ON entry (amount)",
		"CREATE STREAM s ON entry WITH OPTIONS (DESTINATION = 'table://audit')")
	var done atomic.Bool
	var writing sync.WaitGroup
	writing.Go(func() {
		for !done.Load() {
			if _, err := writer.Try(
				"INSERT INTO entry (amount) SELECT generate_series(-200, 200); INSERT INTO entry (amount) VALUES (1), (-1)"); err != nil {
				t.Error(err)
				return
			}
		}
	})
	db.Await("SELECT count(*) > 0 FROM audit", "t")
	db.Exec("BACKUP TO 'backups/1'")
	done.Store(true)
	writing.Wait()
	requireSound(t, fs, "backups/1")
	sqltest.Must(t, restore(t, fs, "backups/1", "restored"))
	db = start(t, fs, "restored").connect()
	db.Expect("SELECT sum(amount), count(*) % 403 FROM entry", "0|0")
	db.Exec("INSERT INTO entry (amount) VALUES (0)")
	db.Await("SELECT count(*), sum(id) FROM audit", db.Exec("SELECT count(*), sum(id) FROM entry"))
}

func TestRestoredStreamsWaitAndUseNewIDs(t *testing.T) {
	fs, hook := vfs.NewMem(), streamtest.NewWebhook(t)
	db := start(t, fs, "data").connect()
	db.Exec("CREATE TABLE t (n int)", "CREATE STREAM s ON t WITH OPTIONS (DESTINATION = '"+hook.URL+"')",
		"BACKUP TO 'backup'")
	sqltest.Must(t, restore(t, fs, "backup", "restored"))
	restored := start(t, fs, "restored").connect()
	restored.Expect("SELECT status FROM freshet.streams", "suspended")
	restored.Exec("INSERT INTO t VALUES (2)")
	db.Exec("INSERT INTO t VALUES (1)")
	db.Await("SELECT delivered FROM freshet.streams", "1")
	restored.Expect("SELECT backlog FROM freshet.streams", "1")
	restored.Exec("ALTER STREAM s RESUME")
	restored.Await("SELECT delivered FROM freshet.streams", "1")
	if calls := hook.Calls(); len(calls) != 2 || calls[0].ID() == calls[1].ID() {
		t.Errorf("the webhook got %v", calls)
	}
}

func TestBackupAndRestoreRefusals(t *testing.T) {
	fs := vfs.NewMem()
	db := start(t, fs, "data").connect()
	db.Exec("CREATE ROLE clerk", "BACKUP TO 'backup'")
	db.Fails("BACKUP TO 'backup'", "58P02")
	db.Fails("BACKUP TO 'data'", "58P02")
	db.Fails("BACKUP TO ''", "22023")
	db.Fails("BACKUP TO 'backup/BACKUP.json/inside'", "58030")
	db.Fails("SET ROLE clerk; BACKUP TO 'theirs'", "42501")

	_, err := server.Start(server.Config{Flags: server.Flags{Data: "backup"}, FS: fs})
	requireRefusal(t, err, "cannot be served in place")
	requireRefusal(t, restore(t, fs, "backup", "data"), "is not empty")
	requireRefusal(t, restore(t, fs, "data", "restored"), "is not a backup")
	requireSound(t, fs, "backup")

	flipBit(t, fs, "backup")
	requireRefusal(t, restore(t, fs, "backup", "restored"), "does not match its checksum")
	if left, _ := fs.List("restored"); len(left) > 0 {
		t.Errorf("a failed restore left %v", left)
	}
	if output, sound := check(t, fs, "backup"); sound {
		t.Error(output)
	}
	manifest, err := fs.Create("backup/BACKUP.json", vfs.WriteCategoryUnspecified)
	sqltest.Must(t, err)
	sqltest.Must(t, manifest.Close())
	requireRefusal(t, restore(t, fs, "backup", "restored"), "is unfinished")
}
