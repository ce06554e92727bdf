package server

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

func startServer(t *testing.T, flags Flags) *Server {
	t.Helper()
	return startConfigured(t, Config{Flags: flags})
}

func startConfigured(t *testing.T, config Config) *Server {
	t.Helper()
	config.Data = "data"
	if config.FS == nil {
		config.FS = vfs.NewMem()
	}
	s, err := Start(config)
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

func dial(t *testing.T, s *Server, rest string) (*pgx.Conn, error) {
	conn, err := pgx.Connect(t.Context(), "postgres://postgres@"+s.Addr()+rest)
	if err == nil {
		t.Cleanup(func() { _ = conn.Close(context.Background()) })
	}
	return conn, err
}

// as is the rest of a URL that logs in as a user.
func as(user, password string) string {
	return "/postgres?user=" + url.QueryEscape(user) + "&password=" + url.PathEscape(password)
}

func connect(t *testing.T, s *Server, setup ...string) *pgx.Conn {
	t.Helper()
	conn, err := dial(t, s, as("postgres", s.config.Password))
	must(t, err)
	for _, sql := range setup {
		must(t, runSQL(t, conn, sql))
	}
	return conn
}

func runSQL(t *testing.T, conn *pgx.Conn, sql string) error {
	_, err := conn.Exec(t.Context(), sql)
	return err
}

func value(t *testing.T, conn *pgx.Conn, sql string) string {
	t.Helper()
	var text string
	must(t, conn.QueryRow(t.Context(), "SELECT ("+sql+")::text").Scan(&text))
	return text
}

// await asks again until a query gives true, for what another connection brings about.
func await(t *testing.T, conn *pgx.Conn, condition string) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); value(t, conn, condition) != "true"; {
		if time.Now().After(deadline) {
			t.Fatalf("never true: %s", condition)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mustFail(t *testing.T, err error, code string, phrases ...string) {
	t.Helper()
	failure, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || failure.Code != code {
		t.Fatalf("want %s, got %v", code, err)
	}
	for _, phrase := range phrases {
		if text := failure.Message + " " + failure.Detail + " " + failure.Hint; !strings.Contains(text, phrase) {
			t.Errorf("no %q in %q", phrase, text)
		}
	}
}

// exchange sends messages, and checks the replies up to ReadyForQuery, a CopyInResponse or the
// end of the connection.
func exchange(t *testing.T, conn *pgx.Conn, want string, messages ...pgproto3.FrontendMessage) {
	t.Helper()
	frontend := conn.PgConn().Frontend()
	for _, message := range messages {
		frontend.Send(message)
	}
	must(t, frontend.Flush())
	var replies []string
	for done := false; !done; {
		reply, err := frontend.Receive()
		text := strings.TrimPrefix(fmt.Sprintf("%T", reply), "*pgproto3.")
		switch reply := reply.(type) {
		case nil:
			text, done = "closed", err != nil
		case *pgproto3.ReadyForQuery:
			text, done = "ready "+string(reply.TxStatus), true
		case *pgproto3.CopyInResponse:
			done = true
		case *pgproto3.DataRow:
			text = fmt.Sprintf("%s", reply.Values)
		case *pgproto3.CommandComplete:
			text = string(reply.CommandTag)
		case *pgproto3.ErrorResponse:
			text = reply.Severity + " " + reply.Code
		case *pgproto3.ParameterStatus:
			text = reply.Name + "=" + reply.Value
		case *pgproto3.ParameterDescription:
			text = fmt.Sprint(reply.ParameterOIDs)
		case *pgproto3.ParseComplete, *pgproto3.BindComplete:
			continue
		}
		replies = append(replies, text)
	}
	if got := strings.Join(replies, ", "); got != want {
		t.Errorf("\n got: %s\nwant: %s", got, want)
	}
}
