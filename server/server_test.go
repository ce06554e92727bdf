package server

import (
	"fmt"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
)

func TestLogin(t *testing.T) {
	s := startServer(t, Flags{})
	connect(t, s, "CREATE ROLE a_group")
	conn, err := dial(t, s,
		`/postgres?max_protocol_version=3.2&application_name=app&options=-c%20search_path%3Da,\%20b%20--lock-timeout%3D5s`)
	must(t, err)
	must(t, runSQL(t, conn, "RESET ALL"))
	got := value(t, conn,
		"concat_ws('|', current_setting('application_name'), current_setting('search_path'), current_setting('lock_timeout'))")
	if got != "app|a, b|5s" || conn.PgConn().ParameterStatus("server_version") != "18.0" {
		t.Error(got)
	}
	for rest, code := range map[string]string{
		"/absent": "3D000", "/postgres?user=nobody": "28000", "/postgres?user=a_group": "28000",
		"/postgres?nonsense=1": "42704", "/postgres?options=-x": "42601", "/postgres?client_encoding=LATIN1": "0A000",
	} {
		_, err := dial(t, s, rest)
		mustFail(t, err, code)
	}
}

func TestCancelAndTerminate(t *testing.T) {
	s := startServer(t, Flags{})
	watcher, sleeper := connect(t, s, "CREATE TABLE t ()", "CREATE ROLE plain"), connect(t, s)
	pid := fmt.Sprint(sleeper.PgConn().PID())
	failed := make(chan error)
	sleep := func() {
		go func() { failed <- runSQL(t, sleeper, "BEGIN; LOCK t; SELECT pg_sleep(600)") }()
		await(t, watcher, "SELECT state = 'active' FROM pg_stat_activity WHERE pid = "+pid)
	}
	sleep()
	must(t, sleeper.PgConn().CancelRequest(t.Context()))
	mustFail(t, <-failed, "57014")
	must(t, runSQL(t, sleeper, "ROLLBACK"))

	sleep()
	mustFail(t, runSQL(t, watcher, "SET LOCAL ROLE plain; SELECT pg_terminate_backend("+pid+")"), "42501")
	must(t, runSQL(t, watcher, "SELECT pg_terminate_backend("+pid+")"))
	mustFail(t, <-failed, "57P01")
	must(t, runSQL(t, watcher, "TABLE t"))
}

func TestIdleTimeoutsEndTheSession(t *testing.T) {
	s := startServer(t, Flags{})
	exchange(t, connect(t, s, "SET idle_in_transaction_session_timeout = 1; BEGIN"), "FATAL 25P03, closed")
	exchange(t, connect(t, s, "SET idle_session_timeout = 1"), "FATAL 57P05, closed")
}

func TestASessionLeavesNothingBehind(t *testing.T) {
	s := startServer(t, Flags{})
	leaver := connect(t, s, "CREATE TYPE mood AS ENUM ()", "CREATE TEMP TABLE scratch (m mood)",
		"SELECT pg_advisory_lock(1)")
	must(t, leaver.PgConn().Conn().Close())
	connect(t, s, "SELECT pg_advisory_lock(1)", "DROP TYPE mood")
}

func TestShutdownKeepsCommitsAndRollsBackTheRest(t *testing.T) {
	config := Config{Flags: Flags{Data: "data"}, FS: vfs.NewMem()}
	s, err := Start(config)
	must(t, err)
	conn := connect(t, s, "CREATE TABLE t AS SELECT 1", "BEGIN; INSERT INTO t VALUES (2)")
	must(t, s.Close())
	exchange(t, conn, "FATAL 57P01, closed")

	s, err = Start(config)
	must(t, err)
	defer func() { must(t, s.Close()) }()
	if got := value(t, connect(t, s), "SELECT count(*) FROM t"); got != "1" {
		t.Error(got)
	}
}

func TestStartSaysWhatToDo(t *testing.T) {
	taken := startServer(t, Flags{}).Addr()
	for phrase, flags := range map[string]Flags{
		"another port with --listen":      {Addresses: Addresses{Listen: taken}},
		"another port with --http":        {Addresses: Addresses{HTTP: taken}},
		"needs HOST:PORT":                 {Addresses: Addresses{Listen: "5432"}},
		"both --tls-cert and --tls-key":   {RequireTLS: true},
		"in PEM":                          {TLSCert: "absent", TLSKey: "absent"},
		"FRESHET_PASSWORD_FILE must name": {PasswordFile: "absent"},
	} {
		if _, err := Start(Config{Flags: flags, FS: vfs.NewMem()}); err == nil ||
			!strings.Contains(err.Error(), phrase) {
			t.Errorf("want %q, got %v", phrase, err)
		}
	}
}
