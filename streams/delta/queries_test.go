package delta_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/freshetdb/freshet/internal/testkit/sqltest"
	"github.com/freshetdb/freshet/internal/testkit/streamtest"
	"github.com/freshetdb/freshet/internal/testkit/testserver"
	"github.com/freshetdb/freshet/server"
)

// strictLog fails a test when a state is built again, since that would hide a fault.
type strictLog struct{ t *testing.T }

func (l strictLog) Write(line []byte) (int, error) {
	if bytes.Contains(line, []byte("upkeep could not")) || bytes.Contains(line, []byte(`"level":"error"`)) {
		l.t.Errorf("%s", line)
	}
	return len(line), nil
}

func start(t *testing.T) (*testserver.Server, *streamtest.Clock) {
	clock := streamtest.NewClock()
	return testserver.Start(t, func(c *server.Config) { c.Clock, c.Log = clock, zerolog.New(strictLog{t}) }), clock
}

var tables = []string{
	"SET TimeZone = 'Europe/Berlin'",
	"CREATE TABLE a (id serial PRIMARY KEY, k int, x int, f float8, at timestamptz, tags text[], doc json)",
	"CREATE TABLE b (id serial PRIMARY KEY, k int, y int, n numeric, span interval, zone geometry)",
}

// writes are formats for two small numbers.
var writes = []string{
	`INSERT INTO a (k, x, f, at, tags, doc) SELECT nullif(%[1]d, 0), nullif(%[2]d, 0) + n, %[2]d * 0.25,
		now() + (%[1]d - 3) * interval '7 hours' + n * interval '1 s', array[%[2]d, n, 1]::text[], json_build_object('v', n)
		FROM generate_series(0, 1) n`,
	`INSERT INTO b (k, y, n, span, zone) SELECT nullif(%[1]d, 0), nullif(%[2]d, 0), round(%[2]d, %[1]d %% 3),
		make_interval(0, %[1]d - 2, 0, %[2]d - 3, %[1]d), format('POLYGON((%[1]d 0, %%s 0, %%1$s %[2]d.5, %[1]d 0))', %[1]d + %[2]d + 1)`,
	"UPDATE a SET k = %d WHERE x = %d", "UPDATE b SET y = %d WHERE id %% 7 = %d",
	"UPDATE a SET at = now() - %d * interval '1 hour', f = f + 1 WHERE id %% 6 = %d",
	"DELETE FROM a WHERE coalesce(k, 0) = %[1]d; DELETE FROM b WHERE coalesce(k, 0) = %[1]d AND y IS DISTINCT FROM %[2]d",
}

func readQueries(t *testing.T, name string) (queries []string) {
	text, err := os.ReadFile("testdata/" + name)
	sqltest.Must(t, err)
	for line := range strings.Lines(string(text)) {
		if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "--") {
			queries = append(queries, line)
		}
	}
	return queries
}

func rowsOf(query string) string { return "SELECT to_json(r)::text FROM (" + query + ") r ORDER BY 1" }

// keepUp has views of the queries equal them after each batch of writes, steps of the clock and restarts.
func keepUp(t *testing.T, queries []string, maintenance string) {
	server, clock := start(t)
	db, random := server.Connect(), rand.New(rand.NewPCG(1, 2))
	db.Exec(tables...)
	write := func(times int) {
		for range times {
			db.Exec(fmt.Sprintf(writes[max(random.IntN(len(writes)+2)-2, random.IntN(2))], random.IntN(6), random.IntN(6)))
		}
	}
	write(8)
	for i, query := range queries {
		db.Exec(fmt.Sprintf("CREATE MATERIALIZED VIEW v%d REFRESH ON CHANGE AS %s", i, query))
	}
	for round := 0; round < 12 && !t.Failed(); round++ {
		write(1 + random.IntN(8))
		clock.Advance(time.Duration(random.IntN(9)) * time.Hour)
		if round%5 == 4 {
			db = server.Restart()
			db.Exec(tables[0])
		}
		for i, query := range queries {
			want, view := db.Exec(rowsOf(query)), rowsOf(fmt.Sprint("TABLE v", i))
			if got := sqltest.Poll(want, func() string { return db.Exec(view) }); got != want {
				t.Fatalf("round %d: %s\n got: %s\nwant: %s\n%s", round, query, got, want,
					db.Exec("SELECT view_name, last_error FROM freshet.materialized_views WHERE last_error > ''"))
			}
		}
	}
	db.Expect("SELECT view_name, reason FROM freshet.materialized_views WHERE maintenance <> '"+maintenance+"'", "")
}

func TestIncrementalQueries(t *testing.T) {
	keepUp(t, readQueries(t, "incremental.sql"), "incremental")
}

func TestRecomputedQueries(t *testing.T) { keepUp(t, readQueries(t, "recomputed.sql"), "recomputed") }

func TestFloatsDoNotDrift(t *testing.T) {
	server, _ := start(t)
	db := server.Connect()
	db.Exec("CREATE TABLE t (f float8)", "INSERT INTO t VALUES (0.1), (0.2)",
		"CREATE MATERIALIZED VIEW v REFRESH ON CHANGE AS SELECT sum(f), var_pop(f) > 0 FROM t")
	for _, passing := range []string{"1e100", "NaN", "Infinity", "5e-324"} {
		db.Exec("INSERT INTO t VALUES ('"+passing+"')", "SELECT freshet.wait_for('v')",
			"DELETE FROM t WHERE f = '"+passing+"'", "SELECT freshet.wait_for('v')")
		db.Expect("TABLE v", "0.30000000000000004|t")
	}
}

func TestAQueryThatFailsOnARowRecoversWhenItIsMended(t *testing.T) {
	for query, message := range map[string]string{
		"SELECT 6 / n FROM t": "division by zero",
		"SELECT 6 / (n + 2000 - g) FROM t, generate_series(1, 2000) g":    "division by zero",
		"SELECT 6 / min(n) FROM t":                                        "division by zero",
		"SELECT l.n FROM t l LEFT JOIN t r ON 6 / (l.n + r.n) > 1":        "division by zero",
		"SELECT ntile(n) OVER (ORDER BY n) FROM t":                        "argument of ntile must be greater than zero",
		"SELECT (SELECT r.n FROM t r WHERE r.n < 3 AND l.n > 0) FROM t l": "more than one row",
	} {
		server, _ := start(t)
		db := server.Connect()
		db.Exec("CREATE TABLE t (n int)", "INSERT INTO t VALUES (2)",
			"CREATE MATERIALIZED VIEW v REFRESH ON CHANGE AS "+query)
		before := db.Exec(rowsOf("TABLE v"))
		db.Exec("INSERT INTO t VALUES (3), (0), (6)")
		db.Await("SELECT last_error LIKE '%"+message+"%' FROM freshet.materialized_views", "t")
		db = server.Restart()
		db.Expect("SELECT last_error IS NULL FROM freshet.materialized_views", "f")
		db.Expect(rowsOf("TABLE v"), before)
		db.Exec("UPDATE t SET n = 4 WHERE n = 0")
		db.Await(rowsOf("TABLE v"), db.Exec(rowsOf(query)))
		db.Await("SELECT last_error IS NULL FROM freshet.materialized_views", "t")
	}
}
