package dump_test

import "testing"

func TestExtensionsAndCollationsLoadAndSurviveARestart(t *testing.T) {
	original, loaded := roundTrip(t, "testdata/extensions.sql")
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
