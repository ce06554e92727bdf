package follow

import (
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/changelog"
	"github.com/freshetdb/freshet/storage/kv"
)

// moment is a table as it stood at an offset of its log.
type moment struct {
	table catalog.OID
	// space is the one that had the table's rows.
	space kv.SpaceID
	at    changelog.Offset
}

// rowVisitor is shown a stored row, which is valid only during the call.
type rowVisitor func(rowID uint64, stored []byte) error

// eachRow reads the rows of the moment from a view, in no order: first those that have changed
// since, from the log, and then the rest. Unlike [ScanPast] it holds no rows back to sort them.
func (m moment) eachRow(view *storage.View, visit rowVisitor) error {
	changed := rowSet{}
	err := m.eachChange(view, Endless, func(change *changelog.Change) error {
		if changed.has(change.RowID) {
			return nil
		}
		changed.add(change.RowID)
		if change.Op == changelog.OpInsert {
			return nil
		}
		return visit(change.RowID, change.Before)
	})
	if err != nil {
		return err
	}
	rows := view.Scan(m.space, kv.Span{}, kv.Forward)
	defer rows.Close()
	for rows.Next() {
		record := rows.Record()
		if changed.has(record.RowID) {
			continue
		}
		if err := visit(record.RowID, record.Value); err != nil {
			return err
		}
	}
	return rows.Err()
}

// eachChange reads the changes to the rows of the moment's space, from the moment up to until.
func (m moment) eachChange(view *storage.View, until changelog.Offset, visit func(*changelog.Change) error) error {
	log, err := view.ReadLog(LogOf(m.table), m.at)
	if err != nil {
		return err
	}
	defer log.Close()
	for log.Next() {
		change := log.Change()
		if change.Compare(until) >= 0 || change.Space != m.space || change.Op == changelog.OpTruncate {
			break // a space that has been retired never changes again
		}
		if err := visit(change); err != nil {
			return err
		}
	}
	return log.Err()
}

// rowSet is a bitmap of row ids, which come in runs.
type rowSet map[uint64]uint64

func (s rowSet) add(id uint64)      { s[id/64] |= 1 << (id % 64) }
func (s rowSet) has(id uint64) bool { return s[id/64]&(1<<(id%64)) != 0 }
