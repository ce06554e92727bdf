//go:build interop

package external_test

import (
	"database/sql"
	"encoding/hex"
	"fmt"
	"strings"
	"testing"

	"github.com/freshetdb/freshet/external/gateway"
	"github.com/freshetdb/freshet/internal/testkit/peer"
	"github.com/freshetdb/freshet/internal/testkit/sqltest"
	"github.com/freshetdb/freshet/internal/testkit/testserver"
)

const interopQueries = 750

func TestInteropPostgresWithAnotherCollation(t *testing.T) {
	oracle := sqltest.StartOracle(t)
	database := oracle.NewDatabase(t, "LOCALE_PROVIDER icu ICU_LOCALE 'en-US'")
	remote := loadAwkward(sqltest.Connect(t, oracle.URL(database)))
	remote.Expect("SELECT 'a' < 'B'", "t")
	remote.Exec("CREATE COLLATION caseless (PROVIDER = icu, LOCALE = 'und-u-ks-level2', DETERMINISTIC = false)",
		"ALTER TABLE awkward ALTER v TYPE varchar(20) COLLATE caseless")
	port := startGateway(t,
		gateway.Datasource{Name: "x", Type: "jdbc", User: "postgres", SQL: "SELECT * FROM awkward WHERE ${FILTER}",
			ConnectionString: fmt.Sprintf("jdbc:postgresql://127.0.0.1:%d/%s", oracle.Port, database)})
	db := loadAwkward(testserver.Start(t).Connect())
	db.Exec("CREATE EXTERNAL TABLE queried"+awkwardDefinition+datastreamEngine(port, "x", ""),
		"CREATE EXTERNAL TABLE direct"+postgresEngine(oracle.Port, database, "awkward", ""))
	compareWithLocal(t, db, interopQueries, "queried", "direct")
}

func TestInteropPostgresTypesAndFailures(t *testing.T) {
	oracle := sqltest.StartOracle(t)
	database := oracle.NewDatabase(t)
	remote, db := sqltest.Connect(t, oracle.URL(database)), testserver.Start(t).Connect()
	remote.Exec("CREATE TYPE mood AS ENUM ('sad')",
		`CREATE TABLE "Odd" AS SELECT 'sad'::mood AS m, inet '::1' AS ip, '{1,NULL}'::int[] AS list,
		'{"a": 1}'::jsonb AS doc, interval '1 mon 2 s' AS span, '\x00ff'::bytea AS raw, gen_random_uuid() AS u, 1.5::real AS r, time '24:00' AS clock`)
	db.Exec("CREATE EXTERNAL TABLE odd" + postgresEngine(oracle.Port, database, `public."Odd"`, ""))
	db.Expect("TABLE odd", remote.Exec(`TABLE "Odd"`))
	db.Expect("SELECT pg_typeof(ip) FROM odd WHERE m = 'sad' AND ip = '::1'", "text")
	checkEnums(t, db, remote, oracle.Port, database)
	checkSnapshots(t, db, remote, oracle.Port, database)

	remote.Exec("CREATE ROLE reader LOGIN", "GRANT SELECT ON b TO reader")
	db.Exec("CREATE EXTERNAL TABLE read_by_another" + postgresEngine(oracle.Port, database, "b", ", user = 'reader'"))
	before := db.Exec("BEGIN ISOLATION LEVEL REPEATABLE READ; TABLE b")
	remote.Exec("UPDATE b SET n = n + 1")
	db.Expect("TABLE read_by_another", before)
	db.Exec("COMMIT")
	remote.Exec("DROP OWNED BY reader", "DROP ROLE reader")

	checkPostgresFailures(t, db, remote, oracle.Port, database)
}

// startMariaDB runs the statements on a new server, and returns its JDBC URL and a connection.
func startMariaDB(t *testing.T, statements ...string) (string, *sql.DB) {
	server, err := peer.StartMariaDB()
	sqltest.Must(t, err)
	t.Cleanup(server.Stop)
	db, err := server.OpenMariaDB()
	sqltest.Must(t, err)
	t.Cleanup(func() { _ = db.Close() })
	db.SetMaxOpenConns(1)
	for _, statement := range statements {
		_, err := db.Exec(statement)
		sqltest.Must(t, err)
	}
	return fmt.Sprintf("jdbc:mysql://127.0.0.1:%d/test", server.Port), db
}

func TestInteropTheManual(t *testing.T) {
	statements := strings.Split(strings.TrimSpace(sqltest.ReadPage(t, manual).Block("sql mysql")), "\n")
	url, _ := startMariaDB(t, statements...)
	runManual(t, url)
}

func TestInteropMariaDBIgnoringCase(t *testing.T) {
	columns := awkwardList(func(column awkwardColumn) string { return column.mysqlType })
	url, _ := startMariaDB(t, "CREATE TABLE awkward"+columns,
		insertAwkward(func(text string) string { return "_utf8mb4 X'" + hex.EncodeToString([]byte(text)) + "'" }),
		"CREATE TABLE kinds (n bit(9), f double, raw blob) SELECT b'100000001' AS n, 0.1e0 + 0.2e0 AS f, X'00ff' AS raw")
	source := func(name, sql string) gateway.Datasource {
		return gateway.Datasource{Name: name, Type: "jdbc", User: "root", SQL: sql, ConnectionString: url}
	}
	port := startGateway(t, source("x", "SELECT * FROM awkward WHERE ${FILTER}"),
		source("endless", "SELECT seq FROM seq_1_to_1000000000000"),
		source("kinds", "SELECT * FROM kinds"), source("broken", "SELECT * FROM nothing"))
	db := loadAwkward(testserver.Start(t).Connect())
	db.Exec("CREATE EXTERNAL TABLE checked"+awkwardDefinition+datastreamEngine(port, "x", ""),
		"CREATE EXTERNAL TABLE trusted"+awkwardDefinition+datastreamEngine(port, "x", ", recheck = 'false'"),
		"CREATE EXTERNAL TABLE endless (seq bigint)"+datastreamEngine(port, "endless", ""),
		"CREATE EXTERNAL TABLE kinds (n int, f double, raw blob)"+datastreamEngine(port, "kinds", ""),
		"CREATE EXTERNAL TABLE broken (a int)"+datastreamEngine(port, "broken", ""))
	db.Expect("SELECT DISTINCT s FROM trusted WHERE s = 'a' ORDER BY s", "a")
	db.Expect("SELECT seq FROM endless LIMIT 2", "1;2")
	db.Expect("TABLE kinds", `257|0.30000000000000004|\x00ff`)
	db.Fails("TABLE broken", "HV000", "nothing")
	compareWithLocal(t, db, interopQueries, "checked", "trusted")
}
