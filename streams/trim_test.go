package streams_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/freshetdb/freshet/internal/testkit/sqltest"
	"github.com/freshetdb/freshet/internal/testkit/streamtest"
	"github.com/freshetdb/freshet/sql"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/streams"
)

// embedded is a database without a listener, whose store a test can reach.
type embedded struct {
	t      *testing.T
	clock  *streamtest.Clock
	disk   vfs.FS
	store  *storage.Store
	worker *run.Runner
	close  func()
}

func embed(t *testing.T) *embedded {
	e := &embedded{t: t, clock: streamtest.NewClock(), disk: vfs.NewMem()}
	e.open()
	t.Cleanup(func() { e.close() })
	return e
}

func (e *embedded) open() {
	t := e.t
	var err error
	e.store, err = storage.Open("data", storage.Options{FS: e.disk, Now: e.clock.Now})
	sqltest.Must(t, err)
	registry := plug.NewRegistry()
	scheduler := streams.Register(registry, streams.Config{Clock: e.clock, MaxLogAge: 1000 * time.Hour})
	engine, err := sql.Open(e.store, registry, sql.Options{Now: e.clock.Now})
	sqltest.Must(t, err)
	scheduler.Start(engine)
	e.worker, err = engine.NewWorker(catalog.BootstrapDatabase, catalog.BootstrapRole, nil)
	sqltest.Must(t, err)
	e.close = func() {
		e.worker.Close()
		scheduler.Close()
		sqltest.Must(t, e.store.Close())
	}
}

// flush moves what is in memory and in the WAL to files, as time or further writes would.
func (e *embedded) flush() {
	e.close()
	e.open()
}

// run gives the last statement's first value, which is an integer, or else the first SQLSTATE.
func (e *embedded) run(statements ...string) (result string) {
	for _, statement := range statements {
		err := e.worker.Transact(e.t.Context(), storage.ReadCommitted, func(f *run.Frame) error {
			rows, err := f.Exec(statement)
			result = ""
			if len(rows) > 0 {
				result = fmt.Sprint(rows[0][0].Int())
			}
			return err
		})
		if err != nil {
			return string(pgerr.From(err).Code)
		}
	}
	return result
}

func (e *embedded) trimAfter(d time.Duration) {
	e.clock.Advance(d)
	sqltest.Must(e.t, e.store.Trim())
}

func countChanges(after string) string {
	return "SELECT count(*) FROM t CHANGES (INFORMATION => APPEND_ONLY) AT (POSITION => " + after + ")"
}

func TestTrimmingKeepsWhatIsNeeded(t *testing.T) {
	e := embed(t)
	start := e.run("CREATE TABLE t (id int) CHANGE_TRACKING = TRUE DATA_RETENTION_TIME_IN_DAYS = 0.5",
		"SELECT freshet.position()")
	e.run("INSERT INTO t VALUES (1)", copyOf("TABLE", "t"))
	await(t, "1", func() string { return e.run("SELECT count(*) FROM relationalai.data.d") })
	e.trimAfter(11 * time.Hour)
	same(t, "within the retention time", e.run(countChanges(start)), "1")

	suspended := e.run("CALL relationalai.api.suspend_data_stream('d')", "SELECT freshet.position()")
	e.run("INSERT INTO t VALUES (2), (3)")
	e.trimAfter(100 * time.Hour)
	same(t, "past the retention time", e.run(countChanges(start)), "55000")
	same(t, "after a cursor", e.run(countChanges(suspended)), "2")

	e.run("CALL relationalai.api.resume_data_stream('d')")
	await(t, "3", func() string { return e.run("SELECT count(*) FROM relationalai.data.d") })
	e.trimAfter(0)
	same(t, "once the cursor has passed", e.run(countChanges(suspended)), "55000")
	e.run("DROP TABLE t")
	same(t, "cursors of a quarantined stream", len(e.store.Cursors()), 0)
}

func TestTrimmingGivesDiskSpaceBack(t *testing.T) {
	e := embed(t)
	e.run("CREATE TABLE t (v text) CHANGE_TRACKING = TRUE")
	for range 20 {
		same(t, "a write",
			e.run("INSERT INTO t SELECT string_agg(md5(random()::text), '') FROM generate_series(1, 32000) n GROUP BY n % 50", "DELETE FROM t"), "")
	}
	e.flush()
	full := e.store.DiskBytes()
	e.trimAfter(25 * time.Hour)
	await(t, "shrunk", func() string {
		if now := e.store.DiskBytes(); now > full/2 {
			return fmt.Sprintf("%d of %d bytes", now, full)
		}
		return "shrunk"
	})
}
