package safety_test

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/freshetdb/freshet/internal/testkit/crashfs"
	"github.com/freshetdb/freshet/internal/testkit/sqltest"
)

// powerCut is what a disk held when the power went, after so many steps had been acknowledged.
type powerCut struct {
	disk  *crashfs.Disk
	steps int
}

// cutPowerThroughout runs the workload, and returns a power cut for each write and sync.
func cutPowerThroughout(t *testing.T) (cuts []powerCut) {
	var mu sync.Mutex
	steps, disk, random := 0, crashfs.New(), rand.New(rand.NewPCG(1, 0))
	s := start(t, errorfs.Wrap(disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
		// A write to a spill file changes nothing that a restart reads.
		if op.Kind.ReadOrWrite() == errorfs.OpIsWrite && op.Kind != errorfs.OpFileWriteAt &&
			op.Kind != errorfs.OpFileClose {
			mu.Lock()
			defer mu.Unlock()
			cuts = append(cuts, powerCut{disk.Cut(random), steps})
		}
		return nil
	})), "data")
	db := s.connect()
	for _, step := range workload {
		sqltest.Must(t, runStep(t, db, step))
		mu.Lock()
		steps++
		mu.Unlock()
	}
	s.stop()
	return cuts
}

func TestPowerCutAtEachWrite(t *testing.T) {
	summaries, cuts := workloadSummaries(t), cutPowerThroughout(t)
	for i, cut := range cuts {
		t.Run(fmt.Sprint("write ", i), func(t *testing.T) {
			requireRecovery(t, cut.disk, "data", summaries, cut.steps)
		})
		cuts[i].disk = nil
	}
	t.Logf("cut the power at %d writes", len(cuts))
}
