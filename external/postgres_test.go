package external_test

import (
	"strings"
	"testing"

	"github.com/freshetdb/freshet/internal/peer"
	"github.com/freshetdb/freshet/internal/sqltest"
	"github.com/freshetdb/freshet/internal/testserver"
)

func TestWhatRunsOnPostgres(t *testing.T) {
	other := testserver.Start(t)
	other.Connect().Exec("CREATE TABLE t (id int, s varchar(5), n numeric(4, 1))", "INSERT INTO t VALUES (1, 'a', 1), (2, 'a', 2), (3, 'b', NULL)")
	db := testserver.Start(t).Connect()
	db.Exec("CREATE EXTERNAL TABLE e" + postgresEngine(other.Port(), "postgres", "t", ""))
	for _, c := range []struct{ query, rows, remote string }{
		{"SELECT n FROM e WHERE id = 2", "2.0", `SELECT n::numeric(4,1) FROM t WHERE (id::int4 = $1::int4)`},
		{"SELECT id FROM e WHERE s = 'b'", "3", `SELECT id::int4 FROM t WHERE ((s::text = $1::text) AND (s::text COLLATE "C" = $2::text))`},
		{"SELECT s, sum(id) FROM e GROUP BY s ORDER BY 2 DESC, 1 LIMIT 1", "a|3",
			`SELECT s::text COLLATE "C", sum(id::int4)::int8 FROM t GROUP BY s::text COLLATE "C" ORDER BY sum(id::int4)::int8 DESC NULLS FIRST, s::text COLLATE "C" NULLS LAST LIMIT $1::int8`},
		{"SELECT sum(n * 2) FROM e", "6.0", "SELECT sum((n::numeric(4,1) * $1::numeric)::numeric)::numeric FROM t"},
		{"SELECT id FROM e WHERE id % 2 = 0 LIMIT 1", "2", "SELECT id::int4 FROM t"},
	} {
		db.Expect(c.query, c.rows)
		if plan := db.Exec("EXPLAIN " + c.query); !strings.Contains(plan+";", "Remote SQL: "+c.remote+";") {
			t.Errorf("%s\n want %s\n in %s", c.query, c.remote, plan)
		}
	}
}

func TestAFailingPostgresFailsTheQuery(t *testing.T) {
	other := testserver.Start(t)
	checkPostgresFailures(t, testserver.Start(t).Connect(), other.Connect(), other.Port(), "postgres")
}

// checkPostgresFailures reads from a server that errs, stalls and drops its connections.
func checkPostgresFailures(t *testing.T, db, remote *sqltest.Conn, port int, database string) {
	remote.Exec("CREATE VIEW erring AS SELECT 1 / (5000 - i) AS a FROM generate_series(1, 5000) i",
		"CREATE VIEW stalled AS SELECT 1 AS a FROM pg_sleep(600)", "CREATE VIEW endless AS SELECT generate_series(1, 2000000000) AS a",
		"CREATE VIEW wordy AS SELECT 'too long' AS a", "CREATE VIEW fine AS SELECT 1 AS a")
	closedPort, err := peer.FreePort()
	sqltest.Must(t, err)
	for name, definition := range map[string]string{
		"erring": "", "stalled": ", timeout = '0.5'", "endless": "", "missing": "", "fine": "", "stranger": ", user = 'stranger'",
	} {
		db.Exec("CREATE EXTERNAL TABLE " + name + " (a int)" + postgresEngine(port, database, name, definition))
	}
	db.Exec("CREATE EXTERNAL TABLE wordy (a varchar(3))"+postgresEngine(port, database, "wordy", ""),
		"CREATE EXTERNAL TABLE down (a int)"+postgresEngine(closedPort, database, "x", ""))
	db.Fails("TABLE erring", "HV000", "division by zero")
	db.Fails("TABLE stalled", "HV000", "silent")
	db.Fails("TABLE missing", "42P01", "127.0.0.1")
	db.Fails("TABLE wordy", "22001", `column "a"`)
	db.Fails("TABLE stranger", "28000")
	db.Fails("TABLE down", "08001")
	db.Fails("CREATE EXTERNAL TABLE unknown"+postgresEngine(port, database, "missing", ""), "42P01")
	db.Expect("SELECT a FROM endless WHERE a % 2 = 0 LIMIT 1", "2")

	const ours = " FROM pg_stat_activity WHERE application_name = 'freshet' AND datname = current_database()"
	remote.Await("SELECT count(*)"+ours+" AND state = 'active'", "0")
	db.Expect("TABLE fine", "1")
	remote.Exec("SELECT pg_terminate_backend(pid)" + ours)
	remote.Await("SELECT count(*)"+ours, "0")
	db.Expect("TABLE fine", "1")

	db.Exec("BEGIN; DECLARE c CURSOR FOR TABLE endless; FETCH 1 FROM c")
	remote.Exec("SELECT pg_terminate_backend(pid)" + ours)
	db.Fails("MOVE ALL IN c", "HV000")
}
