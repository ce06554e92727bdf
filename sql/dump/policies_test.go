package dump_test

import (
	"os"
	"testing"

	"github.com/freshetdb/freshet/internal/testkit/sqltest"
	"github.com/freshetdb/freshet/internal/testkit/testserver"
)

func TestPoliciesAndColumnGrantsHoldAfterALoad(t *testing.T) {
	fixture, err := os.ReadFile("testdata/policies.sql")
	sqltest.Must(t, err)
	source, target := testserver.Start(t), testserver.Start(t)
	original := source.Connect()
	load(t, original, string(fixture))
	original.Await("SELECT count(*) FROM freshet.streams WHERE backlog = 0", "1")
	script := scriptOf(t, source)
	load(t, target.Connect(), script)
	expectSameLines(t, script, scriptOf(t, target))

	loaded := target.Connect()
	for _, query := range []string{
		"TABLE pg_policies", "SHOW CREATE TABLE papers", "SHOW CREATE TABLE mine",
		"SELECT attacl FROM pg_attribute WHERE attrelid = 'papers'::regclass",
	} {
		loaded.Expect(query, original.Exec(query))
	}
	loaded.Expect("TABLE kept", "1")
	loaded.Exec("INSERT INTO papers VALUES (4, 2, 'd'), (5, 1, 'e')")
	loaded.Await("SELECT id FROM kept ORDER BY 1", "1;5")
	loaded.Await("SELECT id FROM seen WHERE id > 3", "5")
}
