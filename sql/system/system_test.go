package system_test

import (
	_ "embed"
	"fmt"
	"strings"
	"testing"

	"github.com/freshetdb/freshet/internal/testkit/testserver"
)

// A row that names a column which its relation lacks shows only when that row is made.
func TestEveryRelationCanBeRead(t *testing.T) {
	db := testserver.Start(t).Connect()
	db.Exec(shop, "ANALYZE", "ALTER ROLE postgres SET work_mem = '8MB'",
		"ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO PUBLIC")
	names := db.Exec(`SELECT string_agg(oid::regclass::text, ' ') FROM pg_class
		WHERE relnamespace IN ('pg_catalog'::regnamespace, 'information_schema'::regnamespace)`)
	if !strings.Contains(names, "information_schema.columns") {
		t.Fatalf("pg_class lists only %s", names)
	}
	for name := range strings.FieldsSeq(names) {
		db.Exec("SELECT * FROM " + name)
	}
}

func TestKeptRowsFollowDDL(t *testing.T) {
	server := testserver.Start(t)
	db := server.Connect()
	for step, ddl := range []string{
		`CREATE SCHEMA s; CREATE TYPE mood AS ENUM ('ok'); CREATE TABLE a (id serial PRIMARY KEY, m mood DEFAULT 'ok');
		CREATE TABLE b (a int REFERENCES a); CREATE INDEX ON b (abs(a)); CREATE VIEW v AS SELECT m FROM a JOIN b ON a = id`,
		"ALTER TABLE a RENAME id TO key",
		"ALTER TABLE a SET SCHEMA s",
		"ALTER SCHEMA s RENAME TO t",
		"ALTER TYPE mood RENAME TO temper",
		"ALTER SEQUENCE t.a_id_seq RENAME TO counter",
		"CREATE ROLE clerk; ALTER TABLE b OWNER TO clerk",
		"ALTER ROLE clerk RENAME TO teller",
		"INSERT INTO t.a DEFAULT VALUES; ANALYZE t.a",
		"DROP TABLE b CASCADE",
	} {
		db.Exec(ddl)
		// Rows are kept by time zone, so this session's are all made anew.
		fresh := server.Connect()
		fresh.Exec(fmt.Sprintf("SET TIME ZONE %d", step+1))
		for name := range strings.FieldsSeq(
			`pg_class pg_attribute pg_attrdef pg_constraint pg_indexes pg_views pg_tables
			information_schema.columns information_schema.referential_constraints information_schema.table_privileges`) {
			db.Expect("TABLE "+name, fresh.Exec("TABLE "+name))
		}
	}
}

func TestFunctionsAndTheirCallersSurviveARestart(t *testing.T) {
	server := testserver.Start(t)
	server.Connect().Exec(shop)
	db := server.Restart()
	db.Expect("SELECT gross FROM by_key WHERE name = 'Ada'", "15.000")
	db.Fails("DROP FUNCTION shop.tax(numeric, numeric)", "2BP01")
	db.Fails("ALTER TABLE shop.people DROP CONSTRAINT people_pkey", "2BP01")
}

//go:embed testdata/shop.sql
var shop string
