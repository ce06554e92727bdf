package storage

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/freshetdb/freshet/storage/changelog"
	"github.com/freshetdb/freshet/storage/kv"
)

// A failed write may end the process, so the workload runs in a child: this test binary, with these variables set.
const (
	faultDirVariable   = "STORAGE_TEST_FAULT_DIR"
	faultIndexVariable = "STORAGE_TEST_FAULT_INDEX"
)

// faultSteps are commits of so many rows. The larger ones spill, and a negative one follows a trim and a flush.
var faultSteps = []int{1, 3, 60, 2, -1, 60, 1}

func TestMain(m *testing.M) {
	dir := os.Getenv(faultDirVariable)
	if dir == "" {
		os.Exit(m.Run())
	}
	time.AfterFunc(time.Minute, func() { panic("the store hangs after a failed write") })
	index, _ := strconv.ParseInt(os.Getenv(faultIndexVariable), 10, 64)
	if err := runFaultWorkload(dir, index); err != nil {
		fmt.Println("stopped:", err)
	}
}

// runFaultWorkload fails the write or sync with the given number, and prints how each commit ended.
func runFaultWorkload(dir string, index int64) error {
	var writes atomic.Int64
	fs := errorfs.Wrap(vfs.Default, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind.ReadOrWrite() != errorfs.OpIsWrite || op.Kind == errorfs.OpFileClose || writes.Add(1) != index {
			return nil
		}
		fmt.Println("injected")
		return errorfs.ErrInjected
	}))
	s, err := Open(dir, Options{FS: fs, SpillBytes: 32 << 10})
	if err != nil {
		return err
	}
	for step, rows := range faultSteps {
		if c, found := s.Cursor("follower"); found && rows < 0 {
			err := errors.Join(s.AckCursor(c.Name, changelog.After(s.Position()), nil), s.Trim(), s.folder.DB.Flush())
			if err != nil {
				return err
			}
		}
		if err := commitFaultStep(s, step); err != nil {
			fmt.Println("refused", step)
		} else {
			fmt.Println("committed", step)
		}
	}
	return s.Close()
}

func faultRows(step int) int { return max(faultSteps[step], 1) }

// commitFaultStep writes rows with index entries, and makes a cursor that proves the commit.
func commitFaultStep(s *Store, step int) error {
	txn := s.Begin(TxnOptions{})
	defer txn.Rollback()
	if _, found := s.Cursor("follower"); !found {
		txn.CreateCursor("follower", testTable.Log, nil)
	}
	txn.CreateCursor(fmt.Sprint(step), testTable.Log+1, nil)
	_, err := txn.NextCounter(crashCounter, crashSeries)
	for i := 0; err == nil && i < faultRows(step); i++ {
		key := fmt.Appendf(nil, "%d/%d", step, i)
		err = errors.Join(txn.InsertRow(testTable, key, s.NewRowIDs(1), make([]byte, 700)),
			txn.Put(crashIndex, key, nil))
	}
	if err == nil {
		_, err = txn.Commit()
	}
	return err
}

func TestFailingEachWriteInTurn(t *testing.T) {
	for index := 1; ; index++ {
		dir := filepath.Join(t.TempDir(), "data")
		child := exec.CommandContext(t.Context(), os.Args[0])
		child.Env = append(os.Environ(), faultDirVariable+"="+dir, fmt.Sprint(faultIndexVariable, "=", index))
		output, err := child.CombinedOutput()
		_, ended := errors.AsType[*exec.ExitError](err)
		if err != nil && !ended || bytes.Contains(output, []byte("hangs")) {
			t.Fatalf("write %d: %v\n%s", index, err, output)
		}
		if !t.Run(fmt.Sprint("write ", index), func(t *testing.T) { verifyAfterFault(t, dir, string(output)) }) {
			t.Fatalf("%s", output)
		}
		if !bytes.Contains(output, []byte("injected")) {
			equal(t, err == nil && bytes.Count(output, []byte("committed")) == len(faultSteps), true)
			return
		}
	}
}

func verifyAfterFault(t *testing.T, dir, output string) {
	s, err := Open(dir, Options{})
	must(t, err)
	defer func() { must(t, errors.Join(s.Close(), os.RemoveAll(dir))) }()
	equal(t, problemsIn(t, s), nil)
	view := s.View()
	defer view.Release()
	for step := range faultSteps {
		_, happened := s.Cursor(fmt.Sprint(step))
		if strings.Contains(output, fmt.Sprintln("committed", step)) && !happened ||
			strings.Contains(output, fmt.Sprintln("refused", step)) && happened {
			t.Fatalf("step %d happened: %v, which is not what its client was told", step, happened)
		}
		want := 0
		if happened {
			want = faultRows(step)
		}
		for _, space := range []kv.SpaceID{testTable.Space, crashIndex} {
			equal(t, len(drain(t, view.Scan(space, kv.PrefixSpan(fmt.Append(nil, step, "/")), kv.Forward))), want)
		}
	}
}
