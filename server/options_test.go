package server

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/freshetdb/freshet/sql/syntax"
)

// optionTakers have a place for a key, as a quoted name, and for a value. None opens a connection.
var optionTakers = []string{
	"CREATE STREAM x ON t WITH OPTIONS (DATASINK_NAME = 'hook', %s = %s)",
	"CREATE STREAM x ON t WITH OPTIONS (%s = %s)",
	"ALTER DATA SINK hook SET PROPERTY %s = %s",
	"CREATE CREDENTIAL x TYPE = 'rest' WITH OPTIONS (%s = %s)",
	"CREATE CREDENTIAL x TYPE = 'kafka' WITH OPTIONS (%s = %s)",
	"ALTER EXTERNAL TABLE e SET (%s = %s)",
	"COPY t TO STDOUT (FORMAT csv, %s %s)",
	"EXPLAIN (%s %s) TABLE t",
	"SET LOCAL %s = %s; SELECT now(), 1.5::float8, interval '1 day'",
}

// FuzzOptions wants an answer with a proper SQLSTATE for any option of any statement.
func FuzzOptions(f *testing.F) {
	for _, seed := range [][2]string{
		{"event", "insert,update"}, {"destination", "table://a.b"}, {"location", "kafka://127.0.0.1:1,[::1]"},
		{"max_batch_size", "-1"}, {"wait timeout", "1e400"},
		{"failed_notifications_table_name", `"a".b`}, {"increasing_column", "n"}, {
			"signing_secret", "whsec_AA== env:FRESHET_SECRET_A",
		}, {"header.X", "\r\n"},
		{"sasl.mechanism", "plain"}, {"port", "65536"}, {"timeout", "NaN"}, {"quote", "é"}, {"null", ","},
		{"format", "json"},
		{"timezone", "<+03>-3"}, {"datestyle", "German, YMD"}, {"search_path", `"$user",`},
		{"lock_timeout", "1.5 min"}, {"a.b", "-c x=\\ y"},
	} {
		f.Add(seed[0], seed[1])
	}
	s, err := Start(Config{Flags: Flags{Data: "data", DenyOutbound: "0.0.0.0/0,::/0"}, FS: vfs.NewMem()})
	if err != nil {
		f.Fatal(err)
	}
	defer s.Close()
	conn := connectToOptionTakers(f, s)
	f.Fuzz(func(t *testing.T, key, value string) {
		if strings.Contains(key+value, "\x00") {
			return
		}
		if _, err := readOptions(value); err != nil && !strings.Contains(err.Error(), "invalid command-line argument") {
			t.Error(err)
		}
		for _, taker := range optionTakers {
			tryOption(t, conn, fmt.Sprintf(taker, syntax.QuoteName(key), syntax.QuoteLiteral(value)))
		}
	})
}

// connectToOptionTakers never commits, and is no superuser, who could name the machine's files.
func connectToOptionTakers(f *testing.F, s *Server) *pgx.Conn {
	conn, err := pgx.Connect(f.Context(), "postgres://postgres@"+s.Addr()+"/postgres?sslmode=disable")
	if err == nil {
		_, err = conn.Exec(f.Context(),
			`BEGIN; CREATE ROLE me IN ROLE outbound_access; CREATE SCHEMA me AUTHORIZATION me; SET LOCAL ROLE me;
			CREATE TABLE t AS SELECT 1 n; CREATE DATA SINK hook LOCATION = 'http://127.0.0.1:1/';
			CREATE EXTERNAL TABLE e (n int) ENGINE = DATASTREAM WITH ('server' = '127.0.0.1', 'port' = '1', 'table' = 'x'); SAVEPOINT ready`)
	}
	if err != nil {
		f.Fatal(err)
	}
	return conn
}

func tryOption(t *testing.T, conn *pgx.Conn, statement string) {
	if failure, ok := errors.AsType[*pgconn.PgError](runSQL(t, conn, statement)); ok && failure.Code == "XX000" {
		t.Errorf("%s: %v", statement, failure)
	}
	must(t, runSQL(t, conn, "ROLLBACK TO ready"))
}
