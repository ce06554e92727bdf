package streams_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/freshetdb/freshet/internal/testkit/crashfs"
	"github.com/freshetdb/freshet/internal/testkit/sqltest"
	"github.com/freshetdb/freshet/internal/testkit/streamtest"
	"github.com/freshetdb/freshet/server"
	"github.com/freshetdb/freshet/streams/follow"
)

var faultSeeds = flag.Uint64("fault-seeds", 2, "how many seeds TestFaults runs")

// life is one run of a server, which ends in a crash at a chosen write or sync of its WAL. The
// operation never returns, so the old server can commit nothing more. It may go on sending what
// was durable, as a machine that has been cut off might.
type life struct {
	url string
	// fuse counts down the operations until the crash, once it is positive.
	fuse    atomic.Int64
	crashed chan *crashfs.Disk
}

func startLife(t *testing.T, disk *crashfs.Disk, seed uint64, clock follow.Clock) *life {
	l, over := &life{crashed: make(chan *crashfs.Disk, 1)}, make(chan struct{})
	fs := errorfs.Wrap(disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if strings.HasSuffix(op.Path, ".log") && op.Kind.ReadOrWrite() == errorfs.OpIsWrite &&
			isAppendOrSync(op.Kind) && l.fuse.Add(-1) == 0 {
			random := rand.New(rand.NewPCG(seed, 0))
			l.crashed <- disk.Cut(random)
			<-over
		}
		return nil
	}))
	running, err := server.Start(server.Config{Flags: server.Flags{Data: "data"}, FS: fs, Clock: clock})
	sqltest.Must(t, err)
	t.Cleanup(func() {
		close(over)
		sqltest.Must(t, running.Close())
	})
	l.url = "postgres://postgres@" + running.Addr() + "/postgres?sslmode=disable"
	return l
}

func isAppendOrSync(kind errorfs.OpKind) bool {
	return kind == errorfs.OpFileWrite || kind == errorfs.OpFileSync || kind == errorfs.OpFileSyncData
}

// dice are seeded, and safe to share.
type dice struct {
	mu     sync.Mutex
	random *rand.Rand
}

func (d *dice) roll(n int) int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.random.IntN(n)
}

// faultRun is a workload, and receivers that misbehave until calm is set.
type faultRun struct {
	*dice
	t            *testing.T
	calm         atomic.Bool
	nextTxn      atomic.Int64
	acknowledged sync.Map
	flat, nested *streamtest.Receiver
	joined       *streamtest.Receiver
	kafka        *broker
}

func (f *faultRun) unreliable(_ http.ResponseWriter, request *http.Request, _ string) int {
	switch roll := f.roll(200); {
	case f.calm.Load() || roll >= 21:
		return http.StatusOK
	case roll == 20:
		<-request.Context().Done()
		return http.StatusGatewayTimeout
	case roll < 10:
		return 0
	}
	return http.StatusServiceUnavailable
}

const scannedRows = 20_000

var faultStreams = []string{"flat", "nested", "joined", "kafka", "copied", "mirrored"}

func (f *faultRun) setUp(db *sqltest.Conn) {
	for _, receiver := range []**streamtest.Receiver{&f.flat, &f.nested, &f.joined} {
		*receiver = streamtest.NewWebhook(f.t)
		(*receiver).Answer(f.unreliable)
	}
	f.kafka = newBroker(f.t, 1)
	f.kafka.ControlKey(kmsg.Produce.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		f.kafka.KeepControl()
		if f.calm.Load() || f.roll(10) > 0 {
			return nil, nil, false
		}
		return nil, errors.New("dropping the connection"), true
	})
	sink := func(name string, to *streamtest.Receiver, options string) string {
		return "CREATE DATA SINK " + name + " LOCATION = '" + to.URL +
			"' WITH OPTIONS (WAIT TIMEOUT = '0.2'" + options + ")"
	}
	db.Exec("CREATE TABLE events (txn int, n int, PRIMARY KEY (txn, n))",
		"CREATE TABLE state (id int PRIMARY KEY, v int)",
		// A writer takes its turn last, under a lock that it holds to its commit, so turns are in commit order.
		"CREATE TABLE clock (turn int)", "INSERT INTO clock VALUES (0)", "CREATE TABLE turns (turn int, txn int)",
		"INSERT INTO turns VALUES (0, 0)",
		fmt.Sprintf("INSERT INTO events SELECT 0, generate_series(1, %d)", scannedRows),
		"INSERT INTO state SELECT generate_series(1, 50), 0",
		sink("flat", f.flat, ""), sink("nested", f.nested, ", JSON_FORMAT = 'nested', MAX_BATCH_SIZE = '300'"),
		sink("joined", f.joined, ", JSON_FORMAT = 'nested'"),
		"BEGIN",
		"CREATE STREAM flat ON events WHERE n % 200 = 1 WITH OPTIONS (DATASINK_NAME = 'flat', INITIAL_SCAN = 'true', MAX_CONSECUTIVE_FAILURES = '2', "+parkInFailed+")",
		"CREATE STREAM nested ON events WITH OPTIONS (DATASINK_NAME = 'nested', INITIAL_SCAN = 'true', MAX_CONSECUTIVE_FAILURES = '3')",
		"CREATE STREAM joined ON (SELECT txn, turn FROM events, clock WHERE n = 1) WITH OPTIONS (DATASINK_NAME = 'joined')",
		"CREATE STREAM kafka ON events"+f.kafka.to("INITIAL_SCAN = 'true'"),
		"CREATE STREAM copied ON events WITH OPTIONS (DESTINATION = 'table://copy', INITIAL_SCAN = 'true')",
		"CREATE STREAM mirrored ON state WITH OPTIONS (DESTINATION = 'table://mirror', FORMAT = 'debezium', INITIAL_SCAN = 'true')",
		"COMMIT")
}

// statement is a random transaction, or an ALTER STREAM. txn is zero unless it should commit rows.
func (f *faultRun) statement() (sql string, txn int64) {
	if f.roll(10) == 0 {
		return "ALTER STREAM " + faultStreams[f.roll(len(faultStreams))] +
			[]string{" SUSPEND", " RESUME", " RESUME", " RESUME"}[f.roll(4)], 0
	}
	txn, rows, id := f.nextTxn.Add(1), 1+f.roll(5), f.roll(60)
	if f.roll(25) == 0 {
		rows = 3000
	}
	change := []string{
		fmt.Sprintf("INSERT INTO state VALUES (%d, %d) ON CONFLICT (id) DO UPDATE SET v = excluded.v", id, txn),
		fmt.Sprintf("UPDATE state SET v = v + 1 WHERE id %% 7 = %d", id%7),
		fmt.Sprintf("UPDATE state SET id = %d WHERE id = %d", 100+txn, id),
		fmt.Sprintf("DELETE FROM state WHERE id = %d", id),
	}[f.roll(4)]
	sql = fmt.Sprintf(
		`BEGIN; INSERT INTO events SELECT %d, generate_series(1, %d); SAVEPOINT p; INSERT INTO events VALUES (%[1]d, -199); ROLLBACK TO p;
		UPDATE clock SET turn = turn + 1; INSERT INTO turns SELECT turn, %[1]d FROM clock; %[3]s; `, txn, rows, change)
	if f.roll(6) == 0 {
		return sql + "ROLLBACK", 0
	}
	return sql + "COMMIT", txn
}

// write works until the crash cancels ctx.
func (f *faultRun) write(ctx context.Context, url string) {
	conn, err := pgconn.Connect(ctx, url)
	for err == nil {
		sql, txn := f.statement()
		if _, err = conn.Exec(ctx, sql).ReadAll(); err == nil && txn != 0 {
			f.acknowledged.Store(txn, true)
		}
	}
	if ctx.Err() == nil {
		f.t.Errorf("a writer failed: %v", err)
	}
}

func (f *faultRun) verify(db *sqltest.Conn) {
	f.calm.Store(true)
	await(f.t, "0", func() string {
		// A failure from before the calm may yet suspend a stream.
		for name := range strings.SplitSeq(
			db.Exec("SELECT stream_name FROM freshet.streams WHERE status = 'suspended'"), ";") {
			if name != "" {
				db.Exec("ALTER STREAM " + name + " RESUME")
			}
		}
		return db.Exec("SELECT sum(backlog) + (SELECT count(*) FROM failed) FROM freshet.streams")
	})
	committed := func(query string) string { return db.Exec("SELECT to_json(r) FROM (" + query + ") r") }
	const inOrder = "SELECT txn, n FROM events JOIN turns USING (txn) WHERE %s ORDER BY turn, n"
	all := committed(fmt.Sprintf(inOrder, "true"))
	f.acknowledged.Range(func(txn, _ any) bool {
		same(f.t, fmt.Sprint("acknowledged transaction ", txn, " survived"),
			strings.Contains(all, fmt.Sprintf(`{"txn":%d,"n":1}`, txn)), true)
		return true
	})
	f.compare("flat", committed(fmt.Sprintf(inOrder, "n % 200 = 1")), f.flat.Messages)
	f.compare("nested", all, f.nested.Messages)
	f.compare("kafka", all, f.kafka.values)
	f.compare("joined", committed("SELECT txn, turn FROM turns WHERE turn > 0 ORDER BY turn"), f.joined.Messages)
	db.Expect("(TABLE events EXCEPT ALL TABLE copy) UNION ALL (TABLE copy EXCEPT ALL TABLE events)", "")
	db.Expect("SELECT * FROM mirror ORDER BY id", db.Exec("SELECT * FROM state ORDER BY id"))
}

func (f *faultRun) compare(stream, want string, messages func() []string) {
	got := sqltest.Poll(want, func() string { return strings.Join(unnest(f.t, messages()), ";") })
	if got != want {
		at := 0
		for at < min(len(got), len(want)) && got[at] == want[at] {
			at++
		}
		at = max(at-60, 0)
		f.t.Errorf("stream %s differs:\n got …%.200s\nwant …%.200s", stream, got[at:], want[at:])
	}
}

// TestFaults checks the promises under concurrent writers, rollbacks, failing receivers, suspensions
// and crashes. The first crashes come early, during the initial scans. The seed fixes the choices,
// though not how goroutines interleave.
func TestFaults(t *testing.T) {
	for seed := range *faultSeeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			f := &faultRun{t: t, dice: &dice{random: rand.New(rand.NewPCG(seed, 1))}}
			current := startLife(t, crashfs.New(), seed, streamtest.Hurry{})
			f.setUp(sqltest.Connect(t, current.url))
			for crash := range 6 {
				current.fuse.Store(int64(1 + f.roll(10+80*crash)))
				ctx, cancel := context.WithCancel(t.Context())
				var writers sync.WaitGroup
				for range 3 {
					writers.Go(func() { f.write(ctx, current.url) })
				}
				disk := <-current.crashed
				cancel()
				writers.Wait()
				current = startLife(t, disk, seed+uint64(crash), streamtest.Hurry{})
			}
			f.verify(sqltest.Connect(t, current.url))
		})
	}
}
