package dump_test

import (
	"os"
	"testing"

	"github.com/freshetdb/freshet/internal/testkit/sqltest"
	"github.com/freshetdb/freshet/internal/testkit/testserver"
)

func TestIndexesLoadAsTheyWereDeclared(t *testing.T) {
	fixture, err := os.ReadFile("testdata/indexes.sql")
	sqltest.Must(t, err)
	source, target := testserver.Start(t), testserver.Start(t)
	load(t, source.Connect(), string(fixture))
	original := source.Restart()
	script := scriptOf(t, source)
	load(t, target.Connect(), script)
	expectSameLines(t, script, scriptOf(t, target))

	loaded := target.Connect()
	const definitions = "SELECT indexdef FROM pg_indexes WHERE tablename = 'stays' ORDER BY 1"
	loaded.Expect(definitions, original.Exec(definitions))
	loaded.Expect("SELECT words FROM stays WHERE guest ILIKE '%NIKA'", "'bett':2 'zwei':1")
	loaded.Fails("INSERT INTO stays (room, nights) VALUES (1, '[2030-01-04,)')", "23P01")
}
