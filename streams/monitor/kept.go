package monitor

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/row"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/kv"
	"github.com/freshetdb/freshet/streams/delta"
	"github.com/freshetdb/freshet/streams/upkeep"
)

// rowIDLen is the length of what row.AppendRowID appends.
const rowIDLen = 8

// keptRows is an upkeep.Target that keeps a result in a journal, and so turns each difference into
// deletes, and then inserts and updates, in the order of the key. A row is stored under its key.
// Where there is none, each copy of it is stored under its digest and its row id.
type keptRows struct {
	*journal
	env Env
	key []int
	// logs reports whether the changes of a round are to be published.
	logs func(upkeep.Round) bool
	// loading is the cursor to drop with the first round, and loaded counts the rows of that round.
	loading string
	loaded  *uint64
}

// Exact implements upkeep.Target.
func (k *keptRows) Exact() bool { return true }

// Encode implements upkeep.Target.
func (k *keptRows) Encode(key, stored []byte, columns []*types.Vector, i int) (_, _ []byte) {
	start := len(stored)
	stored = row.Append(stored, k.Rows, columns[:k.Shown], i)
	if !k.Keyed {
		return row.AppendDigest(key, columns[:k.Shown], i, stored[start:]), stored
	}
	key = append(key, 0) // a key of no columns must not be empty
	for _, position := range k.key {
		key = row.AppendKeyAt(key, catalog.IndexKey{}, columns[position], i)
	}
	return key, stored
}

// EachRow implements upkeep.Target.
func (k *keptRows) EachRow(visit func(key, row []byte) error) error {
	records := k.env.Txn().Latest().Scan(k.Rows.Space(), kv.Span{}, kv.Forward)
	defer records.Close()
	for records.Next() {
		key := records.Record().Key
		if !k.Keyed {
			key = key[:len(key)-rowIDLen]
		}
		if err := visit(key, withoutCause(records.Record())); err != nil {
			return err
		}
	}
	return records.Err()
}

var causeLen = len(cause{}.field())

func withoutCause(record *kv.Record) []byte { return record.Value[:max(len(record.Value)-causeLen, 0)] }

// Apply implements upkeep.Target.
func (k *keptRows) Apply(round upkeep.Round, difference *delta.Difference) error {
	w := k.writerOf(round)
	var err error
	if k.Keyed {
		if err = eachKey(difference, w.deleteKey); err == nil {
			err = eachKey(difference, w.putKey)
		}
	} else if err = w.deleteCopies(difference); err == nil {
		err = w.insertCopies(difference)
	}
	if round.Initial {
		w.txn.DropCursor(k.loading)
		*k.loaded = w.inserted
	}
	return err
}

func (k *keptRows) writerOf(round upkeep.Round) *roundWriter {
	w := &roundWriter{
		keptRows: k, txn: k.env.Txn(), table: kv.Table{Space: k.Rows.Space()},
		cause: cause{round.Position, round.TxnID, round.Time}.field(),
	}
	if k.logs(round) {
		w.table = row.Table(k.Rows)
	}
	return w
}

// deleteFrom deletes a transaction's worth of rows from a key on. It gives the last one's key, or nil.
func (k *keptRows) deleteFrom(round upkeep.Round, start []byte) (last []byte, _ error) {
	w := k.writerOf(round)
	records := w.txn.Latest().Scan(w.table.Space, kv.Span{Start: start}, kv.Forward)
	defer records.Close()
	for size := 0; size < maxHeldBytes && records.Next(); size += eventBytes + len(records.Record().Value) {
		last = append(last[:0], records.Record().Key...)
		if err := w.delete(*records.Record()); err != nil {
			return nil, err
		}
	}
	return last, records.Err()
}

// keyChange is what a difference does to the rows with one key.
type keyChange struct {
	// row is one of those that arrive.
	key, row       []byte
	arrive, depart int64
}

func eachKey(difference *delta.Difference, visit func(*keyChange) error) error {
	var c keyChange
	for change, err := range difference.All() {
		if err == nil && c.arrive+c.depart > 0 && !bytes.Equal(change.Key, c.key) {
			err = visit(&c)
			c.arrive, c.depart = 0, 0
		}
		if err != nil {
			return err
		}
		c.key = append(c.key[:0], change.Key...)
		if change.Weight > 0 {
			c.row, c.arrive = append(c.row[:0], change.Row...), c.arrive+change.Weight
		} else {
			c.depart -= change.Weight
		}
	}
	if c.arrive+c.depart == 0 {
		return nil
	}
	return visit(&c)
}

// roundWriter applies one difference.
type roundWriter struct {
	*keptRows
	txn           *storage.Txn
	table         kv.Table
	cause, buffer []byte
	inserted      uint64
}

// stamped is a row with the round's cause. The next call overwrites it.
func (w *roundWriter) stamped(stored []byte) []byte {
	w.buffer = append(append(w.buffer[:0], stored...), w.cause...)
	return w.buffer
}

func (w *roundWriter) delete(record kv.Record) error {
	record.Value = w.stamped(withoutCause(&record))
	return w.txn.DeleteRow(w.table, &record)
}

func (w *roundWriter) deleteKey(c *keyChange) error {
	if c.arrive > 0 {
		return nil
	}
	record, found, err := w.txn.Latest().Get(w.table.Space, c.key)
	if !found {
		return cmp.Or(err, errRowLost())
	}
	return w.delete(record)
}

func (w *roundWriter) putKey(c *keyChange) error {
	if c.arrive == 0 {
		return nil
	}
	record, found, err := w.txn.Latest().Get(w.table.Space, c.key)
	switch {
	case err != nil:
		return err
	case c.arrive > 1 || found && c.depart == 0:
		return w.errTwoRows(c.row)
	case found:
		return w.txn.UpdateRow(w.table, &record, c.key, w.stamped(c.row))
	}
	w.inserted++
	return w.txn.InsertRow(w.table, c.key, w.txn.Store().NewRowIDs(1), w.stamped(c.row))
}

func (w *roundWriter) deleteCopies(difference *delta.Difference) error {
	records := w.txn.Latest().Scan(w.table.Space, kv.Span{}, kv.Forward)
	defer records.Close()
	for change, err := range difference.All() {
		if err == nil && change.Weight < 0 {
			records.Reset(kv.PrefixSpan(change.Key))
			err = w.deleteSome(records, change.Row, -change.Weight)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *roundWriter) deleteSome(records kv.Iterator, stored []byte, copies int64) error {
	for copies > 0 {
		if !records.Next() {
			return cmp.Or(records.Err(), errRowLost())
		}
		if !bytes.Equal(withoutCause(records.Record()), stored) {
			continue
		}
		if err := w.delete(*records.Record()); err != nil {
			return err
		}
		copies--
	}
	return nil
}

func (w *roundWriter) insertCopies(difference *delta.Difference) error {
	var key []byte
	for change, err := range difference.All() {
		for left := change.Weight; err == nil && left > 0; left-- {
			id := w.txn.Store().NewRowIDs(1)
			key = row.AppendRowID(append(key[:0], change.Key...), id)
			err = w.txn.InsertRow(w.table, key, id, w.stamped(change.Row))
			w.inserted++
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func errRowLost() error {
	return pgerr.New(pgerr.DataCorrupted, "the stored result of the stream lacks a row")
}

func (w *roundWriter) errTwoRows(stored []byte) error {
	values, err := row.NewDecoder(w.Rows, nil).Values(nil, stored)
	if err != nil {
		return err
	}
	var texts []string
	for _, position := range w.key {
		text := "null"
		if !values[position].IsNull() {
			text = w.Rows.Columns[position].Type.Text(w.env, values[position])
		}
		texts = append(texts, text)
	}
	return pgerr.New(pgerr.UniqueViolation, "two rows of the result have the key (%s)=(%s)",
		quoteNames(keyNames(w.Rows), ", "), strings.Join(texts, ", "))
}
