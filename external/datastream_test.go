package external_test

import (
	"strings"
	"sync/atomic"
	"testing"

	"go.uber.org/goleak"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/freshetdb/freshet/external/datastream"
	"github.com/freshetdb/freshet/external/gateway"
	"github.com/freshetdb/freshet/internal/testkit/testserver"
	"github.com/freshetdb/freshet/server"
)

// No test may leave a goroutine behind. Each gRPC connection has several, so none leaks either.
func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestValuesAreReadAsJavaWritesThem(t *testing.T) {
	remote := startStock(t, map[string]reply{
		"typed": sends(" 1 , a ,2021-11-11T11:11:11,1.0E10,1.0E3,true,ab\n2,,2020-01-01T10:",
			sends("00,,NULL,\\N,\\0,\n")),
		"lines":  sends("a\n\nb"),
		"titled": sends("id\n1\n"),
	})
	db := testserver.Start(t).Connect()
	db.Exec("CREATE EXTERNAL TABLE typed (a int, s text, at timestamp, f float8, n numeric(6, 1), b bool, raw bytea)"+
		remote.engine("typed", ""),
		"CREATE EXTERNAL TABLE lines (s text)"+remote.engine("lines", ""),
		"CREATE EXTERNAL TABLE titled (a int)"+remote.engine("titled", ", header = 'true'"))
	db.Expect("TABLE typed",
		`1| a |2021-11-11 11:11:11|10000000000|1000.0|t|\x6162;2||2020-01-01 10:00:00|NULL|NULL|NULL|\x00`)
	db.Expect("TABLE lines", "a;;b")
	db.Expect("TABLE titled", "1")
	if _, connections := remote.seen(); connections != 1 {
		t.Errorf("three scans opened %d connections", connections)
	}
}

func TestBoolIsBooleanInMatrixOnesColumnList(t *testing.T) {
	remote := startStock(t, map[string]reply{"flags": sends("true,0\n")})
	db := testserver.Start(t).Connect()
	db.Exec("CREATE EXTERNAL TABLE flags (`a` bool DEFAULT NULL, b BOOLEAN NOT NULL COMMENT 'set')" +
		remote.engine("flags", ""))
	db.Expect("SELECT a AND NOT b FROM flags", "t")
}

func TestWhatIsPushed(t *testing.T) {
	remote := startStock(t, map[string]reply{"x": sends("")})
	db := testserver.Start(t).Connect()
	const columns = " (a int, n numeric(6, 2), f float8, s varchar(9), b bool, d date, at timestamp, tz timestamptz)"
	db.Exec("CREATE EXTERNAL TABLE checked"+columns+remote.engine("x", ""),
		"CREATE EXTERNAL TABLE unpushed"+columns+remote.engine("x", ", recheck = 'false', pushdown = 'false'"),
		"CREATE EXTERNAL TABLE trusted"+columns+remote.engine("x", ", recheck = 'false'"),
		"SET TimeZone = 'America/New_York'")
	const same = "the same"
	for _, c := range []struct{ where, trusted, checked string }{
		{"a > 1 AND (s = 'o''brien' OR s IS NULL) AND d BETWEEN '2021-01-02' AND '2021-02-01'",
			"(`a` > 1) AND ((`s` = 'o''brien') OR (`s` IS NULL)) AND (`d` BETWEEN '2021-01-02' AND '2021-02-01')",
			"(`a` > 1) AND ((`d` >= '2021-01-02') AND (`d` < '2021-02-02'))"},
		{"a IN (1, 1 + 1, NULL) AND length(s) = 2", "(`a` IN (1, 2, NULL))", same},
		{"a BETWEEN 1 AND 2.5 OR s IN ('a', 'b')", "((`a` BETWEEN 1 AND 2.5) OR (`s` IN ('a', 'b')))", same},
		{"a NOT IN (1, 2) AND a <> 3 AND b AND f IS NOT NULL",
			"(NOT (`a` IN (1, 2))) AND (`a` <> 3) AND (`b` = true) AND (`f` IS NOT NULL)", ""},
		{"a = 1 OR a = 2 AND b", "((`a` = 1) OR ((`a` = 2) AND (`b` = true)))", "((`a` = 1) OR (`a` = 2))"},
		{"n = 19.99", "(`n` = 19.99)", "(`n` BETWEEN 19.9849 AND 19.9951)"},
		{"at >= date '2020-01-01' AND at < '2020-01-01 10:00:00.5'",
			"(`at` >= '2020-01-01 00:00:00') AND (`at` < '2020-01-01 10:00:00.5')",
			"(`at` >= '2019-12-31 23:59:59') AND (`at` <= '2020-01-01T10:00:01.5')"},
		{"d <= '9999-12-31'", "(`d` <= '9999-12-31')", ""},
		{"s <> 'a'", "(`s` <> 'a')", ""},
		{"s IN ('a', '[1]') AND s = '0.1'", "(`s` IN ('a', '[1]')) AND (`s` = '0.1')", ""},
		{"s NOT IN ('a', 'b')", "(NOT (`s` IN ('a', 'b')))", ""},
		{"s LIKE 'a%' OR a = 1", "((`s` LIKE 'a%') OR (`a` = 1))", ""},
		{"f > 0.1", "(`f` > 0.1)", ""},
		{"tz = '2020-01-01 12:00+00'", "(`tz` = '2020-01-01 07:00:00')", ""},
		{"tz = '2020-11-01 05:30+00'", "", ""},
		{
			`s = 'a\b' AND s = E'a\n' AND n < 'NaN' AND f < 'Infinity' AND d < 'infinity' AND d > '0001-01-01 BC'`, "",
			"",
		},
		{"a + 1 = 2 AND a > random() AND s ILIKE 'a'", "", ""},
	} {
		if c.checked == same {
			c.checked = c.trusted
		}
		for table, want := range map[string]string{"trusted": c.trusted, "checked": c.checked, "unpushed": ""} {
			db.Exec("SELECT * FROM " + table + " WHERE " + c.where)
			if request, _ := remote.seen(); request.Filter != want {
				t.Errorf("%s WHERE %s\n sent %s\n want %s", table, c.where, request.Filter, want)
			}
		}
	}
}

func TestAFilterThatFailsIsWithheld(t *testing.T) {
	var remote *stockServer
	var calls atomic.Int32
	refuse := fails(datastream.DatasourceError, "Illegal mix of collations")
	picky := func(before string) reply {
		return func(stream grpc.ServerStream) error {
			calls.Add(1)
			if request, _ := remote.seen(); request.Filter != "" {
				return sends(before, refuse)(stream)
			}
			return sends("1,Oslo\n2,Łódź\n")(stream)
		}
	}
	remote = startStock(t, map[string]reply{"early": picky("2,Ł"), "late": picky("2,Łódź\n"), "always": refuse})
	db := testserver.Start(t).Connect()
	const columns = " (id int, city text)"
	db.Exec("CREATE EXTERNAL TABLE checked"+columns+remote.engine("early", ""),
		"CREATE EXTERNAL TABLE trusted"+columns+remote.engine("early", ", recheck = 'false'"),
		"CREATE EXTERNAL TABLE late"+columns+remote.engine("late", ""),
		"CREATE EXTERNAL TABLE always"+columns+remote.engine("always", ""))
	db.Expect("SELECT id FROM checked WHERE city = 'Łódź'", "2")
	db.Expect("SELECT id FROM trusted WHERE city = 'Łódź' LIMIT 1", "2")
	db.Fails("SELECT id FROM late WHERE city = 'Łódź'", "HV000", "Illegal mix")
	db.Fails("SELECT id FROM always WHERE city = 'Łódź'", "HV000", "Illegal mix")
	if calls.Load() != 5 {
		t.Errorf("%d calls, want two for each early failure and one for the late", calls.Load())
	}
}

func TestMySQLsSpellings(t *testing.T) {
	remote := startStock(t, map[string]reply{
		"x":   sends("0000-00-00,0000-00-00 00:00:00,2024-00-10 10:00:00,100:00:00,true,2024-01-01,2,0000-00-00\n"),
		"bad": sends("2024-03-05\n"),
	})
	port := startGateway(t, gateway.Datasource{
		Name: "x", Type: "file", Format: "csv", Path: writeFiles(t, "1\ntrue\n"),
	})
	db := testserver.Start(t).Connect()
	const columns = " (`d` date, at datetime, ts timestamp, t time, n tinyint(1), y year, b bool, s text)"
	db.Exec("CREATE EXTERNAL TABLE e"+columns+remote.engine("x", ""),
		"CREATE EXTERNAL TABLE bad (y int)"+remote.engine("bad", ""),
		"CREATE EXTERNAL TABLE csv (n int)"+datastreamEngine(port, "x", ""))
	db.Expect("TABLE e", "NULL|NULL|NULL|100:00:00|1|2024|t|0000-00-00")
	db.Fails("TABLE bad", "22P02")
	db.Fails("TABLE csv", "22P02")
}

func TestValuesKnownOnlyAtRunTime(t *testing.T) {
	remote := startStock(t, map[string]reply{"x": sends("1,a\n2,b\\\\c\n3,d\n")})
	db := testserver.Start(t).Connect()
	db.Exec("CREATE EXTERNAL TABLE e (a int, s varchar(5))"+remote.engine("x", ", recheck = 'false'"),
		"CREATE TABLE few (k bigint)", "INSERT INTO few VALUES (3), (NULL), (3)",
		"CREATE TABLE words (word text)", "INSERT INTO words VALUES ('d')", "PREPARE q AS SELECT a FROM e WHERE s = $1")
	for _, c := range []struct{ sql, rows, filter string }{
		// This server ignores filters, so a condition that is trusted to it lets every row through.
		{"EXECUTE q('a')", "1;2;3", "(`s` = 'a')"},
		{`EXECUTE q('b\c')`, "2", ""},
		{"SELECT DISTINCT s FROM e JOIN few ON a = k", "d", "(`a` IN (3))"},
		{"SELECT s FROM few JOIN e ON a = k LIMIT 1", "d", "(`a` IN (3))"},
		{"SELECT s FROM e WHERE a IN (SELECT k FROM few)", "d", "(`a` IN (3))"},
		{"SELECT count(s) FROM few LEFT JOIN e ON a = k", "2", "(`a` IN (3))"},
		{"SELECT a FROM e JOIN words ON s = word", "3", "(`s` IN ('d'))"},
		{"SELECT count(*) FROM e WHERE a = (SELECT max(k) FROM few)", "3", "(`a` = 3)"},
		{"SELECT count(*) FROM e LEFT JOIN few ON a = k", "4", ""},
	} {
		db.Expect(c.sql, c.rows)
		if request, _ := remote.seen(); request.Filter != c.filter {
			t.Errorf("%s sent %q, want %q", c.sql, request.Filter, c.filter)
		}
	}
	plan := db.Exec("EXPLAIN ANALYZE SELECT a FROM e WHERE a > 1 AND length(s) = 1")
	for _, line := range []string{
		"Remote Filter: (`a` > 1)", " Filter: (length(", "Rows Received: 3", "Bytes Received: 15",
	} {
		if !strings.Contains(plan, line) {
			t.Errorf("no %q in %s", line, plan)
		}
	}
}

func TestAFailingRemoteFailsTheQuery(t *testing.T) {
	const rows, key = "1,2\n3,4\n", "top-secret"
	var remote *stockServer
	remote = startStock(t, map[string]reply{
		"missing": fails(datastream.TableNotFound, "no such thing"),
		"refused": fails(datastream.Unauthenticated, "bad key "+key+"\x00\xff"),
		"erring":  sends(rows, fails(datastream.DatasourceError, "disk on fire")),
		"broken":  sends(rows, func(grpc.ServerStream) error { return status.Error(codes.Internal, "oops") }),
		"ragged":  sends(rows + "5\n"), "wide": sends("1,2,3\n"), "open": sends(rows + `5,"6`),
		"word": sends(rows + "5,six\n"), "null": sends("1,\n"),
		"dying": sends(rows, func(stream grpc.ServerStream) error {
			go remote.grpc.Stop()
			<-stream.Context().Done()
			return nil
		}),
	})
	db := testserver.Start(t).Connect()
	for _, c := range [][]string{
		{"missing", "42P01", "no such thing"}, {"refused", "28000", "bad key ***"},
		{"erring", "HV000", "disk on fire"}, {"broken", "HV000", "oops"},
		{"ragged", "22P04", "record 3", `"b"`}, {"wide", "22P04", "record 1"}, {"open", "22P04", "record 3"},
		{"word", "22P02", `record 3, column "b"`, "six"}, {"null", "23502", `column "b"`}, {"dying", "HV000"},
	} {
		db.Exec(`CREATE EXTERNAL TABLE "` + c[0] + `" (a int, b int NOT NULL)` +
			remote.engine(c[0], ", apikey = '"+key+"'"))
		db.Fails(`SELECT sum(a + b) FROM "`+c[0]+`"`, c[1], append(c[2:], c[0], remote.Addr().String())...)
	}
	db.Fails("TABLE dying", "08001")
	// The next scan after an outage succeeds at once, with no back-off to wait out.
	startStockAt(t, remote.Addr().String(), map[string]reply{"dying": sends(rows)})
	db.Expect("TABLE dying", "1|2;3|4")
}

func TestAnAbandonedScanCancelsItsStream(t *testing.T) {
	cancelled := make(chan struct{}, 1)
	remote := startStock(t, map[string]reply{"x": sends("1\n2\n", stalls(cancelled))})
	db := testserver.Start(t).Connect()
	db.Exec("CREATE EXTERNAL TABLE e (a int)"+remote.engine("x", ""),
		"CREATE EXTERNAL TABLE hasty (a int)"+remote.engine("x", ", timeout = '0.5'"))
	db.Expect("SELECT a FROM e LIMIT 2", "1;2")
	<-cancelled
	db.Expect("BEGIN; DECLARE c CURSOR FOR TABLE e; FETCH 1 FROM c", "1")
	db.Expect("FETCH 1 FROM c", "2")
	db.Exec("ROLLBACK")
	<-cancelled
	db.Fails("SELECT count(*) FROM hasty", "HV000", "silent for 500ms")
	<-cancelled
	db.Exec("SET statement_timeout = 500")
	db.Fails("SELECT count(*) FROM e", "57014")
	<-cancelled
}

func TestTheKeyIsReadAtEachScan(t *testing.T) {
	remote := startStock(t, map[string]reply{"x": sends("1\n")})
	freshet := testserver.Start(t)
	freshet.Connect().Exec("CREATE EXTERNAL TABLE e (a int)" + remote.engine("x", ", apikey = 'env:REMOTE_KEY'"))
	db := freshet.Restart()
	for _, key := range []string{"first", "second"} {
		t.Setenv("REMOTE_KEY", key)
		db.Expect("TABLE e", "1")
		if request, _ := remote.seen(); string(request.ApiKey) != key {
			t.Errorf("sent the key %q, want %q", request.ApiKey, key)
		}
	}
	t.Setenv("REMOTE_KEY", "")
	db.Fails("TABLE e", "55000", "REMOTE_KEY")
}

func TestADeniedAddressIsNotDialled(t *testing.T) {
	remote := startStock(t, nil)
	freshet := testserver.Start(t, func(config *server.Config) { config.DenyOutbound = "127.0.0.0/8" })
	db := freshet.Connect()
	db.Exec("CREATE EXTERNAL TABLE e (a int)"+remote.engine("x", ""),
		"CREATE EXTERNAL TABLE p (a int)"+postgresEngine(freshet.Port(), "postgres", "x", ""))
	db.Fails("TABLE e", "08001", "--deny-outbound")
	db.Fails("TABLE p", "08001", "--deny-outbound")
	if _, connections := remote.seen(); connections != 0 {
		t.Error("the server was dialled")
	}
}
