package streams_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
)

const dropOnChange = "ON_SCHEMA_CHANGE = 'drop'"

func TestWhichChangesDropAStream(t *testing.T) {
	dropping := []string{
		"DROP TABLE v",
		"ALTER TABLE v RENAME TO other",
		"ALTER TABLE v SET SCHEMA elsewhere",
		"ALTER TABLE v ADD COLUMN c serial",
		"ALTER TABLE v DROP COLUMN b",
		"ALTER TABLE v RENAME COLUMN b TO c",
		"ALTER TABLE v ALTER COLUMN a TYPE text",
		"ALTER TABLE v ADD c int, DROP b, ALTER a TYPE real",
	}
	harmless := []string{
		"COMMENT ON COLUMN v.a IS 'note'",
		"GRANT SELECT ON v TO PUBLIC",
		"CREATE INDEX ON v (b)",
		"ALTER TABLE v ADD PRIMARY KEY (b)",
		"ALTER TABLE v ADD CHECK (a > 0), ALTER a SET DEFAULT 1, ALTER b SET NOT NULL",
	}
	for i, change := range slices.Concat(dropping, harmless) {
		drops := i < len(dropping)
		t.Run(change, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.hook.Respond(http.StatusServiceUnavailable)
			w.Exec("CREATE SCHEMA elsewhere", "CREATE TABLE v (a int, b text)",
				"INSERT INTO v VALUES (1, 'z'), (2, 'y')", "BEGIN")
			w.watch("v WHERE b <> 'hidden'", "INITIAL_SCAN = 'true'", dropOnChange)
			w.Exec("ALTER STREAM s SUSPEND", "COMMIT", "INSERT INTO v VALUES (3, 'x'), (4, 'hidden')", change,
				"ALTER STREAM s RESUME")
			want := []string{`{"a":1,"b":"z"}`, `{"a":2,"b":"y"}`, `{"a":3,"b":"x"}`}
			if drops {
				w.Expect(statusOfS, "draining")
				if len(w.Notices) != 1 || !strings.Contains(w.Notices[0].Message, "stream s") {
					t.Errorf("the notices are %v", w.Notices)
				}
			} else {
				w.Exec("INSERT INTO v VALUES (5, 'w')")
				want = append(want, `{"a":5,"b":"w"}`)
			}
			w.restart()
			w.hook.Respond(http.StatusOK)
			w.hook.Await(want...)
			w.Await("SELECT (SELECT count(*) FROM freshet.streams), count(*) FROM freshet.sinks",
				map[bool]string{true: "0|0", false: "1|1"}[drops])
		})
	}
}

func TestDropStreamMeansTheNewStreamAndThenTheDrainingOne(t *testing.T) {
	w := newWorld(t)
	w.hook.Respond(http.StatusServiceUnavailable)
	w.watch("t", dropOnChange)
	w.Exec("INSERT INTO t VALUES (1)", "ALTER TABLE t ADD COLUMN note text")
	w.watch("t")
	w.Exec("DROP STREAM s")
	w.Expect(statusOfS, "draining")
	w.watch("t")
	w.Exec("INSERT INTO t VALUES (2)", "DROP STREAM s", "DROP STREAM public.s")
	w.Expect("SELECT (SELECT count(*) FROM freshet.streams), count(*) FROM freshet.sinks", "0|0")
	w.Fails("DROP STREAM s", "42704")
}

func TestContinueCarriesAStreamOverChangesThatFit(t *testing.T) {
	w := newWorld(t)
	w.Exec("CREATE TABLE v (a int, b text)")
	w.watch("v WHERE v.a > 0", "ON_SCHEMA_CHANGE = 'continue'")
	w.Exec("ALTER STREAM s SUSPEND", "BEGIN", "INSERT INTO v VALUES (1, 'x')",
		"ALTER TABLE v ADD COLUMN c int DEFAULT 7", "INSERT INTO v VALUES (2, 'y')", "COMMIT",
		"ALTER TABLE v RENAME TO renamed", "ALTER TABLE renamed DROP COLUMN b, ALTER a TYPE numeric(3,1)",
		"INSERT INTO renamed VALUES (3), (-3)")
	w.Fails("ALTER TABLE renamed DROP COLUMN a", "2BP01", `stream "s"`, "CASCADE")
	w.Fails("ALTER TABLE renamed ALTER a TYPE text", "2BP01", "operator does not exist", "DROP STREAM public.s")
	w.restart()
	w.Expect("SELECT source, status, backlog FROM freshet.streams", "public.renamed|suspended|4")
	w.Exec("ALTER STREAM s RESUME")
	w.hook.Await(`{"a":1,"b":"x"}`, `{"a":2,"b":"y","c":7}`, `{"a":3.0,"c":7}`)
	w.Await("SELECT backlog, delivered FROM freshet.streams", "0|3")
	w.Exec("ALTER TABLE renamed DROP COLUMN a CASCADE")
	w.Await(statusOfS, "")
}

func TestStreamsGoWithTheirSchemaAndTheirDatabase(t *testing.T) {
	w := newWorld(t)
	w.hook.Respond(http.StatusServiceUnavailable)
	w.Exec("CREATE SCHEMA a", "CREATE TABLE a.v (id int)", "CREATE STREAM a.inside ON a.v"+w.to(),
		"CREATE STREAM s ON a.v"+w.to(),
		"INSERT INTO a.v VALUES (1)", "DROP SCHEMA a CASCADE")
	w.Expect("SELECT stream_name, status FROM freshet.streams", "s|draining")
	w.hook.Respond(http.StatusOK)
	w.Await("SELECT count(*) FROM freshet.sinks", "0")
	w.Exec("CREATE DATABASE other", "USE other", "CREATE TABLE v (id int)",
		"CREATE STREAM s ON v WITH OPTIONS (DESTINATION = 'table://copy')", "INSERT INTO v VALUES (1)")
	w.Await("SELECT * FROM copy", "1")
	w.Exec("USE postgres", "DROP DATABASE other")
	w.Expect(statusOfS, "")
}

func TestShowRecreatesAStream(t *testing.T) {
	w := newWorld(t)
	w.Exec(`CREATE SCHEMA "Odd One"`, `CREATE TABLE "Odd One".wanted (id int, note text)`,
		`INSERT INTO "Odd One".wanted VALUES (2, 'it''s')`)
	var want []string
	for i, on := range []string{
		`t WHERE id % 2 = 0 AND id::text <> E'\\'`,
		`(SELECT * FROM t LEFT SEMI JOIN wanted w (n) ON id % 2 + 2 = w.n OR note IS NULL) WHERE id < 100`,
		`(SELECT t.id FROM t, wanted WHERE t.id % wanted.id = 0) REFRESH EVERY 0.01 SECONDS STARTING AT '2020-01-01'`,
	} {
		w.Exec(`SET search_path = public, "Odd One"`)
		w.watch(on, parkInFailed)
		ddl := w.Exec("SHOW STREAM s")
		w.Exec("DROP STREAM s", "SET search_path = ''", ddl, "RESET search_path",
			fmt.Sprintf("INSERT INTO t VALUES (%d), (%d)", 2*i+1, 2*i))
		w.Expect("SHOW STREAM s", ddl)
		want = append(want, ids(2*i)...)
		w.hook.Await(want...)
		w.Exec("DROP STREAM s")
	}
}

func TestADumpSuspendsTheStreamsThatCallOut(t *testing.T) {
	w := newWorld(t)
	w.Exec("CREATE STREAM hooked ON t"+w.to(), "CREATE STREAM produced ON t"+newUnreadBroker(t, 1).to(),
		"CREATE STREAM copied ON t WITH OPTIONS (DESTINATION = 'table://copy')")
	w.Expect("SELECT statement FROM freshet.dump WHERE statement LIKE 'ALTER STREAM%' ORDER BY 1",
		"ALTER STREAM public.hooked SUSPEND;ALTER STREAM public.produced SUSPEND")
}

func TestATableWithADeferrableKeyIsNotMirrored(t *testing.T) {
	const mirror = " WITH OPTIONS (DESTINATION = 'table://copy', FORMAT = 'debezium')"
	w := newWorld(t)
	w.Exec("CREATE TABLE d (id int PRIMARY KEY DEFERRABLE)")
	w.Fails("CREATE STREAM s ON d"+mirror, "0A000", "DEFERRABLE")
	w.Exec("CREATE STREAM s ON t" + mirror)
	w.Fails("ALTER TABLE t DROP CONSTRAINT t_pkey, ADD PRIMARY KEY (id) DEFERRABLE", "2BP01", "DEFERRABLE")
	w.Exec("INSERT INTO t VALUES (1)")
	w.Await("SELECT id FROM copy", "1")
}

func TestAQueryMayFormatValuesButNotReadTheClock(t *testing.T) {
	w := newWorld(t)
	w.Exec("CREATE TABLE e (id int, at timestamptz, label text)")
	for _, filter := range []string{"at > 'now'", "at::date = 'Today'", "at < timestamp 'tomorrow 10:00'"} {
		w.Fails("CREATE STREAM s ON e WHERE "+filter+w.to(), "42P17", "immutable")
	}
	w.watch("(SELECT 'Order ' || id AS a, format('%s!', id) AS b, concat(label, id) AS c FROM e WHERE label = 'today' AND at > '2020-01-01')")
	w.Exec("INSERT INTO e VALUES (1, '2021-01-01', 'today')")
	w.hook.Await(`{"a":"Order 1","b":"1!","c":"today1"}`)
}

func TestAQueryToATablePassesOverADelete(t *testing.T) {
	w := newWorld(t)
	w.Exec("INSERT INTO t VALUES (1)",
		"CREATE STREAM s ON QUERY (SELECT id::text FROM t) WITH OPTIONS (DESTINATION = 'table://words')",
		"DELETE FROM t")
	w.Await(backlogOfS, "0")
}
