package segment_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/freshetdb/freshet/internal/memory"
	"github.com/freshetdb/freshet/internal/testkit/sqltest"
	"github.com/freshetdb/freshet/internal/testkit/testserver"
	"github.com/freshetdb/freshet/server"
)

// rows is enough for a scan to start helpers.
const rows = 20_000

// factsOf gives values for every way of keeping a column: narrow and wide integers, numerics of mixed scales and too
// large ones, texts that repeat and that do not, and types that stay in their stored form.
func factsOf(series string) string {
	return `SELECT n, nullif(n % 7, 3), (n % 1001 - 500) * 9000000000000000, timestamptz '2024-01-01' + n * interval '7 min',
		nullif(n % 997, 5) * 0.25, CASE WHEN n % 5000 = 77 THEN 1e30 WHEN n % 9001 = 0 THEN 'NaN' ELSE round(n / 7.0, n % 3) END,
		CASE WHEN n = 4321 THEN 'NaN' ELSE n % 64 * 0.5 END::float8, n % 3 = 0, nullif('kind ' || n % 11, 'kind 4'), repeat(md5(n::text), 4),
		n % 50 * interval '1 h', ARRAY[n % 4, NULL], jsonb_build_object('k', n % 9) FROM ` + series + ` n`
}

func start(t *testing.T, budget server.Size) *testserver.Server {
	t.Cleanup(func(before int) func() { return func() { runtime.GOMAXPROCS(before) } }(runtime.GOMAXPROCS(4)))
	s := testserver.Start(t, func(config *server.Config) { config.ColumnCache, config.HTTP = budget, "127.0.0.1:0" })
	s.Connect().Exec(
		`CREATE TABLE facts (id int PRIMARY KEY, small int, big bigint, at timestamptz, price numeric(8, 2), odd numeric,
			real float8, flag bool, kind text, note text, span interval, list int[], doc jsonb)`,
		"INSERT INTO facts "+factsOf(fmt.Sprintf("generate_series(2, %d, 2)", 2*rows)),
		"CREATE INDEX ON facts (small, at)",
		"CREATE TABLE kinds AS SELECT 'kind ' || n AS kind, n % 3 AS family, 'family ' || n % 3 AS label FROM generate_series(0, 8) n")
	return s
}

func pick(random *rand.Rand, choices ...string) string { return choices[random.IntN(len(choices))] }

func randomQuery(random *rand.Rand) string {
	id, op := random.IntN(2*rows), pick(random, "<", "<=", "=", "<>", ">=", ">")
	where := pick(random, "true", "true", "flag", "kind IN ('kind 1', 'kind 7')", "note LIKE 'a%'",
		"small IN (1, 2, 6)",
		fmt.Sprintf("id BETWEEN %d AND %d", id/4, id), fmt.Sprintf("id + 0 %s %d", op, id),
		fmt.Sprintf("odd %s %d", op, id/7),
		fmt.Sprintf("at %s timestamptz '2024-01-01' + %d * interval '7 min'", op, id),
		fmt.Sprintf("%d %s real", id%40, op),
		fmt.Sprintf("small = 2 AND at > timestamptz '2024-01-01' + %d * interval '1 min'", id),
		"at < now() AND small > 0")
	column := pick(random, "small", "big", "price", "real", "flag", "kind", "span", "list", "doc",
		"date_trunc('week', at)")
	other := pick(random, "small", "big", "price", "kind", "note", "span", "id")
	return strings.NewReplacer("$where", where, "$column", column, "$other", other).Replace(pick(random,
		"SELECT count(*) FROM facts WHERE $where",
		"SELECT sum(price), sum(odd), sum(real), avg(big), max($other), count($column) FROM facts WHERE $where",
		"SELECT $column, count(*), sum(price), min($other) FROM facts WHERE $where GROUP BY 1 ORDER BY 1",
		"SELECT kind, $column, count(DISTINCT $other), sum(DISTINCT price) FROM facts WHERE $where GROUP BY 1, 2 ORDER BY 1, 2",
		"SELECT flag, small, count(*) FROM facts WHERE $where GROUP BY CUBE (flag, small) ORDER BY 1, 2, 3",
		"SELECT id, $other FROM facts WHERE $where ORDER BY $column DESC, id LIMIT 30",
		"SELECT id FROM facts WHERE $where ORDER BY "+pick(random, "at", "price", "odd", "real", "small")+
			pick(random, " ", " DESC ")+
			pick(random, "NULLS FIRST", "NULLS LAST")+", id LIMIT 30 OFFSET "+pick(random, "0", "1500"),
		"SELECT sum(odd), var_pop(price), percentile_disc(ARRAY[0.1, 0.5]) WITHIN GROUP (ORDER BY $other) FROM facts WHERE $where",
		"SELECT doc ->> 'k', doc @> '{\"k\": 3}', item, count(*) FROM facts, unnest(list) item WHERE $where GROUP BY 1, 2, 3 ORDER BY 1, 2, 3",
		"SELECT count(*), sum(b.price) FROM facts a LEFT JOIN (SELECT * FROM facts WHERE $where) b ON b.id + 0 = a.id + 2",
		"SELECT label, family, sum(price) FROM facts LEFT JOIN kinds USING (kind) WHERE $where GROUP BY 1, 2 ORDER BY 1, 2",
		"SELECT label, count(*) FROM (SELECT * FROM facts WHERE $where) f JOIN kinds ON family = small AND id > 9000 * family GROUP BY 1 ORDER BY 1",
		"SELECT md5(string_agg(concat(id, $column, $other, odd), ',')) FROM (SELECT * FROM facts WHERE $where ORDER BY id OFFSET 0) f",
	))
}

func randomWrite(random *rand.Rand) string {
	id := random.IntN(2*rows + 100)
	switch random.IntN(12) {
	case 0:
		return fmt.Sprintf("UPDATE facts SET price = price + 1 WHERE id BETWEEN %d AND %d", id, id+random.IntN(12_000))
	case 1:
		return fmt.Sprintf("DELETE FROM facts WHERE id BETWEEN %d AND %d", id, id+random.IntN(300))
	case 2:
		return fmt.Sprintf(
			"UPDATE facts SET id = -id - 1 WHERE id = %d AND NOT EXISTS (SELECT FROM facts WHERE id = %d)", id, -id-1)
	case 3, 4, 5:
		return "INSERT INTO facts " + factsOf(fmt.Sprintf("generate_series(%d, %d)", id, id+random.IntN(400))) +
			" ON CONFLICT DO NOTHING"
	}
	return fmt.Sprintf("UPDATE facts SET kind = 'kind %d', small = %d, odd = NULL WHERE id = %d", id%13, id%9, id&^1)
}

// compare asks one question of one snapshot, with the cache and without.
func compare(t *testing.T, db *sqltest.Conn, query string) {
	cached, err := db.Try("SET freshet.column_cache = on; " + query)
	stored, storedErr := db.Try("SET freshet.column_cache = off; " + query)
	if cached != stored || err != nil || storedErr != nil {
		t.Errorf("%s\nwith the cache: %.400s %v\nwithout: %.400s %v", query, cached, err, stored, storedErr)
	}
}

func TestCachedAnswersAreThoseOfTheStore(t *testing.T) {
	for seed, budget := range []server.Size{64 << 20, 300 << 10} {
		t.Run(fmt.Sprint("budget=", budget), func(t *testing.T) {
			s := start(t, budget)
			// Each question lets the writer commit twice, at about the time that it is asked.
			writes, writer := make(chan struct{}, 2), s.Connect()
			var writing, reading sync.WaitGroup
			writing.Go(func() {
				random := rand.New(rand.NewPCG(uint64(seed), 0))
				for range writes {
					if _, err := writer.Try(randomWrite(random)); err != nil {
						t.Error(err)
					}
				}
			})
			for _, questionsPerSnapshot := range []int{1, 3, 25} {
				db, random := s.Connect(), rand.New(rand.NewPCG(uint64(seed), uint64(questionsPerSnapshot)))
				reading.Go(func() {
					for question := range 30 {
						if question%questionsPerSnapshot == 0 {
							_, _ = db.Try("COMMIT; BEGIN ISOLATION LEVEL REPEATABLE READ") // a failure shows in the next answer
						}
						writes <- struct{}{}
						writes <- struct{}{}
						compare(t, db, randomQuery(random))
					}
				})
			}
			reading.Wait()
			close(writes)
			writing.Wait()
			// A dictionary is charged for after it has grown.
			if held := cacheBytes(t, s); held == 0 || held > 2*budget {
				t.Errorf("the cache holds %d bytes", held)
			}
		})
	}
}

func cacheBytes(t *testing.T, s *testserver.Server) server.Size {
	response, err := http.Get("http://" + s.HTTPAddr() + "/metrics")
	sqltest.Must(t, err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	sqltest.Must(t, err)
	_, rest, _ := strings.Cut(string(page), "\nfreshet_column_cache_bytes ")
	var bytes float64
	_, err = fmt.Sscan(rest, &bytes)
	sqltest.Must(t, err)
	return server.Size(bytes)
}

func TestTheCacheFollowsATableThroughItsLife(t *testing.T) {
	s := start(t, 64<<20)
	db := s.Connect()
	db.Expect("SELECT count(*), sum(id) FROM facts", "20000|400020000")

	db.Exec("BEGIN", "DELETE FROM facts WHERE id = 30000")
	db.Expect("SELECT count(*), sum(id) FROM facts", "19999|399990000")
	db.Exec("ROLLBACK")

	for _, value := range []int{1, 2} {
		db.Exec("BEGIN", fmt.Sprint("ALTER TABLE facts ADD extra int DEFAULT ", value))
		db.Expect("SELECT sum(extra) FROM facts", fmt.Sprint(value*rows))
		db.Exec("ROLLBACK")
	}

	// So many rows go in as files, between the cached ones and past them.
	db.Exec("INSERT INTO facts (id) SELECT generate_series(1, 99999, 2)")
	db.Expect("SELECT count(*), sum(id) FROM facts", "70000|2900020000")

	db.Exec("ALTER TABLE facts ALTER id TYPE numeric USING id * 2")
	db.Expect("SELECT sum(id) FROM facts", "5800040000")
	db.Exec("TRUNCATE facts")
	db.Expect("SELECT count(*) FROM facts", "0")
	if held := cacheBytes(t, s); held != 0 {
		t.Errorf("%d bytes are still charged for", held)
	}
}

func TestCachedReadsAreValidated(t *testing.T) {
	s := start(t, 64<<20)
	reader, writer := s.Connect(), s.Connect()
	reader.Exec("SELECT sum(price) FROM facts", "BEGIN ISOLATION LEVEL SERIALIZABLE", "SELECT sum(price) FROM facts",
		"DELETE FROM kinds")
	writer.Exec("UPDATE facts SET price = 0 WHERE id = 30000")
	reader.Fails("COMMIT", "40001")
}

func TestAnErrorInAnyPartFailsTheQuery(t *testing.T) {
	db := start(t, 64<<20).Connect()
	for id := 2000; id <= 2*rows; id += 2000 {
		db.Fails(fmt.Sprintf("SELECT sum(1 / (id - %d)) FROM facts", id), "22012")
	}
	db.Expect("SELECT sum(CASE WHEN id < 0 THEN 1 / (extract(year FROM now())::int * 0) ELSE 1 END) FROM facts",
		"20000")
}

func TestTheCacheGivesWayToOtherWork(t *testing.T) {
	db := testserver.Start(t).Connect()
	db.Exec("CREATE TABLE t AS SELECT md5(n::text) s FROM generate_series(1, 30000) n", "SELECT max(s) FROM t")
	cached := memory.Columns.Used()
	if cached == 0 {
		t.Fatal("the cache is not charged for")
	}
	defer memory.Heap.SetLimit(memory.Heap.SetLimit(memory.Heap.Used() + 16<<20))
	work := [2]memory.Account{memory.Streams.Account(), memory.Streams.Account()}
	for i := range work {
		defer work[i].Release()
		if err := work[i].Grow(8<<20 + int(cached)/4); err != nil {
			t.Fatal(err)
		}
	}
	if left := memory.Columns.Used(); left >= cached {
		t.Errorf("the cache holds %d of %d bytes", left, cached)
	}
	db.Expect("SELECT count(s) FROM t", "30000")
}
