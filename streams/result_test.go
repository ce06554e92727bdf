package streams_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/freshetdb/freshet/internal/testkit/sqltest"
	"github.com/freshetdb/freshet/internal/testkit/streamtest"
)

const totals = "(SELECT c, sum(n) AS n FROM o GROUP BY c HAVING sum(n) > 10)"

// newShop is a world with a table of orders.
func newShop(t *testing.T) *world {
	w := newWorld(t)
	w.Exec("CREATE TABLE o (id serial PRIMARY KEY, c int, n int)")
	return w
}

func order(c, n int) string { return fmt.Sprintf("INSERT INTO o (c, n) VALUES (%d, %d)", c, n) }

// changes requires exactly these Debezium events, each as its op and its rows' values, with nothing left to come.
func (w *world) changes(t *testing.T, want ...string) {
	t.Helper()
	w.Await("SELECT count(*) FROM freshet.streams WHERE backlog > 0", "0")
	var got []string
	short := strings.NewReplacer(`"`, "", " null", "")
	for _, message := range w.hook.Messages() {
		var e struct {
			Before, After json.RawMessage
			Op            string
		}
		sqltest.Must(t, json.Unmarshal([]byte(message), &e))
		got = append(got, short.Replace(fmt.Sprintf("%s %s %s", e.Op, e.Before, e.After)))
	}
	same(t, "the changes", strings.Join(got, "; "), strings.Join(want, "; "))
}

func TestAResultIsFollowedThroughEveryCommit(t *testing.T) {
	w := newShop(t)
	w.Exec(order(9, 90))
	w.watch(totals, debezium, "INITIAL_SCAN = 'true'")
	w.Exec("ALTER STREAM s SUSPEND", order(1, 6), order(1, 6), order(1, 1), "UPDATE o SET c = 0 WHERE c = 1",
		"BEGIN", order(2, 50), "DELETE FROM o WHERE c = 2", "COMMIT", "TRUNCATE o", order(1, 20))
	w.restart()
	w.Exec("ALTER STREAM s RESUME")
	w.changes(t, "r {c:9,n:90}", "c {c:1,n:12}", "u {c:1,n:12} {c:1,n:13}", "d {c:1,n:13}", "c {c:0,n:13}",
		"d {c:0,n:13}", "d {c:9,n:90}", "c {c:1,n:20}")
}

func TestWhatAnInsertIsDependsOnTheKey(t *testing.T) {
	w, keyed, counted := newShop(t), streamtest.NewWebhook(t), streamtest.NewWebhook(t)
	w.watch(totals)
	w.Exec("CREATE STREAM k ON "+totals+" WITH OPTIONS (KEY = 'c', DESTINATION = '"+keyed.URL+"')",
		"CREATE STREAM n ON o WHERE n > 5 WITH OPTIONS (EVENT = 'delete', DESTINATION = '"+counted.URL+"')",
		order(1, 11), order(1, 6), order(2, 1), "UPDATE o SET n = 0", order(1, 30), "DELETE FROM o")
	w.hook.Await(`{"c":1,"n":11}`, `{"c":1,"n":17}`, `{"c":1,"n":30}`)
	keyed.Await(`{"c":1,"n":11}`, `{"c":1,"n":30}`)
	counted.Await(`{"count":2}`, `{"count":1}`)
}

func TestTwoRowsWithOneKeyFailTheStreamUntilOneGoes(t *testing.T) {
	w := newShop(t)
	w.watch("(SELECT c, n FROM o)", debezium, "KEY = 'c'")
	w.Exec(order(1, 1), order(1, 2), order(2, 3))
	w.lastError(t, "the key (c)=(1)")
	w.Expect("SELECT state FROM freshet.pipeline", "failing")
	w.Exec("DELETE FROM o WHERE n = 1")
	w.changes(t, "c {c:1,n:1}", "u {c:1,n:1} {c:1,n:2}", "c {c:2,n:3}")
	w.Await("SELECT consecutive_failures, last_error FROM freshet.streams", "0|NULL")
	w.Exec("ALTER STREAM s SET PROPERTY max_consecutive_failures = '2'", order(2, 4))
	w.Await(statusOfS, "suspended")
}

func TestSkippingInAResult(t *testing.T) {
	w := newShop(t)
	w.watch("(SELECT c, 10 / n AS n FROM o)", debezium)
	w.Exec(order(1, 1), order(2, 0), order(3, 2))
	w.lastError(t, "division by zero")
	w.Exec("ALTER STREAM s SKIP")
	w.changes(t, "c {c:1,n:10}", "c {c:3,n:5}")
	w.Exec("ALTER STREAM s SUSPEND", order(4, 1), order(5, 1), "ALTER STREAM s SKIP ALL", order(6, 1), order(7, 1))
	w.Await(backlogOfS, "2")
	w.Exec("ALTER STREAM s SKIP", "DELETE FROM o WHERE c = 4", "ALTER STREAM s RESUME")
	w.changes(t, "c {c:1,n:10}", "c {c:3,n:5}", "c {c:7,n:10}", "d {c:4,n:10}")
}

func TestTheClockWakesAStream(t *testing.T) {
	clock := streamtest.NewClock()
	w := newWorldAt(t, clock)
	w.Exec("CREATE TABLE d (id int PRIMARY KEY, due timestamptz)")
	w.watch("(SELECT id FROM d WHERE due < now())")
	w.Exec("INSERT INTO d SELECT n, now() + (9 - n) * interval '1 hour' FROM generate_series(1, 8) n",
		"DELETE FROM d WHERE id < 5")
	clock.Advance(90 * time.Minute)
	w.hook.Await(ids(8)...)
	w.Exec("ALTER STREAM s SUSPEND")
	clock.Advance(2 * time.Hour)
	w.Exec("DELETE FROM d")
	clock.Advance(time.Hour)
	w.restart()
	w.Exec("ALTER STREAM s RESUME")
	w.Await(backlogOfS, "0")
	w.hook.Await(ids(8, 7, 6)...)
}

func TestAResultOnASchedule(t *testing.T) {
	clock := streamtest.NewClock()
	w := newWorldAt(t, clock)
	w.watch("(SELECT count(*) AS id FROM t) REFRESH EVERY 1 MINUTE")
	clock.Advance(time.Second)
	w.Exec("INSERT INTO t VALUES (1)", "INSERT INTO t VALUES (2)", "ALTER STREAM s SUSPEND")
	clock.Advance(time.Minute)
	w.Exec("INSERT INTO t VALUES (3)", "ALTER STREAM s RESUME")
	w.Await("SELECT delivered, backlog FROM freshet.streams", "2|1")
	same(t, "the wait for the second tick", awaitAlarm(t, clock), 59*time.Second)
	clock.Advance(time.Minute)
	w.hook.Await(ids(1, 2, 3)...)
}

func TestReplacingAResultPublishesTheDifference(t *testing.T) {
	const view = "CREATE OR REPLACE VIEW v AS SELECT id, n FROM o WHERE n > "
	w := newShop(t)
	w.Exec(order(0, 1), order(0, 2), order(0, 3), view+"2")
	w.watch("v", debezium)
	w.Exec("ALTER STREAM s SUSPEND", order(0, 4), view+"1",
		"CREATE OR REPLACE STREAM s ON (SELECT id, n * n / 2 AS n FROM o WHERE n < 4)"+w.to(debezium), order(0, 0))
	w.changes(t, "c {id:4,n:4}", "c {id:2,n:2}", "d {id:4,n:4}", "c {id:1,n:0}", "u {id:3,n:3} {id:3,n:4}",
		"c {id:5,n:0}")
}

func TestAResultWithAnotherKeyIsSentAnew(t *testing.T) {
	w := newShop(t)
	w.Exec(order(1, 1), order(1, 2), "CREATE VIEW v AS SELECT id, n FROM o")
	w.watch("v", debezium)
	w.Exec("CREATE OR REPLACE VIEW v AS SELECT c AS id, c AS n FROM o", "DELETE FROM o WHERE n = 1")
	w.changes(t, "d {id:1,n:1}", "d {id:2,n:2}", "c {id:1,n:1}", "c {id:1,n:1}", "d {id:1,n:1}")
}

func TestAResultKeepsItsColumnsAndDrains(t *testing.T) {
	w := newShop(t)
	w.hook.Respond(http.StatusServiceUnavailable)
	w.watch("o WHERE n > 0", debezium)
	w.Exec(order(1, 1), "ALTER TABLE o RENAME n TO amount", "ALTER TABLE o ADD secret int DEFAULT 1",
		"ALTER TABLE o ALTER amount TYPE int USING amount * 2", "ALTER TABLE o ALTER c TYPE bigint",
		"ALTER TABLE o RENAME TO p", "UPDATE p SET c = 5")
	w.Fails("ALTER TABLE p DROP c", "2BP01", "CASCADE")
	w.Fails("ALTER TABLE p ALTER c TYPE text", "2BP01", "numbers to strings")
	w.Expect("SELECT source FROM freshet.streams", "public.p")
	w.Exec("CREATE OR REPLACE"+w.Exec("SHOW STREAM s")[len("CREATE"):], "DELETE FROM p", "DROP TABLE p")
	w.restart()
	w.Expect(statusOfS, "draining")
	w.hook.Respond(http.StatusOK)
	w.Await(statusOfS, "")
	w.changes(t, "c {id:1,c:1,n:1}", "u {id:1,c:1,n:1} {id:1,c:1,n:2}", "u {id:1,c:1,n:2} {id:1,c:5,n:2}",
		"d {id:1,c:5,n:2}")
}

func TestAMirrorEqualsItsResult(t *testing.T) {
	w := newShop(t)
	queries := []string{
		"SELECT * FROM o WHERE n > 1", "SELECT c, max(n) FROM o GROUP BY c", "SELECT count(*), min(c) FROM o",
		"SELECT c, to_json(n % 2) AS j FROM o", "SELECT DISTINCT ON (c) * FROM o ORDER BY c, n, id",
	}
	w.Exec("INSERT INTO o (c, n) SELECT nullif(n % 3, 0), n FROM generate_series(1, 20) n")
	level := func() {
		t.Helper()
		for i, query := range queries {
			w.Exec(fmt.Sprintf("SELECT freshet.wait_for('m%d')", i))
			w.Expect(fmt.Sprintf("SELECT m::text FROM m%d m ORDER BY 1", i),
				w.Exec("SELECT m::text FROM ("+query+") m ORDER BY 1"))
		}
	}
	for i, query := range queries {
		w.Exec(fmt.Sprintf("CREATE STREAM m%[1]d ON (%s) WITH OPTIONS (DESTINATION = 'table://m%[1]d', %[3]s)",
			i, query, debezium))
	}
	for _, write := range []string{"DELETE FROM o WHERE n % 4 = 0", "UPDATE o SET n = n / 2", "UPDATE o SET c = NULL"} {
		level()
		w.Exec(write)
	}
	// What happens while there is no stream is made up for.
	shown := strings.Split(w.Exec("SHOW STREAM *"), ";")
	for i := range queries {
		w.Exec(fmt.Sprint("DROP STREAM m", i))
	}
	w.Exec("DELETE FROM o WHERE id < 9", order(7, 7), "SET search_path = ''")
	w.Exec(append(shown, "RESET search_path")...)
	level()
	w.Exec("TRUNCATE o")
	level()
}

func TestAMirrorsOwnKeyMergesNoRows(t *testing.T) {
	w := newShop(t)
	w.Exec("CREATE TABLE copy (id int, c int PRIMARY KEY)", order(1, 1),
		"CREATE STREAM s ON (SELECT id, c FROM o) WITH OPTIONS (DESTINATION = 'table://copy', "+debezium+")",
		order(1, 2))
	w.lastError(t, "the key (c)=(1)")
	w.Exec("DELETE FROM o WHERE n = 1")
	w.Await("TABLE copy", "2|1")
}

func TestMirrorsThatShareATargetLeaveEachOthersRows(t *testing.T) {
	const into = " WITH OPTIONS (DESTINATION = 'table://copy', " + debezium + ")"
	w := newShop(t)
	w.Exec(order(1, 1), order(2, 2), "CREATE STREAM a ON o WHERE c = 1"+into)
	w.Await("SELECT n FROM copy", "1")
	w.Exec("CREATE STREAM s ON o WHERE c = 2" + into)
	w.Await(backlogOfS, "0")
	w.Expect("SELECT n FROM copy ORDER BY 1", "1;2")
}

func TestAStreamOfInsertsIsMadeToFollow(t *testing.T) {
	const define = " STREAM s ON o WHERE n > 0 WITH OPTIONS (DESTINATION = 'table://copy', " + debezium
	w := newShop(t)
	w.Exec("CREATE"+define+", EVENT = 'insert')", order(1, 1), order(2, 2), "UPDATE o SET n = n - 1")
	w.Await("SELECT n FROM copy ORDER BY 1", "1;2")
	w.Exec("CREATE OR REPLACE" + define + ")")
	w.Await("SELECT c, n FROM copy", "2|1")
}

func TestAResultsKeyKeysKafka(t *testing.T) {
	w, b := newShop(t), newBroker(t, 1)
	w.Exec("CREATE MATERIALIZED VIEW m REFRESH ON CHANGE AS "+totals, "CREATE STREAM s ON m"+b.to(debezium),
		order(1, 11), order(1, 1), "DELETE FROM o")
	b.awaitKeyed(`{"c":1} c`, `{"c":1} u`, `{"c":1} d`, `{"c":1} tombstone`)
}

func TestAResultNeedsItsOwnersPrivileges(t *testing.T) {
	w := newShop(t)
	w.Exec("CREATE ROLE reader LOGIN", "CREATE VIEW v AS "+totals, "GRANT SELECT ON v TO reader",
		"GRANT CREATE ON SCHEMA public TO reader")
	reader := w.server.ConnectAs("reader")
	const into = " WITH OPTIONS (DESTINATION = 'table://copy', " + debezium + ")"
	reader.Fails("CREATE STREAM s ON "+totals+into, "42501")
	reader.Exec("CREATE STREAM s ON v" + into)
	w.Exec(order(1, 11))
	w.Await("TABLE copy", "1|11")
	w.Exec("REVOKE SELECT ON v FROM reader", order(2, 12))
	w.Await(statusOfS, "suspended")
	w.Expect("TABLE copy", "1|11")
}
