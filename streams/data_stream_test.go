package streams_test

import (
	"testing"
	"time"

	"github.com/freshetdb/freshet/internal/testkit/streamtest"
	"github.com/freshetdb/freshet/server"
)

const (
	syncStatus = "SELECT data_sync_status FROM relationalai.api.data_streams"
	copiedRows = "SELECT * FROM relationalai.data.d ORDER BY 1"
)

// copyOf creates or replaces the data stream d.
func copyOf(kind, source string) string {
	return "CALL relationalai.api.create_data_stream(relationalai.api.object_reference('" + kind + "', '" + source +
		"'), 'd', TRUE)"
}

func TestADataStreamThatLagsTooLongGoesStale(t *testing.T) {
	clock := streamtest.NewClock()
	w := newWorldAt(t, clock, func(c *server.Config) { c.MaxLogAge = time.Hour })
	w.Exec("ALTER TABLE t SET CHANGE_TRACKING = TRUE", "INSERT INTO t VALUES (1)", copyOf("TABLE", "t"))
	w.Await(syncStatus, "SYNCED")
	w.Exec("CALL relationalai.api.suspend_data_stream('d')")
	clock.Advance(2 * time.Hour) // with nothing to load it does not lag
	w.Exec("INSERT INTO t VALUES (2)")
	clock.Advance(59 * time.Minute)
	w.restart()
	w.Expect("SELECT status, backlog, lag FROM freshet.data_streams", "SUSPENDED|1|00:59:00")
	clock.Advance(time.Minute)
	w.Await(syncStatus, "STALE")
	w.Expect(copiedRows, "1")
	w.Expect("SELECT error LIKE '%lagged by more than 1h%' FROM relationalai.api.data_stream_errors", "t")
	w.Fails("CALL relationalai.api.resume_data_stream('d')", "55000", "stale")
	w.Exec(copyOf("TABLE", "t"))
	w.Await(copiedRows, "1;2")
}

func TestFiveFailedBatchesQuarantine(t *testing.T) {
	w := newWorld(t)
	w.Exec("CREATE VIEW v AS SELECT 10 / id AS n FROM t", "ALTER VIEW v SET CHANGE_TRACKING = TRUE",
		"INSERT INTO t VALUES (1)", copyOf("VIEW", "v"))
	w.Await(syncStatus, "SYNCED")
	w.Exec("INSERT INTO t VALUES (0), (2)")
	w.Await(syncStatus, "QUARANTINED")
	w.Expect("SELECT source, count(*) FROM relationalai.api.data_stream_errors WHERE error LIKE '%division by zero%' GROUP BY 1 ORDER BY 1", "BATCH|5;STREAM|1")
	w.Expect(copiedRows, "10")
	w.Exec("DELETE FROM t WHERE id = 0", "CALL relationalai.api.resume_data_stream('d')")
	w.Await(copiedRows, "5;10")
}

func TestARowThatHasGoneAgainFailsNoBatch(t *testing.T) {
	w := newWorld(t)
	w.Exec("CREATE VIEW v AS SELECT 10 / id AS n FROM t", "ALTER VIEW v SET CHANGE_TRACKING = TRUE",
		copyOf("VIEW", "v"))
	w.Await(syncStatus, "SYNCED")
	w.Exec("INSERT INTO t VALUES (0); UPDATE t SET id = 2")
	w.Await(copiedRows, "5")
	w.Exec("INSERT INTO t VALUES (1)")
	w.Await(copiedRows, "5;10")
	w.Expect("SELECT count(*) FROM relationalai.api.data_stream_errors", "0")
}

func TestNothingLoadsWithoutAnEngine(t *testing.T) {
	w := newWorld(t)
	w.Exec("ALTER TABLE t SET CHANGE_TRACKING = TRUE", copyOf("TABLE", "t"))
	w.Await(syncStatus, "SYNCED")
	w.Exec("CALL relationalai.api.delete_engine('CDC_MANAGED_ENGINE', force => TRUE)", "INSERT INTO t VALUES (1)")
	w.restart()
	w.Expect("SELECT count(*) FROM relationalai.api.engines", "0")
	w.Expect("SELECT data_sync_status, pending_batches_count FROM relationalai.api.data_streams", "SYNCING|1")
	w.Exec("CALL relationalai.api.create_engine('mine', 'HIGHMEM_X64_M')")
	w.Await("SELECT batch_details->>'engine', batch_details->'inserted', status FROM relationalai.api.data_stream_batches", "mine|1|LOADED")
	w.Expect(copiedRows, "1")
}

func TestALargeLoadReachesIndexesAndStreamsOnTheCopy(t *testing.T) {
	w := newWorld(t)
	w.Exec("ALTER TABLE t SET CHANGE_TRACKING = TRUE", "INSERT INTO t SELECT generate_series(1, 10000)",
		copyOf("TABLE", "t")+
			"; CREATE INDEX ON relationalai.data.d (id); CREATE STREAM s ON relationalai.data.d WHERE id = 9999"+w.to())
	w.hook.Await(ids(9999)...)
	w.Expect("SELECT * FROM relationalai.data.d WHERE id = 7", "7")
}

func TestAStreamOnAMaterializedViewGetsOnlyNewRows(t *testing.T) {
	w := newWorld(t)
	w.Exec("INSERT INTO t VALUES (1)", "CREATE MATERIALIZED VIEW m REFRESH ON CHANGE AS SELECT id FROM t")
	w.watch("m")
	w.Exec("INSERT INTO t VALUES (2)")
	w.hook.Await(ids(2)...)
	w.Exec("REFRESH MATERIALIZED VIEW m", "TRUNCATE t; INSERT INTO t VALUES (1), (2), (3)")
	w.hook.Await(ids(2, 3)...)
}

func TestAViewRefreshesAtItsTicks(t *testing.T) {
	clock := streamtest.NewClock()
	w := newWorldAt(t, clock)
	const times = "SELECT last_success::time(0), next_run::time(0), last_error FROM freshet.materialized_views"
	w.Exec("CREATE MATERIALIZED VIEW m REFRESH EVERY 10 MINUTES STARTING AT '2029-06-01 00:05' AS SELECT 10 / id FROM t", "INSERT INTO t VALUES (1)")
	w.Expect("SELECT refresh FROM freshet.materialized_views", "EVERY 10 MINUTES STARTING AT '2029-06-01 00:05:00+00'")
	w.Expect(times, "00:00:00|00:05:00|NULL")
	w.Expect("TABLE m", "")
	clock.Advance(31 * time.Minute)
	w.Await(times, "00:31:00|00:35:00|NULL")
	w.restart()
	w.Expect(times, "00:31:00|00:35:00|NULL")
	w.Exec("INSERT INTO t VALUES (0)")
	clock.Advance(4 * time.Minute)
	w.Await(times, "00:31:00|00:35:00|division by zero")
	w.Expect("TABLE m", "10")
	w.Exec("UPDATE t SET id = 2 WHERE id = 0")
	clock.Advance(time.Minute)
	w.Await(times, "00:36:00|00:45:00|NULL")
	w.Expect("TABLE m ORDER BY 1", "5;10")
}

func TestChangesByTime(t *testing.T) {
	clock := streamtest.NewClock()
	w := newWorldAt(t, clock)
	w.Exec("ALTER TABLE t SET CHANGE_TRACKING = TRUE")
	for _, id := range []string{"1", "2", "3"} {
		clock.Advance(time.Minute)
		w.Exec("INSERT INTO t VALUES (" + id + ")")
	}
	const changes = "SELECT id FROM t CHANGES (INFORMATION => APPEND_ONLY) "
	w.Expect(changes+"AT (OFFSET => -90)", "2;3")
	w.Expect(changes+"AT (TIMESTAMP => '2030-01-01 00:01') END (TIMESTAMP => '2030-01-01 00:02')", "2")
	w.Fails(changes+"AT (OFFSET => -181)", "55000")
	w.Fails(changes+"AT (OFFSET => -90) END (OFFSET => 1)", "55000")
	w.Fails(changes+"AT (OFFSET => -30) END (OFFSET => -150)", "22023")
}
