package segment_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/freshetdb/freshet/internal/memory"
	"github.com/freshetdb/freshet/internal/testkit/sqltest"
)

func skipsIndex(db *sqltest.Conn, query string) bool {
	return strings.Contains(db.Exec("SET freshet.column_cache = on; EXPLAIN ANALYZE "+query), "Index Skipped")
}

// warm caches all the columns of a table.
func warm(db *sqltest.Conn, table string) { db.Exec("SELECT count(" + table + ") FROM " + table) }

func TestAWideIndexRangeComesToBeScanned(t *testing.T) {
	db := start(t, 64<<20).Connect()
	skips := func(condition string) bool { return skipsIndex(db, "SELECT sum(price) FROM facts WHERE "+condition) }
	const some = "small = 1 AND at < '2024-03-01'"
	if skips(some) {
		t.Error("a table that was not cached was scanned for a twentieth of its rows")
	}
	for range 5 {
		skips(some)
	}
	if !skips(some) || skips("small = 1 AND at < '2024-01-02'") {
		t.Error("once the table is cached, the index should serve only the narrow range")
	}
}

func TestASortTakesOverFromAnIndexInTheSameOrder(t *testing.T) {
	db := start(t, 64<<20).Connect()
	db.Exec("CREATE INDEX ON facts (price)", "CREATE INDEX ON facts (real DESC NULLS LAST, kind)", "ANALYZE")
	warm(db, "facts")
	// Each order has ties, and the filters pass some rows before the change and some after it.
	for _, query := range []string{
		"SELECT id FROM facts WHERE note LIKE 'ab%' ORDER BY price LIMIT 60",
		"SELECT id FROM facts WHERE note LIKE 'ab%' ORDER BY price DESC LIMIT 60 OFFSET 3",
		"SELECT id, doc FROM facts WHERE id % 70 = 0 ORDER BY real NULLS FIRST, kind DESC LIMIT 400",
		"SELECT id FROM facts WHERE small IN (1, 5) AND note < '1' ORDER BY small DESC, at DESC LIMIT 200",
		"SELECT id FROM facts ORDER BY price DESC LIMIT 10 OFFSET 5000",
		"SELECT id FROM facts WHERE price > 200 AND price <= 240 ORDER BY price",
		"SELECT id FROM facts WHERE note LIKE 'ab%' ORDER BY price FETCH FIRST 50 ROWS WITH TIES",
		"SELECT id FROM facts WHERE note LIKE 'ab%' ORDER BY id DESC LIMIT 70",
	} {
		compare(t, db, query)
		if !skipsIndex(db, query) {
			t.Errorf("the index was kept to the end of %s", query)
		}
	}
	if skipsIndex(db, "SELECT id FROM facts WHERE flag ORDER BY price LIMIT 10") {
		t.Error("the index was left although it had the rows at its start")
	}
}

func TestASortRaisesNoErrorThatTheIndexWouldNot(t *testing.T) {
	db := start(t, 64<<20).Connect()
	db.Exec("CREATE INDEX ON facts (at)", "ANALYZE")
	warm(db, "facts")
	const query = "SELECT count(*) FROM (SELECT FROM facts WHERE id %% 500 = 0 AND 1 / (id - %d) < 9 ORDER BY at LIMIT 20) f"
	db.Expect(fmt.Sprintf(query, 2*rows), "20")
	db.Fails(fmt.Sprintf(query, 9000), "22012")
}

func TestWithoutAPrimaryKeyASortTakesOverOnlyAtTheStart(t *testing.T) {
	db := start(t, 64<<20).Connect()
	db.Exec("CREATE TABLE heap AS SELECT id, price, note FROM facts", "CREATE INDEX ON heap (price)", "ANALYZE")
	warm(db, "heap")
	const partWay, atOnce = "SELECT id FROM heap WHERE note LIKE 'a%' ORDER BY price DESC LIMIT 400", "SELECT price FROM heap ORDER BY price DESC LIMIT 900"
	compare(t, db, partWay)
	if skipsIndex(db, partWay) {
		t.Error("a sort that cannot order ties took over part way")
	}
	compare(t, db, atOnce)
	if !skipsIndex(db, atOnce) {
		t.Error("the index was kept for many rows")
	}
	db.Exec("UPDATE heap SET price = 1")
	warm(db, "heap")
	compare(t, db, "SELECT id FROM heap WHERE price = 1 ORDER BY price LIMIT 900")
}

var repeatedSearches = []string{
	"SELECT sum((SELECT price FROM facts WHERE id = n)) FROM generate_series(1, 3000) n",
	"SELECT sum((SELECT sum(price) FROM facts WHERE small = nullif(n % 9, 8) AND at < timestamptz '2024-01-01' + n * interval '1 h')) FROM generate_series(1, 200) n",
	"SELECT count(*), max(note) FROM generate_series(1, 3000) n LEFT JOIN LATERAL (SELECT note FROM facts WHERE id = n::bigint * 3 AND flag OFFSET 0) f ON true",
}

func TestAHashTableTakesOverFromManySearches(t *testing.T) {
	db := start(t, 64<<20).Connect()
	warm(db, "facts")
	for _, query := range repeatedSearches {
		compare(t, db, query)
		if !skipsIndex(db, query) {
			t.Errorf("the index was kept to the end of %s", query)
		}
	}
	db.Exec("PREPARE prices(int) AS SELECT sum((SELECT price FROM facts WHERE id = n)) FROM generate_series(1, $1) n",
		"EXECUTE prices(3000)",
		"UPDATE facts SET price = 7 WHERE id = 2")
	db.Expect("EXECUTE prices(2)", "7.00")
}

func TestTheIndexStaysWhenAHashTableWouldNotFit(t *testing.T) {
	db := start(t, 64<<20).Connect()
	warm(db, "facts")
	defer memory.Queries.SetLimit(memory.Queries.SetLimit(2 << 20))
	query := repeatedSearches[2]
	compare(t, db, query)
	if skipsIndex(db, query) {
		t.Error("a table larger than the budget was hashed")
	}
}
