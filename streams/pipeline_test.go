package streams_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/freshetdb/freshet/internal/testkit/sqltest"
	"github.com/freshetdb/freshet/internal/testkit/streamtest"
)

const (
	states  = "SELECT name, state, blocked_by FROM freshet.pipeline ORDER BY name"
	stateOf = "SELECT state FROM freshet.pipeline WHERE name = "
)

// chain leads from t through the view v, the stream s and its table u, to the view x.
func (w *world) chain() {
	w.Exec("CREATE MATERIALIZED VIEW v REFRESH ON CHANGE AS SELECT id, 100 / id AS n FROM t",
		"CREATE STREAM s ON v WITH OPTIONS (DESTINATION = 'table://u')",
		"CREATE VIEW plain AS TABLE u",
		"CREATE MATERIALIZED VIEW x REFRESH ON CHANGE AS SELECT count(*) FROM plain")
}

func TestPipelineManual(t *testing.T) {
	sqltest.ReadPage(t, "../docs/pipeline.md").Run(newWorld(t).Conn)
}

func TestPipelineBlamesTheFirstObstacle(t *testing.T) {
	clock := streamtest.NewClock()
	w := newWorldAt(t, clock)
	w.chain()
	w.Await(states, "public.s|ok|NULL;public.v|ok|NULL;public.x|ok|NULL")
	w.Expect("SELECT kind, upstream FROM freshet.pipeline ORDER BY name",
		"stream|{public.v};view|{public.t};view|{public.s,public.u}")

	w.Exec("INSERT INTO t VALUES (0)")
	w.Await(states, "public.s|blocked|public.v;public.v|failing|NULL;public.x|blocked|public.v")
	clock.Advance(time.Minute)
	w.Expect("SELECT lag::interval(0), backlog, error FROM freshet.pipeline ORDER BY name",
		"00:01:00|0|NULL;00:01:00|1|division by zero;00:01:00|0|NULL")
	w.Fails("SELECT freshet.wait_for('x', '10 ms')", "57014", "view public.v is behind")

	w.Exec("DELETE FROM t", "ALTER STREAM s SUSPEND")
	await(t, "public.s|paused|NULL;public.v|ok|NULL;public.x|blocked|public.s", func() string {
		clock.Advance(time.Minute)
		return w.Exec(states)
	})
	w.Exec("SELECT freshet.wait_for('x')", "INSERT INTO t VALUES (1)", "SELECT freshet.wait_for('v')")
	w.Fails("SELECT freshet.wait_for('plain', '0')", "57014", "stream public.s is behind")
}

func TestWaitForReadsYourWrites(t *testing.T) {
	w := newWorld(t)
	w.chain()
	w.Exec("CREATE VIEW y AS TABLE x",
		"ALTER VIEW y SET CHANGE_TRACKING = TRUE", copyOf("VIEW", "y"))
	for i := 1; i <= 30; i++ {
		w.Exec(fmt.Sprintf("INSERT INTO t VALUES (%d)", i), "SELECT freshet.wait_for('relationalai.data.d')")
		w.Expect(copiedRows, fmt.Sprint(i))
	}
	w.Exec("CALL relationalai.app.suspend_cdc()", "INSERT INTO t VALUES (31)", "SELECT freshet.wait_for('y')")
	w.Expect(stateOf+"'relationalai.data.d'", "paused")
	w.Fails("SELECT freshet.wait_for('relationalai.data.d', timeout => '1 ms')", "57014", "data stream")
}

func TestPipelineSeesThroughFunctions(t *testing.T) {
	w := newWorld(t)
	w.Exec("CREATE MATERIALIZED VIEW v REFRESH ON CHANGE AS SELECT 100 / id AS n FROM t",
		"CREATE FUNCTION f() RETURNS SETOF int STABLE LANGUAGE sql AS 'SELECT n FROM v'",
		"CREATE MATERIALIZED VIEW x REFRESH ON CHANGE AS SELECT * FROM f()", "INSERT INTO t VALUES (0)")
	w.Await(states, "public.v|failing|NULL;public.x|blocked|public.v")
	w.Fails("SELECT freshet.wait_for('x', '10 ms')", "57014", "view public.v is behind")
}

func TestWaitForRefusesWhatItCannotPromise(t *testing.T) {
	w := newWorld(t)
	w.Exec("CREATE MATERIALIZED VIEW still AS TABLE t", "CREATE ROLE stranger LOGIN", "SELECT freshet.wait_for('t')")
	w.Fails("SELECT freshet.wait_for('still')", "55000", "does not refresh itself")
	w.Fails("SELECT freshet.wait_for('t', '-1 s')", "22023")
	w.Fails("SELECT freshet.wait_for(NULL)", "22004")
	w.Fails("SELECT freshet.wait_for(1)", "42P01")
	w.server.ConnectAs("stranger").Fails("SELECT freshet.wait_for('t')", "42501")
	w.Exec("BEGIN ISOLATION LEVEL REPEATABLE READ")
	w.Fails("SELECT freshet.wait_for('t')", "55000", "snapshot")
}

func TestAScheduleIsNotBehindUntilItIsDue(t *testing.T) {
	clock := streamtest.NewClock()
	w := newWorldAt(t, clock)
	w.Exec("CREATE MATERIALIZED VIEW hourly REFRESH EVERY 1 HOUR AS TABLE t", "INSERT INTO t VALUES (1)")
	clock.Advance(30 * time.Minute)
	w.Expect("SELECT state, lag::interval(0) FROM freshet.pipeline", "ok|00:30:00")
	w.Fails("SELECT freshet.wait_for('hourly', '1 ms')", "57014", "public.hourly is behind")

	blocker := w.server.Connect()
	blocker.Exec("BEGIN", "LOCK t")
	clock.Advance(31 * time.Minute)
	w.Expect("SELECT state, lag::interval(0) FROM freshet.pipeline", "behind|01:01:00")
	blocker.Exec("COMMIT")
	w.Await("SELECT state, lag, (TABLE hourly) FROM freshet.pipeline", "ok|00:00:00|1")
}

func TestParkedMessagesAreNoSuccess(t *testing.T) {
	w := newWorld(t)
	w.hook.Respond(http.StatusBadRequest)
	w.watch("t", "FAILED_NOTIFICATIONS_TABLE_NAME = 'parked'")
	w.Exec("INSERT INTO t VALUES (1)", "INSERT INTO t VALUES (2)")
	w.Await("SELECT state, backlog, parked, error LIKE '%400%' FROM freshet.pipeline", "failing|0|2|t")
	w.hook.Respond(http.StatusOK)
	w.Exec("ALTER STREAM s SUSPEND", "ALTER STREAM s RESUME")
	w.Await("SELECT state, parked FROM freshet.pipeline", "ok|0")
}

func TestPipelineKeepsNamesAndErrorsFromStrangers(t *testing.T) {
	w := newWorld(t)
	w.chain()
	w.Exec("CREATE ROLE reader LOGIN", "INSERT INTO t VALUES (0)")
	w.Await(stateOf+"'public.v'", "failing")
	reader := w.server.ConnectAs("reader")
	const all = "SELECT name, upstream, state, error, blocked_by FROM freshet.pipeline ORDER BY name"
	reader.Expect(all, "")

	w.Exec("GRANT SELECT ON x TO reader")
	reader.Expect(all, `public.x|{"<insufficient privilege>"}|blocked|NULL|<insufficient privilege>`)
	reader.Fails("SELECT freshet.wait_for('x', '0')", "57014", "something above it is behind")

	const errorOfV = "SELECT error FROM freshet.pipeline WHERE name = 'public.v'"
	w.Exec("GRANT SELECT ON v TO reader")
	reader.Expect(errorOfV, "<insufficient privilege>")
	w.Exec("GRANT SELECT ON t TO reader")
	reader.Expect(errorOfV, "division by zero")
}

func TestBackgroundWorkCanBeSeenAndStopped(t *testing.T) {
	w := newWorld(t)
	w.Exec("CREATE ROLE stranger LOGIN", `CREATE MATERIALIZED VIEW runaway REFRESH ON CHANGE AS
		WITH RECURSIVE r (n) AS (SELECT id::int8 FROM t UNION ALL SELECT n + 1 FROM r) SELECT max(n) FROM r`)
	w.Await(stateOf+"'public.runaway'", "ok")
	w.Exec("INSERT INTO t VALUES (1)")
	const refresh = " FROM pg_stat_activity WHERE query = 'REFRESH MATERIALIZED VIEW public.runaway'"
	w.Await("SELECT backend_type, state, usename"+refresh, "background worker|active|postgres")
	w.server.ConnectAs("stranger").Fails("SELECT pg_cancel_backend("+w.Exec("SELECT pid"+refresh)+")", "42501")
	w.Expect("SELECT pg_cancel_backend(pid)"+refresh, "t")
	w.Await("SELECT state, error FROM freshet.pipeline", "failing|canceling statement due to user request")

	w.Await("SELECT count(*)"+refresh, "1")
	w.Exec("DROP MATERIALIZED VIEW runaway")
	w.Await("SELECT count(*) FROM pg_stat_activity WHERE backend_type <> 'client backend'", "0")
}
