package streamtest

import (
	"fmt"
	"math/rand/v2"
)

// Workload makes up views of two tables, and writes to them. Table a has a primary key and b has
// none. Values are few, so that NULLs, duplicates and matches are common.
type Workload struct{ *rand.Rand }

// NewWorkload makes a workload that a seed and a stream number fix.
func NewWorkload(seed, stream uint64) Workload { return Workload{rand.New(rand.NewPCG(seed, stream))} }

// WorkloadTables creates and fills the tables.
var WorkloadTables = []string{
	"CREATE TABLE a (id int PRIMARY KEY, k int, x numeric) CHANGE_TRACKING = TRUE",
	"CREATE TABLE b (k bigint, x int) CHANGE_TRACKING = TRUE",
	"INSERT INTO a SELECT n, nullif(n % 9, 0), round(n % 4, n % 3) FROM generate_series(1, 40) n",
	"INSERT INTO b SELECT nullif(n % 7, 0), nullif(n % 3, 0) FROM generate_series(1, 25) n",
}

func (w Workload) pick(choices ...string) string { return choices[w.IntN(len(choices))] }

// View is a query with columns k and x.
func (w Workload) View(depth int) string {
	if depth == 0 {
		return "SELECT k, x FROM " + w.pick("a", "b")
	}
	forms := []string{
		"SELECT k, x FROM (%[1]s) l WHERE x > 1 OR k IS NULL",
		"SELECT k %% 3 AS k, coalesce(x, 0) + 1 AS x FROM (%[1]s) l",
		"SELECT k, l.x - r.x AS x FROM (%[1]s) l JOIN (%[2]s) r USING (k)",
		"SELECT l.k, r.x FROM (%[1]s) l, a, (%[2]s) r WHERE l.k = r.k AND a.id = r.k + 1 AND l.x <= r.x",
		"(%[1]s) UNION ALL (%[2]s)",
		"SELECT k, sum(x) AS x FROM (%[1]s) l GROUP BY k",
		"SELECT count(x) AS k, avg(x) AS x FROM (%[1]s) l GROUP BY k HAVING count(*) > 1",
		"SELECT count(*) FILTER (WHERE k > 2) AS k, sum(x) AS x FROM (%[1]s) l",
		"SELECT DISTINCT k, (x > 1)::int AS x FROM (%[1]s) l",
		"WITH w AS (%[1]s) SELECT l.k, r.x FROM w l JOIN w r ON l.k = r.k + 1",
		"SELECT k, max(round(r.x::numeric, 2)) AS x FROM (%[1]s) l LEFT JOIN (%[2]s) r USING (k) GROUP BY k",
		"SELECT k, x FROM (%[1]s) l WHERE k NOT IN (SELECT x FROM b WHERE k = 1 AND x > 0)",
		"SELECT k, r.x FROM (%[1]s) l FULL JOIN (%[2]s) r USING (k)",
		"SELECT k, x FROM (%[1]s) l WHERE NOT EXISTS (SELECT FROM (%[2]s) r WHERE r.k = l.k AND r.x > l.x)",
		"SELECT k, (SELECT count(DISTINCT r.x) FROM (%[2]s) r WHERE r.k < l.k) AS x FROM (%[1]s) l",
		"SELECT k, x FROM (%[1]s) l WHERE x >= (SELECT avg(x) FROM b)",
		"SELECT k, x FROM (%[1]s) l ORDER BY x DESC, x::text, k LIMIT 5",
		"SELECT k, rank() OVER (PARTITION BY k ORDER BY x) AS x FROM (%[1]s) l",
		"(SELECT k, (x > 1)::int AS x FROM (%[1]s) l) EXCEPT ALL (SELECT k, (x > 1)::int FROM (%[2]s) r)",
	}
	return fmt.Sprintf(w.pick(forms...), w.View(depth-1), w.View(w.IntN(depth)))
}

// Write is a statement that changes some rows. It may fail on a duplicate key.
func (w Workload) Write() string {
	if w.IntN(60) == 0 {
		return "TRUNCATE " + w.pick("a", "b")
	}
	x := w.pick("NULL", "1", "2", "3", "1.5", "2.00", "0.125")
	if w.IntN(40) == 0 {
		x = "'NaN'"
	}
	return fmt.Sprintf(w.pick(
		"INSERT INTO a SELECT n, nullif(%[2]d, 0), %[3]s::numeric FROM generate_series(%[1]d, %[1]d + 3) n ON CONFLICT (id) DO UPDATE SET k = excluded.k",
		"INSERT INTO b SELECT nullif(%[2]d, 0), nullif(%[1]d %% 4, 0) FROM generate_series(1, 2)",
		"UPDATE a SET x = %[3]s WHERE id %% 9 = %[2]d",
		"UPDATE a SET id = 61 - id WHERE id = %[1]d",
		"UPDATE b SET k = %[2]d WHERE k = %[1]d %% 9 AND x = 1",
		"DELETE FROM a WHERE id %% 20 = %[1]d %% 20",
		"DELETE FROM b WHERE coalesce(k, 0) = %[2]d AND coalesce(x, 0) %% 2 = %[1]d %% 2",
	), 1+w.IntN(60), w.IntN(9), x)
}
