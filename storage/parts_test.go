package storage

import (
	"fmt"
	"strings"
	"testing"

	"github.com/freshetdb/freshet/storage/changelog"
	"github.com/freshetdb/freshet/storage/kv"
	"github.com/freshetdb/freshet/storage/writeset"
)

func TestEachPartIsACommitOfItsOwn(t *testing.T) {
	s := open(t, Options{})
	start := mustCommit(t, s, func(txn *Txn) { txn.CreateCursor("c", testTable.Log, nil) })
	last := mustCommit(t, s, func(txn *Txn) {
		txn.EndPart()
		insert(t, txn, testTable, "a", "1")
		insert(t, txn, testTable, "b", "1")
		txn.EndPart()
		txn.EndPart()
		undone := txn.Savepoint()
		insert(t, txn, testTable, "undone", "1")
		txn.EndPart()
		txn.RollbackTo(undone)
		must(t, txn.UpdateRow(testTable, get(t, txn, testTable.Space, "a"), []byte("a"), []byte("2")))
		txn.EndPart()
		must(t, txn.DeleteRow(testTable, get(t, txn, testTable.Space, "b")))
	})
	equal(t, last, start+3)
	var got []string
	ids := map[uint64]kv.Position{}
	eachChange(t, s, cursorAt(t, s, "c"), func(c *changelog.Change) {
		ids[c.TxnID] = c.Position
		got = append(got, fmt.Sprintf("%d %s %s>%s %v", c.Position-start, c.Key, c.Before, c.After, c.EndsCommit))
	})
	equal(t, strings.Join(got, ", "), "1 a >1 false, 1 b >1 true, 2 a 1>2 true, 3 b 1> true")
	equal(t, len(ids), 3)
	equal(t, len(contents(t, s, testTable.Space)), 1)
}

func TestPartsThatHaveSpilledAreRefused(t *testing.T) {
	s := open(t, Options{SpillBytes: 3 * writeset.Overhead})
	txn := s.Begin(TxnOptions{})
	for i := range 10 {
		insert(t, txn, testTable, fmt.Sprint(i), "")
		txn.EndPart()
	}
	_, err := txn.Commit()
	wantError(t, err, ErrUndivided)
	equal(t, len(contents(t, s, testTable.Space)), 0)
}
