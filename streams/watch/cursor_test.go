package watch_test

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/freshetdb/freshet/internal/testkit/sqltest"
	"github.com/freshetdb/freshet/internal/testkit/streamtest"
	"github.com/freshetdb/freshet/internal/testkit/testserver"
	"github.com/freshetdb/freshet/server"
	"github.com/freshetdb/freshet/streams/watch"
)

// world has a table t (id int PRIMARY KEY, v text), a connection to write to it and another to read.
type world struct {
	*sqltest.Conn
	t      *testing.T
	server *testserver.Server
	reader *sqltest.Conn
}

func newWorld(t *testing.T, options ...func(*server.Config)) *world {
	started := testserver.Start(t, options...)
	w := &world{started.Connect(), t, started, started.Connect()}
	w.Exec("CREATE TABLE t (id int PRIMARY KEY, v text)", "INSERT INTO t VALUES (1, 'a'), (2, 'b')")
	return w
}

func (w *world) subscribe(to string) {
	w.reader.Exec("BEGIN READ ONLY", "DECLARE c CURSOR FOR SUBSCRIBE "+to)
}

var positions = regexp.MustCompile(`(^|;)\d+\|`)

// fetches requires the rows of a FETCH, less their positions.
func (w *world) fetches(count, want string) {
	w.t.Helper()
	if want == "" {
		count += " c WITH (TIMEOUT = '20 ms')"
	} else {
		count += " c"
	}
	if got := positions.ReplaceAllString(w.reader.Exec("FETCH "+count), "$1"); got != want {
		w.t.Fatalf("FETCH %s\n got: %s\nwant: %s", count, got, want)
	}
}

func TestManual(t *testing.T) {
	sqltest.ReadPage(t, "../../docs/subscribe.md").Run(testserver.Start(t).Connect())
}

func TestTheResultAndThenItsChanges(t *testing.T) {
	w := newWorld(t)
	w.subscribe("TO t")
	w.fetches("1", "1|1|a")
	w.Exec("UPDATE t SET v = 'c' WHERE id = 2", "UPDATE t SET v = v", "DELETE FROM t WHERE id = 1")
	w.fetches("ALL", "1|2|b;-1|2|b;1|2|c;-1|1|a")
	w.fetches("ALL", "")
	w.Exec("TRUNCATE t", "INSERT INTO t VALUES (3, NULL), (4, 'd')")
	w.reader.Exec("MOVE 1 c")
	w.fetches("5", "1|3|NULL;1|4|d")
}

func TestEachCopyHasARow(t *testing.T) {
	w := newWorld(t)
	w.subscribe("(SELECT 7 FROM t) WITH (SNAPSHOT = false)")
	w.Exec("INSERT INTO t SELECT generate_series(3, 3002)", "DELETE FROM t WHERE id < 3")
	w.fetches("2999", strings.Repeat(";1|7", 2999)[1:])
	w.fetches("ALL", "1|7;-1|7;-1|7")
}

func TestProgressClosesEachPosition(t *testing.T) {
	clock := streamtest.NewClock()
	w := newWorld(t, func(c *server.Config) { c.Clock = clock })
	w.Exec("CREATE TABLE due AS SELECT now() + '1 min' AS at")
	w.subscribe("(SELECT 'late' FROM due WHERE at < now()) WITH (PROGRESS)")
	w.fetches("ALL", "NULL|NULL")
	w.Exec("DELETE FROM t")
	closed := w.Exec("SELECT freshet.position()")
	w.reader.Expect("FETCH ALL c", closed+"|NULL|NULL")

	// No commit of the table's comes with this change, and yet it lies beyond the progress.
	clock.Advance(time.Hour)
	for row := ""; !strings.HasSuffix(row, "|1|late"); {
		row = w.reader.Exec("FETCH 1 c")
		position, _, _ := strings.Cut(row, "|")
		w.Expect("SELECT "+position+" > "+closed, "t")
		closed = position
	}
}

func TestAsOfResumes(t *testing.T) {
	w := newWorld(t)
	w.Fails("SUBSCRIBE t AS OF freshet.position()", "55000", "change tracking")
	before := w.Exec("SELECT freshet.position()")
	w.Exec("INSERT INTO t VALUES (3, 'c')", "ALTER TABLE t SET CHANGE_TRACKING = TRUE")
	position := w.Exec("SELECT freshet.position()")
	w.Exec("DELETE FROM t WHERE id = 1", "TRUNCATE t")
	for _, uncovered := range []string{before, "-1", "0", position + " + 1000"} {
		w.Fails("SUBSCRIBE t AS OF "+uncovered, "55000")
	}
	w.Fails("SUBSCRIBE (SELECT FROM t WHERE to_timestamp(id) < now()) AS OF "+position, "0A000", "clock")

	const query = "(SELECT count(*) FROM t) "
	w.subscribe(query + "AS OF " + position)
	w.reader.Expect("FETCH 1 c", position+"|1|3")
	w.fetches("ALL", "-1|3;1|2;-1|2;1|0")
	w.reader.Exec("COMMIT")
	w.subscribe(query + "WITH (SNAPSHOT false) AS OF " + position)
	w.fetches("ALL", "-1|3;1|2;-1|2;1|0")
}

func TestMigrationsGoAheadUnderASubscriber(t *testing.T) {
	w := newWorld(t)
	w.Exec("CREATE VIEW few AS SELECT id FROM t WHERE id < 2")
	w.subscribe("few")
	w.fetches("ALL", "1|1")
	w.Exec("ALTER TABLE t ADD extra int", "ALTER TABLE t RENAME TO u",
		"CREATE OR REPLACE VIEW few AS SELECT id FROM u WHERE id < 9")
	w.fetches("ALL", "1|2")
	w.Exec("DELETE FROM u WHERE id = 1", "DROP TABLE u CASCADE")
	w.fetches("ALL", "-1|1")
	w.reader.Fails("FETCH ALL c", "42P01")
}

func TestTypesChangeUnderASubscriber(t *testing.T) {
	w := newWorld(t)
	w.Exec("CREATE TYPE mood AS ENUM ('sad')", "CREATE TABLE m (one mood, many mood[], n int)",
		"INSERT INTO m VALUES ('sad', '{sad}', 1)")
	w.subscribe("m")
	w.Exec("ALTER TYPE mood ADD VALUE 'glad'", "INSERT INTO m VALUES ('glad', '{glad}', 2)", "DELETE FROM m WHERE n = 2",
		"ALTER TYPE mood RENAME VALUE 'sad' TO 'blue'", "DELETE FROM m")
	w.fetches("ALL", "1|sad|{sad}|1;1|glad|{glad}|2;-1|glad|{glad}|2;-1|sad|{sad}|1;1|blue|{blue}|1;-1|blue|{blue}|1")
	w.Exec("ALTER TABLE m ALTER n TYPE text")
	w.reader.Fails("FETCH ALL c", "55000", "columns")
}

func TestAFailureComesAfterTheRowsBeforeIt(t *testing.T) {
	w := newWorld(t)
	w.subscribe("(SELECT 2 / id FROM t)")
	w.Exec("INSERT INTO t VALUES (0)")
	w.fetches("ALL", "1|1;1|2")
	w.reader.Fails("FETCH ALL c", "22012")
}

func TestItTakesSelectAlone(t *testing.T) {
	w := newWorld(t)
	w.Exec("CREATE ROLE readers", "CREATE ROLE ann LOGIN IN ROLE readers", "REVOKE ALL ON SCHEMA public FROM ann")
	w.reader = w.server.ConnectAs("ann")
	w.reader.Fails("SUBSCRIBE t", "42501")
	w.Exec("GRANT SELECT ON t TO readers")
	w.subscribe("t")
	w.fetches("ALL", "1|1|a;1|2|b")
	w.Exec("REVOKE readers FROM ann", "INSERT INTO t VALUES (3, 'secret')")
	w.reader.Fails("FETCH ALL c", "42501")
}

func TestRefusals(t *testing.T) {
	w := newWorld(t)
	w.Exec("CREATE TEMP TABLE mine (n int)")
	for statement, code := range map[string]string{
		"SUBSCRIBE absent":                                  "42P01",
		"SUBSCRIBE mine":                                    "0A000",
		"SUBSCRIBE pg_class":                                "0A000",
		"SUBSCRIBE (SELECT random() FROM t)":                "42P17",
		"SUBSCRIBE (SELECT * FROM t FOR UPDATE)":            "0A000",
		"SUBSCRIBE (SELECT $1)":                             "42P02",
		"SUBSCRIBE t WITH (ENVELOPE = 'upsert')":            "22023",
		"SUBSCRIBE t WITH (PROGRESS = 'perhaps')":           "22023",
		"SUBSCRIBE t AS OF NULL":                            "22004",
		"INSERT INTO t VALUES (3); SUBSCRIBE t":             "25001",
		"LOCK t; SUBSCRIBE t":                               "25001",
		"COPY (SUBSCRIBE t) TO '/nowhere/t'":                "0A000",
		"DECLARE c CURSOR FOR SUBSCRIBE t":                  "25P01",
		"DECLARE c SCROLL CURSOR WITH HOLD FOR SUBSCRIBE t": "0A000",
	} {
		w.Fails(statement, code)
	}
	w.Exec("DECLARE c CURSOR WITH HOLD FOR SUBSCRIBE t", "DECLARE plain CURSOR WITH HOLD FOR TABLE t")
	w.Fails("FETCH BACKWARD c", "55000")
	w.Fails("FETCH c WITH (TIMEOUT = '-1 s')", "22023")
	w.Fails("FETCH c WITH (TIMEOUT = 'soon')", "22007")
	w.Fails("FETCH c WITH (PATIENCE = '1 s')", "22023")
	w.Fails("FETCH plain WITH (TIMEOUT = '1 s')", "0A000")
}

func TestAClientThatStopsReadingIsCutOff(t *testing.T) {
	watch.LowerBounds(t)
	clock := streamtest.NewClock()
	w := newWorld(t, func(c *server.Config) { c.Clock = clock })
	w.subscribe("t")
	// One that does read is not, whatever the size of a commit.
	const grow = "INSERT INTO t SELECT max(id) + generate_series(1, 200), repeat('x', 1000) FROM t"
	w.Exec(grow)
	if rows := strings.Count(w.reader.Exec("FETCH ALL c"), ";") + 1; rows != 202 {
		t.Fatalf("got %d rows", rows)
	}
	w.Exec(grow, grow, grow)
	clock.Advance(time.Minute)
	for w.server.Cursors() > 0 {
		w.Exec(grow)
	}
	w.reader.Fails("FETCH 1 c", "53000", "cut off")
}

func TestNothingOutlivesASubscriber(t *testing.T) {
	w := newWorld(t)
	awaitCursors := func(want string) {
		t.Helper()
		if got := sqltest.Poll(want, func() string { return fmt.Sprint(w.server.Cursors()) }); got != want {
			t.Fatalf("%s cursors hold the log", got)
		}
	}
	for _, end := range []string{"CLOSE c; COMMIT", "ALTER TABLE t ALTER id TYPE int8; COMMIT", "ROLLBACK"} {
		w.reader.Exec("BEGIN", "DECLARE c CURSOR FOR SUBSCRIBE t")
		awaitCursors("1")
		w.reader.Exec(end)
		awaitCursors("0")
	}
	w.subscribe("t")
	w.server.Restart()
	awaitCursors("0")
}

// After each batch of random writes, the sum of what has been fetched is the query's result.
func TestTheChangesAddUpToTheResult(t *testing.T) {
	for seed := range uint64(6) {
		w, load := newWorld(t), streamtest.NewWorkload(seed, 0)
		w.Exec(streamtest.WorkloadTables...)
		query := load.View(2)
		w.subscribe("(" + query + ") WITH (PROGRESS)")
		copies := map[string]int{}
		for range 8 {
			for range 3 {
				_, _ = w.Try(load.Write()) // a duplicate key changes nothing
			}
			w.Exec("UPDATE t SET v = v") // so that there is progress to report
			for row := range strings.SplitSeq(w.reader.Exec("FETCH ALL c"), ";") {
				fields := strings.SplitN(row, "|", 3)
				diff, _ := strconv.Atoi(fields[1])
				copies[fields[2]] += diff
			}
			var got []string
			for _, row := range slices.Sorted(maps.Keys(copies)) {
				got = append(got, slices.Repeat([]string{row}, copies[row])...)
			}
			want := slices.Sorted(strings.FieldsFuncSeq(w.Exec(query), func(r rune) bool { return r == ';' }))
			if !slices.Equal(got, want) {
				t.Fatalf("seed %d: %s\n got: %s\nwant: %s", seed, query, got, want)
			}
		}
	}
}
