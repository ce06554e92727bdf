package sql_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/freshetdb/freshet/internal/memory"
	"github.com/freshetdb/freshet/internal/testkit/testserver"
)

// numbered repeats a format, which may use the number of each repeat and the next.
func numbered(format string, times int) string {
	var text strings.Builder
	for i := range times {
		fmt.Fprintf(&text, format, i, i+1)
	}
	return text.String()
}

// Each statement asks for far more than the budget, and some for more than any machine has.
func TestNoStatementOutgrowsTheBudget(t *testing.T) {
	server := testserver.Start(t)
	db := server.Connect()
	db.Exec("CREATE TABLE long AS SELECT repeat('x', 1000000) x",
		"CREATE TABLE many AS SELECT generate_series(1, 2000) n")
	defer memory.Queries.SetLimit(memory.Queries.SetLimit(8 << 20))
	for _, statement := range []string{
		"SELECT repeat('x', 1000000000)",
		"SELECT lpad('x', 200000000)",
		"SELECT format('%900000000s', 'x')",
		"SELECT replace(x, 'x', left(x, 1000)) FROM long",
		"SELECT regexp_replace(left(x, 1000), 'x', x, 'g') FROM long",
		"SELECT regexp_split_to_array(x, '') FROM long",
		"SELECT string_to_array(x, NULL) FROM long",
		"SELECT x ~ repeat('(a?)', 3000) FROM long",
		"SELECT to_char(now(), x) FROM long",
		"SELECT array_fill(1, ARRAY[100000000])",
		"SELECT array_fill(x, ARRAY[50000]) FROM long",
		"SELECT array_to_string(array_fill(1, ARRAY[50000]), x) FROM long",
		"SELECT array_fill('x'::text, ARRAY[50000])::char(1000000)[]",
		"SELECT ('{' || repeat('1,', 500000) || '1}')::int[]",
		"SELECT ('[' || repeat('1e100000,', 100000) || '1]')::jsonb",
		"SELECT jsonb_pretty((repeat('[', 1900) || repeat('1,', 10000) || '1' || repeat(']', 1900))::jsonb)",
		"SELECT ('LINESTRING(' || repeat('1 1,', 500000) || '2 2)')::geometry",
		"SELECT " + strings.Repeat("ROW(", 40) + `'"'` + strings.Repeat(")", 40),
		"WITH RECURSIVE r (s) AS (SELECT 'x' UNION ALL SELECT s || s FROM r) SELECT count(*) FROM r",
		"SELECT sum(length(repeat('x', CASE WHEN n > 500 THEN 3000000 END + n))) FROM many",
		"SELECT " + strings.Repeat("x, ", 1000) + "1 FROM long",
		"COPY (SELECT " + strings.Repeat("x, ", 1000) + "1 FROM long) TO STDOUT",
		"SELECT string_agg(repeat('x', 1000), '') OVER () FROM generate_series(1, 20000) n",
		"CREATE TABLE wide AS SELECT " + numbered("x x%[1]d, ", 1000) + "1 FROM long",
		"CREATE VIEW v0 AS SELECT 1 n;" + numbered("CREATE VIEW v%[2]d AS TABLE v%[1]d UNION ALL TABLE v%[1]d;", 40),
		"SELECT count(set_config('a.b', n::text, false)) FROM generate_series(1, 100000000) n",
	} {
		db.Fails(statement, "53200", "--max-query-memory")
	}
	db.Expect("SELECT sum(length(repeat('x', 100000 + n % 2))) FROM generate_series(1, 1000) n", "100000500")
	_, err := db.PG.CopyFrom(t.Context(), strings.NewReader(strings.Repeat("x", 20<<20)), "COPY long FROM STDIN")
	if err == nil || !strings.Contains(err.Error(), "53200") {
		t.Errorf("a long record: %v", err)
	}
}

func TestWhatASessionKeepsIsBoundedAndGivenBack(t *testing.T) {
	server := testserver.Start(t)
	defer memory.Queries.SetLimit(memory.Queries.SetLimit(32 << 20))
	for _, kept := range []struct{ take, giveBack string }{
		{"PREPARE p%d AS SELECT 1" + strings.Repeat(", 1", 200), "DEALLOCATE ALL"},
		{"DECLARE c%d CURSOR WITH HOLD FOR SELECT repeat('x', 200000)", "CLOSE ALL"},
		{"SET v%d = repeat('x', 200000)", "DISCARD ALL"},
		{"SELECT set_config('a.b%d', repeat('x', 200000), false) IS NULL", "RESET ALL"},
	} {
		db := server.Connect()
		for range 5 { // together, more than the whole budget
			taken := 0
			for ; taken < 100; taken++ {
				if _, err := db.Try(fmt.Sprintf(kept.take, taken)); err != nil {
					break
				}
			}
			db.Fails(fmt.Sprintf(kept.take, taken), "53200", "--max-query-memory")
			if taken < 5 {
				t.Errorf("%.40s: refused after %d", kept.take, taken)
			}
			server.Connect().Expect("SELECT cardinality(array_agg(n)) FROM generate_series(1, 30000) n", "30000")
			db.Exec(kept.giveBack)
		}
	}
}

// Each statement would run for minutes or hours within one batch, and most within one call.
func TestLongFunctionsCanBeCancelled(t *testing.T) {
	db := testserver.Start(t).Connect()
	db.Exec("CREATE TABLE long AS SELECT repeat('a', 3000000) a", "SET statement_timeout = '100ms'")
	for _, expression := range []string{
		"a LIKE '%' || left(a, 1000000) || '_b'",
		"a ~ (repeat('a?', 30000) || 'b')",
		"regexp_count(left(a, 300000), 'a*b|a')",
		"ltrim(a, repeat('b', 30000000) || 'a')",
		"array_fill(1, ARRAY[500000]) && array_fill(2, ARRAY[500000])",
		"('[' || repeat('1,', 200000) || '2]')::jsonb @> ('[' || repeat('2,', 200000) || '2]')::jsonb",
	} {
		db.Fails("SELECT "+expression+" FROM long", "57014")
	}
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestPreparedStatementsHoldNoMoreThanTheyPayFor(t *testing.T) {
	server := testserver.Start(t)
	db := server.Connect()
	db.Exec("CREATE TABLE t (id int PRIMARY KEY"+numbered(", c%[1]d text", 60)+")", "CREATE TABLE u (id int, n int)",
		"CREATE VIEW v AS SELECT a.* FROM t a JOIN t b USING (id) JOIN u USING (id) WHERE b.c1 > a.c2")
	for _, query := range []string{
		"SELECT %d",
		"SELECT c1 FROM t WHERE id = %d",
		"SELECT * FROM t WHERE id = %d",
		"SELECT * FROM v WHERE id > %d ORDER BY c3",
		"SELECT n, count(*), rank() OVER (ORDER BY n) FROM u WHERE id IN (1, 2, 3, %d) GROUP BY n",
		"UPDATE t SET c1 = c2 || c3 WHERE id = %d",
		"INSERT INTO t (id) SELECT %d WHERE false",
	} {
		for _, runs := range []bool{false, true} {
			db.Exec("DISCARD ALL")
			const count = 100
			heap, paid := liveHeap(), memory.Queries.Used()+memory.Plans.Used()
			for i := range count {
				db.Exec(fmt.Sprintf("PREPARE p%d AS "+query, i, i))
				if runs {
					db.Exec(fmt.Sprint("EXECUTE p", i))
				}
			}
			heap, paid = liveHeap()-heap, memory.Queries.Used()+memory.Plans.Used()-paid
			if heap > paid+256<<10 {
				t.Errorf("%s holds %d bytes, and pays for %d", query, heap/count, paid/count)
			}
		}
	}
}

func TestALongMessageThatDoesNotFitFailsAlone(t *testing.T) {
	db := testserver.Start(t).Connect()
	db.Exec("CREATE TABLE t (x text)")
	defer memory.Messages.SetLimit(memory.Messages.SetLimit(4 << 20))
	long := strings.Repeat("x", 3<<20)
	db.Fails("SELECT '"+long+"'", "53200", "--memory")
	err := db.PG.ExecParams(t.Context(), "SELECT length($1)", [][]byte{[]byte(long)}, nil, nil, nil).Read().Err
	if err == nil || !strings.Contains(err.Error(), "53200") {
		t.Errorf("a long argument: %v", err)
	}
	db.Expect("SELECT length('"+long[:500000]+"')", "500000")
	db.Expect("SELECT 1", "1")
	if held := memory.Messages.Used(); held != 0 {
		t.Errorf("an idle connection holds %d bytes", held)
	}
}

func TestLongChainsAndDeepPatternsEndPromptly(t *testing.T) {
	db := testserver.Start(t).Connect()
	db.Expect("WITH c0 AS (SELECT 0 n)"+numbered(", c%[2]d AS (SELECT n + 1 n FROM c%[1]d)", 1000)+" TABLE c1000",
		"1000")
	db.Fails("SELECT 'a' ~ (repeat('(', 100000) || repeat(')', 100000))", "2201B")
	for _, step := range []string{"SELECT n + 1 FROM r FOR UPDATE", "(SELECT n + 1 FROM r FOR SHARE)"} {
		db.Fails("WITH RECURSIVE r (n) AS (SELECT 1 UNION ALL "+step+") TABLE r LIMIT 3", "0A000")
	}
}

func TestALongUnnamedStatementOutlastsASync(t *testing.T) {
	db := testserver.Start(t).Connect()
	long := "SELECT count(*) + $1::int FROM (VALUES (0)" + strings.Repeat(", (1)", 9999) + ") v"
	if _, err := db.PG.Prepare(t.Context(), "", long, nil); err != nil {
		t.Fatal(err)
	}
	if held := memory.Sessions.Used(); held > int64(len(long)) {
		t.Errorf("an idle session pays %d bytes for a text of %d", held, len(long))
	}
	for range 2 {
		result := db.PG.ExecPrepared(t.Context(), "", [][]byte{[]byte("1")}, nil, nil).Read()
		if result.Err != nil || string(result.Rows[0][0]) != "10001" {
			t.Fatal(result.Rows, result.Err)
		}
	}
}
