package safety_test

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/freshetdb/freshet/internal/testkit/sqltest"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/kv"
)

func makeStore(t *testing.T) vfs.FS {
	fs := vfs.NewMem()
	s := start(t, fs, "data")
	s.connect().Exec("CREATE TABLE t (id int PRIMARY KEY, name text NOT NULL)",
		"CREATE UNIQUE INDEX by_name ON t (upper(name)) WHERE id % 2 = 1",
		"CREATE TABLE other AS SELECT 1 AS n", "INSERT INTO t SELECT n, md5(n::text) FROM generate_series(1, 2000) n")
	if output, _ := check(t, fs, "data"); !strings.Contains(output, "is locked") {
		t.Errorf("a check of a running server printed: %s", output)
	}
	s.stop()
	return fs
}

func TestCheckFindsBrokenConstraints(t *testing.T) {
	fs := vfs.NewMem()
	s := start(t, fs, "data")
	s.connect().Exec(
		`CREATE TABLE parent (id int PRIMARY KEY); CREATE TABLE child (id int REFERENCES parent); CREATE TABLE word (w text CHECK (w <> 'bad'));
		INSERT INTO parent VALUES (1), (2); INSERT INTO child VALUES (2), (1); INSERT INTO word VALUES ('bat');
		SET app.open = 'yes'; CREATE TABLE lax (n int CHECK (current_setting('app.open') = 'yes')); INSERT INTO lax VALUES (7);
		ALTER TABLE lax ADD CHECK (n < 0) NOT VALID, ADD FOREIGN KEY (n) REFERENCES parent NOT VALID`)
	s.stop()
	requireSound(t, fs, "data")
	tamper("parent", false, func(txn *storage.Txn, in kv.Table, rec kv.Record) error {
		return txn.DeleteRow(in, &rec)
	})(t, fs)
	tamper("word", false, func(txn *storage.Txn, in kv.Table, rec kv.Record) error {
		return txn.UpdateRow(in, &rec, rec.Key, bytes.Replace(rec.Value, []byte("bat"), []byte("bad"), 1))
	})(t, fs)
	output, _ := check(t, fs, "data")
	for _, want := range []string{
		`"child_id_fkey" does not hold: Key (id)=(1)`, `"word_w_check" of relation "word" is violated`,
		"found 2 problems",
	} {
		if !strings.Contains(output, want) {
			t.Errorf("no %q in\n%s", want, output)
		}
	}
}

// tamper changes the first record of a table's rows or of its index, behind SQL's back.
func tamper(name string, ofIndex bool, change func(*storage.Txn, kv.Table, kv.Record) error) func(*testing.T, vfs.FS) {
	return func(t *testing.T, fs vfs.FS) {
		store, err := storage.Open("data", storage.Options{FS: fs})
		sqltest.Must(t, err)
		sqltest.Must(t, catalog.Open(t.Context(), store, nil, plug.NewRegistry().NewDefinition))
		cat := catalog.Latest(store)
		table := cat.RelationNamed(cat.SchemaNamed(cat.DatabaseNamed("postgres").ID, "public").ID, name)
		space := table.Space()
		if ofIndex {
			space = table.Indexes()[1].Space
		}
		txn := store.Begin(storage.TxnOptions{})
		records := txn.Scan(space, kv.Span{}, kv.Forward)
		records.Next()
		first := records.Record().Clone()
		records.Close()
		sqltest.Must(t, change(txn, kv.Table{Space: space}, first))
		_, err = txn.Commit()
		sqltest.Must(t, errors.Join(err, store.Close()))
	}
}

func TestCheckFindsDamage(t *testing.T) {
	remove := func(txn *storage.Txn, in kv.Table, rec kv.Record) error { return txn.DeleteRow(in, &rec) }
	duplicate := func(txn *storage.Txn, in kv.Table, rec kv.Record) error {
		return txn.InsertRow(in, kv.KeyAfter(rec.Key), rec.RowID, rec.Value)
	}
	cutTo := func(bytes func([]byte) int) func(*storage.Txn, kv.Table, kv.Record) error {
		return func(txn *storage.Txn, in kv.Table, rec kv.Record) error {
			return txn.UpdateRow(in, &rec, rec.Key, rec.Value[:bytes(rec.Value)])
		}
	}
	removeFile := func(suffix string) func(*testing.T, vfs.FS) {
		return func(t *testing.T, fs vfs.FS) {
			names, _ := fs.List("data")
			for _, name := range names {
				if strings.Contains(name, suffix) {
					sqltest.Must(t, fs.Remove("data/"+name))
				}
			}
		}
	}
	for want, damage := range map[string]func(*testing.T, vfs.FS){
		`is missing from index "by_name"`:    tamper("t", true, remove),
		"has entries that match no row: 1":   tamper("t", false, remove),
		"is stored under the wrong key":      tamper("t", false, duplicate),
		"is malformed":                       tamper("t", false, cutTo(func(row []byte) int { return len(row) - 1 })),
		`null in the NOT NULL column "name"`: tamper("t", false, cutTo(func(row []byte) int { return int(row[0]) })),
		"checksum mismatch":                  func(t *testing.T, fs vfs.FS) { flipBit(t, fs, "data") },
		"cannot be opened":                   removeFile(".sst"),
		"has lost its manifest":              removeFile("marker.manifest"),
	} {
		t.Run(want, func(t *testing.T) {
			fs := makeStore(t)
			if output, _ := check(t, fs, "data"); output != "data is sound: checked 2001 rows in 2 tables.\n" {
				t.Fatal(output)
			}
			damage(t, fs)
			if output, sound := check(t, fs, "data"); sound || !strings.Contains(output, want) {
				t.Error(output)
			}
		})
	}
}

func TestCheckMakesNoStore(t *testing.T) {
	fs := vfs.NewMem()
	output, sound := check(t, fs, "missing")
	if _, err := fs.Stat("missing"); sound || err == nil {
		t.Error(output)
	}
}

func TestDamagedFileFailsOnlyItsReaders(t *testing.T) {
	fs := makeStore(t)
	flipBit(t, fs, "data")
	db := start(t, fs, "data").connect()
	db.Fails("SELECT max(name) FROM t", "XX001")
	db.Fails("BACKUP TO 'backup'", "XX001")
	db.Expect("SELECT n FROM other", "1")
}

func TestCheckComparesACombinedCopyWithItsPartitions(t *testing.T) {
	for table, want := range map[string]string{
		"whole": "is missing from the combined copy", "part": "has rows that no partition has: 1",
	} {
		fs := vfs.NewMem()
		s := start(t, fs, "data")
		s.connect().Exec(`CREATE TABLE whole (id int PRIMARY KEY) PARTITION BY LIST (id) CHANGE_TRACKING = TRUE;
			CREATE TABLE part PARTITION OF whole DEFAULT; INSERT INTO whole VALUES (1), (2);
			ALTER TABLE whole ADD n int DEFAULT 1`)
		s.stop()
		requireSound(t, fs, "data")
		tamper(table, false, func(txn *storage.Txn, in kv.Table, rec kv.Record) error {
			return txn.DeleteRow(in, &rec)
		})(t, fs)
		if output, sound := check(t, fs, "data"); sound || !strings.Contains(output, want) {
			t.Error(output)
		}
	}
}
