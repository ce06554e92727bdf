package storage

import (
	"bytes"
	"encoding/binary"
)

// Table says where a table's rows are, and how to log changes to them.
type Table struct {
	Space SpaceID
	// Log receives the changes, if it is on when they commit.
	Log LogID
	// Schema is copied into each change, for consumers to tell which columns its images have.
	Schema uint64
}

// NewSpace returns the id of an empty space that only this transaction uses until it commits. Filling it takes no
// locks and no reads from disk.
func (t *Txn) NewSpace() SpaceID {
	id := t.store.NewSpace()
	t.buffer().space(id).private = true
	return id
}

// MarkRebuilt records that a space, such as a new index, was filled from the newest rows. Transactions with an older
// view would find it empty, so their reads of it fail with ErrConcurrentUpdate.
func (t *Txn) MarkRebuilt(space SpaceID) { t.effects = append(t.effects, effect{rebuilt: space}) }

// RetireSpace deletes a space, with its counter, at commit. Open views still show it. If it held the rows of a table
// whose log is on, name that log: the space then stays until the log has been trimmed past this commit.
func (t *Txn) RetireSpace(space SpaceID, log LogID) {
	t.effects = append(t.effects, effect{retire: space, log: log})
}

// Put sets a key. It takes no lock and is not logged: it is for index entries and metadata. Like all writes, it
// copies its arguments.
func (t *Txn) Put(space SpaceID, key, value []byte) error {
	_, err := t.write(space, key, value, nil, nil)
	return err
}

// Delete removes a key. It takes no lock and is not logged.
func (t *Txn) Delete(space SpaceID, key []byte) error {
	w, err := t.write(space, key, nil, nil, nil)
	if err == nil {
		w.deleted = true
	}
	return err
}

// InsertRow adds a row under a key that is known to be free (see ClaimKey). With a zero Log it is not logged: that
// is for a rewrite, and for index entries that carry their row's id.
// Insertions are bounded by the disk alone.
func (t *Txn) InsertRow(table Table, key []byte, rowID uint64, value []byte) error {
	w, err := t.add(table.Space, key, value, nil, nil)
	if err == nil {
		t.buf.linkLast()
		t.describe(w, table, OpInsert, rowID)
	}
	return err
}

// UpdateRow replaces a row that LockRow returned. If key differs from the old one, it must be known to be free.
func (t *Txn) UpdateRow(table Table, old *Record, key, value []byte) error {
	var oldKey []byte
	if !bytes.Equal(old.Key, key) {
		oldKey = old.Key
		if err := t.Delete(table.Space, oldKey); err != nil {
			return err
		}
	}
	w, err := t.write(table.Space, key, value, old.Value, oldKey)
	if err == nil {
		t.describe(w, table, OpUpdate, old.RowID)
	}
	return err
}

// DeleteRow removes a row that LockRow returned.
func (t *Txn) DeleteRow(table Table, old *Record) error {
	w, err := t.write(table.Space, old.Key, nil, old.Value, nil)
	if err == nil {
		w.deleted = true
		t.describe(w, table, OpDelete, old.RowID)
	}
	return err
}

// Truncate retires a table's space and logs that as one change. The caller holds the table exclusively, counts its
// rows, and gives it a new space.
func (t *Txn) Truncate(table Table, rows uint64) error {
	w, err := t.add(table.Space, nil, binary.AppendUvarint(nil, rows), nil, nil)
	if err == nil {
		t.describe(w, table, OpTruncate, 0)
		t.RetireSpace(table.Space, table.Log)
	}
	return err
}

func (t *Txn) buffer() *buffer {
	if t.buf == nil {
		t.buf = buffers.Get().(*buffer)
		t.ID()
		t.store.writers.Add(1)
	}
	return t.buf
}

func (t *Txn) add(space SpaceID, key, value, before, oldKey []byte) (*write, error) {
	if t.finished {
		return nil, errFinished
	}
	if t.endLoad(); t.buffer().bytes >= t.store.opts.SpillBytes {
		if err := t.spillBuffer(); err != nil {
			t.store.reclaimer.noteRefusal(err)
			return nil, err
		}
	}
	w := t.buf.add(key, value, before, oldKey)
	w.space = t.buf.space(space)
	return w, nil
}

// write adds a write that changes a key, and counts towards Options.MaxTxnBytes.
func (t *Txn) write(space SpaceID, key, value, before, oldKey []byte) (*write, error) {
	bytes := t.usage.boundedBytes + int64(len(key)+len(value)+len(before)+len(oldKey)) + writeOverhead
	if bytes > t.store.opts.MaxTxnBytes {
		return nil, ErrTooLarge
	}
	w, err := t.add(space, key, value, before, oldKey)
	if err == nil {
		t.buf.linkLast()
		t.usage.boundedBytes = bytes
	}
	return w, err
}

func (t *Txn) describe(w *write, table Table, op Op, rowID uint64) {
	t.usage.changesRows = t.usage.changesRows || op != OpTruncate
	w.op, w.rowID, w.log, w.schema, w.statement = op, rowID, table.Log, table.Schema, t.statement
}
