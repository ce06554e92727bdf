package storage

import (
	"github.com/freshetdb/freshet/storage/bulk"
	"github.com/freshetdb/freshet/storage/kv"
	"github.com/freshetdb/freshet/storage/writeset"
)

// Scratch is an ordered map for what a transaction must remember, however much that is. It spills as writes do, but
// is never committed, and a rollback to a savepoint leaves it alone. It ends with Discard, or with its transaction.
type Scratch struct {
	txn    *Txn
	writes *writeset.Set
}

// NewScratch returns an empty map.
func (t *Txn) NewScratch() *Scratch {
	s := &Scratch{t, writeset.New(&t.store.writeEnv, 0)}
	if t.scratches == nil {
		t.scratches = map[*Scratch]struct{}{}
	}
	t.scratches[s] = struct{}{}
	return s
}

// Put sets a key. It copies its arguments.
func (s *Scratch) Put(key []byte, rowID uint64, value []byte) error {
	return s.writes.Add(&writeset.Mutation{RowID: rowID, Key: key, Value: value})
}

// Scan reads forward, and does not come upon what is put after it was opened.
func (s *Scratch) Scan(span kv.Span) kv.Iterator {
	return s.writes.Over(kv.EmptyScan(nil), 0, span, kv.Forward, bulk.AllWrites)
}

// Discard ends the map, which may be nil or have ended.
func (s *Scratch) Discard() {
	if s != nil && s.writes != nil {
		s.writes.Close()
		s.writes = nil
		delete(s.txn.scratches, s)
	}
}
