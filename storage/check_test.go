package storage

import (
	"fmt"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2"
)

func problemsIn(t *testing.T, s *Store) (problems []string) {
	t.Helper()
	must(t, s.Check(t.Context(), func(problem error) { problems = append(problems, problem.Error()) }))
	return problems
}

func TestCheckFindsWhatDisagrees(t *testing.T) {
	const large = 2 // the position, and the transaction id, of a commit with several chunks
	log := testTable.Log
	set := func(key, value []byte) func(*pebble.DB) error {
		return func(db *pebble.DB) error { return db.Set(key, value, nil) }
	}
	remove := func(key []byte) func(*pebble.DB) error {
		return func(db *pebble.DB) error { return db.Delete(key, nil) }
	}
	for want, damage := range map[string]func(*pebble.DB) error{
		"is missing from the change log": remove(commitKey(log, large)),
		"its chunks hold":                remove(bodyKey(log, large, 0)),
		"does not cover":                 set(systemKey(tagLog, uint64(log)), Coverage{Since: 1}.encode()),
		"a change log that is off":       set(bodyKey(log+1, 1, 0), []byte{1}),
		"may be given out again":         set(spaceKey(nil, 1, []byte("x")), (&Record{RowID: 1 << 40}).encode(nil)),
		"stored data is corrupt":         set(spaceKey(nil, 1, []byte("x")), []byte{0x80}),
		"of no known kind":               set([]byte{0x0f}, nil),
	} {
		s := open(t, Options{})
		for i, bytes := range []int{1, chunkBytes, 1} {
			commit(t, s, func(txn *Txn) {
				txn.CreateCursor(fmt.Sprint(i), log, nil)
				insert(t, txn, testTable, fmt.Sprint("a", i), strings.Repeat("x", bytes))
				insert(t, txn, testTable, fmt.Sprint("b", i), "")
			})
		}
		equal(t, problemsIn(t, s), nil)
		must(t, damage(s.db))
		commit(t, s, func(txn *Txn) { must(t, txn.Put(2, nil, nil)) }) // for a view that shows the damage
		if got := strings.Join(problemsIn(t, s), "\n"); !strings.Contains(got, want) {
			t.Errorf("want a problem with %q, got %q", want, got)
		}
	}
}
