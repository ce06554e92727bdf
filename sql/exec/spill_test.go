package exec_test

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/freshetdb/freshet/internal/sqlgen"
	"github.com/freshetdb/freshet/internal/sqltest"
	"github.com/freshetdb/freshet/internal/testserver"
	"github.com/freshetdb/freshet/server"
	"github.com/freshetdb/freshet/sql/exec"
)

// spillRig is a server whose temporary files are counted, and can be made to fail.
type spillRig struct {
	*sqltest.Conn
	t       *testing.T
	server  *testserver.Server
	fs      vfs.FS
	folder  string
	created atomic.Int64
	// writesLeft, if positive, counts down to a write that finds the disk full.
	writesLeft atomic.Int64
}

func startSpillRig(t *testing.T) *spillRig {
	r := &spillRig{t: t}
	r.server = testserver.Start(t, func(config *server.Config) {
		r.fs, r.folder = config.FS, config.FS.PathJoin(config.Data, "tmp")
		config.FS = errorfs.Wrap(config.FS, errorfs.InjectorFunc(r.observe))
	})
	r.Conn = r.server.Connect()
	return r
}

func (r *spillRig) observe(op errorfs.Op) error {
	switch {
	case !strings.HasPrefix(op.Path, r.folder):
	case op.Kind == errorfs.OpCreate:
		r.created.Add(1)
	case op.Kind == errorfs.OpFileWrite && r.writesLeft.Add(-1) == 0:
		return syscall.ENOSPC
	}
	return nil
}

func (r *spillRig) files() int {
	names, err := r.fs.List(r.folder)
	sqltest.Must(r.t, err)
	return len(names)
}

func (r *spillRig) expectNothingLeft(after string) {
	r.t.Helper()
	if files, bytes := r.files(), exec.ReservedMemory(); files != 0 || bytes != 0 {
		r.t.Fatalf("%d files and %d bytes of the budget are left after %s", files, bytes, after)
	}
}

func limitMemory(bytes int64) (undo func()) {
	before := exec.LimitMemory(bytes)
	return func() { exec.LimitMemory(before) }
}

// With next to no budget, whatever can spill does so after its first batch.
func TestSpillingChangesNoGeneratedAnswer(t *testing.T) {
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			db, generator := startSpillRig(t), sqlgen.New(seed)
			db.Exec(generator.Schema()...)
			generator.CompareUnder(t, 300, db.Conn, func() func() { return limitMemory(16 << 10) })
			if db.expectNothingLeft("the queries"); db.created.Load() == 0 {
				t.Error("no query spilled")
			}
		})
	}
}

const bigTable = `CREATE TABLE big AS SELECT n, nullif(n * 7919 % 30011, 5) AS k, n % 7 AS few, md5((n % 25000)::text) AS s,
	CASE WHEN n % 2 = 0 THEN n END AS half FROM generate_series(1, 40000) n`

// orderedSpills must also keep the order of their rows.
var orderedSpills = []string{
	"SELECT n, s FROM big ORDER BY few DESC",
	"SELECT n FROM big ORDER BY s, n LIMIT 15000 OFFSET 10",
	`SELECT n::numeric / 7, n / 3::float8, n > 9, n * interval '1 day 1 s', ARRAY[half, k], ROW(few, s), to_jsonb(s), '', NULL
		FROM big WHERE n < 9000 ORDER BY k NULLS FIRST, n`,
	"SELECT DISTINCT ON (k) k, n FROM big ORDER BY k, n DESC",
	"SELECT DISTINCT s FROM big ORDER BY s DESC",
	"SELECT a.n, b.n FROM (SELECT * FROM big ORDER BY n DESC OFFSET 0) a LEFT JOIN big b ON a.s = b.s AND b.few > 2",
	"SELECT count(DISTINCT s), sum(DISTINCT k), count(DISTINCT (k, few)) FROM big",
	"SELECT md5(string_agg(few::text, '' ORDER BY s, n)) FROM big WHERE n < 20000",
	"SELECT md5(string_agg(DISTINCT k::text, '' ORDER BY k::text DESC)) FROM big",
}

var unorderedSpills = []string{
	"SELECT s, count(*), sum(k), min(n) FILTER (WHERE few > 1), array_agg(n) FROM big GROUP BY s",
	"SELECT k, count(DISTINCT few), string_agg(s, ',' ORDER BY n DESC) FROM big GROUP BY k",
	"SELECT few, count(DISTINCT s) FROM big GROUP BY few",
	"SELECT k, few, grouping(k, few), sum(n) FROM big GROUP BY CUBE (k, few)",
	"SELECT s FROM big UNION SELECT k::text FROM big",
	"SELECT k, s FROM big INTERSECT SELECT k, s FROM big WHERE few > 0",
	"SELECT s FROM big INTERSECT ALL SELECT s FROM big WHERE few > 0",
	"SELECT s FROM big EXCEPT SELECT s FROM big WHERE n < 100",
	"SELECT s FROM big EXCEPT ALL SELECT s FROM big WHERE few > 0",
	"SELECT a.n, b.s FROM big a JOIN big b ON a.k = b.half",
	"SELECT a.n, b.n FROM big a FULL JOIN big b ON a.s = b.s AND a.few < b.few",
	"SELECT a.n, b.n FROM big a JOIN big b ON a.s = b.s JOIN big c ON c.k = b.n",
	"SELECT n FROM big a WHERE EXISTS (SELECT FROM big b WHERE b.k * 1000 = a.n * 1000)",
	"SELECT n FROM big a WHERE NOT EXISTS (SELECT FROM big b WHERE b.s = a.s AND b.n > a.n)",
	"SELECT n, rank() OVER w, sum(k) OVER w FROM big WINDOW w AS (PARTITION BY n % 500 ORDER BY few)",
	"SELECT * FROM (SELECT n, rank() OVER (PARTITION BY s ORDER BY few) FROM big) ranked WHERE rank <= 1",
	"SELECT i, (SELECT count(*) FROM big a JOIN big b USING (s) WHERE a.few > i) FROM generate_series(1, 2) i",
}

func TestLargeQueriesSpillAndAgree(t *testing.T) {
	db := startSpillRig(t)
	db.Exec(bigTable)
	for i, sql := range slices.Concat(orderedSpills, unorderedSpills) {
		want, created := strings.Split(db.Exec(sql), ";"), db.created.Load()
		undo := limitMemory(2 << 20)
		text, err := db.Try(sql)
		undo()
		got := strings.Split(text, ";")
		if i >= len(orderedSpills) {
			slices.Sort(want)
			slices.Sort(got)
		}
		if spilled := db.created.Load() > created; err != nil || !spilled || !slices.Equal(got, want) {
			t.Errorf("%d rows for %d, spilled: %t, error: %v\n%s", len(got), len(want), spilled, err, sql)
		}
		db.expectNothingLeft(sql)
	}
}

// These are large enough for merged files to be merged, and for parts to be split, again.
func TestSpillingInSeveralLevels(t *testing.T) {
	db := startSpillRig(t)
	defer limitMemory(256 << 10)()
	const rows = "generate_series(1, 300000) n"
	db.Expect("SELECT n FROM "+rows+" ORDER BY n % 3 OFFSET 199999 LIMIT 3", "299998;2;5")
	db.Expect("SELECT count(*), sum(c) FROM (SELECT count(*) c FROM "+rows+" GROUP BY n / 2) x", "150001|300000")
	db.Expect("SELECT count(*) FROM "+rows+" JOIN (SELECT 2 * n AS n FROM "+rows+") x USING (n)", "150000")
	db.Fails("SELECT count(*) OVER (PARTITION BY n / 1000000) FROM "+rows, "53200", "--max-query-memory")
	db.expectNothingLeft("the queries")
}

func TestSpillFilesGoHoweverAQueryEnds(t *testing.T) {
	db := startSpillRig(t)
	db.Exec(bigTable)
	defer limitMemory(2 << 20)()
	for _, sql := range []string{orderedSpills[0], orderedSpills[5], orderedSpills[6], unorderedSpills[0], unorderedSpills[9]} {
		for _, write := range []int64{1, 100} {
			db.writesLeft.Store(write)
			db.Fails(sql, "53100")
			db.expectNothingLeft("a full disk")
		}
		db.Fails("SELECT 1 / (random() * 0)::int FROM ("+sql+" OFFSET 0) x", "22012")
		db.expectNothingLeft("an error")
	}
	db.Fails("SELECT n FROM "+endless+" WHERE n <> 200000 OR pg_cancel_backend(pg_backend_pid()) GROUP BY n ORDER BY n", "57014")
	db.expectNothingLeft("a cancellation")

	db.Exec("BEGIN", "DECLARE c CURSOR FOR "+orderedSpills[0], "FETCH c")
	if db.files() == 0 {
		t.Error("the cursor has not spilled")
	}
	db.Exec("ROLLBACK")
	db.expectNothingLeft("a cursor")
}

func TestPausedQueriesLeaveRoomForOthers(t *testing.T) {
	db := startSpillRig(t)
	db.Exec(bigTable)
	defer limitMemory(8 << 20)()
	db.Exec("BEGIN")
	for i := range 8 {
		db.Exec(fmt.Sprintf("DECLARE c%d CURSOR FOR %s", i, unorderedSpills[0]), fmt.Sprint("FETCH c", i))
	}
	db.server.Connect().Expect("SELECT cardinality(array_agg(n)) FROM big WHERE n <= 15000", "15000")
}

func TestStoredRowsAreChargedUntilTheirSessionEnds(t *testing.T) {
	db := startSpillRig(t)
	db.Exec("DECLARE c CURSOR WITH HOLD FOR SELECT generate_series(1, 200000)")
	if exec.ReservedMemory() == 0 {
		t.Error("the cursor's rows are not charged for")
	}
	db.server.Restart()
	db.expectNothingLeft("the session")
}
