//go:build interop

package external_test

import (
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/freshetdb/freshet/external/gateway"
	"github.com/freshetdb/freshet/internal/testkit/peer"
	"github.com/freshetdb/freshet/internal/testkit/sqltest"
	"github.com/freshetdb/freshet/internal/testkit/testserver"
)

// TestInteropMySQL shares one server of each kind among its parts. The defaults of their sessions are unkind.
func TestInteropMySQL(t *testing.T) {
	parts := []struct {
		name string
		run  func(*testing.T, *sqltest.MySQL, *sqltest.Conn)
	}{
		{"Awkward", checkAwkwardMySQL}, {"Native", checkNativeMySQL}, {"OtherTypes", checkMySQLMismatches},
		{"Types", checkMySQLTypes}, {"Pushdown", checkMySQLPushdown}, {"Snapshots", checkMySQLSnapshots},
		{"Failures", checkMySQLFailures}, {"Schemas", checkMySQLSchemas}, {"Gateway", checkMySQLGateway},
	}
	sqltest.EachMySQL(t, func(t *testing.T, server *sqltest.MySQL) {
		for _, part := range parts {
			t.Run(part.name, func(t *testing.T) {
				remote := server.Session(t)
				remote.Exec("DROP DATABASE test", "CREATE DATABASE test", "USE test")
				part.run(t, remote, testserver.Start(t).Connect())
			})
		}
	}, "--max-sort-length=64", "--transaction-isolation=READ-COMMITTED", "--innodb-flush-log-at-trx-commit=0")
}

func jdbcSource(remote *sqltest.MySQL, name, sql string) gateway.Datasource {
	url := fmt.Sprintf("jdbc:mysql://127.0.0.1:%d/test", remote.Port)
	return gateway.Datasource{Name: name, Type: "jdbc", User: "root", SQL: sql, ConnectionString: url}
}

func loadAwkwardMySQL(remote *sqltest.MySQL) {
	remote.Exec("CREATE TABLE awkward"+awkwardList(func(column awkwardColumn) string { return column.mysqlType }),
		insertAwkward(func(text string) string {
			return "CONVERT(X'" + hex.EncodeToString([]byte(text)) + "' USING utf8mb4)"
		}))
}

func checkAwkwardMySQL(t *testing.T, remote *sqltest.MySQL, db *sqltest.Conn) {
	loadAwkwardMySQL(remote)
	port := startGateway(t, jdbcSource(remote, "x", "SELECT * FROM awkward WHERE ${FILTER}"))
	loadAwkward(db).Exec("CREATE EXTERNAL TABLE checked"+awkwardDefinition+datastreamEngine(port, "x", ""),
		"CREATE EXTERNAL TABLE trusted"+awkwardDefinition+datastreamEngine(port, "x", ", recheck = 'false'"),
		"CREATE EXTERNAL TABLE direct"+awkwardDefinition+mysqlEngine(remote.Port, "awkward", ""))
	db.Expect("SELECT DISTINCT s FROM trusted WHERE s = 'a' ORDER BY s", "a")
	compareWithLocal(t, db, interopQueries, "checked", "trusted", "direct")
}

// checkNativeMySQL has the types that let all of a query run remotely, with indexes, zero dates and statistics.
func checkNativeMySQL(t *testing.T, remote *sqltest.MySQL, db *sqltest.Conn) {
	loadAwkwardMySQL(remote)
	remote.Exec("UPDATE awkward SET f = IF(f IN ('NaN', '-Infinity'), '2.5', f), tz = left(tz, 19)",
		"UPDATE awkward SET d = '0000-00-00', at = '2021-00-07' WHERE id % 17 = 0",
		`ALTER TABLE awkward MODIFY id int PRIMARY KEY, MODIFY f double, MODIFY tz timestamp NULL,
		MODIFY s varchar(20) CHARACTER SET latin1,
		ADD INDEX (n), ADD INDEX (v), ADD INDEX (d), ADD INDEX (tz), ADD INDEX (s)`)
	db.Exec("CREATE EXTERNAL TABLE direct"+awkwardDefinition+mysqlEngine(remote.Port, "awkward", ""),
		"CREATE EXTERNAL TABLE analyzed"+awkwardDefinition+mysqlEngine(remote.Port, "awkward", ""), "ANALYZE analyzed",
		"CREATE TABLE awkward AS TABLE direct")
	compareWithLocal(t, db, interopQueries, "direct", "analyzed")
}

func checkMySQLMismatches(t *testing.T, remote *sqltest.MySQL, db *sqltest.Conn) {
	columns := slices.Concat(mysqlMismatches, knownOnlyToFreshet).on(remote)
	remote.Exec(columns.statements()...)
	port := startGateway(t, jdbcSource(remote, "held", "select * from held where ${FILTER};"))
	db.Exec("CREATE EXTERNAL TABLE checked"+columns.declaration()+datastreamEngine(port, "held", ""),
		"CREATE EXTERNAL TABLE trusted"+columns.declaration()+datastreamEngine(port, "held", ", recheck = 'false'"))
	compareWithCopies(t, db, columns, "checked", "trusted")

	// A blank string is NULL in the DataStream protocol alone.
	remote.Exec("DROP TABLE held")
	for i := range columns {
		if columns[i].declared != "text" {
			columns[i].values = strings.Trim(columns[i].values, "|")
		}
	}
	columns = append(columns, mismatch{"bit(8)", "int", "a|b", ""},
		mismatch{"bigint unsigned", "numeric(22, 1)", "0|7", ""})
	remote.Exec(columns.statements()...)
	db.Exec("CREATE EXTERNAL TABLE direct" + columns.declaration() + mysqlEngine(remote.Port, "held", ""))
	compareWithCopies(t, db, columns, "direct")
}

func checkMySQLTypes(_ *testing.T, remote *sqltest.MySQL, db *sqltest.Conn) {
	columns := sqltest.MySQLSamples(remote)
	remote.Exec(columns.Create("`Odd One`"), columns.Insert("`Odd One`", 1))
	db.Exec("CREATE EXTERNAL TABLE odd" + mysqlEngine(remote.Port, "test.`Odd One`", ""))
	for i, column := range columns {
		db.Expect(fmt.Sprintf(`SELECT format_type(atttypid, atttypmod), c%[1]d FROM odd, pg_attribute
			WHERE attrelid = 'odd'::regclass AND attname = 'c%[1]d'`, i), column.Local+"|"+column.Read)
		db.Expect(fmt.Sprintf("SELECT count(*) FROM odd WHERE c%[1]d IS NOT DISTINCT FROM (SELECT c%[1]d FROM odd)", i),
			"1")
		if column.Read != "NULL" {
			db.Expect(fmt.Sprintf("SELECT count(*) FROM odd WHERE c%[1]d = (SELECT c%[1]d FROM odd)", i), "1")
		}
	}
}

// expectReceived checks a query's answer, and how many rows each of its scans received.
func expectReceived(t *testing.T, db *sqltest.Conn, query, rows, received string) {
	t.Helper()
	db.Expect(query, rows)
	plan := db.Exec("EXPLAIN ANALYZE " + query)
	var counts []string
	for line := range strings.SplitSeq(plan, ";") {
		if _, count, found := strings.Cut(line, "Rows Received: "); found {
			counts = append(counts, count)
		}
	}
	if strings.Join(counts, ";") != received {
		t.Errorf("%s: want %s rows received in\n%s", query, received, strings.ReplaceAll(plan, ";", "\n"))
	}
}

// numbers is MySQL's SQL for the table n, of 0 to 9,999.
const numbers = `CREATE TABLE n (n int PRIMARY KEY) WITH RECURSIVE h (i) AS
	(SELECT 0 UNION ALL SELECT i + 1 FROM h WHERE i < 99) SELECT a.i * 100 + b.i AS n FROM h a, h b`

func checkMySQLPushdown(t *testing.T, remote *sqltest.MySQL, db *sqltest.Conn) {
	remote.Exec(numbers, `CREATE TABLE orders (id int PRIMARY KEY, code varchar(9) CHARACTER SET latin1, day date,
		amount decimal(8, 2), size enum('s', 'm'), note text, KEY (code), KEY (day), KEY (size))`,
		`INSERT INTO orders SELECT n, concat('é', n), '2000-01-01' + INTERVAL n DAY, n / 100, IF(n = 5, 's', 'm'),
		concat(repeat('x', 2000), n % 2) FROM n`, "ANALYZE TABLE orders")
	db.Exec("CREATE EXTERNAL SCHEMA s"+mysqlEngine(remote.Port, "", ""), "SET search_path = s, public",
		"CREATE TABLE public.few AS SELECT 'é7' AS code")
	before := remote.Status("Handler_read_rnd_next")
	for query, rows := range map[string]string{
		"SELECT id FROM orders WHERE code = 'é7'":                             "7",
		"SELECT id FROM orders WHERE code LIKE 'é9999%'":                      "9999",
		"SELECT id FROM orders WHERE day = '2000-01-03'":                      "2",
		"SELECT id FROM orders WHERE size = 's'":                              "5",
		"SELECT id FROM orders ORDER BY id DESC LIMIT 1":                      "9999",
		"SELECT id FROM orders JOIN few USING (code)":                         "7",
		"SELECT b.id FROM orders a JOIN orders b USING (code) WHERE a.id = 3": "3",
	} {
		expectReceived(t, db, query, rows, "1")
	}
	if scanned := remote.Status("Handler_read_rnd_next") - before; scanned > 5000 {
		t.Errorf("the server scanned %d rows where it has indexes", scanned)
	}
	for _, c := range [][3]string{
		{"SELECT count(*) FROM orders WHERE code IN ('Łódź', 'É7', 'é7 ', '😀')", "0", "1"},
		{"SELECT sum(amount * 2), avg(id), min(day) FROM orders", "999900.00|4999.5000000000000000|2000-01-01", "1"},
		{"SELECT size, count(*) FROM orders JOIN n ON n = id GROUP BY 1 ORDER BY 1", "m|9999;s|1", "2"},
		{"SELECT count(*) FROM n LEFT JOIN orders ON id = n AND size = 's' WHERE id IS NULL", "9999", "1"},
		{"SELECT n FROM n WHERE n IN (SELECT id FROM orders WHERE size = 's')", "5", "1"},
		{"SELECT n FROM n WHERE NOT EXISTS (SELECT FROM orders WHERE id = n AND size = 'm')", "5", "1"},
		{"SELECT count(*) FROM orders GROUP BY note ORDER BY note DESC", "5000;5000", "2"},
		{"SELECT count(*) FROM orders WHERE day < 'infinity' AND id < 3", "3", "3"},
	} {
		expectReceived(t, db, c[0], c[1], c[2])
	}
	db.Fails("SELECT sum(id * 1000000) FROM orders", "22003")
	db.Exec("ANALYZE orders")
	db.Expect(`SELECT reltuples, n_distinct FROM pg_class, pg_stats
		WHERE relname = 'orders' AND tablename = relname AND attname = 'id'`, "10000|10000")
}

func checkMySQLSnapshots(_ *testing.T, remote *sqltest.MySQL, db *sqltest.Conn) {
	remote.Exec(numbers, "CREATE TABLE b SELECT 1 AS n", "CREATE VIEW endless AS SELECT a.n FROM n a, n b, n c")
	db.Exec("CREATE EXTERNAL SCHEMA s"+mysqlEngine(remote.Port, "", ""), "SET search_path = s")

	db.Exec("BEGIN; DECLARE c CURSOR FOR TABLE n UNION ALL TABLE b; FETCH 1 FROM c")
	remote.Exec("UPDATE b SET n = 2")
	db.Expect("TABLE b", "2")
	db.Expect("MOVE 9999 IN c; FETCH 1 FROM c", "1")
	db.Exec("COMMIT")

	// The cursor's rows are put aside, and the endless scan is killed, all in one snapshot.
	db.Exec("BEGIN ISOLATION LEVEL REPEATABLE READ",
		"DECLARE c CURSOR FOR SELECT n, 'x' FROM n ORDER BY n; FETCH 1 FROM c")
	remote.Exec("UPDATE b SET n = 3")
	db.Expect("SELECT count(*) FROM (SELECT FROM endless WHERE n::text <> '' LIMIT 1) first", "1")
	db.Expect("TABLE b", "2")
	db.Expect("MOVE 9998 IN c; FETCH ALL FROM c", "9999|x")
	db.Exec("COMMIT")
	db.Expect("SELECT sum((SELECT b.n FROM b WHERE b.n <> -n.n LIMIT 1)) FROM n WHERE n % 1000 = 0", "30")

	db.Exec("BEGIN ISOLATION LEVEL REPEATABLE READ; TABLE b; SAVEPOINT s")
	killOthers(remote)
	db.Fails("TABLE b", "HV000")
	db.Fails("ROLLBACK TO s; TABLE b", "40001")
	db.Expect("ROLLBACK; TABLE b", "3")
}

const otherSessions = " FROM information_schema.processlist WHERE user = 'root' AND db IS NULL"

func killOthers(remote *sqltest.MySQL) {
	for id := range strings.SplitSeq(remote.Column("SELECT id"+otherSessions), ";") {
		_, _ = remote.DB.Exec("KILL " + id) // It may have ended.
	}
	sqltest.Poll("0", func() string { return remote.Column("SELECT count(*)" + otherSessions) })
}

func checkMySQLFailures(t *testing.T, remote *sqltest.MySQL, db *sqltest.Conn) {
	remote.Exec(numbers, "CREATE VIEW busy AS SELECT count(*) AS n FROM n a, n b, n c WHERE a.n + b.n + c.n < 0",
		"CREATE VIEW endless AS SELECT a.n FROM n a, n b, n c", "CREATE VIEW wordy AS SELECT 'four' AS n",
		"SET GLOBAL sql_select_limit = 5")
	defer remote.Exec("SET GLOBAL sql_select_limit = DEFAULT")
	closedPort, err := peer.FreePort()
	sqltest.Must(t, err)
	for name, engine := range map[string]string{
		"busy": mysqlEngine(remote.Port, "busy", ""), "stalled": mysqlEngine(remote.Port, "busy", ", timeout = '0.5'"),
		"endless": mysqlEngine(remote.Port, "endless", ""), "wordy": mysqlEngine(remote.Port, "wordy", ""),
		"missing": mysqlEngine(remote.Port, "missing", ""), "down": mysqlEngine(closedPort, "n", ""),
		"stranger": mysqlEngine(remote.Port, "n", ", user = 'reader', password = 'wrong-word'"),
		"n":        mysqlEngine(remote.Port, "n", ""),
	} {
		db.Exec("CREATE EXTERNAL TABLE " + name + " (n int)" + engine)
	}
	db.Fails("TABLE stalled", "HV000", "silent")
	db.Fails("TABLE wordy", "22P02", `column "n"`, "four")
	db.Fails("TABLE missing", "42P01", "127.0.0.1")
	db.Fails("TABLE down", "08001")
	db.Fails("TABLE stranger", "28000")
	db.Fails("SET statement_timeout = 300; TABLE busy", "57014")
	db.Exec("SELECT n FROM endless WHERE n % 2 = 0 LIMIT 1")
	running := func() string { return remote.Column("SELECT count(*)" + otherSessions + " AND command <> 'Sleep'") }
	if sqltest.Poll("0", running) != "0" {
		t.Error("a query that has ended here runs on at the server")
	}
	db.Expect("SELECT count(n::text) FROM n", "10000")
	killOthers(remote)
	db.Expect("SELECT count(n::text) FROM n", "10000")
	db.Exec("BEGIN; DECLARE c CURSOR FOR TABLE endless; FETCH 1 FROM c")
	killOthers(remote)
	db.Fails("MOVE ALL IN c", "HV000")
}

func checkMySQLSchemas(_ *testing.T, remote *sqltest.MySQL, db *sqltest.Conn) {
	remote.Exec("CREATE TABLE gone (n int)", "CREATE VIEW broken AS SELECT n FROM gone", "DROP TABLE gone",
		"CREATE TABLE Mixed (Id int)", "INSERT INTO Mixed VALUES (1)")
	db.Exec("CREATE EXTERNAL SCHEMA other" + mysqlEngine(remote.Port, "", ""))
	db.Expect(`SELECT "Id" FROM other."Mixed"`, "1")
	db.Fails("CREATE EXTERNAL SCHEMA none"+mysqlEngine(remote.Port, "", ", schema = 'none'"), "3F000")
	remote.Exec("DROP VIEW broken", "DROP TABLE Mixed")
	checkSchemas(db, remote.Exec, mysqlEngine(remote.Port, "", ""), "MODIFY %s %s")
}
