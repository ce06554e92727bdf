package system_test

import (
	_ "embed"
	"strings"
	"testing"

	"github.com/freshetdb/freshet/internal/testserver"
)

// A row that names a column which its relation lacks shows only when that row is made.
func TestEveryRelationCanBeRead(t *testing.T) {
	db := testserver.Start(t).Connect()
	db.Exec(shop, "ANALYZE", "ALTER ROLE postgres SET work_mem = '8MB'", "ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO PUBLIC")
	names := db.Exec(`SELECT string_agg(oid::regclass::text, ' ') FROM pg_class
		WHERE relnamespace IN ('pg_catalog'::regnamespace, 'information_schema'::regnamespace)`)
	if !strings.Contains(names, "information_schema.columns") {
		t.Fatalf("pg_class lists only %s", names)
	}
	for name := range strings.FieldsSeq(names) {
		db.Exec("SELECT * FROM " + name)
	}
}

func TestFunctionsAndTheirCallersSurviveARestart(t *testing.T) {
	server := testserver.Start(t)
	server.Connect().Exec(shop)
	db := server.Restart()
	db.Expect("SELECT gross FROM by_key WHERE name = 'Ada'", "15.000")
	db.Fails("DROP FUNCTION shop.tax", "2BP01")
	db.Fails("ALTER TABLE shop.people DROP CONSTRAINT people_pkey", "2BP01")
}

//go:embed testdata/shop.sql
var shop string
