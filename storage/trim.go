package storage

import (
	"errors"
	"time"
)

const (
	// maxTrimCommits bounds the records of one log that a trim walks, and so how long it delays commits.
	maxTrimCommits = 1 << 15
	// trimPause is how soon a trim that met that bound is followed by another.
	trimPause = 100 * time.Millisecond
)

// Trim deletes the changes, and the retired spaces, that no cursor or retention time needs. The store also does this
// by itself every Options.TrimEvery.
func (s *Store) Trim() error {
	_, err := s.committer.commit(nil)
	return err
}

// trim stages the trimming of every log. It reads the published view, so it leaves the group's own commits alone.
func (c *committer) trim() (err error) {
	c.trimDue.Reset(c.store.opts.TrimEvery)
	view := c.store.view.Load()
	needed := map[LogID]Position{} // the first commit that a cursor needs
	for _, cursor := range c.store.Cursors() {
		if edit := c.cursors[cursor.Name]; edit != nil && edit.Log == cursor.Log {
			cursor = *edit
		}
		if first, found := needed[cursor.Log]; !found || cursor.At.Position < first {
			needed[cursor.Log] = cursor.At.Position
		}
	}
	// The cursors on disk must not be behind those just read, or a crash would leave them in the trimmed range.
	c.store.cursors.saveAcks(&c.batch, c.cursors)
	now := c.store.opts.Now()
	for log, l := range c.logs {
		limit := view.position + 1
		if first, found := needed[log]; found {
			limit = min(limit, first)
		}
		err = errors.Join(err, c.trimLog(view, l, limit, now.Add(-l.Retention).UnixMicro()))
	}
	if err != nil {
		c.store.opts.Logger.Error().Err(err).Msg("cannot trim the change log")
	}
	return err
}

// trimLog deletes the commits that are before the position limit and no later than the time expiry.
func (c *committer) trimLog(view *View, l *logState, limit Position, expiry int64) error {
	since, sinceMicros, walked := l.Since, l.SinceTime.UnixMicro(), 0
	err := eachIn(view.snap, commitKey(l.id, since+1), commitKey(l.id, max(limit, since+1)), func(key, value []byte) (bool, error) {
		r, err := decodeCommitRecord(key, value)
		if err != nil || r.micros > expiry {
			return false, err
		}
		if walked++; walked > maxTrimCommits {
			limit = r.position
			c.trimDue.Reset(trimPause)
			return false, nil
		}
		if len(r.inline) == 0 {
			c.batch.deleteRange(bodyKey(l.id, r.txnID, 0), bodyKey(l.id, r.txnID+1, 0))
		}
		since, sinceMicros = r.position, r.micros
		return true, nil
	})
	if since > l.Since {
		c.batch.deleteRange(commitKey(l.id, l.Since+1), commitKey(l.id, since+1))
	}
	expired := 0
	for _, r := range l.retired {
		if err != nil || r.position >= limit || r.micros > expiry {
			break
		}
		// Reading the table as it stood before this position would need the space, so that is no longer covered.
		since, sinceMicros = max(since, r.position), max(sinceMicros, r.micros)
		expired++
	}
	c.dropRetired(l, expired)
	if since > l.Since {
		l.Since, l.SinceTime = since, time.UnixMicro(sinceMicros)
		c.saveCoverage(l)
	}
	return err
}
