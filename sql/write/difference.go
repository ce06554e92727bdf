package write

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"slices"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/row"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/kv"
	"github.com/freshetdb/freshet/storage/lock"
)

const digestBytes = 16

// Difference makes a table equal to any number of rows, and writes only where it is not. Both sides are sorted in
// scratch maps under each row's name: its primary key, or else the digest of its values. The caller has locked the
// table against other writers.
type Difference struct {
	*Replica
	// supplied has the positions of the columns that are compared. The others are the table's own.
	supplied []int
	key      []int
	// compared has each stored row's digest and key before, and each wanted row's packed values after. missing has
	// those to insert, under the serial numbers with which they came.
	compared *storage.Comparison
	missing  *storage.Scratch
	serial   uint64
	name     []byte
	rows     types.Batch
	values   []types.Value
	// Deleted counts the rows that Write has removed for good.
	Deleted int64
}

// NewDifference starts one for the columns at some positions.
func (r *Replica) NewDifference(supplied []int) *Difference {
	txn := r.w.txn()
	d := &Difference{
		Replica: r, supplied: supplied, compared: txn.NewComparison(), missing: txn.NewScratch(),
		rows: types.Batch{Columns: r.w.decoder.NewVectors()},
	}
	if primary := r.w.table.PrimaryKey(); primary != nil {
		if key := leadingColumns(r.w.table, primary, supplied); len(key) == len(primary.Keys) {
			d.key = key
		}
	}
	return d
}

func digestOf(packed []byte) []byte {
	sum := sha256.Sum256(packed)
	return sum[:digestBytes]
}

func (d *Difference) nameOf(batch *types.Batch, i int, packed []byte) []byte {
	d.name = d.name[:0]
	for n, p := range d.key {
		d.name = row.AppendKeyAt(d.name, d.w.table.PrimaryKey().Keys[n], batch.Columns[p], i)
	}
	if d.key == nil {
		d.name = append(d.name, digestOf(packed)...)
	}
	return d.name
}

// Add takes rows that the table is to have.
func (d *Difference) Add(batch *types.Batch) error {
	for _, i := range batch.Rows {
		packed := []byte(packValues(batch, d.supplied, int(i)))
		d.serial++
		wanted := kv.Record{Key: d.nameOf(batch, int(i), packed), RowID: d.serial, Value: packed}
		if err := d.compared.Add(true, wanted); err != nil {
			return Error(err)
		}
	}
	return nil
}

// Write changes the table. It inserts last, so that a unique value may move from one row to another, and in the
// order in which the rows came.
func (d *Difference) Write() error {
	defer d.missing.Discard()
	err := d.w.eachBatch(d.w.table, nil, d.notePresent)
	if err == nil {
		err = d.compared.Each(d.settle)
	}
	d.compared.Discard()
	if err == nil {
		err = d.insertMissing()
	}
	return Error(err)
}

func (d *Difference) notePresent(b *storedBatch) error {
	for i, rowID := range b.rowIDs {
		packed := []byte(packValues(&b.Batch, d.supplied, i))
		value := append(digestOf(packed), b.key(i)...)
		present := kv.Record{Key: d.nameOf(&b.Batch, i, packed), RowID: rowID, Value: value}
		if err := d.compared.Add(false, present); err != nil {
			return err
		}
	}
	return nil
}

func (d *Difference) settle(present, wanted *kv.Record) (more bool, err error) {
	switch {
	case wanted == nil:
		err, d.Deleted = d.remove(present), d.Deleted+1
	case present == nil:
		err = d.addMissing(wanted)
	default:
		err = d.reconcile(present, wanted)
	}
	return true, cmp.Or(err, d.w.interrupted())
}

func (d *Difference) addMissing(wanted *kv.Record) error {
	return d.missing.Put(row.AppendRowID(nil, wanted.RowID), 0, wanted.Value)
}

func (d *Difference) lock(present *kv.Record) error {
	seen := kv.Record{Key: slices.Clone(present.Value[digestBytes:]), RowID: present.RowID}
	status, err := d.w.lockNewest(&seen, lock.ForUpdate)
	if err == nil && Gone(status) {
		return storage.ErrConcurrentDelete
	}
	return err
}

func (d *Difference) remove(present *kv.Record) error {
	if err := d.lock(present); err != nil {
		return err
	}
	return d.w.delete()
}

// reconcile updates a row that differs. If another still holds one of its new unique values, it goes and comes back.
func (d *Difference) reconcile(present, wanted *kv.Record) error {
	if bytes.Equal(present.Value[:digestBytes], digestOf(wanted.Value)) {
		return nil
	}
	if err := d.lock(present); err != nil {
		return err
	}
	for p, column := range d.w.Locked().Columns {
		d.rows.Columns[p].Fill(1, column.Get(0))
	}
	if err := d.unpack(wanted.Value, 0); err != nil {
		return err
	}
	d.rows.Rows = types.All(1)
	before := d.w.txn().Savepoint()
	if err := d.w.update(&d.rows); !pgerr.Is(err, pgerr.UniqueViolation) {
		return err
	}
	d.w.txn().RollbackTo(before)
	return cmp.Or(d.w.delete(), d.addMissing(wanted))
}

func (d *Difference) unpack(packed []byte, i int) (err error) {
	d.values, err = unpackValues(d.values[:0], d.w.table, d.supplied, string(packed))
	for n, value := range d.values {
		d.rows.Columns[d.supplied[n]].Set(i, value)
	}
	return err
}

func (d *Difference) insertMissing() error {
	it := d.missing.Scan(kv.Span{})
	defer it.Close()
	for more := it.Next(); more; {
		for _, column := range d.rows.Columns {
			column.Reset(types.BatchSize)
		}
		count := 0
		for size := 0; more && count < types.BatchSize && size < maxBatchBytes; more = it.Next() {
			if err := d.unpack(it.Record().Value, count); err != nil {
				return err
			}
			count, size = count+1, size+len(it.Record().Value)
		}
		d.rows.Rows = types.All(count)
		if err := cmp.Or(d.w.interrupted(), d.InsertSupplied(&d.rows, d.supplied)); err != nil {
			return err
		}
	}
	return it.Err()
}
