package storage

import (
	"fmt"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2"

	"github.com/freshetdb/freshet/storage/changelog"
	"github.com/freshetdb/freshet/storage/format"
)

func problemsIn(t *testing.T, s *Store) (problems []string) {
	t.Helper()
	must(t, s.Check(t.Context(), func(problem error) { problems = append(problems, problem.Error()) }))
	return problems
}

func TestCheckFindsWhatDisagrees(t *testing.T) {
	const large = 2 // the position, and the transaction id, of a commit with several chunks
	log, row := testTable.Log, format.SpaceKey(nil, 1, []byte("x"))
	set := func(key, value []byte) func(*pebble.DB) error {
		return func(db *pebble.DB) error { return db.Set(key, value, nil) }
	}
	remove := func(key []byte) func(*pebble.DB) error {
		return func(db *pebble.DB) error { return db.Delete(key, nil) }
	}
	for want, damage := range map[string]func(*pebble.DB) error{
		"is missing from the change log": remove(changelog.CommitKey(log, large)),
		"its chunks hold":                remove(changelog.BodyKey(log, large, 0)),
		"does not cover":                 set(format.SystemKey(format.TagLog, uint64(log)), []byte{1, 0, 0}),
		"a change log that is off":       set(changelog.BodyKey(log+1, 1, 0), []byte{1}),
		"may be given out again":         set(row, format.AppendUvarints(nil, 1<<40, 0)),
		"stored data is corrupt":         set(row, []byte{0x80}),
		"of no known kind":               set([]byte{0x0f}, nil),
	} {
		s := open(t, Options{})
		for i, bytes := range []int{1, changelog.ChunkBytes, 1} {
			mustCommit(t, s, func(txn *Txn) {
				txn.CreateCursor(fmt.Sprint(i), log, nil)
				insert(t, txn, testTable, fmt.Sprint("a", i), strings.Repeat("x", bytes))
				insert(t, txn, testTable, fmt.Sprint("b", i), "")
			})
		}
		equal(t, problemsIn(t, s), nil)
		must(t, damage(s.folder.DB))
		mustCommit(t, s, func(txn *Txn) { must(t, txn.Put(2, nil, nil)) }) // for a view that shows the damage
		if got := strings.Join(problemsIn(t, s), "\n"); !strings.Contains(got, want) {
			t.Errorf("want a problem with %q, got %q", want, got)
		}
	}
}
