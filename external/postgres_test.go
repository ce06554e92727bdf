package external_test

import (
	"strings"
	"testing"

	"github.com/freshetdb/freshet/internal/testkit/peer"
	"github.com/freshetdb/freshet/internal/testkit/sqltest"
	"github.com/freshetdb/freshet/internal/testkit/testserver"
)

func TestWhatRunsOnPostgres(t *testing.T) {
	other := testserver.Start(t)
	other.Connect().Exec("CREATE TABLE t (id int, s varchar(5), n numeric(4, 1))",
		"INSERT INTO t VALUES (1, 'a', 1), (2, 'a', 2), (3, 'b', NULL)")
	db := testserver.Start(t).Connect()
	db.Exec("CREATE EXTERNAL TABLE e" + postgresEngine(other.Port(), "postgres", "t", ""))
	for _, c := range []struct{ query, rows, remote string }{
		{"SELECT n FROM e WHERE id = 2", "2.0", `SELECT n::numeric(4,1) FROM t WHERE (id::int4 = $1::int4)`},
		{"SELECT id FROM e WHERE s = 'b'", "3",
			`SELECT id::int4 FROM t WHERE ((s::text = $1) AND (s::text COLLATE "C" = $2::text))`},
		{"SELECT s, sum(id) FROM e GROUP BY s ORDER BY 2 DESC, 1 LIMIT 1", "a|3",
			`SELECT s::text COLLATE "C", sum(id::int4)::int8 FROM t GROUP BY s::text COLLATE "C" ORDER BY sum(id::int4)::int8 DESC NULLS FIRST, s::text COLLATE "C" NULLS LAST LIMIT $1::int8`},
		{"SELECT sum(n * 2) FROM e", "6.0", "SELECT sum((n::numeric(4,1) * $1::numeric)::numeric)::numeric FROM t"},
		{"SELECT count(*) FROM e a LEFT JOIN e b ON a.s = b.s AND b.id > 1", "3",
			`SELECT count(*)::int8 FROM t t1 LEFT JOIN t t2 ` +
				`ON (t1.s::text COLLATE "default" = t2.s::text COLLATE "default") AND (t2.id::int4 > $1::int4)`},
		{"SELECT id FROM e WHERE id % 2 = 0 LIMIT 1", "2", "SELECT id::int4 FROM t"},
	} {
		db.Expect(c.query, c.rows)
		if plan := db.Exec("EXPLAIN " + c.query); !strings.Contains(plan+";", "Remote SQL: "+c.remote+";") {
			t.Errorf("%s\n want %s\n in %s", c.query, c.remote, plan)
		}
	}
}

func TestScansOfPostgresShareASnapshot(t *testing.T) {
	other := testserver.Start(t)
	checkSnapshots(t, testserver.Start(t).Connect(), other.Connect(), other.Port(), "postgres")
}

func checkSnapshots(t *testing.T, db, remote *sqltest.Conn, port int, database string) {
	remote.Exec("CREATE TABLE a AS SELECT generate_series(1, 5000) AS n", "CREATE TABLE b AS SELECT 1 AS n",
		"CREATE VIEW failing AS SELECT 1 / (n - 1) AS n FROM b",
		"CREATE VIEW fails_late AS SELECT 1 / (1500 - i) AS n FROM generate_series(1, 2000) i")
	for _, table := range []string{"a", "b", "failing", "fails_late"} {
		db.Exec("CREATE EXTERNAL TABLE " + table + postgresEngine(port, database, table, ""))
	}
	const setB = "UPDATE b SET n = "

	// A cursor's second scan starts long after its first, and after other statements have seen more.
	db.Exec("BEGIN; DECLARE c CURSOR FOR TABLE a UNION ALL TABLE b; FETCH 1 FROM c")
	remote.Exec(setB + "2")
	db.Expect("TABLE b", "2")
	db.Expect("MOVE 4999 IN c; FETCH 1 FROM c", "1")
	db.Exec("COMMIT")

	remote.Exec(setB + "1")
	db.Exec("BEGIN ISOLATION LEVEL REPEATABLE READ; DECLARE c CURSOR FOR TABLE a; FETCH 1 FROM c; SAVEPOINT s")
	remote.Exec(setB + "3")
	db.Fails("TABLE failing", "HV000", "division by zero")
	db.Expect("ROLLBACK TO s; TABLE b", "1")
	db.Expect("SELECT count(*) FROM (SELECT FROM fails_late WHERE n::text <> '' LIMIT 1) first", "1")
	db.Expect("MOVE 4998 IN c; FETCH 1 FROM c", "5000")
	db.Exec("COMMIT")
	db.Expect("TABLE b", "3")

	// Scans take turns, also while rows of another are on their way.
	db.Expect("SELECT sum((SELECT count(*) FROM a inner_a WHERE inner_a.n = a.n LIMIT 1)) FROM a WHERE n % 500 = 0",
		"10")
	remote.Exec("CREATE TABLE wide AS SELECT n, repeat('x', 10000) AS filler FROM a WHERE n <= 1200")
	db.Exec("CREATE EXTERNAL TABLE wide" + postgresEngine(port, database, "wide", ""))
	db.Expect("SELECT sum(length(filler) + (SELECT n FROM b WHERE b.n <> -wide.n LIMIT 1)) FROM wide WHERE n % 100 = 0",
		"120036")

	const ours = " FROM pg_stat_activity WHERE application_name = 'freshet' AND datname = current_database()"
	remote.Await("SELECT count(*)"+ours+" AND state <> 'idle'", "0")
	db.Exec("BEGIN ISOLATION LEVEL REPEATABLE READ; TABLE b; SAVEPOINT s")
	remote.Exec("SELECT pg_terminate_backend(pid)" + ours)
	remote.Await("SELECT count(*)"+ours, "0")
	db.Fails("TABLE b", "HV000")
	db.Fails("ROLLBACK TO s; TABLE b", "40001")
	db.Expect("ROLLBACK; TABLE b", "3")
}

func TestARemoteEnumKeepsItsOrder(t *testing.T) {
	other := testserver.Start(t)
	checkEnums(t, testserver.Start(t).Connect(), other.Connect(), other.Port(), "postgres")
}

func checkEnums(t *testing.T, db, remote *sqltest.Conn, port int, database string) {
	remote.Exec("CREATE TYPE size AS ENUM ('small', 'medium', 'large')", "CREATE TABLE shirts (s size, others size[])",
		"INSERT INTO shirts VALUES ('small', '{large}'), ('large', NULL), ('medium', '{}'), (NULL, NULL)")
	engine := postgresEngine(port, database, "shirts", "")
	db.Exec("CREATE EXTERNAL TABLE shirts"+engine, "CREATE EXTERNAL TABLE spelled (s text)"+engine,
		"CREATE SCHEMA other", "CREATE TYPE other.size AS ENUM ('big')", "CREATE EXTERNAL TABLE other.shirts"+engine,
		"CREATE EXTERNAL TABLE again"+engine)
	for _, query := range []string{
		"SELECT min(s), max(s) FROM shirts", "SELECT * FROM shirts WHERE s > 'small' ORDER BY s LIMIT 1",
		"SELECT s, count(*) FROM shirts WHERE s NOT IN ('medium') GROUP BY s ORDER BY s",
		"SELECT pg_typeof(s), pg_typeof(others) FROM shirts WHERE s = 'small'",
	} {
		db.Expect(query, remote.Exec(query))
	}
	db.Expect("SELECT count(*) FROM shirts JOIN again USING (s)", "3")
	db.Expect("SELECT pg_typeof(max(s)) FROM other.shirts", "other.size_1")
	db.Expect("SELECT max(s) FROM spelled WHERE s IN ('large', 'small', 'huge')", "small")
}

func TestVerifyCANeedsARootFile(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("PGSSLROOTCERT", "")
	freshet := testserver.Start(t)
	db := freshet.Connect()
	engine := postgresEngine(freshet.Port(), "postgres", "x", ", sslmode = 'verify-ca'")
	db.Exec("CREATE EXTERNAL TABLE e (a int)" + engine)
	db.Fails("TABLE e", "08001", "root certificate")
}

func TestAFailingPostgresFailsTheQuery(t *testing.T) {
	other := testserver.Start(t)
	checkPostgresFailures(t, testserver.Start(t).Connect(), other.Connect(), other.Port(), "postgres")
}

// checkPostgresFailures reads from a server that errs, stalls and drops its connections.
func checkPostgresFailures(t *testing.T, db, remote *sqltest.Conn, port int, database string) {
	remote.Exec("CREATE VIEW erring AS SELECT 1 / (5000 - i) AS a FROM generate_series(1, 5000) i",
		"CREATE VIEW stalled AS SELECT 1 AS a FROM pg_sleep(600)",
		"CREATE VIEW endless AS SELECT generate_series(1, 2000000000) AS a",
		"CREATE VIEW wordy AS SELECT 'too long' AS a", "CREATE VIEW fine AS SELECT 1 AS a")
	closedPort, err := peer.FreePort()
	sqltest.Must(t, err)
	for name, definition := range map[string]string{
		"erring": "", "stalled": ", timeout = '0.5'", "endless": "", "missing": "", "fine": "",
		"stranger": ", user = 'stranger'",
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
