package safety_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// writeWhile has several clients send statements until work is done. A statement may fail with one of some codes.
func writeWhile(s instance, draw func(r *rand.Rand) string, codes []string, work func()) {
	var done atomic.Bool
	var writers sync.WaitGroup
	defer writers.Wait()
	defer done.Store(true)
	for seed := range uint64(3) {
		db, r := s.connect(), rand.New(rand.NewPCG(seed, 1))
		writers.Go(func() {
			for n := 0; n < 100 || !done.Load(); n++ {
				statement := draw(r)
				_, err := db.Try(statement)
				isFailure := func(code string) bool { return strings.Contains(err.Error(), code) }
				if err != nil && !slices.ContainsFunc(codes, isFailure) {
					s.t.Errorf("%s: %v", statement, err)
					return
				}
			}
		})
	}
	work()
}

func TestIndexesBuiltUnderWritesAreSound(t *testing.T) {
	fs := vfs.NewMem()
	s := start(t, fs, "data")
	db := s.connect()
	db.Exec("CREATE TABLE t (id int PRIMARY KEY, u int, n int, tags int[])", "CREATE SEQUENCE fresh START 1000",
		"INSERT INTO t SELECT i, i, i % 5, ARRAY[i % 3, i % 7] FROM generate_series(1, 300) i")
	writeWhile(s, func(r *rand.Rand) string {
		id, n := r.IntN(400), r.IntN(5)
		return []string{
			fmt.Sprintf("UPDATE t SET u = nextval('fresh'), n = %d, tags = '{%d,%d}' WHERE id = %d",
				n, n, r.IntN(7), id),
			fmt.Sprintf("INSERT INTO t VALUES (%d, nextval('fresh'), %d, '{%d}') ON CONFLICT (id) DO NOTHING", id, n, n),
			fmt.Sprintf("DELETE FROM t WHERE id = %d", id),
		}[r.IntN(3)]
	}, nil, func() {
		db.Exec("CREATE UNIQUE INDEX CONCURRENTLY ON t (u)", "CREATE INDEX CONCURRENTLY by_n ON t (n) WHERE n > 0",
			"CREATE INDEX CONCURRENTLY ON t USING gin (tags)", "REINDEX TABLE CONCURRENTLY t",
			"DROP INDEX CONCURRENTLY by_n", "CREATE INDEX CONCURRENTLY ON t (n)")
	})
	db.Expect("SELECT count(*) FROM pg_index WHERE indisvalid AND indrelid = 't'::regclass", "4")
	db.Expect("SELECT count(*) FROM t WHERE tags @> '{2}'", db.Exec("SELECT count(*) FROM t WHERE 2 = ANY (tags)"))
	s.stop()
	requireSound(t, fs, "data")
}

func TestALoadKeepsAnInvertedIndex(t *testing.T) {
	fs := vfs.NewMem()
	s := start(t, fs, "data")
	db := s.connect()
	db.Exec("CREATE TABLE t (id int, tags int[])", "CREATE INDEX ON t USING gin (tags)",
		"INSERT INTO t SELECT i, ARRAY[i % 10, i % 1000] FROM generate_series(1, 40000) i")
	db.Expect("SELECT count(*), max(id) FROM t WHERE tags @> '{9,999}'", "40|39999")
	s.stop()
	requireSound(t, fs, "data")
}

func TestExclusionHoldsAmongWriters(t *testing.T) {
	s := start(t, vfs.NewMem(), "data")
	defer s.stop()
	db := s.connect()
	db.Exec("CREATE EXTENSION btree_gist")
	for _, timing := range []string{"", "DEFERRABLE INITIALLY DEFERRED"} {
		db.Exec("DROP TABLE IF EXISTS t",
			"CREATE TABLE t (cage int, animal int, EXCLUDE USING gist (cage WITH =, animal WITH <>) "+timing+")")
		const clashes = "SELECT count(*) FROM t a, t b WHERE a.cage = b.cage AND a.animal <> b.animal"
		writeWhile(s, func(r *rand.Rand) string {
			insert := func() string { return fmt.Sprintf("INSERT INTO t VALUES (%d, %d);", r.IntN(4), r.IntN(3)) }
			return []string{
				insert() + insert(), fmt.Sprintf("DELETE FROM t WHERE cage = %d", r.IntN(4)),
				"SELECT 1 / (1 - sign((" + clashes + ")))",
			}[r.IntN(3)]
		}, []string{"23P01", "40P01"}, func() {})
		db.Expect(clashes, "0")
	}
}
