package storage

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/freshetdb/freshet/storage/format"
)

func TestOpenRefusals(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "data")
	s, err := Open(dir, Options{})
	must(t, err)
	info, err := os.Stat(dir)
	must(t, err)
	equal(t, info.Mode().Perm(), 0o700)
	refused := func(want string) {
		t.Helper()
		_, err := Open(dir, Options{})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Fatalf("got %v, want one line with %q", err, want)
		}
	}
	refused("is locked")
	must(t, s.folder.DB.Set(format.SystemKey(format.TagIdentity), format.AppendUvarints(nil, format.Version+1),
		pebble.Sync))
	must(t, s.Close())
	refused("run a newer release")
}

func TestCounterSeries(t *testing.T) {
	s := open(t, Options{})
	txn := s.Begin(TxnOptions{})
	defer txn.Rollback()
	const bottom, top = math.MinInt64, math.MaxInt64
	for series, want := range map[Series][]int64{
		{Start: 2, Increment: 2, Min: 1, Max: 5, Cycle: true}:       {2, 4, 1, 3, 5, 1},
		{Start: 0, Increment: -2, Min: -3, Max: 1, Cycle: true}:     {0, -2, 1, -1, -3, 1},
		{Start: top - 1, Increment: 1, Min: bottom, Max: top}:       {top - 1, top},
		{Start: 1, Increment: bottom, Min: bottom, Max: top - 1000}: {1, bottom + 1},
	} {
		space := txn.NewSpace()
		for _, value := range want {
			got, err := txn.NextCounter(space, series)
			must(t, err)
			equal(t, got, value)
		}
		if _, err := txn.NextCounter(space, series); !series.Cycle {
			wantError(t, err, ErrExhausted)
		}
	}
}

func TestRestartLeavesNoGapInACounter(t *testing.T) {
	opts := Options{FS: vfs.NewMem()}
	epochs := map[Epoch]bool{}
	for want := int64(1); want <= 3; want++ {
		s := open(t, opts)
		mustCommit(t, s, func(txn *Txn) {
			got, err := txn.NextCounter(2, Series{Start: 1, Increment: 1, Max: 1000})
			must(t, err)
			equal(t, got, want)
		})
		epochs[s.Epoch()] = true
		must(t, s.Close())
	}
	equal(t, len(epochs), 1)
}
