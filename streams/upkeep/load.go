package upkeep

import (
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/storage/kv"
	"github.com/freshetdb/freshet/streams/follow"
)

// load goes on feeding the tables' rows as they stood at the edition's start, and reports whether that is done.
func (s *step) load() (done bool, err error) {
	if s.began {
		if err := s.circuit.SetClock(s.Clock); err != nil {
			return false, err
		}
		if err := s.circuit.Start(); err != nil {
			return false, err
		}
	}
	for ; s.Scan.Table < len(s.tables); s.Scan.Table++ {
		table, at := s.tables[s.Scan.Table], s.Places[s.Scan.Table].At
		rows, _, err := follow.ScanPast(s.view, table, at, s.Scan.Key, &s.bookmark)
		if err != nil {
			return false, err
		}
		if s.Scan.Key, err = s.feedRows(table.ID, rows, 1, 1); s.Scan.Key != nil || err != nil {
			s.payForBookmark()
			return false, err
		}
		s.dropBookmark()
	}
	s.Scan = nil
	if err := s.subtractTarget(); err != nil || !s.Initial {
		return true, err
	}
	return true, s.endRound()
}

// feedRows feeds rows until the step has spent so many times its worth, and closes them. It gives the key at which
// to go on, or nil at their end.
func (s *step) feedRows(table catalog.OID, rows kv.Iterator, weight int64, times int) (next []byte, _ error) {
	defer rows.Close()
	for rows.Next() {
		record := rows.Record()
		if s.hasSpent(times) {
			return append([]byte{}, record.Key...), nil
		}
		s.batch.Read++
		s.spend(1, len(record.Value))
		if err := s.circuit.Feed(table, record.Value, weight); err != nil {
			return nil, err
		}
	}
	return nil, rows.Err()
}

// payForBookmark keeps the bookmark for the next step only if there is room for it.
func (s *step) payForBookmark() {
	bytes := follow.BookmarkBytes(s.view, s.tables[s.Scan.Table].ID, s.Places[s.Scan.Table].At)
	if s.bookmarkMemory.Resize(bytes) != nil {
		s.dropBookmark()
	}
}
