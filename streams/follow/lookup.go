package follow

import (
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage"
)

// maxLookupBytes bounds the stored size of the rows that a Lookup holds.
const maxLookupBytes = 512 << 20

// Lookup is a table held in memory as it stood at an offset of its log. It is loaded once and rolled
// forward. As a plug.Request it is plug.Versioned, so a join keeps its index until the rows change.
type Lookup struct {
	Feed
	reader *Reader
	// space is the one that the rows are from, or zero after a TRUNCATE.
	space storage.SpaceID
	// rowIDs and positions map each way between the rows and their places in the vectors.
	rowIDs    []uint64
	positions map[uint64]int
	rowBytes  int // an average, since sizes are known for whole batches only
	version   uint64
}

// LoadLookup reads a table as it stood at an offset. table is as for [ScanPast].
func LoadLookup(view *storage.View, table *catalog.Relation, at storage.Offset) (*Lookup, error) {
	l := &Lookup{Feed: Feed{table: table, columns: NewVectors(table)}, reader: NewReader(table, at)}
	return l, l.load(view, table, at)
}

// Version implements plug.Versioned.
func (l *Lookup) Version() uint64 { return l.version }

// Estimate implements plug.Request.
func (l *Lookup) Estimate() float64 { return float64(max(l.to, 1)) }

func (l *Lookup) load(view *storage.View, table *catalog.Relation, at storage.Offset) error {
	rows, space, err := ScanPast(view, table, at, nil, new(storage.Bookmark))
	if err != nil {
		return err
	}
	defer rows.Close()
	l.clear()
	for {
		batch, err := l.reader.ReadRows(rows)
		if err != nil {
			return err
		}
		if len(batch.Changes) == 0 {
			l.space, l.reader.At = space, at
			return nil
		}
		for i := range batch.Changes {
			l.put(batch, &batch.Changes[i])
		}
		if err := l.checkSize(batch); err != nil {
			return err
		}
	}
}

// Advance applies the changes that come before until, as far as the view has them.
func (l *Lookup) Advance(view *storage.View, until storage.Offset) error {
	for until = Earlier(until, storage.After(view.Position())); l.reader.At.Compare(until) < 0; {
		batch, err := l.reader.Read(view, until)
		if err != nil {
			return err
		}
		if err := l.apply(view, batch); err != nil {
			return err
		}
	}
	return nil
}

// NextChange returns the position of the first change that has not been applied. If the view has
// none, it is the position after the view's.
func (l *Lookup) NextChange(view *storage.View) (storage.Position, error) {
	log, err := view.ReadLog(LogOf(l.table.ID), l.reader.At)
	if err != nil {
		return 0, err
	}
	defer log.Close()
	if log.Next() {
		return log.Change().Position, nil
	}
	return view.Position() + 1, log.Err()
}

func (l *Lookup) apply(view *storage.View, batch *Batch) error {
	for i := range batch.Changes {
		change := &batch.Changes[i]
		if l.space != 0 && change.Space != l.space {
			// A rewrite logs nothing, and need not keep the rows' ids.
			rewritten := *l.table
			rewritten.Space = change.Space
			return l.load(view, &rewritten, change.Offset)
		}
		switch l.space = change.Space; change.Op {
		case storage.OpTruncate:
			l.clear()
		case storage.OpDelete:
			l.remove(change.RowID)
		default:
			l.put(batch, change)
		}
	}
	return l.checkSize(batch)
}

func (l *Lookup) checkSize(batch *Batch) error {
	if n := len(batch.Changes); n > 0 {
		weight := max(l.to, n)
		l.rowBytes = (l.rowBytes*(weight-n) + batch.Bytes + weight - 1) / weight
	}
	if l.rowBytes*l.to > maxLookupBytes {
		return pgerr.New(pgerr.OutOfMemory, `table "%s" is too large to be joined with changes: the limit is %d MiB`, l.table.Name, maxLookupBytes>>20)
	}
	return nil
}

func (l *Lookup) clear() {
	l.rowIDs, l.positions, l.space = nil, map[uint64]int{}, 0
	l.Set(NewVectors(l.table), 0, 0)
	l.version++
}

func (l *Lookup) put(batch *Batch, change *Change) {
	position, known := l.positions[change.RowID]
	if !known {
		position, l.positions[change.RowID] = l.to, l.to
		l.rowIDs = append(l.rowIDs, change.RowID)
		l.to++
	}
	for i, column := range l.columns {
		column.Extend(l.to - column.Len())
		column.Set(position, batch.After[i].Get(int(change.After)))
	}
	l.version++
}

// remove fills the row's place with the last row.
func (l *Lookup) remove(rowID uint64) {
	position, known := l.positions[rowID]
	if !known {
		return
	}
	l.to--
	for _, column := range l.columns {
		column.Set(position, column.Get(l.to))
		truncate(column, l.to)
	}
	l.rowIDs[position], l.positions[l.rowIDs[l.to]] = l.rowIDs[l.to], position
	l.rowIDs = l.rowIDs[:l.to]
	delete(l.positions, rowID)
	l.version++
}

func truncate(v *types.Vector, n int) {
	v.Nulls = v.Nulls[:n]
	v.Extend(0)
}
