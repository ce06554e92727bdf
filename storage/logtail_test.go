package storage

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func changesIn(t tester, v *View, log LogID, from Offset) (changes []string) {
	r, err := v.ReadLog(log, from)
	must(t, err)
	defer r.Close()
	for r.Next() {
		c := r.Change()
		changes = append(changes, fmt.Sprint(c.Offset, c.TxnID, c.Time, string(c.Key), len(c.After), c.EndsCommit))
	}
	must(t, r.Err())
	return append(changes, fmt.Sprint(r.Offset()))
}

func TestTheTailAndPebbleGiveTheSameChanges(t *testing.T) {
	s := open(t, Options{})
	tables := []Table{{Space: s.NewSpace(), Log: 1}, {Space: s.NewSpace(), Log: 2}}
	commit(t, s, tracking{1: time.Hour, 2: time.Hour}.install)
	keys := 0
	rapid.Check(t, func(t *rapid.T) {
		var views []*View
		first := s.Position() + 1
		for range rapid.IntRange(1, 8).Draw(t, "commits") {
			commit(t, s, func(txn *Txn) {
				for _, size := range rapid.SliceOfN(rapid.SampledFrom([]int{1, 100, chunkBytes / 2, chunkBytes}), 1, 5).Draw(t, "sizes") {
					keys++
					insert(t, txn, tables[rapid.IntRange(0, 1).Draw(t, "table")], fmt.Sprint(keys), strings.Repeat("x", size))
				}
			})
			views = append(views, s.View())
			defer views[len(views)-1].Release()
		}
		for _, v := range views {
			withoutTail := &View{snap: v.snap, position: v.position, logs: logsInView{coverage: v.logs.coverage, tailSince: v.position + 1}}
			withoutTail.retain()
			// The edge of the tail may cut through a commit to both logs.
			for _, position := range []Position{first, v.position, v.position + 1, max(v.logs.tailSince, first), max(v.logs.tailSince+1, 2)} {
				from := Offset{position, rapid.Uint64Range(0, 2).Draw(t, "ordinal")}
				for _, table := range tables {
					equal(t, changesIn(t, v, table.Log, from), changesIn(t, withoutTail, table.Log, from))
				}
			}
			equal(t, v.logs.tailBytes < maxTailBytes+2*chunkBytes, true)
		}
	})
}
