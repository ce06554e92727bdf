package session

import "github.com/freshetdb/freshet/sql/run"

// runPortal is [Session.advance], and tells the meter of a statement that has ended. The clock is read only for a
// database that is watched.
func (s *Session) runPortal(p *portal, limit int64) (outcome run.Outcome, suspended bool, err error) {
	shared, database := s.directory.shared, s.runner.Database()
	if p.rows.atEnd || !shared.Features.Meter.Watches(s.frame.Catalog(), database) {
		return s.advance(p, limit)
	}
	record, start := &p.record, shared.Now()
	record.Role, record.Database = s.frame.Role(), database
	outcome, suspended, err = s.advance(p, limit)
	record.End = shared.Now()
	record.Elapsed, record.Rows = record.Elapsed+record.End.Sub(start), record.Rows+max(outcome.Rows, 0)
	if record.Source = p.statement.Source(); err == nil && !suspended && record.Source != nil {
		shared.Features.Meter.Add(*record)
	}
	return outcome, suspended, err
}
