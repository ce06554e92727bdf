package write

import (
	"bytes"
	"fmt"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/longwork"
	"github.com/freshetdb/freshet/sql/row"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/kv"
)

// A partitioned table whose changes are followed is [catalog.Partitioning.Combined]: each write to a leaf is made
// again in the table's own space and log, under the table's columns and key and with the leaf row's id. The copy takes
// no locks. A primary key includes the partition key, so the locks in the leaf cover it.

// combinedCopy writes one leaf's rows to one table's copy.
type combinedCopy struct {
	table  *catalog.Relation
	stored kv.Table
	order  reordering
	// old and fresh are room for two versions of a row.
	old, fresh kv.Record
}

// copiesIn makes a leaf's writers for those of some tables above it that are combined.
func copiesIn(leaf *catalog.Relation, tables []*catalog.Relation) (copies []*combinedCopy) {
	for _, table := range tables {
		if table.IsCombined() {
			order := reordering{positions: table.PositionsIn(leaf)}
			copies = append(copies, &combinedCopy{table: table, stored: row.Table(table), order: order})
		}
	}
	return copies
}

// encode gives a leaf's row as the copy has it.
func (c *combinedCopy) encode(rec *kv.Record, at rowAt, rowID uint64) *kv.Record {
	columns := c.order.of(at.batch, nil).Columns
	rec.Key, rec.RowID, rec.Value = rec.Key[:0], rowID, row.Append(rec.Value[:0], c.table, columns, at.i)
	index := row.KeyIndex(c.table)
	if index == nil {
		rec.Key = row.AppendRowID(rec.Key, rowID)
		return rec
	}
	for _, key := range index.Keys {
		rec.Key = row.AppendKeyAt(rec.Key, key, columns[c.table.Position(key.Column)], at.i)
	}
	return rec
}

// write repeats a change, of which either row may be absent.
func (c *combinedCopy) write(txn *storage.Txn, rowID uint64, old, fresh rowAt) error {
	if fresh.batch == nil {
		return txn.DeleteRow(c.stored, c.encode(&c.old, old, rowID))
	}
	rec := c.encode(&c.fresh, fresh, rowID)
	if old.batch == nil {
		return txn.InsertRow(c.stored, rec.Key, rowID, rec.Value)
	}
	return txn.UpdateRow(c.stored, c.encode(&c.old, old, rowID), rec.Key, rec.Value)
}

func (w *Writer) writeCopies(rowID uint64, old, fresh rowAt) error {
	for _, c := range w.copies {
		if err := c.write(w.txn(), rowID, old, fresh); err != nil {
			return err
		}
	}
	return nil
}

// eachCopied visits each row beneath a locked table, with its leaf's writers of the copies in some tables.
func eachCopied(
	env Env, table *catalog.Relation, into []*catalog.Relation, visit func(*combinedCopy, uint64, rowAt) error,
) error {
	for _, leaf := range env.Catalog().Leaves(table) {
		w, copies := &Writer{env: env}, copiesIn(leaf, into)
		if copies == nil {
			return nil
		}
		end := w.track(longwork.FillTable, leaf, leaf.Name)
		err := w.eachBatch(leaf, nil, func(b *storedBatch) (err error) {
			for i := 0; err == nil && i < len(b.rowIDs)*len(copies); i++ {
				n := i / len(copies)
				err = visit(copies[i%len(copies)], b.rowIDs[n], rowAt{&b.Batch, n})
			}
			return err
		})
		if end(); err != nil {
			return err
		}
	}
	return nil
}

// Combine fills the empty space of a table that has become combined, or has been rewritten. Nothing is logged.
func Combine(env Env, table *catalog.Relation) error {
	return eachCopied(env, table, []*catalog.Relation{table}, func(c *combinedCopy, rowID uint64, at rowAt) error {
		c.stored.Log = 0
		return c.write(env.Txn(), rowID, rowAt{}, at)
	})
}

// Contribute adds the rows of a table that has become a partition to the copies above it.
func Contribute(env Env, partition *catalog.Relation) error {
	env.Txn().BeginStatement()
	above := env.Catalog().Ancestors(partition)
	return eachCopied(env, partition, above, func(c *combinedCopy, id uint64, at rowAt) error {
		return c.write(env.Txn(), id, rowAt{}, at)
	})
}

// Withdraw deletes from the copies above a partition the rows that are about to leave with it.
func Withdraw(env Env, partition *catalog.Relation) error {
	if partition.Partition() == nil {
		return nil
	}
	env.Txn().BeginStatement()
	above := env.Catalog().Ancestors(partition)
	return eachCopied(env, partition, above, func(c *combinedCopy, id uint64, at rowAt) error {
		return c.write(env.Txn(), id, at, rowAt{})
	})
}

// verifyCombined reports where a partitioned table's space is not just its leaves' rows, or else empty.
func verifyCombined(env Env, table *catalog.Relation, report storage.Report) error {
	decoder, surplus := row.NewDecoder(table, nil), 0
	held := types.Batch{Columns: decoder.NewVectors()}
	err := eachCopied(env, table, []*catalog.Relation{table}, func(c *combinedCopy, rowID uint64, at rowAt) error {
		want := c.encode(&c.fresh, at, rowID)
		got, found, err := env.Txn().Get(table.Space(), want.Key)
		for _, column := range held.Columns {
			column.Reset(0)
		}
		if found && err == nil {
			surplus--
			err = decoder.Append(held.Columns, got.Value)
		}
		if err == nil &&
			(!found || got.RowID != rowID || !bytes.Equal(row.Append(nil, table, held.Columns, 0), want.Value)) {
			report(fmt.Errorf("row %s is missing from the combined copy", describeRow(env, at.batch.Columns, at.i)))
		}
		return err
	})
	if err != nil {
		return err
	}
	err = (&Writer{env: env}).eachRecord(table.Space(), func(*kv.Record) error {
		surplus++
		return nil
	})
	if err == nil && surplus > 0 {
		report(fmt.Errorf("the combined copy has rows that no partition has: %d", surplus))
	}
	return err
}
