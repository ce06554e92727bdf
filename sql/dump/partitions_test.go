package dump_test

import (
	"os"
	"testing"

	"github.com/freshetdb/freshet/internal/testkit/sqltest"
	"github.com/freshetdb/freshet/internal/testkit/testserver"
)

func TestPartitionsLoadAndSurviveARestart(t *testing.T) {
	fixture, err := os.ReadFile("testdata/partitions.sql")
	sqltest.Must(t, err)
	source, target := testserver.Start(t), testserver.Start(t)
	load(t, source.Connect(), string(fixture))
	source.Connect().Exec("CREATE MATERIALIZED VIEW total REFRESH ON CHANGE AS SELECT sum(size) FROM notes")
	original := source.Restart()
	script := scriptOf(t, source)
	load(t, target.Connect(), script)
	expectSameLines(t, script, scriptOf(t, target))

	loaded := target.Connect()
	for _, query := range []string{
		"INSERT INTO notes (day) VALUES ('2001-01-01'), ('2025-01-01') RETURNING *", "DELETE FROM owners",
		"SELECT tableoid::regclass, * FROM notes ORDER BY id", "SELECT tableoid::regclass, * FROM moods ORDER BY name",
		"SELECT inhrelid::regclass::text, inhparent::regclass FROM pg_inherits ORDER BY 1",
		"SELECT conrelid::regclass::text, conname, pg_get_constraintdef(oid) FROM pg_constraint ORDER BY 1, 2",
		"SELECT relreplident, indisclustered FROM pg_class c JOIN pg_index ON c.oid = indrelid ORDER BY 1, 2",
	} {
		loaded.Expect(query, original.Exec(query))
	}
	loaded.Await("TABLE total", "14")
	loaded.Fails("DELETE FROM notes", "23503")
}
