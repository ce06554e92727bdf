package storage

import (
	"errors"
	"iter"
	"maps"
	"reflect"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/freshetdb/freshet/storage/changelog"
	"github.com/freshetdb/freshet/storage/commit"
	"github.com/freshetdb/freshet/storage/kv"
	"github.com/freshetdb/freshet/storage/lock"
)

var testTable = kv.Table{Space: 1, Log: 9, Schema: 3}

// tester is what testing.T and rapid.T share.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
}

func must(t tester, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func wantError(t tester, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func equal[T any](t tester, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got  %v\nwant %v", got, want)
	}
}

type testClock struct{ elapsed atomic.Int64 }

func (c *testClock) now() time.Time          { return time.Unix(1e9, c.elapsed.Load()) }
func (c *testClock) advance(d time.Duration) { c.elapsed.Add(int64(d)) }

// open opens a store that is closed, and checked for leaks, when the test ends.
func open(t *testing.T, opts Options) *Store {
	t.Helper()
	if opts.FS == nil {
		opts.FS = vfs.NewMem()
	}
	s, err := Open("data", opts)
	must(t, err)
	t.Cleanup(func() {
		if err := s.Close(); !errors.Is(err, kv.ErrClosed) {
			must(t, err)
		}
	})
	return s
}

type tracking map[kv.LogID]time.Duration

func (tr tracking) Tracked() iter.Seq2[kv.LogID, time.Duration] { return maps.All(tr) }

func (tr tracking) install(txn *Txn) {
	txn.Derive(func(commit.State) (commit.State, error) { return tr, nil })
}

func mustCommit(t tester, s *Store, work func(*Txn)) kv.Position {
	t.Helper()
	txn := s.Begin(TxnOptions{})
	defer txn.Rollback()
	work(txn)
	position, err := txn.Commit()
	must(t, err)
	return position
}

func insert(t tester, txn *Txn, table kv.Table, key, value string) {
	t.Helper()
	must(t, txn.InsertRow(table, []byte(key), txn.store.NewRowIDs(1), []byte(value)))
}

func get(t tester, r kv.Reader, space kv.SpaceID, key string) *kv.Record {
	t.Helper()
	rec, found, err := r.Get(space, []byte(key))
	must(t, err)
	if !found {
		return nil
	}
	return &rec
}

// drain closes an iterator after reading the rest of it as "key=value".
func drain(t tester, it kv.Iterator) []string {
	t.Helper()
	defer it.Close()
	lines := []string{}
	for it.Next() {
		lines = append(lines, string(it.Record().Key)+"="+string(it.Record().Value))
	}
	must(t, it.Err())
	return lines
}

func contents(t tester, s *Store, space kv.SpaceID) []string {
	t.Helper()
	v := s.View()
	defer v.Release()
	return drain(t, v.Scan(space, kv.Span{}, kv.Forward))
}

// model is what a space should hold.
type model map[string]string

func (m model) scan(span kv.Span, dir kv.Direction) []string {
	lines := []string{}
	for _, key := range slices.Sorted(maps.Keys(m)) {
		if span.Contains([]byte(key)) {
			lines = append(lines, key+"="+m[key])
		}
	}
	if dir == kv.Reverse {
		slices.Reverse(lines)
	}
	return lines
}

func (m model) apply(c *changelog.Change) {
	delete(m, string(c.OldKey))
	switch c.Op {
	case changelog.OpTruncate:
		clear(m)
	case changelog.OpDelete:
		delete(m, string(c.Key))
	default:
		m[string(c.Key)] = string(c.After)
	}
}

func eachChange(t tester, s *Store, from changelog.Offset, fn func(*changelog.Change)) {
	t.Helper()
	v := s.View()
	defer v.Release()
	r, err := v.ReadLog(testTable.Log, from)
	must(t, err)
	defer r.Close()
	for r.Next() {
		fn(r.Change())
	}
	must(t, r.Err())
	equal(t, r.Offset(), changelog.After(v.Position()))
}

// blocked runs work, which must wait for a lock, and returns once it does.
func blocked(s *Store, work func() error) <-chan error {
	result := make(chan error, 1)
	go func() { result <- work() }()
	for !slices.ContainsFunc(s.Locks().Locks(), func(l lock.Info) bool { return !l.Granted }) {
		runtime.Gosched()
	}
	return result
}
