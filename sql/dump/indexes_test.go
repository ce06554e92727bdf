package dump_test

import "testing"

func TestIndexesLoadAsTheyWereDeclared(t *testing.T) {
	original, loaded := roundTrip(t, "testdata/indexes.sql")
	const definitions = "SELECT indexdef FROM pg_indexes WHERE tablename = 'stays' ORDER BY 1"
	loaded.Expect(definitions, original.Exec(definitions))
	loaded.Expect("SELECT words FROM stays WHERE guest ILIKE '%NIKA'", "'bett':2 'zwei':1")
	loaded.Fails("INSERT INTO stays (room, nights) VALUES (1, '[2030-01-04,)')", "23P01")
}
