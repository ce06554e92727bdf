package streams_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

// joins has one of each way to find a change's matches. %s is the table of changes.
var joins = []string{
	"SELECT e.id, l.v FROM %s e JOIN l ON e.k = l.k",
	"SELECT e.id, l.v + length(l.pad) AS v FROM %s e, l WHERE l.k = e.k AND l.v %% 2 = 0 AND e.id %% 3 > 0",
	"SELECT e.id, l.v FROM %s e JOIN l ON e.k + 200 = l.id AND e.k IS NOT DISTINCT FROM l.k",
	"SELECT e.id, l.v FROM %s e JOIN l ON e.k IS NOT DISTINCT FROM nullif(l.id, 1)",
	"SELECT e.id, l.v FROM %s e JOIN l ON e.k = 600 / l.k AND l.k <> 0",
	"SELECT e.id, l.v FROM %s e JOIN l ON 600 / e.k = l.id WHERE e.k <> 0",
	"SELECT e.id, l.v FROM %s e JOIN l ON l.id BETWEEN e.k AND e.k + 1",
	"SELECT e.id, e.k AS v FROM %s e LEFT SEMI JOIN l ON e.k %% 2 = l.k %% 2 AND l.v > e.k",
	"SELECT e.id, e.k AS v FROM %s e LEFT SEMI JOIN l ON l.k > e.k",
	"SELECT e.id, l.v FROM %s e JOIN l ON STXY_INTERSECTS(e.k, 0.5, l.zone)",
}

// Streams that lag by different amounts must give what the query gave in each row's own commit,
// whether there is room for everything, for some copies of the lookup table, for one, or for none.
func TestLookupsAreJudgedAsOfEachCommit(t *testing.T) {
	for seed, budget := range []int64{1 << 30, 8 << 20, 1 << 20, 128 << 10} {
		t.Run(fmt.Sprint(budget>>10, "KiB"), func(t *testing.T) {
			w := newWorld(t)
			limitStreams(t, budget)
			checkLookups(w, rand.New(rand.NewPCG(uint64(seed), 0)))
		})
	}
}

func checkLookups(w *world, random *rand.Rand) {
	const fill = `INSERT INTO l SELECT n, n %% 200, n * %d %% 97, repeat('x', 200),
		format('POLYGON((%%1$s 0, %%2$s 0, %%2$s 1, %%1$s 1, %%1$s 0))', n, n + 2)::geometry
		FROM generate_series(1, 1200) n ON CONFLICT DO NOTHING`
	w.Exec("CREATE TABLE l (id int PRIMARY KEY, k int, v int, pad text, zone geometry)", fmt.Sprintf(fill, 1),
		"CREATE TABLE e (id serial PRIMARY KEY, k int)", "CREATE TABLE latest (id int, k int)")
	for i, join := range joins {
		w.Exec(fmt.Sprintf("CREATE TABLE want%d (id int, v int)", i), fmt.Sprintf(
			"CREATE STREAM s%d ON (%s) WITH OPTIONS (DESTINATION = 'table://got%[1]d')", i, fmt.Sprintf(join, "e")))
	}
	suspended := map[int]bool{}
	for range 40 {
		n := random.IntN(200)
		changes := []string{
			fmt.Sprintf("UPDATE l SET v = v + 1 WHERE k = %d", n),
			fmt.Sprintf("UPDATE l SET k = nullif(k + 1, %d), v = v + 1 WHERE id < %[1]d", n),
			fmt.Sprintf("UPDATE l SET id = -id - 2000 * v WHERE id = %d", n),
			fmt.Sprintf("DELETE FROM l WHERE id %% 20 = %d", n%20),
			"UPDATE l SET v = v + 1",
			fmt.Sprintf(fill, n),
			"TRUNCATE l; " + fmt.Sprintf(fill, n),
		}
		w.Exec("BEGIN", "DELETE FROM latest", fmt.Sprintf(`WITH added AS (INSERT INTO e (k)
			SELECT nullif(n * %d %% 200, 4) FROM generate_series(0, 8) n RETURNING *)
			INSERT INTO latest TABLE added`, n),
			changes[min(random.IntN(len(changes)), random.IntN(len(changes)+2))])
		for i, join := range joins {
			w.Exec(fmt.Sprintf("INSERT INTO want%d ", i) + fmt.Sprintf(join, "latest"))
		}
		w.Exec("COMMIT")
		i := random.IntN(len(joins))
		suspended[i] = !suspended[i]
		w.Exec(fmt.Sprint("ALTER STREAM s", i, map[bool]string{true: " SUSPEND", false: " RESUME"}[suspended[i]]))
	}
	for i := range joins {
		w.Exec(fmt.Sprint("ALTER STREAM s", i, " RESUME"))
	}
	const state = "SELECT backlog, last_error IS NULL FROM freshet.streams WHERE stream_name = 's%d'"
	for i := range joins {
		w.Await(fmt.Sprintf(state, i), "0|t")
		w.Expect(fmt.Sprintf(`SELECT count(*), (SELECT count(*) > 0 FROM want%d)
			FROM ((TABLE want%[1]d EXCEPT ALL TABLE got%[1]d)
				UNION ALL (TABLE got%[1]d EXCEPT ALL TABLE want%[1]d)) d`, i), "0|t")
	}
}
