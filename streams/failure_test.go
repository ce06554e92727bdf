package streams_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/freshetdb/freshet/internal/testkit/streamtest"
)

const (
	parkInFailed = "FAILED_NOTIFICATIONS_TABLE_NAME = 'failed'"
	parkedBodies = "SELECT convert_from(payload, 'UTF8') FROM failed ORDER BY rank"
)

// awaitAlarm waits for a stream to go to sleep, and returns for how long.
func awaitAlarm(t *testing.T, clock *streamtest.Clock) (wait time.Duration) {
	t.Helper()
	await(t, "true", func() string {
		var set bool
		wait, set = clock.NextAlarm()
		return fmt.Sprint(set)
	})
	return wait
}

// refusing answers with a status those messages that hold any of the phrases, and accepts the rest.
func refusing(status int, phrases ...string) streamtest.Answer {
	return func(_ http.ResponseWriter, _ *http.Request, body string) int {
		for _, phrase := range phrases {
			if strings.Contains(body, phrase) {
				return status
			}
		}
		return http.StatusOK
	}
}

func TestRetriesBackOffAndHonourRetryAfter(t *testing.T) {
	clock := streamtest.NewClock()
	w := newWorldAt(t, clock)
	w.hook.Respond(http.StatusInternalServerError)
	w.watch("t")
	w.Exec("INSERT INTO t VALUES (1)")
	for attempt, least := 1, 100*time.Millisecond; attempt <= 12; attempt, least = attempt+
		1, min(2*least, 20*time.Second) {
		wait := awaitAlarm(t, clock)
		if wait < least || wait > least*3/2 {
			t.Fatalf("the pause after attempt %d is %v", attempt, wait)
		}
		same(t, "calls", len(w.hook.Calls()), attempt)
		if attempt == 12 {
			w.hook.Answer(func(response http.ResponseWriter, _ *http.Request, _ string) int {
				response.Header().Set("Retry-After", "120")
				return http.StatusTooManyRequests
			})
		}
		clock.Advance(wait)
	}
	same(t, "the pause that was asked for", awaitAlarm(t, clock), 2*time.Minute)
	w.hook.Respond(http.StatusOK)
	w.Exec("ALTER STREAM s RESUME")
	w.hook.Await(ids(1)...)
}

func TestSuspensionParksTheMessageAndResumeReplaysIt(t *testing.T) {
	w := newWorld(t)
	w.hook.Respond(http.StatusInternalServerError)
	w.watch("t", "MAX_CONSECUTIVE_FAILURES = '3'", parkInFailed)
	w.Exec("INSERT INTO t VALUES (1), (2)")
	w.Await(statusOfS, "suspended")
	w.Expect("SELECT uuid, error_msg FROM failed",
		w.hook.Calls()[0].ID()+"|"+w.hook.Server.URL+": HTTP 500 Internal Server Error")
	w.Exec("ALTER STREAM s RESUME")
	w.Await(statusOfS, "suspended")
	same(t, "attempts", len(w.hook.Calls()), 6)
	w.Expect(parkedBodies, `{"id":1}`)
	w.restart()
	w.hook.Respond(http.StatusOK)
	w.Exec("INSERT INTO t VALUES (3)", "ALTER STREAM s RESUME")
	w.hook.Await(ids(1, 2, 3)...)
	w.Expect(parkedBodies, "")
	same(t, "the replayed id", w.hook.Calls()[6].ID(), w.hook.Calls()[0].ID())
}

func TestAHopelessMessageIsParkedAtOnce(t *testing.T) {
	w := newWorld(t)
	w.hook.Answer(refusing(http.StatusUnprocessableEntity, "2", "3", "4"))
	w.watch("t", parkInFailed)
	w.Exec("CREATE STREAM neighbour ON t WHERE id = 4"+w.to(parkInFailed), "INSERT INTO t SELECT generate_series(1, 5)")
	w.hook.Await(ids(1, 5)...)
	w.Await("SELECT count(*), count(DISTINCT job_id) FROM failed", "4|2")
	w.hook.Answer(refusing(http.StatusBadRequest, "2"))
	w.Exec(`DELETE FROM failed WHERE payload = '{"id":3}'`, "ALTER STREAM s RESUME", "INSERT INTO t VALUES (6)")
	w.hook.Await(ids(1, 5, 4, 6)...)
	w.Expect("SELECT convert_from(payload, 'UTF8') FROM failed ORDER BY 1", `{"id":2};{"id":4}`)
}

func TestSkipDropsTheParkedMessageThatAReplayIsStuckOn(t *testing.T) {
	var log logBuffer
	w := newWorld(t, log.attach)
	w.hook.Respond(http.StatusBadRequest)
	w.watch("t", parkInFailed)
	w.Exec("INSERT INTO t VALUES (1), (2)")
	w.Await(parkedBodies, `{"id":1};{"id":2}`)
	w.hook.Answer(refusing(http.StatusInternalServerError, "1"))
	w.Exec("ALTER STREAM s RESUME")
	w.lastError(t, "500")
	w.Exec("ALTER STREAM s SKIP")
	w.hook.Await(ids(2)...)
	w.Await(parkedBodies, "")
	if want := "SKIP dropped parked message " + w.hook.Calls()[0].ID(); !strings.Contains(log.String(), want) {
		t.Errorf("no %q in the log:\n%s", want, log.String())
	}
}

func TestSkipDropsTheMessageThatWasParkedOnSuspension(t *testing.T) {
	w := newWorld(t)
	w.hook.Answer(refusing(http.StatusInternalServerError, "1", "3"))
	w.watch("t", parkInFailed, "MAX_CONSECUTIVE_FAILURES = '1'")
	w.Exec("INSERT INTO t VALUES (1), (2), (3)")
	for range 2 {
		w.Await(statusOfS, "suspended")
		w.Exec("ALTER STREAM s SKIP", "ALTER STREAM s RESUME")
	}
	w.Await(parkedBodies, "")
	w.Exec("INSERT INTO t VALUES (4)")
	w.hook.Await(ids(2, 4)...)
}

func TestSkipAndResumeMayShareATransaction(t *testing.T) {
	w := newWorld(t)
	w.watch("t WHERE 1 / id = 1", parkInFailed, "MAX_CONSECUTIVE_FAILURES = '1'")
	w.Exec("INSERT INTO t VALUES (0), (1)")
	w.Await(statusOfS, "suspended")
	w.Exec("BEGIN", "ALTER STREAM s SKIP", "ALTER STREAM s RESUME", "COMMIT")
	w.hook.Await(ids(1)...)
}

func TestAMessageIsHeldWhenItCannotBeParked(t *testing.T) {
	w := newWorld(t)
	w.hook.Respond(http.StatusBadRequest)
	w.watch("t", parkInFailed, "MAX_CONSECUTIVE_FAILURES = '2'")
	w.Exec("DROP TABLE failed", "INSERT INTO t VALUES (1)")
	w.Await("SELECT status, backlog FROM freshet.streams", "suspended|1")
	w.lastError(t, "400%stays in the log")
	w.hook.Respond(http.StatusOK)
	w.Exec("ALTER STREAM s RESUME")
	w.hook.Await(ids(1)...)
}

func TestWithoutAFailedTableATooLargeMessageSuspends(t *testing.T) {
	w := newWorld(t)
	w.sink("MAX_MESSAGE_SIZE = '8'")
	w.Exec("CREATE STREAM s ON t"+throughK, "INSERT INTO t VALUES (1), (22), (33), (4)")
	w.Await("SELECT status, backlog FROM freshet.streams", "suspended|3")
	w.lastError(t, "too large")
	w.Exec("ALTER STREAM s SKIP", "ALTER STREAM s SKIP", "ALTER STREAM s RESUME")
	w.hook.Await(ids(1, 4)...)
}

func TestSkipLeavesAHealthyStreamAlone(t *testing.T) {
	w := newWorld(t)
	w.watch("t")
	w.Exec("ALTER STREAM s SKIP", "ALTER STREAM s SUSPEND", "ALTER STREAM s SKIP", "INSERT INTO t VALUES (1)",
		"BEGIN", "ALTER STREAM s SKIP ALL", "ROLLBACK", "ALTER STREAM s RESUME")
	same(t, "notices", len(w.Notices), 2)
	w.hook.Await(ids(1)...)
}

func TestReplaceMendsAFilterAndKeepsTheBacklog(t *testing.T) {
	w := newWorld(t)
	w.watch("t WHERE 1 / id = 1", "MAX_CONSECUTIVE_FAILURES = '1'")
	w.Exec("INSERT INTO t VALUES (0), (1), (2)")
	w.Await(statusOfS, "suspended")
	w.Exec("CREATE OR REPLACE STREAM s ON t WHERE id < 2" + w.to())
	w.hook.Await(ids(0, 1)...)
	w.Expect("SELECT count(*) FROM freshet.sinks", "1")

	w.hook.Respond(http.StatusServiceUnavailable)
	w.Exec("INSERT INTO t VALUES (-1)", "CREATE TABLE u (id int)", "CREATE OR REPLACE STREAM s ON u"+w.to(),
		"INSERT INTO t VALUES (-2)", "INSERT INTO u VALUES (7)")
	w.hook.Respond(http.StatusOK)
	w.hook.Await(ids(0, 1, -1, 7)...)
	w.Await("SELECT source FROM freshet.streams", "public.u")
}

func TestAStreamStopsWhenItsOwnerLosesARight(t *testing.T) {
	w := newWorld(t)
	w.sink("JSON_FORMAT = 'flat'")
	w.Exec("CREATE ROLE analyst LOGIN", "CREATE SCHEMA analyst AUTHORIZATION analyst", "GRANT SELECT ON t TO analyst",
		"GRANT CONNECT ON DATA SINK k TO analyst")
	analyst := w.server.ConnectAs("analyst")
	analyst.Exec("CREATE STREAM s ON t" + throughK)
	for i, right := range []string{"SELECT ON t", "CONNECT ON DATA SINK k"} {
		w.Exec("REVOKE "+right+" FROM analyst", fmt.Sprintf("INSERT INTO t VALUES (%d)", i))
		w.Await("SELECT status, backlog FROM freshet.streams", "suspended|1")
		w.lastError(t, "permission denied")
		w.Exec("GRANT " + right + " TO analyst")
		analyst.Exec("ALTER STREAM s RESUME")
		w.hook.Await(ids(series(0, i)...)...)
		w.Await(backlogOfS, "0")
	}
}
