package streams_test

import (
	"fmt"
	"net/http"
	"testing"
)

const (
	trackVans = "TRACK_BY = 'van'"
	inZones   = "(SELECT van, x, name FROM ping JOIN zone ON x BETWEEN low AND high)"
)

// newYard is a world with zones that are ranges: a from 0 to 10, and b from 5 to 15.
func newYard(t *testing.T) *world {
	w := newWorld(t)
	w.Exec("CREATE TABLE zone (name text PRIMARY KEY, low int, high int, note text)",
		"INSERT INTO zone VALUES ('a', 0, 10), ('b', 5, 15)", "CREATE TABLE ping (van int, x int)")
	return w
}

func crossing(van, x int, zone, event string) string {
	return fmt.Sprintf(`{"van":%d,"x":%d,"name":%q,"event":%q}`, van, x, zone, event)
}

func TestTrackingPublishesLeavesAndThenEnters(t *testing.T) {
	w := newYard(t)
	w.watch(inZones, trackVans)
	w.Exec("INSERT INTO ping VALUES (1, 20), (1, 7), (2, 1), (1, 8), (2, 12), (1, 20)", "DELETE FROM ping",
		"UPDATE zone SET note = 'not read'", "INSERT INTO ping VALUES (2, 13)")
	w.Await(backlogOfS, "0")
	w.restart()
	w.Exec("UPDATE zone SET name = 'c' WHERE name = 'b'", "INSERT INTO ping VALUES (2, 14)",
		"DELETE FROM zone", "INSERT INTO ping VALUES (2, 15), (2, 15)")
	w.hook.Await(crossing(1, 7, "a", "enter"), crossing(1, 7, "b", "enter"), crossing(2, 1, "a", "enter"),
		crossing(2, 12, "a", "leave"), crossing(2, 12, "b", "enter"),
		crossing(1, 20, "a", "leave"), crossing(1, 20, "b", "leave"),
		crossing(2, 14, "b", "leave"), crossing(2, 14, "c", "enter"), crossing(2, 15, "c", "leave"))
}

func TestTrackingRemembersThroughMigrations(t *testing.T) {
	w := newYard(t)
	w.watch(inZones, trackVans)
	w.hook.Respond(http.StatusServiceUnavailable)
	w.Exec("INSERT INTO ping VALUES (1, 1)")
	w.Await(failingS, "t")
	w.Exec("ALTER TABLE ping RENAME van TO vehicle", "ALTER TABLE ping ALTER vehicle TYPE bigint",
		"ALTER TABLE zone RENAME TO area", "INSERT INTO ping VALUES (1, 2), (2, 2)")
	w.Fails("ALTER TABLE ping DROP vehicle", "2BP01")
	w.restart()
	w.hook.Respond(http.StatusOK)
	w.Await(backlogOfS, "0")
	w.Exec("CREATE OR REPLACE"+w.Exec("SHOW STREAM s")[len("CREATE"):], "INSERT INTO ping VALUES (1, 3)",
		"CREATE OR REPLACE STREAM s ON (SELECT name, high FROM ping JOIN area ON x BETWEEN low AND high)"+
			w.to("TRACK_BY = 'vehicle'"), "INSERT INTO ping VALUES (1, 4), (1, 20)")
	w.hook.Await(crossing(1, 1, "a", "enter"), crossing(2, 2, "a", "enter"), `{"name":"a","high":10,"event":"leave"}`)
}

func TestTrackingStopsAtARowThatFails(t *testing.T) {
	w := newYard(t)
	w.Exec("INSERT INTO ping VALUES (1, 1)")
	w.watch("(SELECT van, x / x * x AS x, name FROM ping JOIN zone ON x BETWEEN low AND high)", trackVans,
		"INITIAL_SCAN = 'true'")
	w.Exec("INSERT INTO ping VALUES (2, 2), (3, 0), (4, 4)")
	w.lastError(t, "division by zero")
	w.hook.Await(crossing(1, 1, "a", "enter"), crossing(2, 2, "a", "enter"))
	w.Expect(backlogOfS, "2")
	w.Exec("ALTER STREAM s SKIP")
	w.Await("SELECT backlog, consecutive_failures, delivered FROM freshet.streams", "0|0|3")
	w.Exec("ALTER STREAM s SUSPEND", "INSERT INTO ping VALUES (5, 1)", "ALTER STREAM s SKIP ALL",
		"INSERT INTO ping VALUES (5, 2)", "DROP TABLE ping", "ALTER STREAM s RESUME")
	w.hook.Await(crossing(1, 1, "a", "enter"), crossing(2, 2, "a", "enter"), crossing(4, 4, "a", "enter"),
		crossing(5, 2, "a", "enter"))
	w.Await(statusOfS, "")
}

func TestTrackingKeysKafkaByTheVehicle(t *testing.T) {
	w, b := newYard(t), newBroker(t, 1)
	w.Exec("CREATE STREAM s ON (SELECT x FROM ping LEFT SEMI JOIN zone ON x BETWEEN low AND high)"+
		b.to(trackVans, debezium), "INSERT INTO ping VALUES (7, 1), (7, 12), (7, 20)")
	b.awaitKeyed(`{"van":7} c`, `{"van":7} c`)
}

func TestTrackingIsChecked(t *testing.T) {
	w := newYard(t)
	for _, c := range []struct{ on, option, code string }{
		{"ping", trackVans, "22023"},
		{"(SELECT van FROM ping JOIN zone ON true GROUP BY 1)", trackVans, "22023"},
		{inZones, "TRACK_BY = 'name'", "42703"},
		{inZones, "TRACK_BY = 'van, van'", "22023"},
		{inZones, trackVans + ", KEY = 'van'", "22023"},
		{inZones, trackVans + ", EVENT = 'delete'", "22023"},
		{"(SELECT name AS event FROM ping, zone)", trackVans, "42701"},
	} {
		w.Fails("CREATE STREAM s ON "+c.on+w.to(c.option), c.code)
	}
}
