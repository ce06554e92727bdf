package upkeep

import (
	"bytes"
	"slices"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/storage/kv"
)

// hasScanned reports whether the circuit has been fed a key of a table. If not, the scan will find
// the outcome of any change to it.
func (s *step) hasScanned(table int, key []byte) bool {
	return s.Load == nil || table < s.Load.Table || table == s.Load.Table && bytes.Compare(key, s.Load.Next) < 0
}

// feedRows goes on with a load's scans, and reports whether they have ended.
func (s *step) feedRows() (done bool, err error) {
	room := budget{rows: s.rowLimit, bytes: maxStepBytes}
	for tables := s.spec.tables(); s.Load.Table < len(tables); s.Load.Table, s.Load.Next = s.Load.Table+1, nil {
		if done, err := s.scanOn(tables[s.Load.Table], &room); !done || err != nil {
			return false, err
		}
	}
	return true, nil
}

type budget struct{ rows, bytes int }

func (s *step) scanOn(table *catalog.Relation, room *budget) (done bool, err error) {
	rows := s.view.Scan(table.Space(), kv.Span{Start: s.Load.Next}, kv.Forward)
	defer rows.Close()
	for rows.Next() {
		record := rows.Record()
		if room.rows <= 0 || room.bytes <= 0 {
			s.Load.Next = slices.Clone(record.Key)
			return false, nil
		}
		room.rows, room.bytes = room.rows-1, room.bytes-len(record.Value)
		s.batch.Read, s.scanned = s.batch.Read+1, s.scanned+1
		if err := s.circuit.Feed(table.ID, record.Value, 1); err != nil {
			return false, err
		}
	}
	return true, rows.Err()
}

// finishLoad makes the target equal to the staged rows.
func (s *step) finishLoad() error {
	load := s.Load
	s.Load = nil
	switch adopted, err := s.target.adopt(load); {
	case err != nil:
		return err
	case adopted:
		s.batch.Published, s.batch.Inserted = true, load.Rows
		return nil
	}
	if err := s.target.compareWith(load.Staged); err != nil {
		return err
	}
	s.txn.RetireSpace(load.Staged, 0)
	return s.publish()
}
