package upkeep_test

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/rs/zerolog"

	"github.com/freshetdb/freshet/internal/testkit/crashfs"
	"github.com/freshetdb/freshet/internal/testkit/sqltest"
	"github.com/freshetdb/freshet/internal/testkit/streamtest"
	"github.com/freshetdb/freshet/server"
	"github.com/freshetdb/freshet/streams/upkeep"
)

var seeds = flag.Uint64("upkeep-seeds", 4, "how many seeds TestTargetsEqualTheirSourcesAsOfSomeCommit runs")

// machine is a server whose disk can be copied as a power cut would leave it.
type machine struct {
	*server.Server
	url string
	// fuse counts down the writes and syncs of the WAL until the cut, once it is positive.
	fuse atomic.Int64
	cut  chan *crashfs.Disk
}

// strictLog fails a test when upkeep gives up on a batch, since its other ways would hide a fault.
type strictLog struct{ t *testing.T }

func (l strictLog) Write(line []byte) (int, error) {
	if bytes.Contains(line, []byte("upkeep could not")) || bytes.Contains(line, []byte(`"level":"error"`)) {
		l.t.Errorf("%s", line)
	}
	return len(line), nil
}

func boot(t *testing.T, disk *crashfs.Disk, seed uint64) *machine {
	m := &machine{cut: make(chan *crashfs.Disk, 1)}
	fs := errorfs.Wrap(disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
		appends := slices.Contains([]errorfs.OpKind{
			errorfs.OpFileWrite, errorfs.OpFileSync, errorfs.OpFileSyncData,
		}, op.Kind)
		if appends && strings.HasSuffix(op.Path, ".log") && m.fuse.Add(-1) == 0 {
			random := rand.New(rand.NewPCG(seed, 0))
			m.cut <- disk.Cut(random)
		}
		return nil
	}))
	var err error
	m.Server, err = server.Start(server.Config{
		Flags: server.Flags{Data: "data"}, FS: fs, Log: zerolog.New(strictLog{t}),
	})
	sqltest.Must(t, err)
	m.url = "postgres://postgres@" + m.Addr() + "/postgres?sslmode=disable"
	return m
}

func createDataStream(kind, source string) string {
	return fmt.Sprintf(
		"CALL relationalai.api.create_data_stream(relationalai.api.object_reference('%s', '%s'), '%[2]s')", kind,
		source)
}

// digest sums up a relation's rows, and is empty if it has none.
func digest(relation string) string {
	return "(SELECT coalesce(md5(string_agg(r::text, '' ORDER BY r::text)), '') FROM " + relation + " r)"
}

// trial has writers take turns at the very end of their transactions, where each notes what every
// source will hold as of its commit.
type trial struct {
	t                *testing.T
	sources, targets []string
	queries          map[string]string

	mu sync.Mutex
	// turns has, for each source, the turns after which it had each digest.
	turns []map[string][]int
}

func (tr *trial) setUp(db *sqltest.Conn, w streamtest.Workload) {
	db.Exec(streamtest.WorkloadTables...)
	db.Exec("CREATE TABLE turn AS SELECT 0 AS n")
	tr.sources, tr.targets = []string{"a", "b"}, []string{"relationalai.data.a", "relationalai.data.b"}
	creates := []string{createDataStream("TABLE", "a"), createDataStream("TABLE", "b")}
	for i := range 6 {
		view, query := fmt.Sprint("v", i), w.View(1+i%2)
		db.Exec("CREATE VIEW "+view+" AS "+query, "ALTER VIEW "+view+" SET CHANGE_TRACKING = TRUE")
		tr.sources, tr.queries[view] = append(tr.sources, view), query
		if w.IntN(2) == 0 {
			tr.targets = append(tr.targets, "relationalai.data."+view)
			creates = append(creates, createDataStream("VIEW", view))
			continue
		}
		tr.targets = append(tr.targets, "m"+view)
		creates = append(creates, "CREATE MATERIALIZED VIEW m"+view+" REFRESH ON CHANGE AS "+query,
			"CREATE INDEX ON m"+view+" (k)")
	}
	for range tr.sources {
		tr.turns = append(tr.turns, map[string][]int{})
	}
	tr.note(strings.Split(db.Exec(tr.survey()), "|"))
	db.Exec(strings.Join(creates, ";"))
}

func (tr *trial) survey() string {
	query := "SELECT n"
	for _, source := range tr.sources {
		query += ", " + digest(source)
	}
	return query + " FROM turn"
}

func (tr *trial) note(surveyed []string) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	turn, _ := strconv.Atoi(surveyed[0])
	for i, sum := range surveyed[1:] {
		tr.turns[i][sum] = append(tr.turns[i][sum], turn)
	}
}

func (tr *trial) write(ctx context.Context, db *sqltest.Conn, w streamtest.Workload) {
	for ctx.Err() == nil {
		surveyed, err := db.Try("BEGIN;" + w.Write() + ";" + w.Write() + "; UPDATE turn SET n = n + 1;" + tr.survey())
		end := "ROLLBACK"
		if refusal, _ := errors.AsType[*pgconn.PgError](err); err != nil &&
			(refusal == nil || refusal.Code != "23505" && refusal.Code != "40P01") {
			tr.t.Errorf("a writer failed: %v", err)
		} else if err == nil && w.IntN(8) > 0 {
			tr.note(strings.Split(surveyed, "|"))
			end = "COMMIT"
		}
		if _, err := db.Try(end); err != nil {
			tr.t.Errorf("%s failed: %v", end, err)
		}
	}
}

// observe checks that each target equals its source as of a turn, no earlier than the last one seen.
func (tr *trial) observe(db *sqltest.Conn, seen []int) {
	for i, target := range tr.targets {
		status := "(SELECT data_sync_status FROM relationalai.api.data_streams WHERE rai_relation = '" +
			tr.sources[i] + "')"
		got, err := db.Try("SELECT " + digest(target) + ", " + status)
		sum, syncStatus, _ := strings.Cut(got, "|")
		if err == nil && sum == "" && syncStatus == "NOT_INITIALIZED" {
			continue
		}
		tr.mu.Lock()
		turns := slices.DeleteFunc(slices.Clone(tr.turns[i][sum]), func(turn int) bool { return turn < seen[i] })
		tr.mu.Unlock()
		if err != nil || len(turns) == 0 {
			tr.t.Errorf("%s never equalled its source from turn %d on (%v): %s", target, seen[i], err,
				tr.queries[tr.sources[i]])
			return
		}
		seen[i] = slices.Min(turns)
	}
}

// runUntilCut writes and observes until the power is cut, and returns the disk.
func (tr *trial) runUntilCut(m *machine, seed uint64) *crashfs.Disk {
	ctx, cancel := context.WithCancel(tr.t.Context())
	var writers sync.WaitGroup
	for n := range uint64(3) {
		db := sqltest.Connect(tr.t, m.url)
		writers.Go(func() { tr.write(ctx, db, streamtest.NewWorkload(seed, n+1)) })
	}
	for db, seen := sqltest.Connect(tr.t, m.url), make([]int, len(tr.targets)); len(m.cut) == 0 && !tr.t.Failed(); {
		tr.observe(db, seen)
	}
	cancel()
	writers.Wait()
	sqltest.Must(tr.t, m.Close())
	if tr.t.Failed() {
		tr.t.FailNow()
	}
	return <-m.cut
}

// The first cuts come early, during the first loads. The seed fixes the choices, though not how
// goroutines interleave.
func TestTargetsEqualTheirSourcesAsOfSomeCommit(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			tr, w := &trial{t: t, queries: map[string]string{}}, streamtest.NewWorkload(seed, 0)
			m := boot(t, crashfs.New(), seed)
			tr.setUp(sqltest.Connect(t, m.url), w)
			for cut := range 4 {
				m.fuse.Store(int64(1 + w.IntN(10+200*cut*cut)))
				m = boot(t, tr.runUntilCut(m, 4*seed+uint64(cut)), seed)
			}
			defer func() { sqltest.Must(t, m.Close()) }()
			db := sqltest.Connect(t, m.url)
			for i, target := range tr.targets {
				db.Await("SELECT "+digest(target), db.Exec("SELECT "+digest(tr.sources[i])))
			}
		})
	}
}

const rowsRead = "SELECT sum((batch_details->'read')::int) FROM relationalai.api.data_stream_batches"

func TestALoadResumesAfterACrash(t *testing.T) {
	const rows = 80 * upkeep.StepRows
	m := boot(t, crashfs.New(), 1)
	db := sqltest.Connect(t, m.url)
	db.Exec(fmt.Sprintf("CREATE TABLE t AS SELECT generate_series(1, %d) AS n", rows),
		"ALTER TABLE t SET CHANGE_TRACKING = TRUE")
	m.fuse.Store(40)
	db.Exec(createDataStream("TABLE", "t"))
	disk := <-m.cut
	sqltest.Must(t, m.Close())

	m = boot(t, disk, 1)
	defer func() { sqltest.Must(t, m.Close()) }()
	db = sqltest.Connect(t, m.url)
	db.Await("SELECT "+digest("relationalai.data.t"), db.Exec("SELECT "+digest("t")))
	db.Expect(fmt.Sprintf("SELECT (%s) BETWEEN %d AND %d", rowsRead, rows/4, rows-upkeep.StepRows), "t")
}

// A recomputed view reads no changes, so a batch that read just the change was incremental.
func TestAChangeIsAllThatABatchReads(t *testing.T) {
	m := boot(t, crashfs.New(), 1)
	defer func() { sqltest.Must(t, m.Close()) }()
	db, w := sqltest.Connect(t, m.url), streamtest.NewWorkload(1, 0)
	db.Exec(streamtest.WorkloadTables...)
	for i := range 30 {
		view, query := fmt.Sprint("v", i), "SELECT k, x FROM a UNION ALL ("+w.View(1+i%2)+")"
		db.Exec("CREATE VIEW "+view+" AS "+query, "ALTER VIEW "+view+" SET CHANGE_TRACKING = TRUE",
			createDataStream("VIEW", view))
		db.Await("SELECT data_sync_status FROM relationalai.api.data_streams", "SYNCED")
		db.Exec("UPDATE a SET x = x + 1 WHERE id = 1")
		const lastRead = rowsRead + " WHERE batch_details->'position' = to_jsonb(freshet.position() - 1)"
		db.Await("SELECT ("+lastRead+") IS NOT NULL", "t")
		if db.Exec(lastRead) != "1" {
			t.Errorf("this was not kept up from the change alone: %s", query)
		}
		db.Exec("CALL relationalai.api.delete_data_stream('" + view + "')")
	}
}
