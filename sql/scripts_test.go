package sql_test

import (
	"flag"
	"path/filepath"
	"testing"

	"github.com/freshetdb/freshet/internal/testkit/sqltest"
	"github.com/freshetdb/freshet/internal/testkit/testserver"
)

// TestScripts runs the scripts that testdata/README.md describes.
func TestScripts(t *testing.T) {
	for _, folder := range []string{"postgres", "freshet"} {
		t.Run(folder, func(t *testing.T) {
			if folder == "postgres" && flag.Lookup("rewrite").Value.String() == "true" {
				t.Fatal("this output comes from PostgreSQL: use `make expected`")
			}
			sqltest.EachScript(t, filepath.Join("testdata", folder), func(t *testing.T, path string) {
				for _, optimizer := range []string{"off", "on"} {
					t.Run("optimizer="+optimizer, func(t *testing.T) {
						sqltest.RunScript(t, path, testserver.Start(t).URL("postgres"),
							"SET freshet.optimizer = "+optimizer)
					})
				}
			})
		})
	}
}
