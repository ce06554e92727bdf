package external_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/freshetdb/freshet/internal/testkit/sqltest"
	"github.com/freshetdb/freshet/internal/testkit/testserver"
)

func postgresSchema(port int, database, options string) string {
	return fmt.Sprintf(" ENGINE = POSTGRES WITH (server = '127.0.0.1', port = '%d', database = '%s'%s)",
		port, database, options)
}

func TestASchemaFollowsItsServer(t *testing.T) {
	other := testserver.Start(t)
	remote := other.Connect()
	checkSchemas(testserver.Start(t).Connect(), func(statements ...string) { remote.Exec(statements...) },
		postgresSchema(other.Port(), "postgres", ""), "ALTER %s TYPE %s")
}

// checkSchemas takes the format of the server's clause that retypes a column.
func checkSchemas(db *sqltest.Conn, remote func(...string), engine, retype string) {
	remote("CREATE TABLE t (id int, price decimal(6, 2), old int, label int)", "INSERT INTO t VALUES (1, 2.5, 3, 4)",
		"CREATE VIEW v AS SELECT id FROM t", "CREATE TABLE doomed (n int)")
	db.Exec("CREATE EXTERNAL SCHEMA s"+engine, "CREATE EXTERNAL SCHEMA IF NOT EXISTS s"+engine,
		"CREATE VIEW prices AS SELECT id, price FROM s.t",
		"CREATE VIEW doubled AS SELECT price, price * 2 AS twice FROM prices",
		"CREATE VIEW olds AS SELECT old FROM s.t", "CREATE VIEW labels AS SELECT label + 1 FROM s.t",
		"CREATE TABLE s.mine (n int)")
	const tables = "SELECT table_name FROM information_schema.tables WHERE table_schema = 's' ORDER BY 1"
	db.Expect(tables, "doomed;mine;t;v")
	db.Expect("SELECT * FROM s.t JOIN s.v USING (id)", "1|2.50|3|4")
	db.Fails("CREATE EXTERNAL SCHEMA s"+engine, "42P06")

	remote("ALTER TABLE t "+fmt.Sprintf(retype, "price", "decimal(8, 4)"), "UPDATE t SET price = 2.5049",
		"ALTER TABLE t ADD extra int DEFAULT 9", "DROP TABLE doomed", "CREATE TABLE fresh (n int)")
	db.Expect("SELECT id FROM s.t", "1")
	for _, query := range []string{
		"TABLE prices", "SELECT id FROM s.t WHERE price = 2.5", "SELECT sum(price) FROM s.t",
	} {
		db.Fails(query, "55000", `"price"`, "numeric(8,4)", "REFRESH")
	}
	db.Exec("ALTER EXTERNAL SCHEMA s REFRESH")
	db.Expect(tables, "fresh;mine;t;v")
	db.Expect("TABLE s.t", "1|2.5049|3|4|9")
	db.Expect("CREATE TABLE kept AS TABLE doubled; TABLE kept", "2.5049|5.0098")

	remote("ALTER TABLE t DROP old")
	db.Fails("TABLE olds", "55000", "REFRESH")
	db.Fails("ALTER EXTERNAL TABLE s.t REFRESH", "2BP01")
	db.Exec("DROP VIEW olds")
	remote("ALTER TABLE t " + fmt.Sprintf(retype, "label", "varchar(5)"))
	db.Fails("ALTER EXTERNAL TABLE s.t REFRESH", "2BP01", `"labels"`)
	db.Exec("ALTER EXTERNAL TABLE s.t REFRESH CASCADE")
	db.Fails("TABLE labels", "42P01")
	db.Expect("SELECT label, twice FROM s.t, doubled", "4|5.0098")

	db.Exec("ALTER EXTERNAL SCHEMA s SET (user = 'stranger')")
	db.Fails("TABLE s.v", "28000")
	db.Fails("ALTER EXTERNAL SCHEMA s REFRESH", "28000", `external schema "s"`)
	db.Fails("DROP EXTERNAL SCHEMA s", "2BP01")
	db.Exec("DROP EXTERNAL SCHEMA s CASCADE", "ALTER EXTERNAL SCHEMA IF EXISTS s REFRESH")
}

func TestRefreshAddsAnEnumsLabels(t *testing.T) {
	other := testserver.Start(t)
	remote, db := other.Connect(), testserver.Start(t).Connect()
	remote.Exec("CREATE TYPE size AS ENUM ('s', 'l')", "CREATE TABLE t (size size)")
	db.Exec("CREATE EXTERNAL SCHEMA s"+postgresSchema(other.Port(), "postgres", ""),
		"CREATE VIEW small AS SELECT size FROM s.t WHERE size < 'l'")
	remote.Exec("ALTER TYPE size ADD VALUE 'm' BEFORE 'l'", "ALTER TYPE size ADD VALUE 'xl'",
		"INSERT INTO t VALUES ('xl'), ('m')")
	db.Exec("ALTER EXTERNAL SCHEMA s REFRESH")
	db.Expect("SELECT size, pg_typeof(size) FROM small", "m|s.size")
}

func TestSchemasAreGuarded(t *testing.T) {
	server := testserver.Start(t)
	db, engine := server.Connect(), postgresSchema(server.Port(), "postgres", "")
	db.Exec("CREATE TABLE t (n int)", "CREATE EXTERNAL SCHEMA s"+engine, "CREATE ROLE ann",
		"GRANT CREATE ON DATABASE postgres TO ann",
		"CREATE EXTERNAL TABLE streamed (n int)"+datastreamEngine(1, "x", ""))
	db.Fails("CREATE EXTERNAL SCHEMA x"+postgresSchema(server.Port(), "postgres", ", schema = 'none'"), "3F000")
	db.Fails("CREATE EXTERNAL SCHEMA x"+postgresSchema(1, "postgres", ", 'table' = 't'"), "22023", "unknown")
	db.Fails("CREATE EXTERNAL SCHEMA x ENGINE = MYSQL WITH (server = 'a', port = '1')", "22023", "'database'")
	db.Fails("CREATE EXTERNAL SCHEMA x"+datastreamEngine(1, "x", ""), "0A000")
	db.Fails("ALTER EXTERNAL TABLE streamed REFRESH", "0A000")
	db.Fails("ALTER EXTERNAL SCHEMA public REFRESH", "42809")
	db.Fails("ALTER EXTERNAL SCHEMA x REFRESH", "3F000")
	db.Exec("SET ROLE ann")
	db.Fails("CREATE EXTERNAL SCHEMA x"+engine, "42501")
	db.Fails("ALTER EXTERNAL SCHEMA s REFRESH", "42501")
	db.Fails("ALTER EXTERNAL SCHEMA s SET (port = '1')", "42501")
}

func TestADumpOfASchemaNeedsNoServer(t *testing.T) {
	const secret = "s3cr3t-word"
	other := testserver.Start(t)
	other.Connect().Exec("CREATE TABLE a (n int)", "CREATE TABLE b (n int)")
	db := testserver.Start(t).Connect()
	db.Exec("CREATE EXTERNAL SCHEMA s"+postgresSchema(other.Port(), "postgres", ", password = '"+secret+"'"),
		"ALTER EXTERNAL SCHEMA s SET (port = '1')")
	const dump = "SELECT string_agg(statement, ';' ORDER BY step) FROM freshet.dump WHERE statement LIKE '%EXTERNAL%'"
	script := db.Exec(dump)
	if strings.Contains(script, secret) || strings.Count(script, "FRESHET_PLACEHOLDER_POSTGRES_S_PASSWORD") != 3 {
		t.Errorf("want one placeholder throughout %s", script)
	}
	loaded := testserver.Start(t).Connect()
	loaded.Exec(script)
	loaded.Expect(dump, script)
}

func TestAnalyzeFetchesTheServersStatistics(t *testing.T) {
	other := testserver.Start(t)
	checkStatistics(t, testserver.Start(t).Connect(), other.Connect(), other.Port(), "postgres")
}

func checkStatistics(t *testing.T, db, remote *sqltest.Conn, port int, database string) {
	remote.Exec("CREATE SCHEMA far", "CREATE TABLE far.t AS SELECT n, n % 4 AS kind FROM generate_series(1, 400) n",
		"CREATE VIEW far.v AS SELECT n FROM far.t WHERE n <= 7", "ANALYZE far.t")
	db.Exec("CREATE EXTERNAL SCHEMA near"+postgresSchema(port, database, ", schema = 'far'"), "ANALYZE near.t, near.v")
	for query, rows := range map[string]int{
		"TABLE near.v": 7, "SELECT * FROM near.t WHERE kind = 1": 100, "SELECT * FROM near.t WHERE n = 1": 1,
		"SELECT kind FROM near.t GROUP BY kind": 4,
	} {
		if plan := db.Exec("EXPLAIN " + query); !strings.Contains(plan, fmt.Sprintf("rows=%d ", rows)) {
			t.Errorf("want %d rows in %s", rows, plan)
		}
	}
}
