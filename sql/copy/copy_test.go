package copy_test

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"golang.org/x/text/encoding/unicode"

	"github.com/freshetdb/freshet/internal/testkit/sqltest"
	"github.com/freshetdb/freshet/internal/testkit/testserver"
)

func copyFrom(t *testing.T, db *sqltest.Conn, sql, data string) (refusal string) {
	_, err := db.PG.CopyFrom(t.Context(), strings.NewReader(data), sql)
	if failure, failed := errors.AsType[*pgconn.PgError](err); failed {
		return strings.Join([]string{failure.Code, failure.Message, failure.Where, failure.Hint}, "; ")
	}
	sqltest.Must(t, err)
	return ""
}

func TestCSVAsPeopleSaveIt(t *testing.T) {
	const clean = "1,Zoë\n2,\"a,b\"\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	db := testserver.Start(t).Connect()
	db.Exec("CREATE TABLE t (id int, name text)")
	for _, c := range []struct{ data, options, line, cause string }{
		{data: "\ufeff1,Zoë\r\n2,\"a,b\""},
		{data: "1,Zoë\r2,\"a,b\"\r"},
		{data: clean + "\\.\r\n"},
		{data: utf16, options: ", ENCODING 'UTF16'"},
		{data: "1,Zo\xeb\n2,\"a,b\"\n", options: ", ENCODING 'windows-1252'"},
		{data: "1,Zo\xeb\n", line: "line 1", cause: "name its encoding"},
		{data: "1,a\n2,\x81\n", options: ", ENCODING 'WIN1252'", line: "line 2", cause: "22021"},
		{data: utf16, line: "line 1", cause: "UTF-16"},
		{data: "1;Zoë\n", line: "line 1", cause: "semicolons"},
		{data: "1\tZoë\n", line: "line 1", cause: `DELIMITER E'\t'`},
		{data: "ID,Name\n" + clean, line: "line 1, column id", cause: "HEADER"},
		{data: "Report\nid,name\n" + clean, options: ", HEADER", line: "line 2", cause: "lines above"},
		{data: "Report,,,,\nid,name\n" + clean, line: "line 1", cause: "title"},
		{data: "Report 2024,\n" + clean, line: "line 1, column id", cause: "title"},
		{data: "Report,,,,\n,,,,\nid,name\n" + clean, options: ", HEADER", line: "line 2", cause: "title"},
		{data: "Report,\nid,name\n" + clean, options: ", HEADER match", line: "line 1", cause: "title"},
		{data: "id,name,more\n1,a,b\n", options: ", HEADER", line: "line 2", cause: "3 fields for 2 columns"},
		{data: "sep=,\n" + clean, line: "line 1", cause: "Excel"},
		{data: "1,12\" pan\n2,b\n", line: "line 1", cause: "quote is not closed"},
		{data: "1,a\x00\n", line: "line 1", cause: "zero byte"},
		{data: "1,Zoë,\n", line: "line 1", cause: "ends with a delimiter"},
		{data: clean + "\n", line: "line 3", cause: "blank"},
		{data: clean + "3,\"open\n4,x\n", line: "line 3", cause: "unterminated"},
		{data: clean + "3,a\rb\n", line: "line 3", cause: "carriage return"},
		{data: strings.Repeat(clean, 40_000) + "x,y", line: "line 80001, column id", cause: "22P02"},
	} {
		db.Exec("DELETE FROM t")
		refusal, rows := copyFrom(t, db, "COPY t FROM STDIN (FORMAT csv"+c.options+")", c.data), "1|Zoë;2|a,b"
		if c.cause != "" {
			rows = ""
		}
		if !strings.Contains(refusal, c.line) || !strings.Contains(refusal, c.cause) || db.Exec("TABLE t") != rows {
			t.Errorf("%.40q: %s; the table has %.80s", c.data, refusal, db.Exec("TABLE t"))
		}
	}
}

func TestAHeaderInAnotherOrderIsPointedOut(t *testing.T) {
	db := testserver.Start(t).Connect()
	db.Exec("CREATE TABLE t (lon float8, lat float8)")
	refusal := copyFrom(t, db, "COPY t FROM STDIN CSV HEADER", "Lat,Lon\n48,2\n")
	if refusal != "" || len(db.Notices) != 1 || !strings.Contains(db.Notices[0].Message, `"lat" as field 1`) {
		t.Errorf("got %q and the notices %v", refusal, db.Notices)
	}
}

func TestEachFormatRoundTrips(t *testing.T) {
	db := testserver.Start(t).Connect()
	db.Exec(`CREATE TABLE original AS SELECT i, nullif(i % 3, 0) / 7.0 AS n, repeat(E'é\\,"\t\r\n', i % 4) AS s, ARRAY[i, NULL] AS list,
		timestamptz '2020-01-01' + i * interval '1 hour' AS at, '\x00ff'::bytea AS raw FROM generate_series(1, 3000) i`,
		"CREATE TABLE copied AS TABLE original WITH NO DATA")
	want, file := db.Exec("TABLE original ORDER BY i"), filepath.Join(t.TempDir(), "data")
	for _, options := range []string{
		"FORMAT text", "FORMAT csv, HEADER", "FORMAT binary", "ENCODING 'LATIN1'", "FORMAT csv, ENCODING 'UTF16'",
	} {
		var data bytes.Buffer
		_, err := db.PG.CopyTo(t.Context(), &data, "COPY original TO STDOUT ("+options+")")
		sqltest.Must(t, err)
		db.Exec("TRUNCATE copied")
		if refusal := copyFrom(t, db, "COPY copied FROM STDIN ("+options+")", data.String()); refusal != "" {
			t.Fatalf("%s: %s", options, refusal)
		}
		db.Expect("TABLE copied ORDER BY i", want)
		db.Exec(fmt.Sprintf("TRUNCATE copied; COPY original TO '%s' (%s); COPY copied FROM '%[1]s' (%[2]s)", file,
			options))
		db.Expect("TABLE copied ORDER BY i", want)
	}
	db.Fails("COPY (SELECT '→') TO STDOUT (ENCODING 'LATIN1')", "22P05", "→")
}

func TestMalformedBinaryData(t *testing.T) {
	const header, row = "PGCOPY\n\xff\r\n\x00\x00\x00\x00\x00\x00\x00\x00\x00", "\x00\x01\x00\x00\x00\x04\x00\x00\x00\x07"
	db := testserver.Start(t).Connect()
	db.Exec("CREATE TABLE t (id int)")
	for data, want := range map[string]string{
		"1,2\n":                             "signature not recognized",
		header + row + row[:8]:              "unexpected EOF in COPY data; COPY t, line 2, column id",
		header + "\x00\x02":                 "row field count is 2, expected 1",
		header + "\x00\x01\xff\xff\xff\xfe": "invalid field size",
		header + "\x00\x01\x00\x00\x00\x05" + "12345": "22P03",
		header + row + "\xff\xff" + row:               "after EOF marker",
	} {
		if got := copyFrom(t, db, "COPY t FROM STDIN BINARY", data); !strings.Contains(got, want) {
			t.Errorf("%q: got %q, want %q", data, got, want)
		}
	}
	db.Expect("SELECT count(*) FROM t", "0")
}

func TestWhoMayCopy(t *testing.T) {
	db, file := testserver.Start(t).Connect(), filepath.Join(t.TempDir(), "data")
	db.Exec("CREATE TABLE t (id int)", "CREATE TABLE shared (id int)", "CREATE ROLE analyst",
		"GRANT ALL ON shared TO analyst")
	db.Fails("COPY t FROM '"+file+"'", "58P01")
	db.Fails("COPY t TO 'relative'", "42602")
	db.Fails("COPY t TO PROGRAM 'true'", "0A000")
	db.Exec("SET ROLE analyst")
	for _, sql := range []string{
		"COPY t TO STDOUT", "COPY (TABLE t) TO STDOUT", "COPY t FROM STDIN", "COPY shared TO '" + file + "'",
		"COPY shared FROM '" + file + "'",
	} {
		db.Fails(sql, "42501")
	}
	db.Fails("BEGIN READ ONLY; COPY shared FROM STDIN", "25006")
}

// A load finds a duplicate key only after it has read further rows.
func TestLateDuplicateNamesItsLine(t *testing.T) {
	db := testserver.Start(t).Connect()
	db.Exec("CREATE TABLE t (id int PRIMARY KEY, note text)")
	var data strings.Builder
	data.WriteString("id,note\n1,\"two\nlines\"\n")
	for id := 2; id <= 50_000; id++ {
		if id == 45_000 {
			data.WriteString("40001,again\n")
		}
		fmt.Fprintf(&data, "%d,\n", id)
	}
	refusal := copyFrom(t, db, "COPY t FROM STDIN (FORMAT csv, HEADER) WHERE id % 10 > 0", data.String())
	if !strings.HasPrefix(refusal, "23505") || !strings.Contains(refusal, "COPY t, line 45002;") ||
		db.Exec("SELECT count(*) FROM t") != "0" {
		t.Errorf("got %q", refusal)
	}
}
