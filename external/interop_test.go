//go:build interop

package external_test

import (
	"fmt"
	"testing"

	"github.com/freshetdb/freshet/external/gateway"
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
		`CREATE TABLE "Odd" AS SELECT 'sad'::mood AS m, circle '<(0,0),1>' AS ring, '{1,NULL}'::int[] AS list,
		'{"a": 1}'::jsonb AS doc, interval '1 mon 2 s' AS span, '\x00ff'::bytea AS raw, gen_random_uuid() AS u,
		1.5::real AS r, time '24:00' AS clock, name 'n' AS called, timetz '10:00+02' AS zoned, inet '::1' AS ip,
		B'101' AS bits, money '-1234.5' AS price, tstzrange('2024-01-02 03:04Z', NULL) AS period`)
	db.Exec("CREATE EXTERNAL TABLE odd" + postgresEngine(oracle.Port, database, `public."Odd"`, ""))
	db.Expect("TABLE odd", remote.Exec(`TABLE "Odd"`))
	db.Expect("SELECT pg_typeof(ring) FROM odd WHERE m = 'sad' AND ring = '<(0,0),1>'", "text")
	const typed = "SELECT zoned::time, ip << '::/0', bits & B'110', price * 2, lower(period) FROM "
	db.Expect(typed+"odd WHERE ip = '::1'", remote.Exec(typed+`"Odd"`))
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

func TestInteropPostgresSchemas(t *testing.T) {
	oracle := sqltest.StartOracle(t)
	database := oracle.NewDatabase(t)
	remote, db := sqltest.Connect(t, oracle.URL(database)), testserver.Start(t).Connect()
	checkSchemas(db, func(statements ...string) { remote.Exec(statements...) },
		postgresSchema(oracle.Port, database, ""), "ALTER %s TYPE %s")
	checkStatistics(t, db, remote, oracle.Port, database)
}

func TestInteropPostgresUsesItsIndexes(t *testing.T) {
	oracle := sqltest.StartOracle(t)
	database := oracle.NewDatabase(t, "LOCALE_PROVIDER icu ICU_LOCALE 'en-US'")
	remote, db := sqltest.Connect(t, oracle.URL(database)), testserver.Start(t).Connect()
	remote.Exec("CREATE TYPE size AS ENUM ('s', 'm')",
		`CREATE TABLE t (id int PRIMARY KEY, s text UNIQUE, v varchar(9) UNIQUE, c char(5) UNIQUE,
		n numeric(8, 2) UNIQUE, size size)`,
		"CREATE INDEX ON t (size)",
		"INSERT INTO t SELECT g, g, g, g, g, CASE g WHEN 5 THEN size 's' ELSE 'm' END FROM generate_series(1, 20000) g",
		"ANALYZE t", "SELECT pg_stat_force_next_flush()")
	const scans = "SELECT seq_scan FROM pg_stat_user_tables WHERE relname = 't'"
	before := remote.Exec(scans)
	db.Exec("CREATE EXTERNAL TABLE t" + postgresEngine(oracle.Port, database, "t", ""))
	for _, condition := range []string{
		"s = '5'", "v IN ('5', 'x')", "c = '5'", "n BETWEEN 4.5 AND 5.5", "size = 's'", "id = 5::bigint",
		"s IN (SELECT v FROM t WHERE id = 5)", "EXISTS (SELECT FROM t u WHERE u.id = t.id AND u.s = '5')",
	} {
		expectReceived(t, db, "SELECT id FROM t WHERE "+condition, "5", "1")
	}
	const ours = " FROM pg_stat_activity WHERE application_name = 'freshet' AND datname = current_database()"
	remote.Exec("SELECT pg_terminate_backend(pid, 60000)" + ours)
	remote.Expect(scans, before)
}

func TestInteropTheManual(t *testing.T) {
	remote := sqltest.StartMySQL(t, "MariaDB")
	remote.Exec(sqltest.ReadPage(t, manual).Block("sql mysql"))
	runManual(t, fmt.Sprintf("jdbc:mysql://127.0.0.1:%d/test", remote.Port))
}
