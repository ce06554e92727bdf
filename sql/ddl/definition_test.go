package ddl_test

import (
	"fmt"
	"testing"

	"github.com/freshetdb/freshet/internal/testkit/testserver"
)

func TestAPrintedViewMeansTheSameWhateverHasChangedSince(t *testing.T) {
	queries := []string{
		`SELECT date '01/02/2024', interval '-1 2:00:00', '01/02/2024 10:00'::timestamptz, '{01/02/2024}'::date[]`,
		`SELECT 'sad'::mood, '{sad,glad}'::_mood, 'a'::regclass::text, 'mood'::regtype::text AS t`,
		`SELECT round(id), twice(id), '1'::int8 FROM a`,
		`SELECT a::text, row_to_json(a.*)::text AS j, ROW(b.*)::text AS r FROM a, b`,
		`SELECT public.a.id, count(public.a.*), a.tableoid > 0 AS o FROM a GROUP BY 1, 3`,
		`SELECT * FROM a NATURAL JOIN b`,
		`SELECT * FROM a NATURAL LEFT JOIN (SELECT 3 AS z) s`,
		`WITH renamed AS (SELECT 7 AS id) SELECT id FROM a`,
		`SELECT (SELECT a.x + renamed.y FROM b renamed) FROM a`,
	}
	db := testserver.Start(t).Connect()
	db.Exec(
		`CREATE TYPE mood AS ENUM ('sad', 'glad')`,
		`CREATE FUNCTION twice(n int) RETURNS int RETURN 2 * n`,
		`CREATE TABLE a AS SELECT -1 AS id, 10 AS x`,
		`CREATE TABLE b AS SELECT -1 AS id, 20 AS y`,
		`SET datestyle = 'SQL, DMY'`, `SET intervalstyle = sql_standard`, `SET timezone = 'Asia/Kolkata'`,
	)
	for i, query := range queries {
		db.Exec(fmt.Sprintf(`CREATE VIEW v%d (first) AS %s`, i, query))
	}
	db.Exec(
		`ALTER TABLE a RENAME TO renamed`, `ALTER TABLE b ADD x int DEFAULT 0`,
		`ALTER TYPE mood RENAME VALUE 'sad' TO 'blue'`, `ALTER TYPE mood RENAME TO humour`,
		`ALTER FUNCTION twice RENAME TO abs`, `CREATE FUNCTION round(int) RETURNS int RETURN 0`,
		`CREATE TYPE public.int8 AS ENUM ()`, `SET search_path = public, pg_catalog`,
	)
	var printed []string
	for i := range queries {
		printed = append(printed, db.Exec(fmt.Sprintf(`SELECT pg_get_viewdef('v%d')`, i)))
	}
	db.Exec(`SET datestyle = 'ISO, YMD'`, `RESET intervalstyle`, `SET timezone = 'America/Lima'`)
	for i, query := range printed {
		db.Expect(query, db.Exec(fmt.Sprintf(`SELECT * FROM v%d`, i)))
	}
}

func TestAPrintedViewHasItsDefaults(t *testing.T) {
	db := testserver.Start(t).Connect()
	db.Exec(`CREATE TABLE t (n int)`, `CREATE VIEW v AS SELECT * FROM t`, `ALTER VIEW v ALTER n SET DEFAULT 4 + 5`)
	script := db.Exec(`SHOW CREATE TABLE v`)[len("v|"):]
	db.Exec(`DROP VIEW v`, script)
	db.Expect(`INSERT INTO v DEFAULT VALUES RETURNING n`, "9")
}

func TestCascadeIsOfferedOnlyWhereItCanBeWritten(t *testing.T) {
	db := testserver.Start(t).Connect()
	db.Exec(`CREATE DATABASE other`, `CREATE TABLE other.t (n int)`, `CREATE VIEW v AS SELECT * FROM other.t`)
	db.Fails(`DROP TABLE other.t`, "2BP01", "Use DROP ... CASCADE")
	db.Fails(`CREATE OR REPLACE TABLE other.t (n int)`, "2BP01", "Drop or change those objects first")
	db.Fails(`DROP DATABASE other`, "2BP01", "Drop the objects in other databases first")
}
