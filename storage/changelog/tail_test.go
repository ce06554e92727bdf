package changelog

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"pgregory.net/rapid"

	"github.com/freshetdb/freshet/storage/format"
	"github.com/freshetdb/freshet/storage/kv"
)

func must(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func changesIn(t *rapid.T, s *Snapshot, log kv.LogID, from Offset) (changes []string) {
	r, err := Read(s, noLease{}, log, from)
	must(t, err)
	defer r.Close()
	for r.Next() {
		c := r.Change()
		changes = append(changes, fmt.Sprint(c.Offset, c.TxnID, c.Time, c.RowID, len(c.After), c.EndsCommit))
	}
	must(t, r.Err())
	return append(changes, fmt.Sprint(r.Offset()))
}

// commitAtRandom does the committer's part, with changes to the logs 1 and 2.
func commitAtRandom(t *rapid.T, db *pebble.DB, w *Writer) Snapshot {
	w.batch.Pebble = db.NewBatch()
	w.head.Position++
	w.head.Micros++
	w.Track(map[kv.LogID]time.Duration{1: time.Hour, 2: time.Hour})
	txnID, sizes := uint64(w.head.Position), rapid.SampledFrom([]int{1, 100, ChunkBytes / 2, ChunkBytes})
	for n, size := range rapid.SliceOfN(sizes, 1, 5).Draw(t, "sizes") {
		change := AppendChange(nil, &Change{Op: OpInsert, RowID: uint64(n), After: make([]byte, size)})
		w.Add(kv.LogID(rapid.IntRange(1, 2).Draw(t, "log")), txnID, change, 0)
	}
	w.EndCommit(txnID)
	must(t, w.batch.Commit(pebble.NoSync))
	return w.Publish(db.NewSnapshot())
}

func TestTheTailAndPebbleGiveTheSameChanges(t *testing.T) {
	db, err := pebble.Open("", &pebble.Options{FS: vfs.NewMem()})
	must(t, err)
	defer func() { must(t, db.Close()) }()
	w, err := NewWriter(db, &format.Batch{}, &format.Head{})
	must(t, err)
	rapid.Check(t, func(t *rapid.T) {
		first := w.head.Position + 1
		var snapshots []Snapshot
		for range rapid.IntRange(1, 8).Draw(t, "commits") {
			snapshots = append(snapshots, commitAtRandom(t, db, w))
			defer snapshots[len(snapshots)-1].snap.Close()
		}
		for _, s := range snapshots {
			withoutTail := Snapshot{s.snap, s.position, summary{coverage: s.logs.coverage, tailSince: s.position + 1}}
			edge := s.logs.tailSince // which may cut through a commit to both logs
			for _, position := range []kv.Position{first, s.position, s.position + 1, max(edge, first), edge + 1} {
				from := Offset{position, rapid.Uint64Range(0, 2).Draw(t, "ordinal")}
				for _, log := range []kv.LogID{1, 2} {
					got, want := changesIn(t, &s, log, from), changesIn(t, &withoutTail, log, from)
					if !slices.Equal(got, want) {
						t.Fatalf("got  %v\nwant %v", got, want)
					}
				}
			}
			if s.logs.tailBytes >= maxTailBytes+2*ChunkBytes {
				t.Fatalf("the tail has %d bytes", s.logs.tailBytes)
			}
		}
	})
}
