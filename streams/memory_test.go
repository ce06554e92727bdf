package streams_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/freshetdb/freshet/internal/memory"
	"github.com/freshetdb/freshet/internal/testkit/streamtest"
	"github.com/freshetdb/freshet/streams/follow"
)

func TestComparedRowsNeedNotFitInMemory(t *testing.T) {
	w := newWorld(t)
	const ranked = " AS SELECT id, repeat('x', 10000) FROM t LIMIT 5000"
	w.Exec("ALTER TABLE t SET CHANGE_TRACKING = TRUE", "CREATE MATERIALIZED VIEW manual"+ranked,
		"CREATE MATERIALIZED VIEW kept REFRESH ON CHANGE"+ranked,
		"CREATE VIEW tracked AS SELECT id, repeat('x', 10000) FROM t", "ALTER VIEW tracked SET CHANGE_TRACKING = TRUE")
	changes := "SELECT count(*) FROM tracked CHANGES (INFORMATION => DEFAULT) AT (TIMESTAMP => '" +
		w.Exec("SELECT now()") + "'::timestamptz)"
	defer memory.Queries.SetLimit(memory.Queries.SetLimit(8 << 20))

	w.Exec("INSERT INTO t SELECT generate_series(1, 1000)")
	w.Exec("REFRESH MATERIALIZED VIEW manual")
	w.Expect(changes, "1000")
	w.Await("SELECT count(*) FROM kept", "1000")

	w.Exec("UPDATE t SET id = -id WHERE id > 100", "REFRESH MATERIALIZED VIEW manual")
	w.Expect("SELECT count(*), min(id) FROM manual", "1000|-1000")
	w.Await("SELECT count(*), min(id) FROM kept", "1000|-1000")
}

const allDelivered = "SELECT coalesce(max(last_error), sum(backlog)::text) FROM freshet.streams"

func limitStreams(t *testing.T, bytes int64) {
	before := memory.Streams.SetLimit(bytes)
	t.Cleanup(func() { memory.Streams.SetLimit(before) })
}

func TestDeadWebhooksLeaveRoomAndLoseNothing(t *testing.T) {
	const rows = 300
	w := newWorldAt(t, follow.SystemClock{})
	limitStreams(t, 4<<20)
	w.Exec("ALTER TABLE t ADD pad text")
	hooks := []*streamtest.Receiver{w.hook}
	for range 12 {
		hooks = append(hooks, streamtest.NewWebhook(t))
		hooks[len(hooks)-1].Respond(http.StatusServiceUnavailable)
	}
	for i, hook := range hooks {
		w.Exec(fmt.Sprintf("CREATE DATA SINK k%d LOCATION = '%s' WITH OPTIONS (JSON_FORMAT = 'nested')", i, hook.URL),
			fmt.Sprintf("CREATE STREAM s%d ON t WITH OPTIONS (DATASINK_NAME = 'k%[1]d')", i))
	}
	pad := strings.Repeat("x", 2000)
	var want []string
	for id := range rows {
		want = append(want, fmt.Sprintf(`{"id":%d,"pad":"%s"}`, id, pad))
	}
	w.Exec(fmt.Sprintf("INSERT INTO t SELECT n, '%s' FROM generate_series(0, %d) n", pad, rows-1))
	w.Await("SELECT backlog FROM freshet.streams WHERE stream_name = 's0'", "0")
	w.Await("SELECT count(*) FROM freshet.streams WHERE consecutive_failures > 1", "12")

	for _, hook := range hooks {
		hook.Respond(http.StatusOK)
	}
	w.Await(allDelivered, "0")
	for i, hook := range hooks {
		bodies, arrays := map[string]string{}, []string(nil)
		for _, call := range hook.Calls() {
			body := call.Body
			if earlier, resent := bodies[call.ID()]; resent {
				same(t, "a resent message is the same", body == earlier, true)
				continue
			}
			bodies[call.ID()], arrays = body, append(arrays, strings.Trim(body, "[]"))
		}
		inOrder := strings.Join(arrays, ",") == strings.Join(want, ",")
		same(t, fmt.Sprint("stream ", i, " has each row once, in order"), inOrder, true)
	}
	for i := range hooks {
		w.Exec(fmt.Sprint("DROP STREAM s", i))
	}
	await(t, "0", func() string { return fmt.Sprint(memory.Streams.Used()) })
}

func TestAHungWebhookLeavesRoomForLargeRows(t *testing.T) {
	w := newWorld(t)
	limitStreams(t, 4<<20)
	hung, answered := streamtest.NewWebhook(t), make(chan struct{})
	defer close(answered)
	hung.Answer(func(http.ResponseWriter, *http.Request, string) int {
		<-answered
		return http.StatusOK
	})
	w.Exec("ALTER TABLE t ADD pad text")
	for i := range 20 {
		w.Exec(fmt.Sprintf("CREATE STREAM h%d ON t WITH OPTIONS (DESTINATION = '%s')", i, hung.URL))
	}
	w.watch("t WHERE id = 2")
	w.Exec("INSERT INTO t VALUES (1, repeat('x', 100000))")
	w.Await("SELECT count(*) > 5 FROM freshet.streams WHERE last_error LIKE 'waiting%'", "t")
	w.Exec("INSERT INTO t VALUES (2, repeat('x', 100000))")
	w.hook.Await(`{"id":2,"pad":"` + strings.Repeat("x", 100000) + `"}`)
}

func TestAStreamWaitsForMemoryOrFailsAlone(t *testing.T) {
	w := newWorld(t)
	limitStreams(t, 1<<20)
	w.Exec("ALTER TABLE t ADD pad text")
	w.watch("t", "MAX_CONSECUTIVE_FAILURES = '1'")
	others := memory.Streams.Account()
	defer others.Release()
	same(t, "taking most of the pool", others.Grow(800<<10), nil)

	w.Exec("INSERT INTO t VALUES (1, 'small'), (2, repeat('x', 200000))")
	w.lastError(t, "waiting: out of memory")
	w.Expect("SELECT status, delivered, consecutive_failures FROM freshet.streams", "enabled|1|0")
	others.Release()
	w.Await(allDelivered, "0")

	w.Exec("INSERT INTO t VALUES (3, repeat('x', 900000)), (4, 'small')")
	w.Await(statusOfS, "suspended")
	w.lastError(t, "--memory")
	w.Exec("ALTER STREAM s SKIP", "ALTER STREAM s RESUME")
	w.hook.Await(`{"id":1,"pad":"small"}`, `{"id":2,"pad":"`+strings.Repeat("x", 200000)+`"}`, `{"id":4,"pad":"small"}`)
}

func TestStreamsShareOneCopyOfALookupTable(t *testing.T) {
	const tableBytes = 2000 * 1000
	w := newWorld(t)
	w.Exec("CREATE TABLE l AS SELECT n AS id, n || repeat('x', 1000) AS pad FROM generate_series(1, 2000) n")
	for i := range 10 {
		w.Exec(fmt.Sprintf("CREATE STREAM s%d ON (SELECT l.pad FROM t JOIN l USING (id) WHERE l.id > %[1]d) "+
			"WITH OPTIONS (DESTINATION = 'table://out%[1]d')", i))
	}
	w.Exec("INSERT INTO t VALUES (100)", "UPDATE l SET pad = 'new' WHERE id = 200", "INSERT INTO t VALUES (200)")
	w.Await("SELECT sum(delivered) FROM freshet.streams", "20")
	if used := memory.Streams.Used(); used < tableBytes || used > tableBytes*3/2 {
		t.Errorf("ten streams hold %d bytes for a table of %d", used, tableBytes)
	}
}

func TestALockedTargetDelaysOnlyItsOwnStreams(t *testing.T) {
	w := newWorld(t)
	w.Exec("CREATE TABLE copy (id int PRIMARY KEY)", "CREATE STREAM c ON t WITH OPTIONS (DESTINATION = 'table://copy')")
	w.watch("t")
	holder := w.server.Connect()
	holder.Exec("BEGIN", "INSERT INTO copy VALUES (1)")
	w.Exec("INSERT INTO t VALUES (1), (2)")
	w.Await("SELECT count(*) FROM pg_locks WHERE NOT granted", "1")
	w.hook.Await(ids(1, 2)...)
	w.Expect("SELECT sum(consecutive_failures) FROM freshet.streams", "0")
	holder.Exec("ROLLBACK")
	w.Await("SELECT count(*) FROM copy", "2")
}
