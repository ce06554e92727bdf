package safety_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/freshetdb/freshet/internal/testkit/sqltest"
	"github.com/freshetdb/freshet/internal/testkit/testserver"
	"github.com/freshetdb/freshet/server"
)

// startPlayground serves a few objects of the role "me", who can name no file and open no connection.
func startPlayground(f *testing.F) *testserver.Server {
	s := testserver.Start(f, func(c *server.Config) { c.DenyOutbound = "0.0.0.0/0,::/0" })
	s.Connect().Exec(
		`CREATE USER me IN ROLE cdc_admin, eng_admin; CREATE SCHEMA me AUTHORIZATION me; ALTER ROLE me SET statement_timeout = '2s'; SET ROLE me;
		CREATE TABLE t (n int PRIMARY KEY, s text, d numeric, at timestamptz, a int[], j jsonb) CHANGE_TRACKING = TRUE;
		INSERT INTO t VALUES (1, 'aab', 1.5, '2024-02-29', '{1,2}', '{"a": [1]}'), (2, '', 7, 'epoch', '{}', '{}'); INSERT INTO t VALUES (3);
		CREATE TABLE u (n int REFERENCES t, m int DEFAULT 7) CHANGE_TRACKING = TRUE; INSERT INTO u VALUES (1, 2); CREATE VIEW v AS SELECT n, s FROM t;
		CREATE DATA SINK k LOCATION = 'table://sunk'; CREATE STREAM s ON t WITH OPTIONS (DATASINK_NAME = 'k');
		CREATE TABLE loose (n int, s text, b bytea, a text[], j jsonb, at timestamptz)`)
	return s
}

// requireAnswer accepts success, and a refusal with a SQLSTATE that blames no bug.
func requireAnswer(t *testing.T, err error) {
	t.Helper()
	if refusal, ok := errors.AsType[*pgconn.PgError](err); err != nil &&
		(!ok || strings.HasPrefix(refusal.Code, "XX")) {
		t.Fatal(err)
	}
}

// attempt runs work in a transaction that it then rolls back.
func attempt(t *testing.T, conn *pgconn.PgConn, work func()) {
	t.Helper()
	sqltest.Must(t, conn.Exec(t.Context(), "BEGIN").Close())
	defer func() { sqltest.Must(t, conn.Exec(t.Context(), "ROLLBACK").Close()) }()
	work()
}

// FuzzStatements runs Freshet's own statements, and queries, past the parser to their end.
func FuzzStatements(f *testing.F) {
	seeds, err := os.ReadFile("testdata/statements.txt")
	sqltest.Must(f, err)
	for seed := range strings.Lines(string(seeds)) {
		f.Add(seed)
	}
	conn := startPlayground(f).ConnectAs("me").PG
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "\x00") || strings.Contains(strings.ToLower(text), "stdin") {
			return // one would end the message, and the other wait for data
		}
		attempt(t, conn, func() { requireAnswer(t, conn.Exec(t.Context(), text).Close()) })
	})
}

var copyOptions = []string{
	"FORMAT text", "FORMAT binary", "FORMAT csv", "FORMAT csv, HEADER, DELIMITER ';', ESCAPE '\\', NULL 'N'",
	"DELIMITER '|', NULL ''",
}

// FuzzCopy wants whatever COPY accepts to come out in a form that loads again as the same rows.
func FuzzCopy(f *testing.F) {
	const null = "\xff\xff\xff\xff"
	for options, data := range []string{
		"1\ta\\tb\\x41\\101\t\\\\x00ff\t{a,\"b c\",NULL}\t{\"k\": [1e2]}\t2024-01-01 00:00+01\n\\N\t\t\t{}\tnull\tinfinity\n\\.\n",
		"PGCOPY\n\xff\r\n\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x06\x00\x00\x00\x04\x00\x00\x00\x07\x00\x00\x00\x01s" + null + null + "\x00\x00\x00\x03\x01{}" + null + "\xff\xff",
		"\xef\xbb\xbf1,\"a\"\"\r\n\",\\x,\"{x,y}\",\"\"\"s\"\"\",epoch\r\n,\"\",,,,\r\n",
		"n;s;b;a;j;at\n1;\"\\\"N\";N;N;1;N\n",
		"1|\\||\\\\001|{}||\r",
	} {
		f.Add(uint8(options), []byte(data))
	}
	conn := startPlayground(f).ConnectAs("me").PG
	f.Fuzz(func(t *testing.T, choice uint8, data []byte) {
		options := copyOptions[int(choice)%len(copyOptions)]
		written, err := copyThrough(t, conn, options, data)
		requireAnswer(t, err)
		if err != nil {
			return
		}
		if again, err := copyThrough(t, conn, options, written); err != nil || !bytes.Equal(again, written) {
			t.Fatalf("%s: %q loads as %q: %v", options, written, again, err)
		}
	})
}

// copyThrough loads data into an empty table, and writes the table out.
func copyThrough(t *testing.T, conn *pgconn.PgConn, options string, data []byte) (_ []byte, err error) {
	var out bytes.Buffer
	attempt(t, conn, func() {
		_, err = conn.CopyFrom(t.Context(), bytes.NewReader(data), "COPY loose FROM STDIN ("+options+")")
		if err == nil {
			_, err = conn.CopyTo(t.Context(), &out, "COPY loose TO STDOUT ("+options+")")
		}
	})
	return out.Bytes(), err
}

func encode(messages ...pgproto3.FrontendMessage) (data []byte) {
	for _, message := range messages {
		data, _ = message.Encode(data) // none is too long
	}
	return data
}

// FuzzConversation sends any bytes after a login. The server must answer in whole messages, and
// hang up when the client does.
func FuzzConversation(f *testing.F) {
	f.Add(encode(
		&pgproto3.Parse{
			Name: "s", Query: "SELECT $1, * FROM t WHERE n = ANY ($2)", ParameterOIDs: []uint32{1700},
		}, &pgproto3.Describe{ObjectType: 'S', Name: "s"},
		&pgproto3.Bind{
			DestinationPortal: "p", PreparedStatement: "s", ResultFormatCodes: []int16{1},
			ParameterFormatCodes: []int16{1, 0}, Parameters: [][]byte{{0, 1, 0, 0, 0, 0, 0, 0, 0, 7}, []byte("{1,2}")},
		},
		&pgproto3.Describe{ObjectType: 'P', Name: "p"}, &pgproto3.Execute{Portal: "p", MaxRows: 1}, &pgproto3.Flush{},
		&pgproto3.Query{String: "FETCH p"},
		&pgproto3.Close{ObjectType: 'S', Name: "s"}, &pgproto3.Execute{Portal: "p"},
		&pgproto3.Close{ObjectType: 'P', Name: "p"}, &pgproto3.Sync{}))
	f.Add(encode(&pgproto3.Parse{Query: "DELETE FROM u RETURNING *"}, &pgproto3.Bind{}, &pgproto3.Execute{MaxRows: 1},
		&pgproto3.Execute{}, &pgproto3.Sync{}))
	f.Add(encode(&pgproto3.Query{String: "COPY u FROM STDIN"}, &pgproto3.CopyData{Data: []byte("1\t")},
		&pgproto3.Sync{}, &pgproto3.CopyData{Data: []byte("2\n")}, &pgproto3.CopyDone{}))
	f.Add(encode(&pgproto3.Parse{Query: "COPY u FROM STDIN"}, &pgproto3.Bind{}, &pgproto3.Execute{},
		&pgproto3.CopyFail{Message: "no"}, &pgproto3.Sync{}))
	f.Add(encode(&pgproto3.Parse{}, &pgproto3.Bind{}, &pgproto3.Describe{ObjectType: 'P'}, &pgproto3.Execute{},
		&pgproto3.FunctionCall{}, &pgproto3.Terminate{}))
	address := fmt.Sprint("127.0.0.1:", startPlayground(f).Port())
	login := encode(&pgproto3.StartupMessage{
		ProtocolVersion: pgproto3.ProtocolVersionNumber,
		Parameters:      map[string]string{"user": "me", "database": "postgres"},
	}, &pgproto3.Query{String: "BEGIN"})
	f.Fuzz(func(t *testing.T, data []byte) {
		socket, err := net.Dial("tcp", address)
		sqltest.Must(t, err)
		defer socket.Close()
		go func() {
			_, _ = socket.Write(append(bytes.Clone(login), data...)) // the server may hang up first
			_ = socket.(*net.TCPConn).CloseWrite()
		}()
		replies, _ := io.ReadAll(socket) // a reset is a way to hang up
		requireSoundReplies(t, bytes.NewReader(replies))
	})
}

func requireSoundReplies(t *testing.T, replies io.Reader) {
	for frontend := pgproto3.NewFrontend(replies, io.Discard); ; {
		reply, err := frontend.Receive()
		if errors.Is(err, io.ErrUnexpectedEOF) {
			return
		}
		sqltest.Must(t, err)
		if refusal, ok := reply.(*pgproto3.ErrorResponse); ok {
			requireAnswer(t, pgconn.ErrorResponseToPgError(refusal))
		}
	}
}
