package storage

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/freshetdb/freshet/internal/memory"
	"github.com/freshetdb/freshet/internal/testkit/crashfs"
	"github.com/freshetdb/freshet/storage/commit"
	"github.com/freshetdb/freshet/storage/kv"
	"github.com/freshetdb/freshet/storage/lock"
)

// limitMemory holds until the test's stores have closed, by when they must have given it all back.
func limitMemory(t *testing.T, bytes int64) {
	before, used := memory.Transactions.SetLimit(bytes), memory.Transactions.Used()
	t.Cleanup(func() {
		memory.Transactions.SetLimit(before)
		equal(t, memory.Transactions.Used(), used)
	})
}

// fillTable gives its rows ids that are far apart, so their locks do not pack.
func fillTable(t *testing.T, s *Store, keys []string) model {
	rows := model{}
	mustCommit(t, s, func(txn *Txn) {
		for _, key := range keys {
			must(t, txn.InsertRow(testTable, []byte(key), s.NewRowIDs(64), []byte("old")))
			rows[key] = "old"
		}
	})
	return rows
}

func moveRow(t *testing.T, txn *Txn, from, to string) {
	seen := get(t, txn, testTable.Space, from)
	old, status, err := txn.LockRow(t.Context(), testTable.Space, seen, lock.ForUpdate, lock.Block)
	must(t, errors.Join(err, txn.LockKey(t.Context(), testTable.Space, old.Key)))
	_, taken, err := txn.ClaimKey(t.Context(), testTable.Space, []byte(to))
	must(t, errors.Join(err, txn.UpdateRow(testTable, &old, []byte(to), []byte("new"))))
	equal(t, status == RowUnchanged && !taken, true)
}

func TestAnUpdateFarLargerThanMemory(t *testing.T) {
	limitMemory(t, 2<<20)
	fs, random := crashfs.New(), rand.New(rand.NewPCG(1, 0))
	s, keys := open(t, Options{FS: fs}), numberedKeys(0, 30_000)
	before, after := fillTable(t, s, keys), model{}
	mustCommit(t, s, func(txn *Txn) { txn.CreateCursor("c", testTable.Log, nil) })
	random.Shuffle(len(keys), func(i, j int) { keys[i], keys[j] = keys[j], keys[i] })

	large := s.Begin(TxnOptions{})
	defer large.Rollback()
	moveAll := func(suffix string, keys []string) {
		large.BeginStatement()
		for _, key := range keys {
			moveRow(t, large, key, key+suffix)
		}
	}
	moveAll("+", keys[:20_000])
	kept := large.Savepoint()
	moveAll("-", keys[20_000:])
	large.RollbackTo(kept)
	moveAll("+", keys[20_000:])
	for _, key := range keys {
		after[key+"+"] = "new"
	}

	small := s.Begin(TxnOptions{})
	defer small.Rollback()
	seen := get(t, small, testTable.Space, keys[25_000])
	waited := blocked(s, func() error {
		rec, status, err := small.LockRow(t.Context(), testTable.Space, seen, lock.ForUpdate, lock.Block)
		if status != RowUpdated || string(rec.Key) != keys[25_000]+"+" {
			return errors.Join(err, fmt.Errorf("status %d, key %q", status, rec.Key))
		}
		return err
	})
	early := fs.Cut(random)
	_, err := large.Commit()
	must(t, errors.Join(err, <-waited))

	for fs, want := range map[*crashfs.Disk]model{early: before, fs.Cut(random): after} {
		restarted, logged := open(t, Options{FS: fs}), maps.Clone(before)
		eachChange(t, restarted, cursorAt(t, restarted, "c"), logged.apply)
		equal(t, maps.Equal(logged, want), true)
		equal(t, slices.Equal(contents(t, restarted, testTable.Space), want.scan(kv.Span{}, kv.Forward)), true)
		equal(t, problemsIn(t, restarted), nil)
		wantNoTempFiles(t, restarted)
	}
	small.Rollback()
	must(t, s.Trim())
	wantNoTempFiles(t, s)
}

func TestMergedSectionsKeepHorizonsAndSavepoints(t *testing.T) {
	s, random := open(t, Options{SpillBytes: 1}), rand.New(rand.NewPCG(1, 0))
	txn := s.Begin(TxnOptions{})
	defer txn.Rollback()
	type point struct {
		Savepoint
		snapshot *Snapshot
		want     model
	}
	var points []point
	used := memory.Transactions.Used()
	want := model{}
	for n := range 4096 {
		key := fmt.Sprint(random.IntN(200))
		must(t, txn.Put(1, []byte(key), fmt.Append(nil, n)))
		want[key] = fmt.Sprint(n)
		switch random.IntN(100) {
		case 0, 1, 2:
			txn.BeginStatement()
			points = append(points, point{txn.Savepoint(), txn.Pin(), maps.Clone(want)})
		case 3:
			if last := len(points) - 2; last >= 0 {
				txn.RollbackTo(points[last].Savepoint)
				points, want = points[:last+1], maps.Clone(points[last].want)
			}
		}
	}
	equal(t, memory.Transactions.Used()-used < 256<<10, true)
	for _, p := range points {
		equal(t, drain(t, p.snapshot.Scan(1, kv.Span{}, kv.Reverse)), p.want.scan(kv.Span{}, kv.Reverse))
		for key, value := range p.want {
			equal(t, string(get(t, p.snapshot, 1, key).Value), value)
		}
	}
	_, err := txn.Commit()
	must(t, err)
	equal(t, contents(t, s, 1), want.scan(kv.Span{}, kv.Forward))
}

func TestIdleTransactionsLeaveRoomForMore(t *testing.T) {
	limitMemory(t, 8<<20)
	s, value := open(t, Options{}), strings.Repeat("x", 1000)
	var idle []*Txn
	for n := range 20 {
		txn := s.Begin(TxnOptions{})
		defer txn.Rollback()
		for _, key := range numberedKeys(2000*n, 2000) {
			insert(t, txn, testTable, key, value)
		}
		txn.EndStatement()
		idle = append(idle, txn)
	}
	for _, txn := range idle {
		_, err := txn.Commit()
		must(t, err)
	}
	equal(t, len(contents(t, s, testTable.Space)), 40_000)
}

func TestWhatCannotSpillIsRefusedAlone(t *testing.T) {
	limitMemory(t, 1<<20)
	s := open(t, Options{})
	mustCommit(t, s, func(txn *Txn) {
		insert(t, txn, testTable, "a", "")
		_, refused := errors.AsType[*memory.Refusal](txn.Put(testTable.Space, []byte("b"), make([]byte, 2<<20)))
		equal(t, refused, true)
		insert(t, txn, testTable, "c", "")
	})
	equal(t, contents(t, s, testTable.Space), []string{"a=", "c="})
}

func TestAScanKeepsItsSpilledBufferOnAccount(t *testing.T) {
	limitMemory(t, 64<<20)
	s := open(t, Options{SpillBytes: 1 << 20})
	mustCommit(t, s, func(txn *Txn) {
		must(t, txn.Put(1, []byte("a"), make([]byte, 1<<20)))
		scan := txn.Latest().Scan(1, kv.Span{}, kv.Forward)
		must(t, txn.Put(1, []byte("b"), nil))
		held := memory.Transactions.Used()
		equal(t, len(drain(t, scan)), 1)
		equal(t, held-memory.Transactions.Used() >= 1<<20, true)
	})
}

func TestAMoveThatWasForgottenIsNotTakenForADeletion(t *testing.T) {
	limitMemory(t, 1<<20)
	s, keys := open(t, Options{}), numberedKeys(0, 4000)
	fillTable(t, s, keys)
	old := s.Begin(TxnOptions{})
	defer old.Rollback()
	first, last := get(t, old, testTable.Space, keys[0]), get(t, old, testTable.Space, keys[len(keys)-1])
	for some := range slices.Chunk(keys, 100) {
		mustCommit(t, s, func(txn *Txn) {
			for _, key := range some {
				moveRow(t, txn, key, key+"+")
			}
		})
	}
	_, _, err := old.LockRow(t.Context(), testTable.Space, first, lock.ForUpdate, lock.Block)
	wantError(t, err, ErrConcurrentUpdate)
	_, status, err := old.LockRow(t.Context(), testTable.Space, last, lock.ForUpdate, lock.Block)
	must(t, err)
	equal(t, status, RowUpdated)
}

func TestAReadSetThatDoesNotFitWidens(t *testing.T) {
	limitMemory(t, 1<<20)
	s := open(t, Options{})
	reader := s.Begin(TxnOptions{Isolation: Serializable})
	for _, key := range numberedKeys(0, 30_000) {
		get(t, reader, testTable.Space, key)
	}
	must(t, reader.Put(2, nil, nil))
	fillTable(t, s, numberedKeys(0, 1))
	_, err := reader.Commit()
	wantError(t, err, commit.ErrSerialization)
}

func TestAScratchMapOutlivesSavepointsAndEndsWithItsTransaction(t *testing.T) {
	limitMemory(t, 1<<20)
	s, want := open(t, Options{}), model{}
	position := mustCommit(t, s, func(txn *Txn) {
		start, kept, discarded := txn.Savepoint(), txn.NewScratch(), txn.NewScratch()
		for n := range 10_000 {
			key, value := fmt.Sprint(n*7919%6000), fmt.Sprint(n)
			must(t, errors.Join(kept.Put([]byte(key), 0, []byte(value)), discarded.Put([]byte(key), 0, nil)))
			want[key] = value
		}
		discarded.Discard()
		txn.RollbackTo(start)
		span, scan := kv.PrefixSpan([]byte("4")), kept.Scan(kv.Span{End: []byte{}})
		must(t, kept.Put([]byte("4 comes too late"), 0, nil))
		scan.Reset(span)
		equal(t, drain(t, scan), want.scan(span, kv.Forward))
	})
	equal(t, position, 0)
	wantNoTempFiles(t, s)
}

func TestFiltersGiveWayToWhatIsNeeded(t *testing.T) {
	limitMemory(t, 2<<20)
	s, keys := open(t, Options{SpillBytes: 30 << 10}), numberedKeys(0, 60_000)
	rand.New(rand.NewPCG(1, 0)).Shuffle(len(keys), func(i, j int) { keys[i], keys[j] = keys[j], keys[i] })
	mustCommit(t, s, func(txn *Txn) {
		for _, key := range keys {
			equal(t, get(t, txn, testTable.Space, key), nil)
			insert(t, txn, testTable, key, "")
		}
		other := memory.Transactions.Account()
		defer other.Release()
		must(t, other.Grow(int(memory.Transactions.Free())))
		for _, key := range numberedKeys(len(keys), 2000) {
			insert(t, txn, testTable, key, strings.Repeat("x", 8000))
		}
	})
	equal(t, len(contents(t, s, testTable.Space)), len(keys)+2000)
}

func TestABufferStaysOnAccountWhileItSpills(t *testing.T) {
	const bufferBytes = 1 << 20
	limitMemory(t, 64<<20)
	var charged []int64
	s := open(t, Options{SpillBytes: bufferBytes, FS: errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(
		func(op errorfs.Op) error {
			if op.Kind == errorfs.OpFileWriteAt && strings.Contains(op.Path, "tmp") {
				charged = append(charged, memory.Transactions.Used())
			}
			return nil
		}))})
	txn := s.Begin(TxnOptions{})
	defer txn.Rollback()
	must(t, errors.Join(txn.Put(1, []byte("a"), make([]byte, bufferBytes)), txn.Put(1, []byte("b"), nil)))
	equal(t, slices.Min(charged) >= bufferBytes, true)
}
