package streams_test

import (
	"strings"
	"testing"
	"time"

	"github.com/freshetdb/freshet/internal/testkit/streamtest"
)

const nextRunOfS = "SELECT next_run FROM freshet.streams WHERE stream_name = 's'"

func TestEveryPublishesWhatGatheredBeforeEachTick(t *testing.T) {
	clock := streamtest.NewClock()
	w := newWorldAt(t, clock)
	w.watch("t REFRESH EVERY 1.5 MINUTES")
	clock.Advance(10 * time.Second)
	w.Exec("INSERT INTO t VALUES (1)", "INSERT INTO t VALUES (2)")
	same(t, "the wait for the first tick", awaitAlarm(t, clock), 80*time.Second)
	clock.Advance(79 * time.Second)
	w.Expect("SELECT backlog, lag, next_run FROM freshet.streams", "2|00:01:19|2030-01-01 00:01:30+00")
	clock.Advance(time.Second)
	w.Exec("INSERT INTO t VALUES (3)")
	w.hook.Await(ids(1, 2)...)
	same(t, "the wait for the second tick", awaitAlarm(t, clock), 90*time.Second)

	// Ticks are missed while the stream is suspended, and stay anchored through a restart.
	w.Exec("ALTER STREAM s SUSPEND")
	clock.Advance(7 * time.Minute)
	w.Exec("INSERT INTO t VALUES (4)", "ALTER STREAM s RESUME")
	w.restart()
	w.hook.Await(ids(1, 2, 3)...)
	w.Expect(nextRunOfS, "2030-01-01 00:09:00+00")
	same(t, "the wait for the next tick", awaitAlarm(t, clock), 30*time.Second)
	clock.Advance(30 * time.Second)
	w.hook.Await(ids(1, 2, 3, 4)...)
	w.Await(backlogOfS, "0")
	if wait, set := clock.NextAlarm(); set {
		t.Errorf("an idle stream is to wake in %v", wait)
	}
}

func TestStartingAtIsReadInTheSessionsZone(t *testing.T) {
	clock := streamtest.NewClock()
	w := newWorldAt(t, clock)
	w.Exec("INSERT INTO t VALUES (1)", "SET TIME ZONE 'Asia/Tokyo'")
	w.watch("t REFRESH EVERY 1 DAY STARTING AT '1999-12-31 12:00'", "INITIAL_SCAN = 'true'")
	same(t, "the wait for a start in the past", awaitAlarm(t, clock), 3*time.Hour)
	same(t, "calls before the tick", len(w.hook.Calls()), 0)
	clock.Advance(3 * time.Hour)
	w.hook.Await(ids(1)...)

	w.Exec("CREATE OR REPLACE STREAM s ON t REFRESH EVERY 1 SECOND STARTING AT '2030-02-01'"+w.to(),
		"INSERT INTO t VALUES (2)")
	w.Expect(nextRunOfS, "2030-02-01 00:00:00+09")
	same(t, "the wait for a start in the future", awaitAlarm(t, clock), (30*24+12)*time.Hour)
	w.Exec("DROP TABLE t")
	w.hook.Await(ids(1, 2)...)
}

func TestTheLogWarnsOfAStreamThatStaysSuspended(t *testing.T) {
	var log logBuffer
	clock := streamtest.NewClock()
	w := newWorldAt(t, clock, log.attach)
	w.watch("t")
	w.Exec("ALTER STREAM s SUSPEND", "INSERT INTO t VALUES (1)")
	for day := range 3 {
		same(t, "the wait for a warning", awaitAlarm(t, clock), 24*time.Hour)
		same(t, "warnings", strings.Count(log.String(), "holds back the change log"), day)
		clock.Advance(24 * time.Hour)
	}
}

func TestAScheduleHoldsAcrossASchemaChange(t *testing.T) {
	clock := streamtest.NewClock()
	w := newWorldAt(t, clock)
	w.watch("t REFRESH EVERY 1 HOUR", "ON_SCHEMA_CHANGE = 'continue'")
	w.Exec("ALTER TABLE t ADD COLUMN a int", "INSERT INTO t VALUES (1)", "ALTER TABLE t DROP COLUMN a",
		"INSERT INTO t VALUES (2)")
	same(t, "the wait for the tick", awaitAlarm(t, clock), time.Hour)
	w.Expect(backlogOfS, "2")
	clock.Advance(time.Hour)
	w.hook.Await(`{"id":1,"a":null}`, `{"id":2}`)
}
