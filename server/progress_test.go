package server_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/freshetdb/freshet/internal/testkit/sqltest"
	"github.com/freshetdb/freshet/internal/testkit/streamtest"
	"github.com/freshetdb/freshet/internal/testkit/testserver"
)

const (
	anyProgress = "SELECT count(*) FROM freshet.progress"
	shutGate    = "SELECT pg_advisory_lock(1)"
	openGate    = "SELECT pg_advisory_unlock(1)"
)

// gatedTable has 10,000 rows, and a function that holds work up at row 9,000 while the gate is shut.
func gatedTable(t *testing.T) (*testserver.Server, *sqltest.Conn) {
	server := testserver.Start(t)
	db := server.Connect()
	db.Exec("CREATE TABLE t (id int PRIMARY KEY, n int)",
		"INSERT INTO t SELECT g, g FROM generate_series(1, 10000) g", "ANALYZE t",
		`CREATE FUNCTION gate(n int) RETURNS int IMMUTABLE LANGUAGE sql
			AS $$ SELECT CASE WHEN n <> 9000 THEN n WHEN pg_advisory_xact_lock_shared(1)::text = '' THEN n END $$`)
	return server, db
}

func inBackground(work func() error) <-chan error {
	done := make(chan error, 1)
	go func() { done <- work() }()
	return done
}

func TestProgressOfCopyFromAClient(t *testing.T) {
	server := testserver.Start(t)
	db, loader := server.Connect(), server.Connect()
	db.Exec("CREATE TABLE t (n int)", "CREATE ROLE stranger LOGIN", "CREATE ROLE watcher LOGIN IN ROLE pg_monitor")
	reader, writer := io.Pipe()
	done := inBackground(func() error {
		_, err := loader.PG.CopyFrom(t.Context(), reader, "COPY t FROM STDIN (ON_ERROR ignore) WHERE n > 0")
		return err
	})
	_, err := io.WriteString(writer, "bad\n"+strings.Repeat("000000000000000\n000000000000001\n", 100_000))
	sqltest.Must(t, err)

	const query = `SELECT pid, datname, relid::regclass, command, type, bytes_processed BETWEEN 1 AND 3200004, bytes_total,
		tuples_processed BETWEEN 1 AND 100000, tuples_excluded BETWEEN 1 AND 100000, tuples_skipped FROM pg_stat_progress_copy`
	pid := loader.PG.PID()
	server.ConnectAs("watcher").Await(query, fmt.Sprintf("%d|postgres|t|COPY FROM|PIPE|t|0|t|t|1", pid))
	stranger := server.ConnectAs("stranger")
	stranger.Expect(query, fmt.Sprintf("%d|postgres", pid)+strings.Repeat("|NULL", 8))
	stranger.Expect("TABLE freshet.progress", fmt.Sprintf("%d|postgres|postgres", pid)+strings.Repeat("|NULL", 9))

	_ = writer.CloseWithError(errors.New("given up")) // never fails
	if <-done == nil {
		t.Fatal("the COPY succeeded")
	}
	db.Expect(anyProgress, "0")
}

func TestProgressOfStatements(t *testing.T) {
	server, db := gatedTable(t)
	file := filepath.Join(t.TempDir(), "rows")
	sqltest.Must(t, os.WriteFile(file, []byte("9000\n"), 0o600))
	db.Exec("CREATE MATERIALIZED VIEW v AS SELECT gate(n) FROM t", "CREATE TABLE loaded (n int CHECK (gate(n) > 0))")
	for _, c := range []struct{ statement, want string }{
		{"CREATE INDEX slow ON t (gate(n))", "BUILD INDEX|slow|t|10000|NULL"},
		{"ALTER TABLE t ADD m int GENERATED ALWAYS AS (gate(n)) STORED", "REWRITE TABLE|t|t|10000|NULL"},
		{"ALTER TABLE t ADD CHECK (gate(n) > 0)", "CHECK CONSTRAINT|t|t|10000|NULL"},
		{"CREATE TABLE made AS SELECT gate(n) FROM t", "FILL TABLE|made|t|NULL|NULL"},
		{"REFRESH MATERIALIZED VIEW v", "REFRESH|v|t|NULL|NULL"},
		{"COPY (SELECT gate(n) FROM t) TO '" + file + ".out'", "COPY TO|NULL|t|NULL|NULL"},
		{"COPY loaded FROM '" + file + "'", "COPY FROM|loaded|f|NULL|5"},
	} {
		db.Exec(shutGate)
		worker := server.Connect()
		done := inBackground(func() error {
			_, err := worker.Try(c.statement)
			return err
		})
		db.Await("SELECT count(*) FROM pg_locks WHERE NOT granted", "1")
		db.Expect("SELECT work, object_name, rows_done BETWEEN 4000 AND 9000, rows_total, bytes_total FROM freshet.progress", c.want)
		db.Exec("SELECT pg_cancel_backend(pid) FROM freshet.progress")
		if <-done == nil {
			t.Fatalf("%s was not cancelled", c.statement)
		}
		db.Expect(anyProgress, "0")
		db.Exec(openGate)
	}
}

func TestProgressOfADataStreamsLoad(t *testing.T) {
	_, db := gatedTable(t)
	db.Exec(shutGate, "ALTER TABLE t SET CHANGE_TRACKING = TRUE", "CREATE VIEW v AS SELECT gate(n) FROM t",
		"ALTER VIEW v SET CHANGE_TRACKING = TRUE",
		"CALL relationalai.api.create_data_stream(relationalai.api.object_reference('VIEW', 'postgres.public.v'), 'model', TRUE)")
	db.Await("SELECT pid > 0, work, database_name, rows_done, fraction_done FROM freshet.progress",
		"t|INITIAL LOAD|relationalai|8192|0.8192")
	db.Exec(openGate)
	db.Await(anyProgress, "0")
}

func TestProgressOfAStreamsScan(t *testing.T) {
	db, hook := testserver.Start(t).Connect(), streamtest.NewWebhook(t)
	hook.Respond(http.StatusServiceUnavailable)
	db.Exec("CREATE TABLE t AS SELECT generate_series(1, 3) n",
		"CREATE STREAM s ON TABLE t WITH OPTIONS (destination = '"+hook.URL+"', initial_scan = 'true')")
	db.Await("SELECT work, schema_name, object_name, rows_done, rows_total FROM freshet.progress",
		"INITIAL SCAN|public|s|0|3")
	hook.Respond(http.StatusOK)
	db.Await(anyProgress, "0")
}
