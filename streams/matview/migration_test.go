package matview_test

import (
	"testing"

	"github.com/freshetdb/freshet/internal/testkit/sqltest"
	"github.com/freshetdb/freshet/internal/testkit/streamtest"
	"github.com/freshetdb/freshet/internal/testkit/testserver"
)

const replace = "CREATE OR REPLACE MATERIALIZED VIEW v REFRESH ON CHANGE AS "

func start(t *testing.T) (*testserver.Server, *sqltest.Conn) {
	server := testserver.Start(t)
	db := server.Connect()
	db.Exec("CREATE TABLE t (id int PRIMARY KEY, name text)", "INSERT INTO t VALUES (1, 'a'), (2, 'b'), (3, 'c')")
	return server, db
}

func expectFresh(db *sqltest.Conn, query, want string) {
	db.Exec("SELECT freshet.wait_for('v')")
	db.Expect(query, want)
}

func TestAReplacedViewKeepsWhatStillFits(t *testing.T) {
	server, db := start(t)
	hook := streamtest.NewWebhook(t)
	db.Exec(replace+"SELECT id FROM t WHERE id > 2", "CREATE UNIQUE INDEX by_id ON v (id)", "CREATE ROLE reader LOGIN",
		"GRANT SELECT ON v TO reader", "CREATE VIEW above AS SELECT max(id) FROM v",
		"CREATE STREAM s ON v WITH OPTIONS (DESTINATION = '"+hook.URL+"')")
	reader := server.ConnectAs("reader")

	db.Exec("BEGIN", replace+"SELECT id FROM t WHERE id > 1")
	reader.Expect("TABLE v", "3")
	db.Exec("COMMIT", "INSERT INTO t VALUES (4, 'd')")
	hook.Await(`{"id":2}`, `{"id":4}`)

	db.Exec("DROP STREAM s", replace+"SELECT id, name FROM t WHERE id < 3")
	reader.Expect("TABLE v ORDER BY 1", "1|a;2|b")
	db.Fails(replace+"SELECT name FROM t", "2BP01")
	db.Fails(replace+"SELECT max AS id FROM above", "42P17")
	db.Fails(replace+"SELECT 1 AS id FROM t", "23505")

	db.Exec("DROP VIEW above", "CREATE INDEX by_name ON v (upper(name))", replace+"SELECT length(name), id FROM t",
		"DELETE FROM t WHERE id = 1")
	expectFresh(db, "SELECT * FROM v WHERE id IN (1, 2)", "1|2")
	db.Expect("SELECT indexname FROM pg_indexes WHERE tablename = 'v'", "by_id")
}

func TestAlterChangesTheMode(t *testing.T) {
	server, db := start(t)
	db.Exec("CREATE MATERIALIZED VIEW v AS SELECT name FROM t", "CREATE INDEX ON v (name)", "DELETE FROM t WHERE id = 1",
		"ALTER MATERIALIZED VIEW v REFRESH ON CHANGE")
	expectFresh(db, "SELECT * FROM v WHERE name > '' ORDER BY 1", "b;c")
	for _, mode := range []string{"EVERY 1 DAY", "OFF"} {
		db.Exec("ALTER MATERIALIZED VIEW v REFRESH "+mode, "DELETE FROM t")
		db.Expect("SELECT starts_with(refresh, '"+mode+"'), maintenance FROM freshet.materialized_views", "t|recomputed")
	}
	db.Expect("SELECT count(*) FROM v", "2")
	db.Exec("ALTER MATERIALIZED VIEW IF EXISTS none REFRESH OFF", "CREATE ROLE other LOGIN")
	db.Fails("ALTER MATERIALIZED VIEW t REFRESH OFF", "42809")
	server.ConnectAs("other").Fails("ALTER MATERIALIZED VIEW v REFRESH ON CHANGE", "42501")
}

func TestAViewFollowsWhatItsQueryComesToMean(t *testing.T) {
	server, db := start(t)
	const function = "CREATE OR REPLACE FUNCTION f(n int) RETURNS int IMMUTABLE RETURN "
	db.Exec("CREATE TYPE mood AS ENUM ('sad', 'glad')", "ALTER TABLE t ADD feeling mood DEFAULT 'sad'", function+"n",
		"CREATE VIEW below AS SELECT id, feeling FROM t",
		replace+"SELECT feeling::text, sum(f(id)) FROM below GROUP BY 1")
	for _, step := range [][2]string{
		{function + "n * 10", "sad|60"},
		{"ALTER TYPE mood RENAME VALUE 'sad' TO 'blue'; DELETE FROM t WHERE id = 1", "blue|50"},
		{"CREATE OR REPLACE VIEW below AS SELECT id + 1 AS id, feeling FROM t", "blue|70"},
		{"ALTER TYPE mood ADD VALUE 'calm'", "blue|70"},
		{"UPDATE t SET feeling = 'calm' WHERE id = 2", "blue|40;calm|30"},
		{"ALTER TABLE t DROP CONSTRAINT t_pkey, ALTER name TYPE int USING 0; DELETE FROM t WHERE id = 2", "blue|40"},
		{"TRUNCATE t; INSERT INTO t VALUES (0); " + function + "n + 1", "blue|2"},
		{"ALTER TABLE t RENAME id TO key; INSERT INTO t VALUES (1)", "blue|5"},
	} {
		db.Exec(step[0])
		expectFresh(db, "TABLE v ORDER BY 1", step[1])
		db = server.Restart()
	}
}

func TestAViewFollowsWhatItsFunctionsRead(t *testing.T) {
	_, db := start(t)
	const inner = "CREATE OR REPLACE FUNCTION step() RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN "
	db.Exec("CREATE TABLE u (id int)", inner+"1; END'",
		"CREATE FUNCTION after(n int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN n + step(); END'",
		"CREATE FUNCTION above(n int) RETURNS SETOF int STABLE LANGUAGE sql AS 'SELECT id FROM u WHERE id > n'",
		replace+"SELECT after(id), (SELECT sum(n) FROM above(id) n) FROM t WHERE id = 1",
		"INSERT INTO u VALUES (1), (1), (5)")
	expectFresh(db, "TABLE v", "2|5")
	db.Exec(inner + "10; END'")
	expectFresh(db, "TABLE v", "11|5")
}

func TestWhatCannotBeKeptIsRefused(t *testing.T) {
	_, db := start(t)
	db.Fails(replace+"SELECT random() FROM t", "42P17", "random")
	db.Exec("CREATE FUNCTION hidden() RETURNS int STABLE LANGUAGE plpgsql AS 'BEGIN RETURN (SELECT max(id) FROM t); END'")
	db.Fails(replace+"SELECT hidden()", "42P17", "may read tables")
	db.Fails(replace+"SELECT relname FROM pg_class", "0A000")
	db.Exec("CREATE MATERIALIZED VIEW lottery REFRESH EVERY 1 HOUR AS SELECT random() FROM t",
		"CREATE FUNCTION f() RETURNS float8 IMMUTABLE RETURN 1", replace+"SELECT f() FROM t")
	db.Fails("CREATE OR REPLACE FUNCTION f() RETURNS float8 VOLATILE RETURN random()", "42P17")
}
