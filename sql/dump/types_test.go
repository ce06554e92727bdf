package dump_test

import "testing"

func TestTypesAndTriggersLoadAndSurviveARestart(t *testing.T) {
	original, loaded := roundTrip(t, "testdata/types.sql")
	for _, query := range []string{
		"TABLE visits", "SELECT * FROM all_named()", "INSERT INTO places (name) VALUES ('pier') RETURNING *",
		"INSERT INTO visits VALUES (2)", "INSERT INTO named VALUES (3)", "TABLE notes", "TABLE desks", "TABLE mornings",
		"TABLE parcel_items", "TABLE parcels",
		"SELECT pg_get_triggerdef(oid), tgenabled, obj_description(oid, 'pg_trigger') FROM pg_trigger ORDER BY 1",
	} {
		loaded.Expect(query, original.Exec(query))
	}
	loaded.Fails("SELECT 100::ticket", "23514")
	loaded.Fails("SELECT ''::title", "23514")
}
