package storage

import "testing"

type releaseCount int

func (c *releaseCount) Release() { *c++ }

func companionOf(s *Snapshot) *releaseCount {
	return s.Companion("test", func() Companion { return new(releaseCount) }).(*releaseCount)
}

func TestACompanionLastsAsLongAsItsView(t *testing.T) {
	store := open(t, Options{})
	for isolation, shared := range map[Isolation]bool{ReadCommitted: false, RepeatableRead: true} {
		txn := store.Begin(TxnOptions{Isolation: isolation})
		txn.BeginStatement()
		cursor := txn.Pin()
		first := companionOf(cursor)
		txn.EndStatement()

		txn.BeginStatement()
		query := txn.Pin()
		second := companionOf(query)
		query.Release()
		txn.EndStatement()
		if (first == second) != shared || (*second == 0) != shared {
			t.Errorf("level %d: shared: %t, second released: %d", isolation, first == second, *second)
		}
		if companionOf(cursor) != first || *first != 0 {
			t.Errorf("level %d: the cursor lost its own", isolation)
		}
		txn.Rollback()
		if *first != 1 || *second != 1 {
			t.Errorf("level %d: released %d and %d times", isolation, *first, *second)
		}
	}
}
