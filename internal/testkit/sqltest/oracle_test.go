//go:build interop

package sqltest

import "testing"

// The scripts that Freshet is held to must say what PostgreSQL says. `make expected` runs this
// test with -rewrite.
func TestInteropOracle(t *testing.T) {
	oracle := StartOracle(t)
	EachScript(t, "../../../sql/testdata/postgres", func(t *testing.T, path string) {
		RunScript(t, path, oracle.URL(oracle.NewDatabase(t)))
	})
}
