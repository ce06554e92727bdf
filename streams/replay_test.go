package streams_test

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/freshetdb/freshet/internal/testkit/crashfs"
	"github.com/freshetdb/freshet/internal/testkit/sqltest"
	"github.com/freshetdb/freshet/internal/testkit/streamtest"
)

var replaySeeds = flag.Uint64("replay-seeds", 3, "how many seeds TestEventsReplayToTheResultAtEachCommit runs")

// followed is a view with a stream to a webhook and one to a mirror.
type followed struct {
	name string
	hook *streamtest.Receiver
	// states are the results that it has had, each unlike the one before.
	states []string
}

// replayRun is a server that is written to, migrated and crashed at random, on a clock that it steps.
type replayRun struct {
	streamtest.Workload
	t     *testing.T
	clock *streamtest.Clock
	life  *life
	db    *sqltest.Conn
	views []*followed

	// zones has the ranges of the tracked stream, inside where each van is, and crossings what it should publish.
	tracked   *streamtest.Receiver
	zones     [3]int
	inside    map[int][]string
	crossings []string
}

func TestEventsReplayToTheResultAtEachCommit(t *testing.T) {
	for seed := range *replaySeeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			r := &replayRun{
				Workload: streamtest.NewWorkload(seed, 15), t: t, clock: streamtest.NewClock(),
				inside: map[int][]string{},
			}
			r.start(crashfs.New())
			r.setUp()
			for range 70 {
				r.act()
				r.record()
			}
			r.verify()
		})
	}
}

func (r *replayRun) start(disk *crashfs.Disk) {
	r.life = startLife(r.t, disk, r.Uint64(), r.clock)
	r.db = sqltest.Connect(r.t, r.life.url)
}

const definePasses = "CREATE OR REPLACE FUNCTION passes(k bigint) RETURNS bool LANGUAGE sql IMMUTABLE " +
	"RETURN k IS DISTINCT FROM %d"

func (r *replayRun) defineView(name string) {
	// One value of k falls due in each step of the clock.
	const due = "timestamptz '2030-01-01 00:00:30+00' + coalesce(k, 0) * interval '1 minute'"
	filter := []string{"true", "passes(k)", due + " < now()", due + " > now() - interval '2 minutes'"}[r.IntN(4)]
	query := fmt.Sprintf("SELECT k::bigint, round(x::numeric, 6) AS x FROM (%s) v WHERE %s",
		r.View(1+r.IntN(2)), filter)
	r.t.Logf("%s: %s", name, query)
	r.db.Exec("CREATE OR REPLACE VIEW " + name + " AS " + query)
}

func (r *replayRun) setUp() {
	r.db.Exec(streamtest.WorkloadTables...)
	r.db.Exec(fmt.Sprintf(definePasses, 1), "CREATE TABLE fuse (n int)", "CREATE TABLE ping (van int, x int)",
		"CREATE TABLE zone AS SELECT n::text AS name, 0 AS low, 9 AS high FROM generate_series(0, 2) n")
	r.tracked = streamtest.NewWebhook(r.t)
	r.db.Exec("CREATE STREAM tracked ON " + inZones + " WITH OPTIONS (DESTINATION = '" + r.tracked.URL + "', " +
		trackVans + ")")
	for i := range 4 {
		v := &followed{name: fmt.Sprint("v", i), hook: streamtest.NewWebhook(r.t)}
		r.views = append(r.views, v)
		r.defineView(v.name)
		r.db.Exec(strings.ReplaceAll(`BEGIN;
			CREATE DATA SINK @ LOCATION = '`+v.hook.URL+`' WITH OPTIONS (JSON_FORMAT = 'nested', MAX_BATCH_SIZE = '50');
			CREATE STREAM @ ON @ WITH OPTIONS (DATASINK_NAME = '@', FORMAT = 'debezium', INITIAL_SCAN = 'true');
			CREATE STREAM @_mirror ON @ WITH OPTIONS (DESTINATION = 'table://@_copy', FORMAT = 'debezium');
			COMMIT`, "@", v.name))
	}
	r.record()
}

func (r *replayRun) act() {
	switch roll, view := r.IntN(40), r.views[r.IntN(len(r.views))]; {
	case roll < 4:
		r.clock.Advance(time.Minute)
	case roll < 6:
		r.crash()
	case roll < 10:
		stream := []string{view.name, view.name + "_mirror", "tracked"}[r.IntN(3)]
		r.db.Exec("ALTER STREAM " + stream + []string{" SUSPEND", " RESUME"}[r.IntN(2)])
	case roll < 12:
		r.db.Exec(fmt.Sprintf(definePasses, r.IntN(5)))
	case roll < 13:
		r.defineView(view.name)
	case roll < 15:
		r.db.Exec([]string{
			"ALTER TABLE a ADD COLUMN IF NOT EXISTS spare serial", "ALTER TABLE a DROP COLUMN IF EXISTS spare",
			"ALTER TABLE b RENAME x TO y; UPDATE b SET y = 2 WHERE k = 3; ALTER TABLE b RENAME y TO x",
			"ALTER TABLE zone RENAME TO area; ALTER TABLE area RENAME TO zone",
		}[r.IntN(4)])
	case roll < 22:
		r.drive()
	default:
		// A duplicate key fails the whole commit.
		_, _ = r.db.Try(r.Write() + ";" + r.Write())
	}
}

// crash cuts the power at the next write to the log, which is the server's own or that of a row that nothing reads.
func (r *replayRun) crash() {
	ctx, cancel := context.WithCancel(r.t.Context())
	defer cancel()
	conn, err := pgconn.Connect(ctx, r.life.url)
	sqltest.Must(r.t, err)
	r.life.fuse.Store(1)
	go func() { _, _ = conn.Exec(ctx, "INSERT INTO fuse VALUES (1)").ReadAll() }()
	r.start(<-r.life.crashed)
}

// drive moves a zone, and then some vans, and works out what they cross.
func (r *replayRun) drive() {
	if moved := r.IntN(6); moved < len(r.zones) {
		r.zones[moved] = r.IntN(15)
		r.db.Exec(fmt.Sprintf("UPDATE zone SET low = %[1]d, high = %[1]d + 9 WHERE name = '%d'", r.zones[moved], moved))
	}
	var rows []string
	for range 1 + r.IntN(8) {
		van, x := r.IntN(3), r.IntN(25)
		var now []string
		for name, low := range r.zones {
			if low <= x && x <= low+9 {
				now = append(now, fmt.Sprint(name, " ", low))
			}
		}
		cross := func(from, to []string, event string) {
			for _, zone := range from {
				if !slices.Contains(to, zone) {
					r.crossings = append(r.crossings, crossing(van, x, zone[:1], event))
				}
			}
		}
		cross(r.inside[van], now, "leave")
		cross(now, r.inside[van], "enter")
		r.inside[van], rows = now, append(rows, fmt.Sprintf("(%d, %d)", van, x))
	}
	r.db.Exec("INSERT INTO ping VALUES " + strings.Join(rows, ", "))
}

func (r *replayRun) rowsOf(relation string) string {
	rows := strings.Split(r.db.Exec("SELECT to_json(r) FROM "+relation+" r"), ";")
	slices.Sort(rows)
	return strings.Join(rows, ";")
}

func (r *replayRun) record() {
	for _, v := range r.views {
		v.states = slices.Compact(append(v.states, r.rowsOf(v.name)))
	}
}

func (r *replayRun) verify() {
	for name := range strings.SplitSeq(r.db.Exec("SELECT stream_name FROM freshet.streams"), ";") {
		r.db.Exec("ALTER STREAM " + name + " RESUME")
	}
	r.db.Await("SELECT stream_name, last_error FROM freshet.streams WHERE backlog > 0 OR last_error <> ''", "")
	r.tracked.Await(r.crossings...)
	for _, v := range r.views {
		same(r.t, "the mirror of "+v.name, r.rowsOf(v.name+"_copy"), v.states[len(v.states)-1])
		got := r.replay(unnest(r.t, v.hook.Messages()))
		for i := range max(len(got), len(v.states)) {
			if i >= min(len(got), len(v.states)) || got[i] != v.states[i] {
				r.t.Fatalf("%s, from state %d on:\n got: %.900q\nwant: %.900q", v.name, i, got[i:], v.states[i:])
			}
		}
	}
}

// replay applies Debezium events, and lists the rows after the scan, and after each commit or moment of the clock.
func (r *replayRun) replay(events []string) (states []string) {
	type moment struct {
		Position uint64
		Time     int64 `json:"ts_ms"`
	}
	rows, last := map[string]int{}, moment{}
	note := func() {
		var all []string
		for _, row := range slices.Sorted(maps.Keys(rows)) {
			all = append(all, slices.Repeat([]string{row}, rows[row])...)
		}
		states = append(states, strings.Join(all, ";"))
	}
	for _, text := range events {
		var e struct {
			Before, After json.RawMessage
			Op            string
			Source        moment
		}
		sqltest.Must(r.t, json.Unmarshal([]byte(text), &e))
		if e.Op != "r" && e.Source != last {
			note()
			last = e.Source
		}
		if e.Op == "u" || e.Op == "d" {
			if rows[string(e.Before)]--; rows[string(e.Before)] < 0 {
				r.t.Fatalf("no such row was published: %s", text)
			}
		}
		if e.Op != "d" {
			rows[string(e.After)]++
		}
	}
	note()
	return slices.Compact(states) // a new key sends the same rows anew
}
