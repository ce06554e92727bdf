package server

import (
	"context"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

// expectNotifications waits, without sending anything, for exactly these payloads to come next.
func expectNotifications(t *testing.T, listener *pgx.Conn, payloads ...string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for _, want := range payloads {
		got, err := listener.WaitForNotification(ctx)
		must(t, err)
		if got.Payload != want {
			t.Fatalf("the next notification is %q, and should be %q", got.Payload, want)
		}
	}
}

func TestAnIdleListenerHearsOfCommits(t *testing.T) {
	s := startServer(t, Flags{})
	listener, early, late := connect(t, s, "LISTEN news"), connect(t, s), connect(t, s)
	must(t, runSQL(t, early, "BEGIN; NOTIFY news, 'second'; NOTIFY other, 'unheard'; NOTIFY news, 'second'"))
	must(t, runSQL(t, early, "SAVEPOINT s; NOTIFY news, 'undone'; ROLLBACK TO s; NOTIFY news, 'third'"))
	must(t, runSQL(t, late, "BEGIN; NOTIFY news, 'undone'; ROLLBACK; NOTIFY news, 'first'"))
	must(t, runSQL(t, early, "COMMIT"))
	expectNotifications(t, listener, "first", "second", "third")

	must(t, runSQL(t, listener, "BEGIN"))
	must(t, runSQL(t, late, "NOTIFY news, 'held'"))
	await(t, late, "SELECT pg_notification_queue_usage() > 0")
	must(t, runSQL(t, listener, "NOTIFY news, 'own'; COMMIT"))
	expectNotifications(t, listener, "held", "own")
	must(t, listener.Close(t.Context()))
	await(t, late, "SELECT pg_notification_queue_usage() = 0")
}

func TestADeferredTriggerNotifies(t *testing.T) {
	s := startServer(t, Flags{})
	listener := connect(t, s, "LISTEN rows", "CREATE TABLE t (n int)", `CREATE FUNCTION announce() RETURNS trigger
		LANGUAGE plpgsql AS $$ BEGIN PERFORM pg_notify('rows', NEW.n::text); RETURN NULL; END $$`,
		"CREATE CONSTRAINT TRIGGER a AFTER INSERT ON t INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION announce()")
	connect(t, s, "INSERT INTO t VALUES (1), (2)")
	expectNotifications(t, listener, "1", "2")
}
