package watch_test

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/freshetdb/freshet/internal/testkit/sqltest"
)

func (w *world) dial() *pgx.Conn {
	conn, err := pgx.Connect(w.t.Context(), w.server.URL("postgres"))
	sqltest.Must(w.t, err)
	w.t.Cleanup(func() { _ = conn.PgConn().Conn().Close() })
	return conn
}

func (w *world) requireCancelled(conn *pgx.Conn, err error) {
	w.t.Helper()
	if err == nil || !strings.Contains(err.Error(), "57014") {
		w.t.Fatalf("it ended with %v", err)
	}
	sqltest.Must(w.t, conn.Ping(w.t.Context()))
}

func TestRowsFlowUntilACancel(t *testing.T) {
	for _, mode := range []pgx.QueryExecMode{pgx.QueryExecModeSimpleProtocol, pgx.QueryExecModeCacheStatement} {
		w := newWorld(t)
		conn := w.dial()
		w.Exec("ALTER TABLE t SET CHANGE_TRACKING = TRUE")
		rows, err := conn.Query(t.Context(), "SUBSCRIBE (SELECT id, v || $1 FROM t WHERE id > $2) AS OF $3",
			mode, `'\`, 1, w.Exec("SELECT freshet.position()"))
		sqltest.Must(t, err)
		next := func(want string) {
			t.Helper()
			if !rows.Next() {
				t.Fatal(rows.Err())
			}
			if values, err := rows.Values(); err != nil || fmt.Sprint(values[1:]) != want {
				t.Fatalf("got %v, %v; want %s", values, err, want)
			}
		}
		next(`[1 2 b'\]`)
		w.Exec("DELETE FROM t")
		next(`[-1 2 b'\]`)
		w.Exec("BEGIN", "LOCK t NOWAIT", "COMMIT")
		sqltest.Must(t, conn.PgConn().CancelRequest(t.Context()))
		rows.Close()
		w.requireCancelled(conn, rows.Err())
	}
}

func TestCopy(t *testing.T) {
	w := newWorld(t)
	conn, ended := w.dial(), make(chan error, 1)
	from, to := io.Pipe()
	go func() {
		_, err := conn.PgConn().CopyTo(t.Context(), to, "COPY (SUBSCRIBE t) TO STDOUT (FORMAT csv, HEADER)")
		ended <- err
		_ = to.Close()
	}()
	lines := bufio.NewScanner(from)
	next := func(want string) {
		t.Helper()
		if lines.Scan(); !strings.HasSuffix(lines.Text(), want) {
			t.Fatalf("got %q, want %q", lines.Text(), want)
		}
	}
	next("freshet_position,freshet_diff,id,v")
	next(",1,1,a")
	next(",1,2,b")
	w.Exec("INSERT INTO t VALUES (3, 'c,d')")
	next(`,1,3,"c,d"`)
	w.Exec(fmt.Sprintf("SELECT pg_cancel_backend(%d)", conn.PgConn().PID()))
	w.requireCancelled(conn, <-ended)
}

// JDBC's fetch size: each Execute gives what there is, and leaves the portal suspended.
func TestAPortalReadInParts(t *testing.T) {
	w := newWorld(t)
	wire := w.dial().PgConn().Frontend()
	wire.Send(&pgproto3.Parse{Query: "SUBSCRIBE t"})
	wire.Send(&pgproto3.Bind{})
	for _, want := range []int{1, 1} {
		wire.Send(&pgproto3.Execute{MaxRows: uint32(want)})
		wire.Send(&pgproto3.Flush{})
		sqltest.Must(t, wire.Flush())
		for rows, suspended := 0, false; !suspended; {
			message, err := wire.Receive()
			sqltest.Must(t, err)
			switch message := message.(type) {
			case *pgproto3.DataRow:
				rows++
			case *pgproto3.ErrorResponse:
				t.Fatal(pgconn.ErrorResponseToPgError(message))
			case *pgproto3.PortalSuspended:
				if suspended = true; rows != want {
					t.Fatalf("got %d rows", rows)
				}
			}
		}
	}
}

func TestAClientThatHangsUpIsNoticed(t *testing.T) {
	w := newWorld(t)
	conn := w.dial()
	conn.PgConn().Exec(t.Context(), "SUBSCRIBE t WITH (SNAPSHOT false)")
	const subscribers = "SELECT count(*) FROM pg_stat_activity WHERE query LIKE 'SUBSCRIBE t%'"
	w.Await(subscribers, "1")
	sqltest.Must(t, conn.PgConn().Conn().Close())
	w.Await(subscribers, "0")
}
