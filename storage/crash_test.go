package storage

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/freshetdb/freshet/internal/testkit/crashfs"
	"github.com/freshetdb/freshet/storage/changelog"
	"github.com/freshetdb/freshet/storage/kv"
)

const (
	crashIndex   kv.SpaceID = 2
	crashCounter kv.SpaceID = 3
	// crashSpillBytes makes the large commits spill.
	crashSpillBytes = 32 << 10
)

var crashSeries = Series{Start: 1, Increment: 1, Max: 1 << 40}

// crashLedger is what writers know of their commits. Each is named by a counter's value.
type crashLedger struct {
	mu           sync.Mutex
	acknowledged map[int64]bool
}

func (l *crashLedger) copy() map[int64]bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.Clone(l.acknowledged)
}

// rowsOf is how many rows a commit has. Some need several chunks of log.
func rowsOf(name int64) int {
	if name%17 == 0 {
		return 200
	}
	return 1 + int(name%5)
}

func (l *crashLedger) write(s *Store, r *rand.Rand) error {
	txn := s.Begin(TxnOptions{})
	defer txn.Rollback()
	name, err := txn.NextCounter(crashCounter, crashSeries)
	for i := range rowsOf(name) {
		key := fmt.Appendf(nil, "%d/%d", name, i)
		err = errors.Join(err, txn.InsertRow(testTable, key, s.NewRowIDs(1), make([]byte, 300)),
			txn.Put(crashIndex, key, nil))
	}
	if err != nil || r.IntN(10) == 0 {
		return err
	}
	if _, err := txn.Commit(); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.acknowledged[name] = true
	return nil
}

// crash runs writers for a while, and returns the disk at some moment with the commits acknowledged before it.
func (l *crashLedger) crash(t *testing.T, s *Store, fs *crashfs.Disk, r *rand.Rand) *crashfs.Disk {
	ctx, stop := context.WithCancel(t.Context())
	var writers sync.WaitGroup
	target := len(l.copy()) + r.IntN(60)
	for range 4 {
		r := rand.New(rand.NewPCG(r.Uint64(), 0))
		writers.Go(func() {
			for ctx.Err() == nil {
				if err := l.write(s, r); err != nil {
					t.Error(err)
					stop()
				}
			}
		})
	}
	if r.IntN(3) == 0 {
		must(t, s.folder.DB.Flush())
	}
	for len(l.copy()) < target && ctx.Err() == nil {
		runtime.Gosched()
	}
	acknowledged := l.copy()
	crashed := fs.Cut(r)
	stop()
	writers.Wait()
	l.acknowledged = acknowledged
	return crashed
}

func (l *crashLedger) verify(t *testing.T, s *Store) {
	equal(t, problemsIn(t, s), nil)
	rows, logged, rowIDs := map[int64]int{}, model{}, map[uint64]bool{}
	eachChange(t, s, cursorAt(t, s, "c"), func(c *changelog.Change) {
		var name int64
		_, err := fmt.Sscan(strings.Split(string(c.Key), "/")[0], &name)
		must(t, err)
		rows[name]++
		logged.apply(c)
		rowIDs[c.RowID] = true
	})
	equal(t, contents(t, s, testTable.Space), logged.scan(kv.Span{}, kv.Forward))
	equal(t, len(contents(t, s, crashIndex)), len(logged))
	equal(t, len(rowIDs), len(logged))
	for name, n := range rows {
		equal(t, n, rowsOf(name)) // twice as many would be a counter's value given out again
	}
	for name := range l.acknowledged {
		if rows[name] == 0 {
			t.Fatalf("commit %d was acknowledged, and is lost", name)
		}
	}
}

func TestCrashKeepsWholeCommits(t *testing.T) {
	for seed := range uint64(6) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			r, fs := rand.New(rand.NewPCG(seed, 0)), crashfs.New()
			ledger := &crashLedger{acknowledged: map[int64]bool{}}
			s := open(t, Options{FS: fs, SpillBytes: crashSpillBytes})
			mustCommit(t, s, func(txn *Txn) { txn.CreateCursor("c", testTable.Log, nil) })
			for range 4 {
				fs = ledger.crash(t, s, fs, r)
				must(t, s.Close())
				s = open(t, Options{FS: fs, SpillBytes: crashSpillBytes})
				ledger.verify(t, s)
			}
		})
	}
}

func TestCrashAfterATrimLeavesTheCursorCovered(t *testing.T) {
	fs := crashfs.New()
	s := open(t, Options{FS: fs})
	position := mustCommit(t, s, func(txn *Txn) {
		txn.CreateCursor("c", testTable.Log, nil)
		insert(t, txn, testTable, "a", "")
	})
	must(t, s.AckCursor("c", changelog.After(position), nil))
	must(t, s.Trim())
	s = open(t, Options{FS: fs.CrashClone(vfs.CrashCloneCfg{})})
	equal(t, coveredSince(t, s), position)
	equal(t, cursorAt(t, s, "c"), changelog.After(position))
}
