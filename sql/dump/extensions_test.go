package dump_test

import (
	"os"
	"testing"

	"github.com/freshetdb/freshet/internal/testkit/sqltest"
	"github.com/freshetdb/freshet/internal/testkit/testserver"
)

func TestExtensionsAndCollationsLoadAndSurviveARestart(t *testing.T) {
	fixture, err := os.ReadFile("testdata/extensions.sql")
	sqltest.Must(t, err)
	source, target := testserver.Start(t), testserver.Start(t)
	load(t, source.Connect(), string(fixture))
	original := source.Restart()
	script := scriptOf(t, source)
	load(t, target.Connect(), script)
	expectSameLines(t, script, scriptOf(t, target))

	loaded := target.Connect()
	for _, query := range []string{
		"TABLE early", "TABLE top", "SELECT datname, datcollate, upper('é') FROM pg_database ORDER BY 1",
		"SELECT extname, extnamespace::regnamespace FROM pg_extension ORDER BY 1",
	} {
		loaded.Expect(query, original.Exec(query))
	}
	loaded.Fails("INSERT INTO shelves VALUES ('TOP')", "23505")
	loaded.Fails("INSERT INTO people (mail) VALUES ('ANN')", "23505")
	loaded.Fails("INSERT INTO people (mail) VALUES ('root')", "23514")
}
