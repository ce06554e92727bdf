package streams_test

import (
	"testing"
	"time"

	"github.com/freshetdb/freshet/internal/streamtest"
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
	clock.Advance(awaitAlarm(t, clock))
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

	w.Exec("CREATE OR REPLACE STREAM s ON t REFRESH EVERY 1 SECOND STARTING AT '2030-02-01'"+w.to(), "INSERT INTO t VALUES (2)")
	w.Expect(nextRunOfS, "2030-02-01 00:00:00+09")
	same(t, "the wait for a start in the future", awaitAlarm(t, clock), (30*24+12)*time.Hour)
	w.Exec("DROP TABLE t")
	w.hook.Await(ids(1, 2)...)
}
