package storage

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"pgregory.net/rapid"

	"github.com/freshetdb/freshet/storage/changelog"
	"github.com/freshetdb/freshet/storage/kv"
	"github.com/freshetdb/freshet/storage/writeset"
)

func startLoad(t tester, txn *Txn, table kv.Table) *writeset.Load {
	t.Helper()
	l, err := txn.StartLoad(context.Background(), []writeset.Target{{Table: table, Unique: true}}, math.MaxUint64)
	must(t, err)
	equal(t, l != nil, true)
	return l
}

// addRows gives each key its place in the list as its value, and stops if the load ends.
func addRows(l *writeset.Load, keys ...string) {
	for i, key := range keys {
		if open, _ := l.NextRow(); !open {
			return
		}
		l.Add(0, []byte(key), 0, fmt.Append(nil, i))
	}
}

func numberedKeys(from, count int) (keys []string) {
	for i := range count {
		keys = append(keys, fmt.Sprintf("a long prefix %07d", from+i))
	}
	return keys
}

func wantNoTempFiles(t tester, s *Store) {
	t.Helper()
	left, err := s.folder.FS.List(s.folder.FS.PathJoin("data", "tmp"))
	must(t, err)
	equal(t, len(left), 0)
}

// Load is an action of the transaction's model test. Some loads are left open, for the next action to end.
func (m *txnMachine) Load(t *rapid.T) {
	keys := rapid.SliceOfN(anyKey, 1, 12).Draw(t, "keys")
	if rapid.Bool().Draw(t, "only free keys") {
		seen := maps.Clone(m.model)
		keys = slices.DeleteFunc(keys, func(key string) bool {
			_, taken := seen[key]
			seen[key] = ""
			return taken
		})
	}
	if rapid.Bool().Draw(t, "sorted") {
		slices.Sort(keys)
	}
	before, next := m.txn.Savepoint(), maps.Clone(m.model)
	l := startLoad(t, m.txn, kv.Table{Space: m.space})
	addRows(l, keys...)
	for row, key := range keys {
		if _, taken := next[key]; taken {
			d, _ := errors.AsType[*writeset.DuplicateError](l.End())
			equal(t, fmt.Sprintf("%d %s=%s", d.Row, d.Record.Key, d.Record.Value),
				fmt.Sprintf("%d %s=%d", row, key, row))
			m.txn.RollbackTo(before)
			return
		}
		next[key] = fmt.Sprint(row)
	}
	m.model = next
	if rapid.Bool().Draw(t, "end") {
		must(t, l.End())
	}
}

func TestLargeLoadsAreLoggedInTheOrderMade(t *testing.T) {
	const rows = 150_000 // enough for two builders
	s := open(t, Options{SpillBytes: 2 << 20})
	sorted, shuffled := numberedKeys(0, rows), numberedKeys(rows, rows)
	rand.New(rand.NewPCG(1, 0)).Shuffle(rows, func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })
	mustCommit(t, s, func(txn *Txn) {
		txn.CreateCursor("c", testTable.Log, nil)
		insert(t, txn, testTable, "a", "")
		addRows(startLoad(t, txn, testTable), sorted...)
		txn.BeginStatement()
		addRows(startLoad(t, txn, testTable), shuffled...)
		equal(t, txn.Changes(testTable.Log), 2*rows+1)
	})
	logged, order, statements := model{}, []string{}, 0
	eachChange(t, s, cursorAt(t, s, "c"), func(c *changelog.Change) {
		logged.apply(c)
		order = append(order, string(c.Key))
		if c.EndsStatement {
			statements++
		}
	})
	equal(t, slices.Equal(order, slices.Concat([]string{"a"}, sorted, shuffled)), true)
	equal(t, statements, 2)
	equal(t, slices.Equal(contents(t, s, testTable.Space), logged.scan(kv.Span{}, kv.Forward)), true)
	equal(t, problemsIn(t, s), nil)
	wantNoTempFiles(t, s)
}

func TestLoadFindsDuplicatesAcrossRuns(t *testing.T) {
	s := open(t, Options{SpillBytes: 64 << 10})
	mustCommit(t, s, func(txn *Txn) { addRows(startLoad(t, txn, testTable), numberedKeys(50_000, 5000)...) })
	want := contents(t, s, testTable.Space)
	for name, c := range map[string]struct {
		keys []string
		row  uint64
	}{
		"stored, in order":     {numberedKeys(40_000, 20_000), 10_000},
		"stored, out of order": {slices.Concat(numberedKeys(60_000, 9000), numberedKeys(54_999, 2)), 9000},
		"in an earlier run":    {slices.Concat(numberedKeys(0, 9000), numberedKeys(20, 1), numberedKeys(10, 1)), 9000},
	} {
		txn := s.Begin(TxnOptions{})
		addRows(startLoad(t, txn, testTable), c.keys...)
		_, err := txn.Commit()
		d, _ := errors.AsType[*writeset.DuplicateError](err)
		if d == nil || d.Row != c.row || string(d.Record.Key) != c.keys[c.row] {
			t.Errorf("%s: got %#v", name, err)
		}
	}
	equal(t, contents(t, s, testTable.Space), want)
	wantNoTempFiles(t, s)
}

func TestLoadAndOtherWriters(t *testing.T) {
	s := open(t, Options{})
	loader, other := s.Begin(TxnOptions{}), s.Begin(TxnOptions{})
	defer loader.Rollback()
	_, _, err := other.ClaimKey(t.Context(), testTable.Space, []byte("z"))
	must(t, err)
	refused, err := loader.StartLoad(t.Context(), []writeset.Target{{Table: testTable, Unique: true}}, math.MaxUint64)
	must(t, err)
	equal(t, refused, nil)
	other.Rollback()

	addRows(startLoad(t, loader, testTable), "b", "a")
	other = s.Begin(TxnOptions{})
	defer other.Rollback()
	var taken bool
	claimed := blocked(s, func() (err error) {
		_, taken, err = other.ClaimKey(t.Context(), testTable.Space, []byte("a"))
		return err
	})
	_, err = loader.Commit()
	must(t, errors.Join(err, <-claimed))
	equal(t, taken, true)
}

func TestLoadSurvivesEachFailedWrite(t *testing.T) {
	var writesLeft atomic.Int64
	s := open(t,
		Options{SpillBytes: 64 << 10, FS: errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
			writes := op.Kind.ReadOrWrite() == errorfs.OpIsWrite && op.Kind != errorfs.OpFileClose &&
				op.Kind != errorfs.OpRemove
			if writes && strings.Contains(op.Path, "tmp") && writesLeft.Add(-1) == 0 {
				return errorfs.ErrInjected
			}
			return nil
		}))})
	keys := slices.Concat(numberedKeys(1000, 1000), numberedKeys(0, 1000))
	for failing := int64(1); writesLeft.Load() <= 0; failing++ {
		txn := s.Begin(TxnOptions{})
		insert(t, txn, testTable, "kept", "")
		before, l := txn.Savepoint(), startLoad(t, txn, testTable)
		writesLeft.Store(failing)
		addRows(l, keys...)
		if err := l.End(); writesLeft.Load() <= 0 && err == nil { // a file that the load came to discard
			equal(t, len(drain(t, txn.Scan(testTable.Space, kv.Span{}, kv.Forward))), len(keys)+1)
		} else if err != nil {
			wantError(t, err, errorfs.ErrInjected)
		}
		txn.RollbackTo(before)
		equal(t, drain(t, txn.Scan(testTable.Space, kv.Span{}, kv.Forward)), []string{"kept="})
		txn.Rollback()
		wantNoTempFiles(t, s)
	}
}
