package streams_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
)

const debezium = "FORMAT = 'debezium'"

func TestAStreamKeepsItsColumnsThroughABacklogOfMigrations(t *testing.T) {
	runOnEach := map[string]opener{
		"webhook": webhookSink("JSON_FORMAT = 'nested'"), "kafka": kafkaSink("JSON_FORMAT = 'flat'"),
		"table": tableSink,
	}
	for name, open := range runOnEach {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			c := trial{w, open(t, w), t}
			c.Exec("CREATE SCHEMA moved", "CREATE TABLE v (id int, label varchar(9))",
				"INSERT INTO v VALUES (1, 'a')", "BEGIN")
			c.stream("v", "INITIAL_SCAN = 'true'")
			c.Exec("ALTER STREAM s SUSPEND", "COMMIT",
				"ALTER TABLE v ADD secret serial PRIMARY KEY", "INSERT INTO v VALUES (2, 'b')",
				"BEGIN", "ALTER TABLE v RENAME label TO old", "ALTER TABLE v ADD label text DEFAULT 'secret'",
				"INSERT INTO v VALUES (3, 'c')",
				"ALTER TABLE v ALTER id TYPE bigint, ALTER old TYPE text, DROP secret",
				"INSERT INTO v VALUES (4, 'd')", "COMMIT",
				"ALTER TABLE v RENAME TO w", "ALTER TABLE w SET SCHEMA moved", "INSERT INTO moved.w VALUES (5, 'e')")
			c.restart()
			c.Expect("SELECT source, status FROM freshet.streams WHERE stream_name = 's'", "moved.w|suspended")
			c.Exec("ALTER STREAM s RESUME")
			c.gets(`{"id":1,"label":"a"}`, `{"id":2,"label":"b"}`, `{"id":3,"label":"c"}`, `{"id":4,"label":"d"}`,
				`{"id":5,"label":"e"}`)
		})
	}
}

func TestShowRecreatesAStreamAfterMigrations(t *testing.T) {
	const whole = `{"spare":null,"id":2,"m":"ok"}`
	for _, c := range [][2]string{
		{"v", whole},
		{"public.v WHERE public.v.id > 1 AND v.m = 'ok'::mood AND twice(id) = 4 AND to_json(v) IS NOT NULL", whole},
		{"(SELECT * FROM v LEFT SEMI JOIN l USING (id))", whole},
		{"(SELECT v.id, tag FROM v JOIN l x (gone, n) ON n = v.id) WHERE tag <> ''", `{"id":2,"tag":"TWO"}`},
		{"(SELECT m, tag FROM v NATURAL JOIN l)", `{"m":"ok","tag":"TWO"}`},
	} {
		on, want := c[0], c[1]
		t.Run(on, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.Exec("CREATE SCHEMA moved", "CREATE TYPE mood AS ENUM ('ok')",
				"CREATE TABLE v (spare text, id int, m mood)",
				"CREATE TABLE l (unused int, id int, tag text)", "INSERT INTO l VALUES (0, 2, 'two')",
				"CREATE FUNCTION twice(x bigint) RETURNS bigint LANGUAGE sql IMMUTABLE RETURN x * 2")
			w.watch(on)
			w.Exec(`ALTER TABLE v RENAME id TO "the Key"`, "ALTER TABLE v ADD id text, ADD tag text",
				"ALTER TABLE v RENAME TO w",
				"ALTER TABLE w SET SCHEMA moved", "ALTER TYPE mood RENAME TO feeling",
				"ALTER TABLE l DROP unused, ADD m int",
				"ALTER TABLE l RENAME tag TO name", "ALTER TABLE l ALTER name TYPE text USING upper(name)",
				"ALTER TABLE l RENAME TO labels")
			const insert = "INSERT INTO moved.w VALUES (NULL, 2, 'ok', 'secret', 'secret')"
			w.Exec(insert)
			w.hook.Await(want)
			ddl := w.Exec("SHOW STREAM s")
			w.Exec("DROP STREAM s", "SET search_path = ''", ddl, insert)
			w.hook.Await(want, want)
			w.Expect("SHOW STREAM public.s", ddl)
		})
	}
}

func TestShowFollowsARenamedLabel(t *testing.T) {
	w := newWorld(t)
	w.Exec("CREATE TYPE mood AS ENUM ('sad', 'glad')", "CREATE TABLE e (m mood, note text)",
		"CREATE STREAM s ON QUERY (SELECT m, 'sad' AS word FROM e WHERE note <> 'sad') WHERE m = 'sad'"+w.to(),
		"ALTER TYPE mood RENAME VALUE 'sad' TO 'blue'")
	shown := w.Exec("SHOW STREAM s")
	w.Exec("DROP STREAM s", shown, "INSERT INTO e VALUES ('glad', ''), ('blue', 'sad'), ('blue', 'blue')")
	w.hook.Await(`{"m":"blue","word":"sad"}`)
}

func TestKeptKeysAndMirrors(t *testing.T) {
	w, b := newWorld(t), newBroker(t, 1)
	w.Exec("CREATE TABLE v (id int PRIMARY KEY, n numeric(4,2))", "CREATE STREAM s ON v"+b.to(debezium),
		"CREATE STREAM m ON v WITH OPTIONS (DESTINATION = 'table://copy', "+debezium+")",
		"INSERT INTO v VALUES (1, 1), (2, 2)",
		"ALTER TABLE v RENAME id TO key",
		"ALTER TABLE v ADD id int, ALTER key TYPE bigint USING key::bigint, ALTER n TYPE numeric(6,2)",
		"UPDATE v SET n = 5 WHERE key = 1")
	for _, change := range []string{"ALTER n TYPE int", "ALTER n TYPE numeric USING n * 100",
		"ALTER key TYPE bigint USING -key"} {
		w.Fails("ALTER TABLE v "+change, "2BP01", "without the updates")
	}
	w.Await("SELECT sum(backlog) FROM freshet.streams", "0")
	for _, name := range []string{"s", "m"} {
		w.Exec("BEGIN", "DROP STREAM "+name, w.Exec("SHOW STREAM "+name), "COMMIT")
	}
	w.Exec("DELETE FROM v WHERE key = 2")
	b.awaitKeyed(`{"id":1} c`, `{"id":2} c`, `{"id":1} u`, `{"id":2} d`, `{"id":2} tombstone`)
	w.Await("TABLE copy", "1|5.00")
}

func TestAChangeThatDoesNotFitHasAHintThatWorks(t *testing.T) {
	const drop, cascade = "DROP STREAM public.s", "CASCADE"
	w := newWorld(t)
	for _, c := range []struct{ on, option, change, hint string }{
		{"v", "keep", "v DROP b", cascade},
		{"v", "keep", "v ALTER a TYPE text", drop},
		{"(SELECT a FROM v WHERE b > '')", "keep", "v DROP b", cascade},
		{"(SELECT a FROM v WHERE length(b) > 1)", "keep", "v ALTER b TYPE date USING NULL", drop},
		{"(SELECT b FROM v JOIN l USING (a))", "keep", "l DROP a", cascade},
		{"v WHERE a > 0", "continue", "v RENAME a TO c", drop},
	} {
		w.Exec("CREATE TABLE v (a int, b text)", "CREATE TABLE l (a int)")
		w.watch(c.on, "ON_SCHEMA_CHANGE = '"+c.option+"'")
		change := "ALTER TABLE " + c.change
		w.Fails(change, "2BP01", c.hint)
		if c.hint == cascade {
			w.Exec(change + " CASCADE")
		} else {
			w.Exec(c.hint, change)
		}
		w.Await(statusOfS, "")
		w.Exec("DROP TABLE v, l")
	}
}

func TestAColumnThatIsNotReadMayGo(t *testing.T) {
	w := newWorld(t)
	w.Exec("CREATE TABLE v (a int PRIMARY KEY, b int, c int)", "CREATE STREAM counted ON v"+w.to("EVENT = 'delete'"))
	w.watch("(SELECT c FROM v)", "INCREASING_COLUMN = 'b'")
	w.Exec("ALTER TABLE v DROP a, ALTER b TYPE json USING NULL", "INSERT INTO v VALUES ('1', 2)")
	w.hook.Await(`{"c":2}`)
	w.Exec("CREATE OR REPLACE"+strings.TrimPrefix(w.Exec("SHOW STREAM s"), "CREATE"), "DROP STREAM s",
		"ALTER TABLE v DROP b, DROP c, ADD d int")
	w.Exec("BEGIN", "DROP STREAM counted", w.Exec("SHOW STREAM counted"), "COMMIT", "DELETE FROM v")
	w.hook.Await(`{"c":2}`, `{"count":1}`)
}

func TestReplacingAStreamTakesUpNewColumns(t *testing.T) {
	w := newWorld(t)
	w.watch("t")
	w.Exec("ALTER STREAM s SUSPEND", "INSERT INTO t VALUES (1)", "ALTER TABLE t ADD note text",
		"INSERT INTO t VALUES (2, 'new')",
		"CREATE OR REPLACE STREAM s ON t"+w.to())
	w.hook.Await(`{"id":1,"note":null}`, `{"id":2,"note":"new"}`)
}

func TestNewColumnsDoNotCountTowardsHowFarAStreamMayFallBehind(t *testing.T) {
	w := newWorld(t)
	w.watch("t")
	w.Exec("ALTER STREAM s SUSPEND", "INSERT INTO t VALUES (1)", "BEGIN")
	for i := range 300 {
		w.Exec(fmt.Sprintf("ALTER TABLE t ADD c%d int", i))
	}
	w.Exec("COMMIT", "INSERT INTO t VALUES (2, 2)", "ALTER STREAM s RESUME")
	w.hook.Await(ids(1, 2)...)
}

func TestColumnListsAreChecked(t *testing.T) {
	w := newWorld(t)
	for _, list := range []string{"id + 1", "*", "t.id", "id FROM t", "id; SELECT 1", "id, id AS b", "DISTINCT id",
		"id UNION SELECT 1"} {
		w.Fails("CREATE STREAM s ON t"+w.to("COLUMNS = '"+list+"'"), "22023", "columns")
	}
	w.Fails("CREATE STREAM s ON t"+w.to("COLUMNS = 'other'"), "42703")
	w.Fails("CREATE STREAM s ON t WHERE id > 0"+w.to("COLUMNS = 'id AS n'"), "42703")
	w.Fails("CREATE STREAM s ON t"+w.to("LOOKUP_COLUMNS = 'id'"), "22023")
	w.Fails("CREATE STREAM s ON t"+w.to("COLUMNS = 'id'", "ON_SCHEMA_CHANGE = 'continue'"), "22023")
}

func TestDroppingTheTableDropsTheStream(t *testing.T) {
	w := newWorld(t)
	for _, choice := range []string{"keep", "continue", "drop"} {
		w.Exec("CREATE TABLE v (a int)")
		w.watch("v", "ON_SCHEMA_CHANGE = '"+choice+"'")
		w.Exec("DROP TABLE v")
		w.Await(statusOfS, "")
	}
}

func TestATablesOwnerCanDropAStreamThatHoldsItsLog(t *testing.T) {
	w := newWorld(t)
	w.hook.Respond(http.StatusServiceUnavailable)
	w.Exec("CREATE ROLE keeper LOGIN", "CREATE SCHEMA closed", "CREATE TABLE v (id int)",
		"ALTER TABLE v OWNER TO keeper",
		"CREATE STREAM s ON v"+w.to(), "CREATE STREAM closed.joined ON (SELECT * FROM t JOIN v USING (id))"+w.to(),
		"CREATE STREAM old ON v"+w.to(dropOnChange), "INSERT INTO v VALUES (1)", "ALTER TABLE v ADD note text",
		"CREATE STREAM old ON t"+w.to(), "CREATE STREAM closed.other ON t"+w.to())
	keeper := w.server.ConnectAs("keeper")
	keeper.Fails("ALTER STREAM s SKIP ALL", "42501")
	keeper.Exec("DROP STREAM s", "DROP STREAM closed.joined", "DROP STREAM old")
	keeper.Fails("DROP STREAM old", "42501")
	keeper.Fails("DROP STREAM closed.other", "42501")
	w.Expect("SELECT stream_name, status FROM freshet.streams ORDER BY 1", "old|enabled;other|enabled")
}
