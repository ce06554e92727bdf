package sql_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/freshetdb/freshet/internal/testserver"
	"github.com/freshetdb/freshet/sql/exec"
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
	db.Exec("CREATE TABLE long AS SELECT repeat('x', 1000000) x", "CREATE TABLE many AS SELECT generate_series(1, 2000) n")
	defer exec.LimitMemory(exec.LimitMemory(8 << 20))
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
		"SELECT string_agg(repeat('x', 100), '') OVER (ORDER BY n) FROM generate_series(1, 20000) n",
		"SELECT max(repeat('x', 10000) || n) FROM generate_series(1, 1000000) n GROUP BY n",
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
	defer exec.LimitMemory(exec.LimitMemory(32 << 20))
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
			if db.Fails(fmt.Sprintf(kept.take, taken), "53200", "--max-query-memory"); taken < 5 {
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
