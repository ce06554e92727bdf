package safety_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/freshetdb/freshet/internal/testkit/sqltest"
)

// A failed write may end the process, so the workload runs in a child: this test, with these variables set.
const (
	faultDirVariable   = "SAFETY_TEST_FAULT_DIR"
	faultIndexVariable = "SAFETY_TEST_FAULT_INDEX"
)

// What the child prints.
const injected, acknowledged = "a fault is injected\n", "a step is acknowledged\n"

// TestFailingEachWriteInTurn fails one write or sync of the workload, for each in turn. The server
// may refuse a statement or stop, but must neither hang nor lose or damage anything.
func TestFailingEachWriteInTurn(t *testing.T) {
	if dir := os.Getenv(faultDirVariable); dir != "" {
		runWithFault(t, dir)
		return
	}
	summaries, name := workloadSummaries(t), t.Name()
	var last, faults atomic.Int64
	t.Run("lanes", func(t *testing.T) {
		for range 4 { // mostly to wait for several disks' syncs at once
			t.Run("lane", func(t *testing.T) {
				for t.Parallel(); !t.Failed() && survivesFault(t, name, last.Add(1), summaries); {
					faults.Add(1)
				}
			})
		}
	})
	t.Logf("failed each of %d writes", faults.Load())
	if faults.Load() < int64(len(workload)) {
		t.Error("some steps wrote nothing")
	}
}

// survivesFault reports whether the workload had as many writes as the index.
func survivesFault(t *testing.T, test string, index int64, summaries []string) bool {
	dir := filepath.Join(t.TempDir(), "data")
	defer func() { sqltest.Must(t, os.RemoveAll(dir)) }()
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run", "^"+test+"$", "-test.timeout", "2m")
	child.Env = append(os.Environ(), faultDirVariable+"="+dir, fmt.Sprint(faultIndexVariable, "=", index))
	printed, err := child.CombinedOutput()
	output := string(printed)
	_, stopped := errors.AsType[*exec.ExitError](err)
	stopped = stopped && strings.Contains(output, injected) && !strings.Contains(output, "--- FAIL") &&
		!strings.Contains(output, "timed out")
	recovered := t.Run(fmt.Sprint("write ", index), func(t *testing.T) {
		requireRecovery(t, vfs.Default, dir, summaries, strings.Count(output, acknowledged))
	})
	if err != nil && !stopped || !recovered {
		t.Fatalf("write %d: %v\n%s", index, err, output)
	}
	return strings.Contains(output, injected)
}

// runWithFault counts writes from the end of the start. A refused step must work at the second try,
// and so must have left nothing behind.
func runWithFault(t *testing.T, dir string) {
	var untilFault atomic.Int64
	s := start(t, errorfs.Wrap(vfs.Default, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind.ReadOrWrite() != errorfs.OpIsWrite || op.Kind == errorfs.OpFileClose || untilFault.Add(-1) != 0 {
			return nil
		}
		fmt.Print(injected)
		return &os.PathError{Op: "write", Path: op.Path, Err: errorfs.ErrInjected}
	})), dir)
	index, err := strconv.ParseInt(os.Getenv(faultIndexVariable), 10, 64)
	sqltest.Must(t, err)
	untilFault.Store(index)
	db := s.connect()
	for _, step := range workload {
		if err := runStep(t, db, step); err != nil {
			requireRefusal(t, err, "58030")
			sqltest.Must(t, runStep(t, db, step))
		}
		fmt.Print(acknowledged)
	}
	// The server ends as in a crash. The start, a clean stop and recovery are the store's to test.
	os.Exit(0)
}
