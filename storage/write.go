package storage

import (
	"bytes"
	"context"
	"encoding/binary"

	"github.com/freshetdb/freshet/storage/changelog"
	"github.com/freshetdb/freshet/storage/commit"
	"github.com/freshetdb/freshet/storage/kv"
	"github.com/freshetdb/freshet/storage/writeset"
)

// NewSpace returns the id of an empty space that only this transaction uses until it commits. Filling it takes no
// locks and no reads from disk.
func (t *Txn) NewSpace() kv.SpaceID {
	id := t.store.NewSpace()
	t.writeSet().Space(id).Private = true
	return id
}

// MarkRebuilt records that a space, such as a new index, was filled from the newest rows. Transactions with an older
// view would find it empty, so their reads of it fail with ErrConcurrentUpdate.
func (t *Txn) MarkRebuilt(space kv.SpaceID) {
	t.effects = append(t.effects, commit.Effect{Rebuilt: space})
}

// RetireSpace deletes a space, with its counter, at commit. Open views still show it. If it held the rows of a table
// whose log is on, name that log: the space then stays until the log has been trimmed past this commit.
func (t *Txn) RetireSpace(space kv.SpaceID, log kv.LogID) {
	t.effects = append(t.effects, commit.Effect{Retire: space, Log: log})
}

// Put sets a key. It takes no lock and is not logged: it is for index entries and metadata. Like all writes, it
// copies its arguments.
func (t *Txn) Put(space kv.SpaceID, key, value []byte) error {
	return t.write(&writeset.Mutation{Table: kv.Table{Space: space}, Key: key, Value: value})
}

// Delete removes a key. It takes no lock and is not logged.
func (t *Txn) Delete(space kv.SpaceID, key []byte) error {
	return t.write(&writeset.Mutation{Table: kv.Table{Space: space}, Key: key, Deleted: true})
}

// InsertRow adds a row under a key that is known to be free (see ClaimKey). With a zero Log it is not logged: that
// is for a rewrite, and for index entries that carry their row's id.
func (t *Txn) InsertRow(table kv.Table, key []byte, rowID uint64, value []byte) error {
	return t.write(&writeset.Mutation{Table: table, Op: changelog.OpInsert, RowID: rowID, Key: key, Value: value})
}

// UpdateRow replaces a row that LockRow returned. If key differs from the old one, it must be known to be free.
func (t *Txn) UpdateRow(table kv.Table, old *kv.Record, key, value []byte) error {
	update := writeset.Mutation{
		Table: table, Op: changelog.OpUpdate, RowID: old.RowID, Key: key, Value: value, Before: old.Value,
	}
	if !bytes.Equal(old.Key, key) {
		update.OldKey = old.Key
		if err := t.Delete(table.Space, old.Key); err != nil {
			return err
		}
	}
	return t.write(&update)
}

// DeleteRow removes a row that LockRow returned.
func (t *Txn) DeleteRow(table kv.Table, old *kv.Record) error {
	return t.write(&writeset.Mutation{
		Table: table, Op: changelog.OpDelete, RowID: old.RowID, Key: old.Key, Before: old.Value, Deleted: true,
	})
}

// MoveRowOut is DeleteRow for a row that goes on in another space. Whoever has seen it here and then locks it gets
// ErrConcurrentUpdate, where it would otherwise take the row for deleted.
func (t *Txn) MoveRowOut(table kv.Table, old *kv.Record) error {
	return t.write(&writeset.Mutation{
		Table: table, Op: changelog.OpDelete, RowID: old.RowID, Key: old.Key, Before: old.Value, Deleted: true,
		Departs: true,
	})
}

// Truncate retires a table's space and logs that as one change. The caller holds the table exclusively, counts its
// rows, and gives it a new space.
func (t *Txn) Truncate(table kv.Table, rows uint64) error {
	err := t.write(&writeset.Mutation{Table: table, Op: changelog.OpTruncate, Value: binary.AppendUvarint(nil, rows)})
	if err == nil {
		t.RetireSpace(table.Space, table.Log)
	}
	return err
}

func (t *Txn) write(m *writeset.Mutation) error {
	if t.finished {
		return errFinished
	}
	m.Statement = t.statement
	return t.writeSet().Add(m)
}

func (t *Txn) writeSet() *writeset.Set {
	if t.writes == nil {
		t.writes = writeset.New(&t.store.writeEnv, t.ID())
		t.store.writers.Add(1)
	}
	return t.writes
}

// WantsLoad reports whether a statement that has inserted so many rows may gain from StartLoad.
func WantsLoad(inserted uint64) bool { return inserted >= escalateEvery }

// StartLoad starts a load for a statement that has inserted so many rows one by one. It returns nil if a load is not
// worth its while, or if others are changing a target's keys: it never waits. ctx serves until the load ends.
func (t *Txn) StartLoad(ctx context.Context, targets []writeset.Target, inserted uint64) (*writeset.Load, error) {
	if t.finished {
		return nil, errFinished
	}
	if !t.writeSet().WorthLoading(targets, inserted) {
		return nil, nil
	}
	for _, target := range targets {
		if target.Unique {
			if claimed, err := t.tryClaimAll(ctx, target.Space); !claimed {
				return nil, err
			}
		}
	}
	return t.writes.StartLoad(ctx, targets, t.statement)
}
