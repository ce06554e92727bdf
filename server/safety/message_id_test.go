package safety_test

import (
	"net/http"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/freshetdb/freshet/internal/testkit/crashfs"
	"github.com/freshetdb/freshet/internal/testkit/streamtest"
)

// A disk's snapshot and the server that it was taken from go their own ways, and call one webhook. That drops a
// message whose id it has seen, and fails the test if an id comes with two bodies.
func TestHistoriesThatPartShareNoMessageID(t *testing.T) {
	const (
		flat   = "CREATE STREAM s ON t WITH OPTIONS (DATASINK_NAME = 'flat', INITIAL_SCAN = 'true')"
		nested = "CREATE STREAM s ON t WITH OPTIONS (DATASINK_NAME = 'nested')"
		held   = "; ALTER STREAM s SUSPEND"
		resume = "ALTER STREAM s RESUME"
	)
	shared, first, second := `{"n":0}`, `{"n":1}`, `{"n":2}`
	for name, c := range map[string]struct {
		before, after string
		want          []string
	}{
		"changes":       {flat + held, resume, []string{shared, first, second}},
		"initial scans": {"SELECT", flat, []string{shared, first, shared, second}},
		"batches":       {nested + held, resume, []string{`[{"n":0},{"n":1}]`, `[{"n":0},{"n":2}]`}},
	} {
		t.Run(name, func(t *testing.T) {
			disk, hook := crashfs.New(), streamtest.NewWebhook(t)
			db := start(t, disk, "data").connect()
			db.Exec("CREATE TABLE t (n int)", "CREATE DATA SINK flat LOCATION = '"+hook.URL+"'",
				"CREATE DATA SINK nested LOCATION = '"+hook.URL+"' WITH OPTIONS (JSON_FORMAT = 'nested')",
				c.before, "INSERT INTO t VALUES (0)")
			snapshot := disk.CrashClone(vfs.CrashCloneCfg{})
			db.Exec("INSERT INTO t VALUES (1)", c.after)
			db.Await(streamsBehind, "0")
			start(t, snapshot, "data").connect().Exec("INSERT INTO t VALUES (2)", c.after)
			hook.Await(c.want...)
		})
	}
}

func TestAResendKeepsItsIDThroughManyStarts(t *testing.T) {
	fs, hook := vfs.NewMem(), streamtest.NewWebhook(t)
	hook.Respond(http.StatusServiceUnavailable)
	s := start(t, fs, "data")
	s.connect().Exec("CREATE TABLE t AS SELECT 0 AS n",
		"CREATE STREAM s ON t WITH OPTIONS (DESTINATION = '"+hook.URL+"', INITIAL_SCAN = 'true')")
	for range 3 {
		db := s.connect()
		db.Exec("INSERT INTO t SELECT max(n) + 1 FROM t")
		db.Await("SELECT consecutive_failures > 0 FROM freshet.streams", "t")
		s.stop()
		s = start(t, fs, "data")
	}
	hook.Respond(http.StatusOK)
	s.connect().Exec("ALTER STREAM s RESUME")
	hook.Await(`{"n":0}`, `{"n":1}`, `{"n":2}`, `{"n":3}`)
	ids := map[string]bool{}
	for _, call := range hook.Calls() {
		ids[call.ID()] = true
	}
	if len(ids) != 4 {
		t.Errorf("four messages had the ids %v", ids)
	}
}
