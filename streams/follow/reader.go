package follow

import (
	"slices"
	"time"
	"unsafe"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/row"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/changelog"
	"github.com/freshetdb/freshet/storage/kv"
)

// NoRow is the position of an image that a change does not have.
const NoRow = -1

const (
	// A batch ends at this many changes, or once it takes this many bytes.
	maxBatchChanges, maxBatchBytes = types.BatchSize, 1 << 20
	// cellBytes is about what a value takes in a vector, beside its stored form.
	cellBytes = 24
)

// Endless is an offset that no log reaches.
var Endless = changelog.Offset{Position: 1 << 62}

// Change is an entry of a log, or a row of a scan, whose images have been decoded into a Batch.
type Change struct {
	changelog.Offset
	Op    changelog.Op
	Time  time.Time
	TxnID uint64
	// Statement rises with the statements of a transaction.
	Statement uint32
	RowID     uint64
	// Before and After are positions in the batch's vectors of those names, or NoRow.
	Before, After int32
	// Moved marks an update of the key under which the row is stored.
	Moved         bool
	EndsStatement bool
	// Space is the one that was changed. After a TRUNCATE it holds the rows that went, which number Rows.
	Space kv.SpaceID
	Rows  uint64
	// Key is set for the rows of a scan, which resumes at the row if its span starts there.
	Key []byte
}

// Batch is up to types.BatchSize changes to one table. The next read overwrites it.
type Batch struct {
	Changes []Change
	// Before and After have a vector for each of the table's columns.
	Before, After []*types.Vector
	// Bytes is about the memory that is kept alive by the batch, or by any part of it.
	Bytes int
}

// Reader decodes a table's log, or its rows, under one version of its descriptor. It is for the
// caller to stop where the table's columns changed, and go on with another Reader.
type Reader struct {
	// At is where the next Read starts.
	At changelog.Offset
	// Limit bounds the changes in a batch. It starts as types.BatchSize, which is also the most.
	Limit int
	// Want, if set, says which changes to decode. The others are passed over.
	Want func(changelog.Op) bool

	table   *catalog.Relation
	decoder *row.Decoder
	batch   Batch
	// befores and afters fill the batch's vectors.
	befores, afters images
}

// NewReader makes a reader that starts at an offset.
func NewReader(table *catalog.Relation, at changelog.Offset) *Reader {
	r := &Reader{At: at, Limit: maxBatchChanges, table: table}
	r.Free()
	return r
}

// Free lets go of the reader's memory, and leaves the last batch's rows to whoever has them.
func (r *Reader) Free() {
	before, after := NewVectors(r.table), NewVectors(r.table)
	r.decoder, r.batch = row.NewDecoder(r.table, nil), Batch{Before: before, After: after}
	r.befores, r.afters = images{vectors: before}, images{vectors: after}
}

// NewVectors makes an empty vector for each of a table's columns.
func NewVectors(table *catalog.Relation) []*types.Vector {
	vectors := make([]*types.Vector, len(table.Columns))
	for i, column := range table.Columns {
		vectors[i] = types.NewVector(column.Type)
	}
	return vectors
}

// LogOf is a table's log.
func LogOf(table catalog.OID) kv.LogID { return kv.LogID(table) }

// Earlier returns the earlier of two offsets.
func Earlier(a, b changelog.Offset) changelog.Offset {
	if a.Compare(b) <= 0 {
		return a
	}
	return b
}

// Later returns the later of two offsets.
func Later(a, b changelog.Offset) changelog.Offset {
	if a.Compare(b) >= 0 {
		return a
	}
	return b
}

// maxPassed bounds the unwanted changes that one Read passes over, and so how long it takes.
const maxPassed = 16 * types.BatchSize

// Read decodes the next changes that come before until, and moves At past them. The batch may be
// empty: the reading is done when At has reached until or the end of the view, and not before.
func (r *Reader) Read(view *storage.View, until changelog.Offset) (*Batch, error) {
	r.reset()
	defer r.trim()
	until = Earlier(until, changelog.After(view.Position()))
	if r.At.Compare(until) >= 0 {
		return &r.batch, nil
	}
	log, err := view.ReadLog(LogOf(r.table.ID), r.At)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	for seen := 0; log.Next() && log.Change().Compare(until) < 0; seen++ {
		change := log.Change()
		if r.full() || seen >= maxPassed {
			until = change.Offset
			break
		}
		if r.Want == nil || r.Want(change.Op) {
			if err := r.add(change); err != nil {
				return nil, err
			}
		}
	}
	if err := log.Err(); err != nil {
		return nil, err
	}
	r.At = until
	return &r.batch, nil
}

// ReadRows decodes the next rows of a scan, as inserts. The batch is empty at the end.
func (r *Reader) ReadRows(rows kv.Iterator) (*Batch, error) {
	r.reset()
	defer r.trim()
	for !r.full() && rows.Next() {
		record := rows.Record()
		err := r.add(&changelog.Change{Op: changelog.OpInsert, RowID: record.RowID, After: record.Value})
		if err != nil {
			return nil, err
		}
		r.batch.Changes[len(r.batch.Changes)-1].Key = slices.Clone(record.Key)
	}
	return &r.batch, rows.Err()
}

func (r *Reader) reset() {
	r.batch.Changes, r.batch.Bytes = r.batch.Changes[:0], 0
	r.befores.trim(0)
	r.afters.trim(0)
}

func (r *Reader) trim() {
	r.befores.trim(r.befores.rows)
	r.afters.trim(r.afters.rows)
}

func (r *Reader) full() bool {
	return len(r.batch.Changes) >= r.Limit || r.batch.Bytes >= maxBatchBytes
}

func (r *Reader) add(c *changelog.Change) (err error) {
	r.batch.Changes = append(r.batch.Changes, Change{})
	change := &r.batch.Changes[len(r.batch.Changes)-1]
	change.Offset, change.Op, change.Time, change.TxnID, change.Statement = c.Offset, c.Op, c.Time, c.TxnID, c.Statement
	change.RowID = c.RowID
	change.Space = c.Space
	change.Rows = c.Rows
	change.Moved = c.OldKey != nil
	change.EndsStatement = c.EndsStatement
	change.Before, change.After = NoRow, NoRow
	r.batch.Bytes += int(unsafe.Sizeof(*change)) + len(c.Key)
	if c.Op == changelog.OpUpdate || c.Op == changelog.OpDelete {
		change.Before, err = r.decode(&r.befores, c.Before)
	}
	if err == nil && (c.Op == changelog.OpUpdate || c.Op == changelog.OpInsert) {
		change.After, err = r.decode(&r.afters, c.After)
	}
	return err
}

func (r *Reader) decode(into *images, stored []byte) (int32, error) {
	position, err := into.add(r.decoder, stored)
	if err != nil {
		return position, err
	}
	r.batch.Bytes += len(stored) + len(into.vectors)*cellBytes
	for _, v := range into.vectors {
		if v.Type.Rep >= types.RepArray {
			r.batch.Bytes += v.Get(int(position)).Bytes()
		}
	}
	return position, nil
}

// RowBytes is about what a copy of one row of some vectors takes. The row may be NoRow.
func RowBytes(columns []*types.Vector, position int32) int {
	bytes := len(columns) * cellBytes
	for _, v := range columns {
		if position != NoRow && v.Type.CanBeLarge() {
			bytes += v.Get(int(position)).Bytes() - types.BoxBytes
		}
	}
	return bytes
}

// images fills some vectors with rows. It lengthens them by many rows at a time, and trim takes back the excess.
type images struct {
	vectors []*types.Vector
	// rows is counted apart, since a table may have no column to count it by.
	rows, room int
}

func (m *images) add(decoder *row.Decoder, stored []byte) (position int32, _ error) {
	if m.rows == m.room {
		more := max(m.room, 1)
		for _, v := range m.vectors {
			v.Extend(more)
		}
		m.room += more
	}
	m.rows++
	return int32(m.rows - 1), decoder.Load(m.vectors, m.rows-1, stored)
}

// trim keeps the first rows.
func (m *images) trim(rows int) {
	for _, v := range m.vectors {
		v.Truncate(rows)
	}
	m.rows, m.room = rows, rows
}

// ScanPast scans a table from a key on, as it stood at an offset of its log, and says which space
// those rows are from. table is the descriptor as it was at that offset or at any time since. The
// calls that make up one scan should share a bookmark.
func ScanPast(
	view *storage.View, table *catalog.Relation, at changelog.Offset, start []byte, mark *storage.Bookmark,
) (kv.Iterator, kv.SpaceID, error) {
	past, err := view.Past(row.Table(table), at)
	if err != nil {
		return nil, 0, err
	}
	if past.Table().Space > table.Space() {
		// The table was rewritten before its next change. The old space is kept for the log's
		// readers, as it was at the offset, and only it has the keys and columns that the caller knows.
		return view.Scan(table.Space(), kv.Span{Start: start}, kv.Forward), table.Space(), nil
	}
	rows, err := past.Resume(mark, start)
	return rows, past.Table().Space, err
}

// BookmarkBytes is about the most that the bookmark of a scan from an offset holds.
func BookmarkBytes(view *storage.View, table catalog.OID, at changelog.Offset) int {
	const undoBytes, mostBytes = 128, 64 << 20 // as storage has them
	later, err := view.Backlog(LogOf(table), at)
	if err != nil {
		return mostBytes
	}
	return int(min(later.Bytes+later.Changes*undoBytes, mostBytes))
}
