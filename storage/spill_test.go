package storage

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/freshetdb/freshet/storage/commit"
	"github.com/freshetdb/freshet/storage/kv"
)

// The model tests spill a few writes at a time. This one has sections of many blocks, and filters.
func TestLargeSpilledLoad(t *testing.T) {
	const rows = 20_000
	fs := vfs.NewMem()
	s := open(t, Options{FS: fs, MaxTxnBytes: 1 << 20})
	want := model{}
	mustCommit(t, s, func(txn *Txn) {
		txn.CreateCursor("c", testTable.Log, nil)
		load := func(from int, into model) {
			for _, i := range rand.New(rand.NewPCG(1, 0)).Perm(rows) {
				key := fmt.Sprint(from + i)
				_, taken, err := txn.ClaimKey(t.Context(), testTable.Space, []byte(key))
				must(t, err)
				equal(t, taken, false)
				into[key] = strings.Repeat("x", i%200)
				insert(t, txn, testTable, key, into[key])
			}
		}
		load(0, want)
		kept := txn.Savepoint()
		load(rows, model{})
		txn.RollbackTo(kept)
		load(rows, want)
		equal(t, txn.Changes(testTable.Log), 2*rows)
		for i := 0; i < 2*rows; i += 97 {
			rec, taken, err := txn.ClaimKey(t.Context(), testTable.Space, fmt.Append(nil, i))
			must(t, err)
			equal(t, taken && string(rec.Value) == want[fmt.Sprint(i)], true)
		}
		for _, dir := range []kv.Direction{kv.Forward, kv.Reverse} {
			span := kv.Span{Start: []byte("15"), End: []byte("31234")}
			equal(t, drain(t, txn.Scan(testTable.Space, span, dir)), want.scan(span, dir))
		}
		equal(t, txn.writes.BatchBytes() < s.writeEnv.SpillBytes, true)
	})
	logged := model{}
	eachChange(t, s, cursorAt(t, s, "c"), logged.apply)
	equal(t, logged, want)
	equal(t, contents(t, s, testTable.Space), want.scan(kv.Span{}, kv.Forward))
	equal(t, problemsIn(t, s), nil)
	left, err := fs.List(fs.PathJoin("data", "tmp"))
	must(t, err)
	equal(t, len(left), 0)
}

func TestSpilledCommitIsSeenBySerializableReaders(t *testing.T) {
	s := open(t, Options{SpillBytes: 1})
	txn := s.Begin(TxnOptions{Isolation: Serializable})
	get(t, txn, testTable.Space, "b")
	must(t, txn.Put(2, nil, nil))
	mustCommit(t, s, func(txn *Txn) {
		for _, key := range []string{"b", "c", "a"} {
			insert(t, txn, testTable, key, "")
		}
	})
	_, err := txn.Commit()
	wantError(t, err, commit.ErrSerialization)
}
