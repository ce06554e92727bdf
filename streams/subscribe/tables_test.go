package subscribe_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/freshetdb/freshet/internal/testkit/sqltest"
	"github.com/freshetdb/freshet/internal/testkit/testserver"
	"github.com/freshetdb/freshet/server/safety"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/streams/subscribe/source"
)

// shop has the tables t and u with a row each.
func shop(t *testing.T) *fake {
	f := newFake(t)
	f.create("t", "id int4", "a int4")
	f.create("u", "id int4", "b text")
	f.write("t 1 10", "u 1 x")
	return f
}

func followShop(t *testing.T) (*fake, *sqltest.Conn) {
	f, db := shop(t), testserver.Start(t, withFakes).Connect()
	db.Exec(f.subscribe("FOR ALL TABLES"))
	db.Await(tableStates, "public.t|live;public.u|live")
	return f, db
}

func expectAfterWait(db *sqltest.Conn, table, want string) {
	db.Exec("SELECT freshet.wait_for('" + table + "')")
	db.Expect("SELECT * FROM "+table+" ORDER BY 1", want)
}

func same(row []string) []string { return row }

func TestACopyIsReadOnlyUntilItIsLetGo(t *testing.T) {
	f, db := followShop(t)
	for _, statement := range []string{"DELETE FROM t", "TRUNCATE t", "ALTER TABLE t ADD c int", "COPY t FROM STDIN"} {
		db.Fails(statement, "42809")
	}
	db.Fails("DROP TABLE t", "2BP01", "ALTER SUBSCRIPTION")
	db.Exec("CREATE INDEX ON t (a)", "ALTER SUBSCRIPTION s DROP TABLE u", "DELETE FROM u")
	f.write("t", "t 2 20", "u 2 y")
	expectAfterWait(db, "t", "2|20")
	db.Expect(tableStates, "public.t|live")
	db.Exec("ALTER SUBSCRIPTION s ADD TABLE u")
	expectAfterWait(db, "u", "1|x;2|y")
	db.Expect("SELECT kind, name, state FROM freshet.pipeline ORDER BY 2",
		"subscribed table|public.t|ok;subscribed table|public.u|ok;subscription|s|ok")
	db.Exec("DROP SUBSCRIPTION s", "DROP SUBSCRIPTION IF EXISTS s", "UPDATE t SET a = 0", "DROP TABLE t")
}

func TestARestartDoesNotRepeatFinishedTables(t *testing.T) {
	f, running := shop(t), testserver.Start(t, withFakes)
	release := f.hold("u")
	db := running.Connect()
	db.Exec(f.subscribe("FOR TABLE t, u"))
	db.Await(tableStates, "public.t|live;public.u|copying")
	db.Expect(ownState, "copying")
	f.write("t 2 20", "u 2 y")
	db = running.Restart()
	release()
	expectAfterWait(db, "u", "1|x;2|y")
	db.Expect("TABLE t", "1|10;2|20")
	db.Expect("SELECT rows_copied FROM freshet.subscription_tables ORDER BY table_name", "1;2")
	if reads := f.readsOf("t"); reads != 1 {
		t.Errorf("t was copied %d times", reads)
	}
}

func TestLightMigrationsCopyNothing(t *testing.T) {
	f, db := followShop(t)
	f.migrate("t", func(shape *source.Table) {
		shape.Columns, shape.LastColumn = append(shape.Columns, column(3, "b int4")), 3
		shape.Columns[2].Missing = new("7")
	}, func(row []string) []string { return append(row, "7") })
	expectAfterWait(db, "t", "1|10|7")
	f.migrate("t", func(shape *source.Table) { shape.Columns[1].Name, shape.Columns[2].Name = "b", "a" }, same)
	f.write("t 2 20 8")
	db.Await("SELECT a, b FROM t ORDER BY id", "7|10;8|20")
	f.migrate("t", func(shape *source.Table) { shape.Columns = slices.Delete(shape.Columns, 1, 2) },
		func(row []string) []string { return slices.Delete(row, 1, 2) })
	expectAfterWait(db, "t", "1|7;2|8")
	if reads := f.readsOf("t"); reads != 1 {
		t.Errorf("t was copied %d times", reads)
	}
}

func TestADependentStopsOnlyItsTable(t *testing.T) {
	f, db := followShop(t)
	db.Exec("CREATE VIEW needs_a AS SELECT a FROM t")
	f.migrate("t", func(shape *source.Table) {
		shape.Columns[1], shape.Storage = column(2, "a text"), "rewritten"
	}, func(row []string) []string { return []string{row[0], "ten"} })
	awaitError(t, db, "public.t", "needs_a", "RESYNC")
	f.write("t 2 twenty", "u 2 y")
	expectAfterWait(db, "u", "1|x;2|y")
	db.Fails("SELECT freshet.wait_for('t', '10 ms')", "57014")
	db.Exec("DROP VIEW needs_a", "ALTER SUBSCRIPTION s RESYNC TABLE t")
	expectAfterWait(db, "t", "1|ten;2|twenty")
}

func TestAConflictCanBeRemovedOrSkipped(t *testing.T) {
	f, db := shop(t), testserver.Start(t, withFakes).Connect()
	db.Exec("CREATE TABLE t (own text DEFAULT 'mine', a bigint, id int PRIMARY KEY)", f.subscribe("FOR TABLE t, u"),
		"SELECT freshet.wait_for('t')", "INSERT INTO t VALUES ('local', 0, 2), ('local', 0, 4)")
	for _, change := range []string{"t 2 20", "t 3 30", "t 4 40", "t 1 11", "u 2 y"} {
		f.write(change)
	}
	awaitError(t, db, "public.t", "t_pkey", "(id)=(2)")
	expectAfterWait(db, "u", "1|x;2|y")
	db.Exec("DELETE FROM t WHERE id = 2", "ALTER SUBSCRIPTION s ENABLE")
	skipAdvised(db, awaitError(t, db, "public.t", "(id)=(4)"))
	db.Exec("SELECT freshet.wait_for('t')")
	db.Expect("TABLE t", "mine|11|1;mine|20|2;mine|30|3;local|0|4")
	db.Fails("ALTER SUBSCRIPTION s SKIP (lsn = '1')", "22023")
}

func TestRowsWrittenHereAreDeletedOnlyOnRequest(t *testing.T) {
	f, db := shop(t), testserver.Start(t, withFakes).Connect()
	db.Exec("CREATE TABLE t (id int PRIMARY KEY, a int)", "INSERT INTO t VALUES (9, 9)", f.subscribe("FOR TABLE t"))
	expectAfterWait(db, "t", "1|10;9|9")
	f.migrate("t", func(shape *source.Table) { shape.Scope = "another" }, same)
	awaitError(t, db, "public.t", "would delete 1 rows")
	db.Exec("ALTER SUBSCRIPTION s RESYNC")
	expectAfterWait(db, "t", "1|10")
}

func TestALostLogIsMendedByDifference(t *testing.T) {
	f, db := followShop(t)
	db.Exec("CREATE UNIQUE INDEX ON t (a)", "ALTER TABLE t SET CHANGE_TRACKING = TRUE")
	random, rows := rand.New(rand.NewPCG(3, 4)), map[int]int{1: 10}
	for range 5 {
		db.Exec("ALTER SUBSCRIPTION s DISABLE", "CREATE TABLE before AS TABLE t", "SET start = clock_timestamp()")
		values, changes := random.Perm(40), []string{"t"}
		kept := random.IntN(40)
		for id := range kept { // these keep their values, unless another row has just taken one
			if i := slices.Index(values, rows[id]); i > id {
				values[id], values[i] = values[i], values[id]
			}
		}
		clear(rows)
		var want []string
		for id, a := range values {
			if random.IntN(5) > 0 {
				rows[id], changes = a, append(changes, fmt.Sprint("t ", id, " ", a))
				want = append(want, fmt.Sprint(id, "|", a))
			}
		}
		f.write(changes...)
		f.forget()
		db.Exec("ALTER SUBSCRIPTION s ENABLE")
		awaitError(t, db, "public.t", "the log is gone", "RESYNC")
		db.Expect(ownState, "stopped")
		db.Exec("ALTER SUBSCRIPTION s RESYNC")
		expectAfterWait(db, "t", strings.Join(want, ";"))
		db.Expect(`SELECT count(*) FROM t CHANGES (INFORMATION => APPEND_ONLY) AT (TIMESTAMP => $start)
			WHERE (id, a) IN (TABLE before)`, "0")
		db.Exec("DROP TABLE before")
	}
}

func TestWhoMaySubscribe(t *testing.T) {
	f, running := shop(t), testserver.Start(t, withFakes)
	admin := running.Connect()
	admin.Exec("CREATE ROLE ann LOGIN", "CREATE ROLE bob LOGIN", "CREATE TABLE u (id int, b text)")
	ann, bob := running.ConnectAs("ann"), running.ConnectAs("bob")
	ann.Fails(f.subscribe("FOR TABLE t"), "42501", "outbound_access")
	admin.Exec("GRANT outbound_access TO ann")
	ann.Fails(f.subscribe("FOR TABLE t"), "42501", "schema public")
	admin.Exec("GRANT CREATE ON SCHEMA public TO ann")
	ann.Fails(f.subscribe("FOR TABLE u"), "42501", "table u")
	for _, connection := range []string{"env:HOME", "host=h password=file:/x", "postgres://h/d?sslkey=/x"} {
		ann.Fails("CREATE SUBSCRIPTION s CONNECTION '"+connection+"' FOR ALL TABLES", "42501", "only a superuser")
	}
	ann.Exec(f.subscribe("FOR TABLE t"))
	expectAfterWait(ann, "t", "1|10")
	bob.Fails("ALTER SUBSCRIPTION s DISABLE", "42501")
	bob.Fails("DROP SUBSCRIPTION s", "42501")
	bob.Expect("SELECT subname, subconninfo FROM pg_subscription", "s|<insufficient privilege>")
	admin.Expect("SELECT subconninfo FROM pg_subscription", "fake://"+f.name+"?user=me")
	admin.Fails("DROP OWNED BY ann", "2BP01", "subscription")
	admin.Exec("CREATE DATABASE other", "USE other", f.subscribe("FOR TABLE t"), "USE postgres")
	admin.Fails("DROP DATABASE other", "55006", "DROP SUBSCRIPTION")
	admin.Exec("ALTER SUBSCRIPTION s OWNER TO postgres", "ALTER SUBSCRIPTION s RENAME TO other", "DROP OWNED BY ann")
	f.write("t 2 20")
	expectAfterWait(admin, "t", "1|10;2|20")
}

func TestBadStatements(t *testing.T) {
	f, db := followShop(t)
	const create = "CREATE SUBSCRIPTION x CONNECTION "
	for statement, code := range map[string]string{
		f.subscribe("FOR ALL TABLES INTO SCHEMA other"):                       "42710",
		create + "'fake://" + f.name + "' FOR TABLE t":                        "42809",
		create + "'fake://" + f.name + "' FOR TABLE absent":                   "42P01",
		create + "'fake://" + f.name + "' PUBLICATION p":                      "22023",
		create + "'hunter2' PUBLICATION p":                                    "42601",
		create + "'host=h hunter=2' PUBLICATION p":                            "42601",
		create + "'postgres://me:hun/ter2@h/d' PUBLICATION p":                 "42601",
		create + "'oracle://h' FOR ALL TABLES":                                "0A000",
		create + "'dbname=d' FOR ALL TABLES":                                  "22023",
		create + "'kafka://h' FOR ALL TABLES":                                 "22023",
		create + "'host=h' PUBLICATION p, p":                                  "42710",
		create + "'host=h' PUBLICATION p WITH (colour = red)":                 "42601",
		create + "'host=h' PUBLICATION p WITH (enabled = 7)":                  "42601",
		create + "'host=h' PUBLICATION p WITH (connect = false, enabled)":     "42601",
		create + "'host=h' PUBLICATION p WITH (connect = false, create_slot)": "42601",
		create + "'host=h' PUBLICATION p WITH (slot_name = NONE)":             "42601",
		create + "'host=h' PUBLICATION p WITH (slot_name = 'A b')":            "42602",
		create + "'host=h' PUBLICATION p WITH (two_phase)":                    "0A000",
		"SELECT 1; " + create + "'host=h' PUBLICATION p":                      "25001",
		"ALTER SUBSCRIPTION absent ENABLE":                                    "42704",
		"ALTER SUBSCRIPTION s RESYNC TABLE absent":                            "42P01",
		"ALTER SUBSCRIPTION s ADD TABLE t":                                    "42710",
		"ALTER SUBSCRIPTION s SET (copy_data = false)":                        "42601",
		"ALTER SUBSCRIPTION s CONNECTION 'host=h'":                            "22023",
		"ALTER SUBSCRIPTION s SET PUBLICATION p":                              "42809",
	} {
		db.Fails(statement, code)
	}
	f.write("t 2 20")
	expectAfterWait(db, "t", "1|10;2|20")
	db.Exec(create+"'host=h password=hunter2' PUBLICATION p WITH (connect = off, slot_name = NONE)",
		"ALTER SUBSCRIPTION x ADD PUBLICATION q WITH (refresh = false)")
	db.Expect("SELECT subenabled, subconninfo, subslotname, subpublications FROM pg_subscription WHERE subname = 'x'",
		"f|host=h|NULL|{p,q}")
	db.Fails("ALTER SUBSCRIPTION x ENABLE", "55000")
	db.Exec("BEGIN; DROP SUBSCRIPTION x; COMMIT")
}

func TestADumpedSubscriptionCatchesUpOnceEnabled(t *testing.T) {
	f, original, loaded := shop(t), testserver.Start(t, withFakes), testserver.Start(t, withFakes)
	f.create("left_out", "id int4")
	original.Connect().Exec("CREATE TABLE u (id int, b text)", f.subscribe("FOR ALL TABLES"),
		"ALTER SUBSCRIPTION s DROP TABLE left_out", "SELECT freshet.wait_for('t'), freshet.wait_for('u')",
		"ALTER SUBSCRIPTION s DISABLE")
	script := dumpOf(t, original)
	if strings.Contains(script, "hunter2") {
		t.Errorf("a secret is in\n%s", script)
	}
	loadDump(t, loaded, script)
	if again := dumpOf(t, loaded); again != script {
		t.Errorf("the dump was\n%s\nand that of its load is\n%s", script, again)
	}
	db := loaded.Connect()
	db.Expect(ownState, "disabled")
	db.Fails("DELETE FROM t", "42809")
	f.write("t -1", "t 2 20", "u 2 y")
	db.Exec("ALTER SUBSCRIPTION s ENABLE")
	db.Await(tableStates, "public.t|live;public.u|live")
	db.Expect("SELECT * FROM t, u ORDER BY u.id", "2|20|1|x;2|20|2|y")
}

func TestARestoredSubscriptionWaitsToBeEnabled(t *testing.T) {
	f, disk := shop(t), vfs.NewMem()
	t.Run("original", func(t *testing.T) {
		testserver.Start(t, withFakes, onDisk(disk, "data")).Connect().
			Exec(f.subscribe("FOR TABLE t"), "SELECT freshet.wait_for('t')", "BACKUP TO 'backup'")
	})
	sqltest.Must(t, safety.Check(t.Context(), "data", storage.Options{FS: disk}, io.Discard))
	sqltest.Must(t, safety.Restore(t.Context(), "backup", "copy", storage.Options{FS: disk}, io.Discard))
	f.write("t 2 20")
	db := testserver.Start(t, withFakes, onDisk(disk, "copy")).Connect()
	db.Expect("SELECT state, last_error LIKE '%restored%' FROM freshet.subscriptions", "disabled|t")
	db.Exec("ALTER SUBSCRIPTION s ENABLE")
	expectAfterWait(db, "t", "1|10;2|20")
}
