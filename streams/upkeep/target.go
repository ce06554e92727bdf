package upkeep

import (
	"bytes"
	"cmp"
	"errors"

	"github.com/freshetdb/freshet/internal/memory"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/row"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage/changelog"
	"github.com/freshetdb/freshet/storage/kv"
	"github.com/freshetdb/freshet/storage/lock"
	"github.com/freshetdb/freshet/streams/upkeep/delta"
)

// target gathers a difference, as rows under their digests, and writes it.
type target struct {
	env        Env
	table      *catalog.Relation
	writer     *writer
	difference delta.Bag
	// memory is charged with all that one step gathers.
	memory *memory.Account
}

func newTarget(env Env, table *catalog.Relation) (*target, error) {
	writer, err := newWriter(env, table)
	if err != nil {
		return nil, err
	}
	return &target{env: env, table: table, writer: writer, memory: new(memory.Queries.Account())}, nil
}

// take is the circuit's sink.
func (t *target) take(batch *types.Batch) error {
	weights := delta.Weights(batch)
	return t.add(batch, func(i int32) int64 { return weights[i] })
}

func (t *target) takeOnce(batch *types.Batch) error {
	return t.add(batch, func(int32) int64 { return 1 })
}

func (t *target) add(batch *types.Batch, weight func(i int32) int64) error {
	columns := batch.Columns[:len(t.table.Columns)]
	var digest, stored []byte
	for _, i := range batch.Rows {
		stored = row.Append(stored[:0], t.table, columns, int(i))
		digest = row.AppendDigest(digest[:0], columns, int(i), stored)
		if err := t.difference.Add(t.memory, digest, stored, weight(i)); err != nil {
			return err
		}
	}
	return nil
}

func digestOf(record *kv.Record) []byte { return record.Key[:row.DigestLen] }

func (t *target) addRecord(record *kv.Record, weight int64) error {
	return t.difference.Add(t.memory, digestOf(record), record.Value, weight)
}

func (t *target) scan(space kv.SpaceID) kv.Iterator {
	return t.env.Txn().Latest().Scan(space, kv.Span{}, kv.Forward)
}

// subtractRows turns a whole result into the difference from the table's rows.
func (t *target) subtractRows() error {
	rows := t.scan(t.table.Space())
	defer rows.Close()
	for rows.Next() {
		if err := t.addRecord(rows.Record(), -1); err != nil {
			return err
		}
	}
	return rows.Err()
}

// compareWith gathers the difference between a staged space and the table. Both are in the order of
// their digests, so the rows that they share take no memory.
func (t *target) compareWith(staged kv.SpaceID) (err error) {
	wanted, held := t.scan(staged), t.scan(t.table.Space())
	defer wanted.Close()
	defer held.Close()
	for moreWanted, moreHeld := wanted.Next(), held.Next(); err == nil && (moreWanted || moreHeld); {
		switch {
		case moreWanted && moreHeld && bytes.Equal(wanted.Record().Value, held.Record().Value):
			moreWanted, moreHeld = wanted.Next(), held.Next()
		case !moreHeld || moreWanted && bytes.Compare(digestOf(wanted.Record()), digestOf(held.Record())) < 0:
			err = t.addRecord(wanted.Record(), 1)
			moreWanted = wanted.Next()
		default:
			err = t.addRecord(held.Record(), -1)
			moreHeld = held.Next()
		}
	}
	return cmp.Or(err, wanted.Err(), held.Err())
}

// apply writes the difference to the table. Deletions go first, since it may have a unique index.
func (t *target) apply() (inserted, deleted int64, err error) {
	defer func() { t.difference = delta.Bag{} }()
	if deleted, err = t.eachLeaving(t.table.Space(), t.writer.delete); err != nil {
		return 0, 0, err
	}
	inserted, err = t.eachArriving(func(entry delta.Entry) error { return t.writer.insert([]byte(entry.Row)) })
	if err != nil {
		return 0, 0, err
	}
	return inserted, deleted, t.writer.flush()
}

// stage writes the difference to a load's space, which has no indexes, no log and no readers.
func (t *target) stage(load *load) error {
	defer func() { t.difference = delta.Bag{} }()
	txn := t.env.Txn()
	deleted, err := t.eachLeaving(load.Staged, func(record *kv.Record) error {
		return txn.Delete(load.Staged, record.Key)
	})
	if err != nil {
		return err
	}
	inserted, err := t.eachArriving(func(entry delta.Entry) error {
		id := txn.Store().NewRowIDs(1)
		return txn.InsertRow(kv.Table{Space: load.Staged}, row.AppendRowID([]byte(entry.Key), id), id,
			[]byte(entry.Row))
	})
	load.Rows += inserted - deleted
	return err
}

// eachArriving visits each row that the difference adds, as often as it does.
func (t *target) eachArriving(visit func(delta.Entry) error) (count int64, err error) {
	for _, entry := range t.difference.Entries {
		for range entry.Weight {
			if err := visit(entry); err != nil {
				return 0, err
			}
			count++
		}
	}
	return count, nil
}

// eachLeaving visits a record of a space for each row that the difference takes away.
func (t *target) eachLeaving(space kv.SpaceID, visit func(*kv.Record) error) (count int64, err error) {
	records := t.scan(space)
	defer records.Close()
	for _, entry := range t.difference.Entries {
		if entry.Weight >= 0 {
			continue
		}
		records.Reset(kv.PrefixSpan([]byte(entry.Key)))
		for goal := count - entry.Weight; count < goal; {
			if !records.Next() {
				return 0, cmp.Or(records.Err(),
					error(pgerr.New(pgerr.DataCorrupted, `"%s" lacks a row that its upkeep wrote`, t.table.Name)))
			}
			if string(records.Record().Value) != entry.Row {
				continue
			}
			if err := visit(records.Record()); err != nil {
				return 0, err
			}
			count++
		}
	}
	return count, nil
}

// adopt makes a large load's space the table's own, which takes no memory. It cannot if an index or
// the log must hear of each row, nor for a materialized view, whose readers may not be made to wait.
func (t *target) adopt(load *load) (adopted bool, err error) {
	if load.Rows <= int64(maxStepRows) || !t.table.ReadOnly() || len(t.table.Indexes()) > 0 || t.isLogged() {
		return false, nil
	}
	if err := t.env.LockTable(t.table.ID, lock.AccessExclusive); err != nil || t.isLogged() {
		return false, err
	}
	table, err := catalog.Edit[*catalog.Relation](t.env.Draft(), t.table.ID)
	if err != nil {
		return false, err
	}
	t.env.Txn().RetireSpace(table.Space(), 0)
	t.env.Txn().MarkRebuilt(load.Staged)
	table.Stored().Space, table.Stored().Statistics = load.Staged, nil
	return true, t.env.DDL().Alter(table)
}

func (t *target) isLogged() bool {
	view := t.env.Txn().Store().View()
	defer view.Release()
	_, err := view.Coverage(row.Table(t.table).Log)
	return !errors.Is(err, changelog.ErrNotCovered)
}
