package exec_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/freshetdb/freshet/internal/memory"
	"github.com/freshetdb/freshet/internal/testkit/testserver"
)

const endless = "generate_series(1, 1000000000000) n"

func TestWhatCannotSpillObeysTheBudget(t *testing.T) {
	db := testserver.Start(t).Connect()
	defer memory.Queries.SetLimit(memory.Queries.SetLimit(4 << 20))
	for _, sql := range []string{
		"SELECT array_agg(n) FROM " + endless,
		"SELECT string_agg(n::text, '') FROM " + endless,
		"SELECT percentile_disc(0.5) WITHIN GROUP (ORDER BY n) FROM " + endless,
		"SELECT array_agg(n) OVER () FROM generate_series(1, 200000) n",
		"SELECT json_agg(n) FROM " + endless,
		"SELECT ARRAY(SELECT n FROM " + endless + ")",
		"SELECT x NOT IN (SELECT n FROM " + endless + ") FROM generate_series(-2, -1) x",
		"WITH RECURSIVE r AS (SELECT n FROM " + endless + " UNION TABLE r) SELECT count(*) FROM r",
	} {
		db.Fails(sql, "53200", "--max-query-memory")
	}
	// Failed queries have given their memory back, and those that stream or keep a few rows need little.
	db.Expect("SELECT count(DISTINCT n) FROM generate_series(1, 50000) n", "50000")
	db.Expect("SELECT n FROM generate_series(1, 500000) n ORDER BY n DESC LIMIT 2", "500000;499999")
	db.Expect("SELECT max(n::text) FROM generate_series(1, 500000) n", "99999")
}

func TestPercentileHoldsItsFractionsOnce(t *testing.T) {
	db := testserver.Start(t).Connect()
	defer memory.Queries.SetLimit(memory.Queries.SetLimit(4 << 20))
	db.Expect("SELECT percentile_disc('{0.1, 0.2, 0.3, 0.4, 0.5}'::float8[]) WITHIN GROUP (ORDER BY n) FROM generate_series(1, 30000) n",
		"{3000,6000,9000,12000,15000}")
}

// Each query cancels itself early on, and would otherwise run for hours without yielding a row.
func TestSilentWorkCanBeCancelled(t *testing.T) {
	db := testserver.Start(t).Connect()
	const cancel = "pg_cancel_backend(pg_backend_pid())"
	for _, sql := range []string{
		"SELECT count(*) FROM " + endless + " WHERE n = 5000 AND " + cancel,
		"SELECT FROM generate_series(1, 300000) a, generate_series(1, 300000) b WHERE CASE WHEN a + b = 5000 THEN NOT " + cancel + " END",
		"WITH RECURSIVE r (n) AS (SELECT 1::int8 UNION ALL SELECT n + 1 FROM r) SELECT count(*) FROM r WHERE n = 50 AND " + cancel,
	} {
		db.Fails(sql, "57014")
	}
}

func TestLongListIsNotSearchedForEachRow(t *testing.T) {
	const length = 100_000
	list := make([]string, length)
	for i := range list {
		list[i] = strconv.Itoa(3 * i)
	}
	db := testserver.Start(t).Connect()
	db.Expect("SELECT count(*) FROM generate_series(0, 500000) n WHERE n IN ("+strings.Join(list, ",")+")",
		strconv.Itoa(length))
}
