package safety_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/freshetdb/freshet/internal/crashfs"
)

// workload has a transaction in each step. Those of some hundred rows spill.
var workload = []string{
	`CREATE TABLE t (id serial PRIMARY KEY, n int UNIQUE); CREATE TABLE u (n int);
	 CREATE STREAM s ON t WITH OPTIONS (DESTINATION = 'table://audit')`,
	"INSERT INTO t (n) VALUES (-1), (-2), (-3)",
	"INSERT INTO t (n) SELECT generate_series(1, 400); INSERT INTO u VALUES (1)",
	"UPDATE t SET id = -id, n = n + 1000 WHERE n BETWEEN 1 AND 20; INSERT INTO u SELECT generate_series(1, 700)",
	"CREATE INDEX ON u (n); DELETE FROM u WHERE n < 10",
	"ALTER TABLE u ALTER n TYPE bigint USING n * 2",
	"TRUNCATE u; INSERT INTO u VALUES (7); INSERT INTO t (n) VALUES (0)",
}

const (
	hasTables = "SELECT count(*) > 0 FROM freshet.streams"
	summary   = "SELECT (SELECT (count(*), sum(id), sum(n))::text FROM t), (SELECT (count(*), sum(n))::text FROM u)"
)

// powerCut is what a disk held when the power went, after so many steps had been acknowledged.
type powerCut struct {
	disk  *crashfs.Disk
	steps int
}

// runWorkload returns a power cut for each write and sync, and the summary after each number of steps.
func runWorkload(t *testing.T) (cuts []powerCut, summaries []string) {
	var mu sync.Mutex
	steps, disk, random := 0, crashfs.New(), rand.New(rand.NewPCG(1, 0))
	s := start(t, errorfs.Wrap(disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
		// A write to a spill file changes nothing that a restart reads.
		if op.Kind.ReadOrWrite() == errorfs.OpIsWrite && op.Kind != errorfs.OpFileWriteAt && op.Kind != errorfs.OpFileClose {
			mu.Lock()
			defer mu.Unlock()
			cuts = append(cuts, powerCut{disk.Cut(random), steps})
		}
		return nil
	})), "data")
	db := s.connect()
	summaries = []string{""}
	for _, step := range workload {
		db.Exec(step)
		mu.Lock()
		steps++
		mu.Unlock()
		summaries = append(summaries, db.Exec(summary))
	}
	s.stop()
	return cuts, summaries
}

func TestPowerCutAtEachWrite(t *testing.T) {
	cuts, summaries := runWorkload(t)
	for i, cut := range cuts {
		t.Run(fmt.Sprint("write ", i), func(t *testing.T) {
			s := start(t, cut.disk, "data")
			db, found := s.connect(), ""
			if db.Exec(hasTables) == "t" {
				found = db.Exec(summary)
				db.Exec("INSERT INTO t (n) VALUES (NULL)") // with an id that has never been used
				db.Await("SELECT count(*), count(DISTINCT id) FROM audit", db.Exec("SELECT count(*), count(*) FROM t"))
			}
			if allowed := summaries[cut.steps:min(cut.steps+2, len(summaries))]; !slices.Contains(allowed, found) {
				t.Errorf("after %d acknowledged steps the tables hold %q, not one of %q", cut.steps, found, allowed)
			}
			s.stop()
			requireSound(t, cut.disk, "data")
		})
		cuts[i].disk = nil
	}
}
