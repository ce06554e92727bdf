package dump_test

import (
	"os"
	"testing"

	"github.com/freshetdb/freshet/internal/testkit/sqltest"
	"github.com/freshetdb/freshet/internal/testkit/testserver"
)

func TestFunctionsLoadWithAllThatCallsThem(t *testing.T) {
	fixture, err := os.ReadFile("testdata/functions.sql")
	sqltest.Must(t, err)
	source, target := testserver.Start(t), testserver.Start(t)
	original := source.Connect()
	load(t, original, string(fixture))
	script := scriptOf(t, source)
	load(t, target.Connect(), script)
	expectSameLines(t, script, scriptOf(t, target))

	loaded := target.Connect()
	for _, query := range []string{
		"TABLE t", "TABLE v", "TABLE kept", "TABLE other.app.far", "TABLE summary", "CALL book(3, NULL)",
		"INSERT INTO t (n, word) VALUES (4, 'D') RETURNING *",
		`SELECT pg_get_functiondef(oid), proowner::regrole, proacl, obj_description(oid, 'pg_proc') FROM pg_proc
		 WHERE prolang <> 12 ORDER BY proname, pronargs`,
	} {
		loaded.Expect(query, original.Exec(query))
	}
	loaded.Await("TABLE live", "32")
	loaded.Await("TABLE large_ones", "4")
	loaded.Fails("INSERT INTO t (n, word) VALUES (5, 'a')", "23505", "by_lower")
	loaded.Fails("INSERT INTO t (n) VALUES (13)", "23505", "by_quoted")
	loaded.Fails("INSERT INTO t (n) VALUES (0)", "23514")
}
