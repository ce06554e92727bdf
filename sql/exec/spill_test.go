package exec_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/freshetdb/freshet/internal/memory"
	"github.com/freshetdb/freshet/internal/testkit/sqlgen"
	"github.com/freshetdb/freshet/internal/testkit/sqltest"
	"github.com/freshetdb/freshet/internal/testkit/testserver"
	"github.com/freshetdb/freshet/server"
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
	if files, bytes := r.files(), memory.Queries.Used(); files != 0 || bytes != 0 {
		r.t.Fatalf("%d files and %d bytes of the budget are left after %s", files, bytes, after)
	}
}

func limitMemory(bytes int64) (undo func()) {
	before := memory.Queries.SetLimit(bytes)
	return func() { memory.Queries.SetLimit(before) }
}

// With next to no budget, whatever can spill does so after its first batch.
func TestSpillingChangesNoGeneratedAnswer(t *testing.T) {
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			db, generator := startSpillRig(t), sqlgen.New(seed)
			db.Exec(generator.Schema()...)
			generator.CompareUnder(t, 300, db.Conn, func() func() { return limitMemory(16 << 10) })
			db.expectNothingLeft("the queries")
			if db.created.Load() == 0 {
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
	"SELECT lag(s) OVER w, lead(k, 30000) OVER w, sum(k) OVER w, ntile(7) OVER w FROM big WINDOW w AS (ORDER BY n)",
	"SELECT rank() OVER w, dense_rank() OVER w, cume_dist() OVER w FROM big WINDOW w AS (ORDER BY s)",
	"SELECT s, count(*) OVER (), max(s) FILTER (WHERE few = 1) OVER (), last_value(s) OVER () FROM big",
	"SELECT min(s) OVER (PARTITION BY n % 2 ORDER BY k, n ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING) FROM big",
	"SELECT sum(n) OVER (ORDER BY k DESC RANGE BETWEEN 5000 PRECEDING AND 20 FOLLOWING) FROM big",
	"SELECT sum(k::float8) OVER (ORDER BY s GROUPS 3 PRECEDING EXCLUDE TIES) FROM big",
	"WITH w AS MATERIALIZED (SELECT n, s FROM big) TABLE w UNION ALL TABLE w",
	`WITH RECURSIVE r AS (SELECT n, s FROM big UNION ALL SELECT n + 40000, s FROM r WHERE n < 70000) TABLE r`,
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
	db.expectNothingLeft("the queries")
}

func TestSpillFilesGoHoweverAQueryEnds(t *testing.T) {
	db := startSpillRig(t)
	db.Exec(bigTable)
	defer limitMemory(2 << 20)()
	for _, sql := range []string{
		orderedSpills[0], orderedSpills[5], orderedSpills[6], unorderedSpills[0], unorderedSpills[9],
	} {
		for _, write := range []int64{1, 100} {
			db.writesLeft.Store(write)
			db.Fails(sql, "53100")
			db.expectNothingLeft("a full disk")
		}
		db.Fails("SELECT 1 / (random() * 0)::int FROM ("+sql+" OFFSET 0) x", "22012")
		db.expectNothingLeft("an error")
	}
	db.Fails("SELECT n FROM "+endless+
		" WHERE n <> 200000 OR pg_cancel_backend(pg_backend_pid()) GROUP BY n ORDER BY n", "57014")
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
	db.server.Connect().Expect("SELECT cardinality(array_agg(n)) FROM big WHERE n <= 12000", "12000")
}

// The frames cross many blocks and pages, and each sum has a closed form.
func TestWideSlidingFrames(t *testing.T) {
	db := startSpillRig(t)
	defer limitMemory(256 << 10)()
	const rows = 20000
	for _, frame := range [][2]int{{0, rows}, {1024, 0}, {3000, 2000}, {30, 30}} {
		db.Expect(fmt.Sprintf(`SELECT count(*) FROM (
			SELECT greatest(n - %[1]d, 1) low, least(n + %[2]d, %[3]d) high, sum(n) OVER w, min(n) OVER w,
				count(*) FILTER (WHERE n %% 2 = 0) OVER w evens
			FROM generate_series(1, %[3]d) n WINDOW w AS (ORDER BY n ROWS BETWEEN %[1]d PRECEDING AND %[2]d FOLLOWING)) x
			WHERE sum = (low + high) * (high - low + 1) / 2 AND min = low AND evens = high / 2 - (low - 1) / 2`,
			frame[0], frame[1], rows), fmt.Sprint(rows))
	}
}

func TestReturningSpills(t *testing.T) {
	db := startSpillRig(t)
	db.Exec("CREATE TABLE t (n int)")
	defer limitMemory(256 << 10)()
	db.Expect("WITH w AS (INSERT INTO t SELECT generate_series(1, 20000) RETURNING n) SELECT sum(n) FROM w",
		"200010000")
	if db.created.Load() < 2 {
		t.Error("the rows have not spilled")
	}
	db.expectNothingLeft("the statement")
}

func TestStoredCursorsSpillUntilTheirSessionEnds(t *testing.T) {
	db := startSpillRig(t)
	db.Exec("DECLARE c SCROLL CURSOR WITH HOLD FOR SELECT n::text FROM generate_series(1, 200000) n")
	if files, bytes := db.files(), memory.Queries.Used(); files != 1 || bytes == 0 || bytes > 1<<20 {
		t.Errorf("the cursor has %d files and %d bytes", files, bytes)
	}
	db.Expect("FETCH LAST FROM c", "200000")
	db.Exec("MOVE ABSOLUTE 102403 IN c")
	db.Expect("FETCH BACKWARD 4 FROM c", "102402;102401;102400;102399")
	db.Expect("FETCH 3 FROM c", "102400;102401;102402")
	if back := strings.Split(db.Exec("FETCH BACKWARD ALL FROM c"), ";"); len(back) != 102401 || back[102400] != "1" {
		t.Errorf("%d rows backwards", len(back))
	}
	db.server.Restart()
	db.expectNothingLeft("the session")
}

func TestManyLargeQueriesAtOnceAllFinish(t *testing.T) {
	db := startSpillRig(t)
	db.Exec(bigTable)
	defer limitMemory(8 << 20)()
	defer memory.Workspaces.SetLimit(memory.Workspaces.SetLimit(256 << 10))
	queries := []string{orderedSpills[0], unorderedSpills[0], unorderedSpills[9], orderedSpills[9]}
	var running sync.WaitGroup
	for i := range 16 {
		conn, sql := db.server.Connect(), queries[i%len(queries)]
		running.Go(func() {
			if _, err := conn.Try("SELECT count(x) FROM (" + sql + " OFFSET 0) x"); err != nil {
				t.Error(err, sql)
			}
		})
	}
	running.Wait()
	db.expectNothingLeft("the queries")
}
