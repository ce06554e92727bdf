package storage

import (
	"errors"
	"fmt"
	"maps"
	"testing"

	"pgregory.net/rapid"

	"github.com/freshetdb/freshet/storage/commit"
	"github.com/freshetdb/freshet/storage/kv"
	"github.com/freshetdb/freshet/storage/lock"
	"github.com/freshetdb/freshet/storage/writeset"
)

var (
	anyKey       = rapid.StringMatching(`[abc]{1,3}`)
	anyDirection = rapid.SampledFrom([]kv.Direction{kv.Forward, kv.Reverse})
	anySpan      = rapid.Custom(func(t *rapid.T) (s kv.Span) {
		if rapid.Bool().Draw(t, "has start") {
			s.Start = []byte(anyKey.Draw(t, "start"))
		}
		if rapid.Bool().Draw(t, "has end") {
			s.End = []byte(anyKey.Draw(t, "end"))
		}
		return s
	})
)

// txnMachine runs random operations on a transaction and on a model of it.
type txnMachine struct {
	store                       *Store
	space                       kv.SpaceID
	txn                         *Txn
	committed, statement, model model
	savepoints                  []savedModel
	cursor                      kv.Iterator
	cursorWants                 []string
}

type savedModel struct {
	Savepoint
	model     model
	hadCursor bool
}

func (m *txnMachine) begin() {
	m.txn, m.model, m.savepoints = m.store.Begin(TxnOptions{}), maps.Clone(m.committed), nil
	m.NextStatement(nil)
}

func (m *txnMachine) Put(t *rapid.T) {
	key, value := anyKey.Draw(t, "key"), rapid.StringMatching(`\d{0,3}`).Draw(t, "value")
	must(t, m.txn.Put(m.space, []byte(key), []byte(value)))
	m.model[key] = value
}

func (m *txnMachine) Delete(t *rapid.T) {
	key := anyKey.Draw(t, "key")
	must(t, m.txn.Delete(m.space, []byte(key)))
	delete(m.model, key)
}

func (m *txnMachine) NextStatement(*rapid.T) {
	m.txn.BeginStatement()
	m.statement = maps.Clone(m.model)
}

func (m *txnMachine) Save(*rapid.T) {
	m.savepoints = append(m.savepoints, savedModel{m.txn.Savepoint(), maps.Clone(m.model), m.cursor != nil})
}

func (m *txnMachine) Restore(t *rapid.T) {
	if len(m.savepoints) == 0 {
		t.Skip()
	}
	i := rapid.IntRange(0, len(m.savepoints)-1).Draw(t, "savepoint")
	if !m.savepoints[i].hadCursor {
		m.closeCursor()
	}
	m.txn.RollbackTo(m.savepoints[i].Savepoint)
	m.model, m.savepoints = maps.Clone(m.savepoints[i].model), m.savepoints[:i+1]
	m.NextStatement(t)
}

func (m *txnMachine) Fetch(t *rapid.T) {
	if m.cursor == nil {
		dir := anyDirection.Draw(t, "direction")
		m.cursor, m.cursorWants = m.txn.Scan(m.space, kv.Span{}, dir), m.statement.scan(kv.Span{}, dir)
	}
	equal(t, m.cursor.Next(), len(m.cursorWants) > 0)
	if len(m.cursorWants) > 0 {
		equal(t, fmt.Sprintf("%s=%s", m.cursor.Record().Key, m.cursor.Record().Value), m.cursorWants[0])
		m.cursorWants = m.cursorWants[1:]
	}
}

func (m *txnMachine) closeCursor() {
	if m.cursor != nil {
		m.cursor.Close()
		m.cursor = nil
	}
}

func (m *txnMachine) End(t *rapid.T) {
	m.closeCursor()
	if rapid.Bool().Draw(t, "commit") {
		_, err := m.txn.Commit()
		must(t, err)
		m.committed = m.model
	}
	m.txn.Rollback()
	m.begin()
}

func (m *txnMachine) Check(t *rapid.T) {
	span, dir, key := anySpan.Draw(t, "span"), anyDirection.Draw(t, "direction"), anyKey.Draw(t, "key")
	for reader, want := range map[kv.Reader]model{m.txn: m.statement, m.txn.Latest(): m.model} {
		it := reader.Scan(m.space, kv.Span{}, dir)
		it.Next()
		it.Reset(span)
		equal(t, drain(t, it), want.scan(span, dir))
		value, found := want[key]
		rec := get(t, reader, m.space, key)
		equal(t, rec != nil && string(rec.Value) == value, found)
	}
}

// inMemoryAndSpilled runs a test on a store whose transactions stay in memory, and on one where they spill every
// few writes.
func inMemoryAndSpilled(t *testing.T, test func(*testing.T, *Store)) {
	for name, bytes := range map[string]int64{"in memory": 0, "spilled": 3 * writeset.Overhead} {
		t.Run(name, func(t *testing.T) { test(t, open(t, Options{SpillBytes: bytes})) })
	}
}

func TestTransactionAgainstModel(t *testing.T) { inMemoryAndSpilled(t, testTransactionAgainstModel) }

func testTransactionAgainstModel(t *testing.T, s *Store) {
	rapid.Check(t, func(t *rapid.T) {
		m := &txnMachine{store: s, space: s.NewSpace(), committed: model{}}
		m.begin()
		defer func() {
			m.closeCursor()
			m.txn.Rollback()
		}()
		t.Repeat(rapid.StateMachineActions(m))
	})
}

func TestViewsByIsolation(t *testing.T) {
	s := open(t, Options{})
	committed, repeatable := s.Begin(TxnOptions{}), s.Begin(TxnOptions{Isolation: RepeatableRead})
	defer committed.Rollback()
	defer repeatable.Rollback()
	committed.BeginStatement()
	repeatable.BeginStatement()
	pinned := committed.Pin()
	mustCommit(t, s, func(txn *Txn) { insert(t, txn, testTable, "a", "1") })
	for reader, want := range map[kv.Reader]bool{committed: true, repeatable: false, pinned: false} {
		committed.BeginStatement()
		repeatable.BeginStatement()
		equal(t, get(t, reader, testTable.Space, "a") != nil, want)
	}
}

func TestLockRowFollowsTheRow(t *testing.T) {
	update := func(key string) func(*Txn, *kv.Record) error {
		return func(txn *Txn, old *kv.Record) error { return txn.UpdateRow(testTable, old, []byte(key), []byte("new")) }
	}
	replace := func(txn *Txn, old *kv.Record) error {
		return errors.Join(txn.DeleteRow(testTable, old), txn.InsertRow(testTable, old.Key, old.RowID+1, nil))
	}
	for name, c := range map[string]struct {
		change     func(*Txn, *kv.Record) error
		status     RowStatus
		key        string
		repeatable error
	}{
		"locked":   {func(*Txn, *kv.Record) error { return nil }, RowUnchanged, "a", nil},
		"updated":  {update("a"), RowUpdated, "a", ErrConcurrentUpdate},
		"moved":    {update("b"), RowUpdated, "b", ErrConcurrentUpdate},
		"replaced": {replace, RowDeleted, "", ErrConcurrentDelete},
	} {
		t.Run(name, func(t *testing.T) {
			s := open(t, Options{SpillBytes: 1}) // a move is two writes, so it spills
			mustCommit(t, s, func(txn *Txn) { insert(t, txn, testTable, "a", "old") })
			first, second := s.Begin(TxnOptions{}), s.Begin(TxnOptions{})
			third := s.Begin(TxnOptions{Isolation: RepeatableRead})
			defer third.Rollback()
			seen := get(t, third, testTable.Space, "a")
			old, _, err := first.LockRow(t.Context(), testTable.Space, seen, lock.ForUpdate, lock.Block)
			must(t, errors.Join(err, c.change(first, &old)))
			var rec kv.Record
			var status RowStatus
			locked := blocked(s, func() (err error) {
				defer second.Rollback()
				rec, status, err = second.LockRow(t.Context(), testTable.Space, seen, lock.ForUpdate, lock.Block)
				return err
			})
			_, err = first.Commit()
			must(t, errors.Join(err, <-locked))
			equal(t, fmt.Sprint(status, string(rec.Key)), fmt.Sprint(c.status, c.key))
			_, _, err = third.LockRow(t.Context(), testTable.Space, seen, lock.ForUpdate, lock.Block)
			wantError(t, err, c.repeatable)
		})
	}
}

func TestClaimKeyWaitsForTheOtherWriter(t *testing.T) {
	for _, keys := range []int{1, escalateEvery + 1} {
		s := open(t, Options{})
		mustCommit(t, s, func(txn *Txn) { insert(t, txn, testTable, "099999", "") })
		first, second := s.Begin(TxnOptions{}), s.Begin(TxnOptions{})
		var key []byte
		for i := range keys {
			key = fmt.Appendf(nil, "%06d", i)
			_, taken, err := first.ClaimKey(t.Context(), testTable.Space, key)
			must(t, err)
			equal(t, taken, false)
			insert(t, first, testTable, string(key), "")
		}
		_, taken, err := first.ClaimKey(t.Context(), testTable.Space, []byte("099999"))
		equal(t, taken && err == nil, true)
		claimed := blocked(s, func() (err error) {
			defer second.Rollback()
			_, taken, err = second.ClaimKey(t.Context(), testTable.Space, key)
			return err
		})
		_, err = first.Commit()
		must(t, errors.Join(err, <-claimed))
		equal(t, taken, true)
	}
}

func TestSerializableValidatesReads(t *testing.T) {
	for written, want := range map[string]error{"a": commit.ErrSerialization, "b": nil, "d": commit.ErrSerialization,
		"e": nil} {
		s := open(t, Options{})
		writer, reader := s.Begin(TxnOptions{Isolation: Serializable}), s.Begin(TxnOptions{Isolation: Serializable})
		for _, txn := range []*Txn{writer, reader} {
			get(t, txn, testTable.Space, "a")
			drain(t, txn.Scan(testTable.Space, kv.Span{Start: []byte("c"), End: []byte("e")}, kv.Forward))
		}
		insert(t, writer, testTable, "z", "")
		mustCommit(t, s, func(txn *Txn) { insert(t, txn, testTable, written, "") })
		mustCommit(t, s, func(txn *Txn) { insert(t, txn, testTable, "y", "") })
		_, err := writer.Commit()
		wantError(t, err, want)
		_, err = reader.Commit()
		must(t, err)
	}
}

func TestOldViewsCannotReadARebuiltSpace(t *testing.T) {
	s := open(t, Options{})
	old := s.Begin(TxnOptions{Isolation: RepeatableRead})
	defer old.Rollback()
	old.BeginStatement()
	mustCommit(t, s, func(txn *Txn) { txn.MarkRebuilt(5) })
	_, _, err := old.Get(5, nil)
	wantError(t, err, ErrConcurrentUpdate)
}

func TestRefusedCommitsLeaveNothing(t *testing.T) {
	s := open(t, Options{SpillBytes: 1})
	refusal := errors.New("refused")
	for _, derive := range []func(commit.State) (commit.State, error){
		func(commit.State) (commit.State, error) { return nil, refusal },
		func(commit.State) (commit.State, error) { panic(refusal) },
	} {
		txn := s.Begin(TxnOptions{})
		insert(t, txn, testTable, "a", "")
		insert(t, txn, testTable, "b", string(make([]byte, 2000)))
		txn.CreateCursor("c", testTable.Log, nil)
		txn.Derive(derive)
		_, err := txn.Commit()
		equal(t, err != nil && len(s.Cursors()) == 0 && s.Position() == 0, true)
		equal(t, contents(t, s, testTable.Space), []string{})
	}
}
