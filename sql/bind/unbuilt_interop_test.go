//go:build interop

package bind_test

import (
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/freshetdb/freshet/internal/testkit/sqltest"
)

// The list of PostgreSQL's built-in objects must be what its catalogs hold. -rewrite makes it so.
func TestInteropPostgresBuiltIns(t *testing.T) {
	const path = "postgres_builtins.txt"
	query, err := os.ReadFile("testdata/postgres_builtins.sql")
	sqltest.Must(t, err)
	oracle := sqltest.StartOracle(t)
	rows := sqltest.Connect(t, oracle.URL(oracle.NewDatabase(t))).Exec(string(query))
	want := strings.ReplaceAll(rows, ";", "\n") + "\n"
	if flag.Lookup("rewrite").Value.String() == "true" {
		sqltest.Must(t, os.WriteFile(path, []byte(want), 0o600))
	}
	listed, err := os.ReadFile(path)
	sqltest.Must(t, err)
	if string(listed) != want {
		t.Errorf("%s differs from PostgreSQL's catalogs: run this test with -rewrite", path)
	}
}
