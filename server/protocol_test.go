package server

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

func query(sql string) pgproto3.FrontendMessage { return &pgproto3.Query{String: sql} }

// sendAll is each statement through the extended protocol, and one Sync.
func sendAll(statements ...string) (messages []pgproto3.FrontendMessage) {
	for _, sql := range statements {
		messages = append(messages, &pgproto3.Parse{Query: sql}, &pgproto3.Bind{}, &pgproto3.Execute{})
	}
	return append(messages, &pgproto3.Sync{})
}

func TestValuesInEveryMode(t *testing.T) {
	conn := connect(t, startServer(t, Flags{}))
	when := time.Date(2024, 2, 29, 1, 2, 3, 0, time.UTC)
	for _, mode := range []pgx.QueryExecMode{
		pgx.QueryExecModeCacheStatement, pgx.QueryExecModeDescribeExec, pgx.QueryExecModeSimpleProtocol,
	} {
		var (
			n     int64
			empty string
			null  *bool
			list  []int32
			at    time.Time
		)
		must(t, conn.QueryRow(t.Context(), "SELECT $1 + 1, $2::text, $3::bool, $4::int[], $5::timestamptz", mode, 41,
			"", nil, []int32{1, 2}, when).
			Scan(&n, &empty, &null, &list, &at))
		if n != 42 || empty != "" || null != nil || !slices.Equal(list, []int32{1, 2}) || !at.Equal(when) {
			t.Error(mode, n, empty, null, list, at)
		}
	}
}

func TestAPipelineIsOneTransaction(t *testing.T) {
	conn := connect(t, startServer(t, Flags{}), "CREATE TABLE t (n int PRIMARY KEY)")
	exchange(t, conn, "INSERT 0 1, ERROR 23505, ready I",
		sendAll("INSERT INTO t VALUES (1)", "INSERT INTO t VALUES (1)", "INSERT INTO t VALUES (2)")...)
	exchange(t, conn, "[0], SELECT 1, EmptyQueryResponse, ready I", sendAll("SELECT count(*) FROM t", "")...)
	exchange(t, conn, "BEGIN, ERROR 42601, ready E", sendAll("BEGIN", "SELECT 1; SELECT 2")...)
	exchange(t, conn, "ERROR 25P02, ready E", sendAll("SELECT 1")...)
	exchange(t, conn, "ROLLBACK, ready I", sendAll("COMMIT")...)
}

func TestPortalsSuspend(t *testing.T) {
	conn := connect(t, startServer(t, Flags{}), "CREATE TABLE t (n int)", "BEGIN")
	two, sync := &pgproto3.Execute{Portal: "p", MaxRows: 2}, &pgproto3.Sync{}
	exchange(t, conn, "[23], RowDescription, [1], [2], PortalSuspended, ready T",
		&pgproto3.Parse{
			Name: "s", Query: "SELECT generate_series(1, $1 + 0)",
		}, &pgproto3.Describe{ObjectType: 'S', Name: "s"},
		&pgproto3.Bind{DestinationPortal: "p", PreparedStatement: "s", Parameters: [][]byte{[]byte("4")}}, two, sync)
	// The same plan runs again while the portal has its operators.
	exchange(t, conn, "RowDescription, [1], SELECT 1, MOVE 1, ready T", query("EXECUTE s(1); MOVE p"))
	exchange(t, conn, "[4], SELECT 1, SELECT 0, ready T", two, two, sync)
	// A write is done whole, however few of its rows are read.
	exchange(t, conn, "[1], PortalSuspended, ready T",
		&pgproto3.Parse{
			Query: "INSERT INTO t SELECT generate_series(1, 5000) RETURNING n",
		}, &pgproto3.Bind{}, &pgproto3.Execute{MaxRows: 1}, sync)
	exchange(t, conn, "COMMIT, RowDescription, [5000], SELECT 1, ready I", query("COMMIT; SELECT count(*) FROM t"))
	exchange(t, conn, "ERROR 34000, ready I", two, sync)
}

func TestBadBinds(t *testing.T) {
	conn := connect(t, startServer(t, Flags{}), "PREPARE s (int) AS SELECT $1")
	one := [][]byte{[]byte("1")}
	for code, bind := range map[string]*pgproto3.Bind{
		"26000": {PreparedStatement: "other"},
		"08P01": {PreparedStatement: "s"},
		"22P03": {PreparedStatement: "s", Parameters: [][]byte{[]byte("12345")}, ParameterFormatCodes: []int16{1}},
		"22023": {PreparedStatement: "s", Parameters: one, ResultFormatCodes: []int16{7}},
		"22021": {PreparedStatement: "s", Parameters: [][]byte{{0xff}}},
	} {
		exchange(t, conn, "ERROR "+code+", ready I", bind, &pgproto3.Execute{}, &pgproto3.Sync{})
	}
}

func TestErrorPositionsCountTheClientsCharacters(t *testing.T) {
	conn := connect(t, startServer(t, Flags{}), "SET v = 'a long value'")
	if failure, ok := errors.AsType[*pgconn.PgError](runSQL(t, conn, "SELECT 'é'; SELECT $v, nope")); !ok ||
		failure.Position != 24 {
		t.Errorf("%#v", failure)
	}
}

func TestChangedSettingsAreReported(t *testing.T) {
	conn := connect(t, startServer(t, Flags{}))
	exchange(t, conn, "BEGIN, SET, TimeZone=Asia/Tokyo, ready T", query("BEGIN; SET timezone = 'asia/tokyo'"))
	exchange(t, conn, "ROLLBACK, TimeZone=UTC, ready I", query("ROLLBACK"))
}

func TestCopy(t *testing.T) {
	conn := connect(t, startServer(t, Flags{}), "CREATE TABLE t (n int)")
	begin, data := query("COPY t FROM STDIN"), func(text string) *pgproto3.CopyData {
		return &pgproto3.CopyData{Data: []byte(text)}
	}
	exchange(t, conn, "CopyInResponse", begin)
	exchange(t, conn, "ERROR 57014, ready I", data("1\n\\.\n"), &pgproto3.CopyFail{Message: "never mind"})
	exchange(t, conn, "CopyInResponse", begin)
	exchange(t, conn, "ERROR 22P02, ready I", data("x\n"), data("2\n"), &pgproto3.CopyDone{})
	exchange(t, conn, "CopyInResponse", sendAll("COPY t FROM STDIN")...)
	exchange(t, conn, "COPY 2, ready I", data("3\n4"), data("5\n"), &pgproto3.CopyDone{}, &pgproto3.Sync{})
	var out strings.Builder
	if _, err := conn.PgConn().CopyTo(t.Context(), &out, "COPY t TO STDOUT"); err != nil || out.String() != "3\n45\n" {
		t.Errorf("%q, %v", out.String(), err)
	}
	// A cancel ends the wait for data, and the connection lives on.
	exchange(t, conn, "CopyInResponse", begin)
	must(t, conn.PgConn().CancelRequest(t.Context()))
	exchange(t, conn, "ERROR 57014, ready I")
	exchange(t, conn, "EmptyQueryResponse, ready I", &pgproto3.CopyDone{}, query(""))
}
