package changelog

import (
	"errors"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"github.com/freshetdb/freshet/storage/format"
	"github.com/freshetdb/freshet/storage/kv"
)

// maxTrimCommits bounds the records of one log that a trim walks, and so how long it delays commits.
const maxTrimCommits = 1 << 15

// Trim stages the deletion of the changes, and the retired spaces, that no cursor or retention time needs. It leaves
// alone the group's own commits, which follow published. It reports whether it has left some work for another time.
func (w *Writer) Trim(db *pebble.DB, published kv.Position, now time.Time) (more bool, err error) {
	needed := map[kv.LogID]kv.Position{} // the first commit that a cursor needs
	for _, cursor := range w.Cursors.All() {
		if edit := w.edits[cursor.Name]; edit != nil && edit.Log == cursor.Log {
			cursor = *edit
		}
		if first, found := needed[cursor.Log]; !found || cursor.At.Position < first {
			needed[cursor.Log] = cursor.At.Position
		}
	}
	// The cursors on disk must not be behind those just read, or a crash would leave them in the trimmed range.
	w.SaveAcks()
	for log, l := range w.logs {
		limit := published + 1
		if first, found := needed[log]; found {
			limit = min(limit, first)
		}
		stopped, logErr := w.trimLog(db, l, limit, now.Add(-l.Retention).UnixMicro())
		more, err = more || stopped, errors.Join(err, logErr)
	}
	return more, err
}

// trimLog deletes the commits that are before the position limit and no later than the time expiry.
func (w *Writer) trimLog(db *pebble.DB, l *logState, limit kv.Position, expiry int64) (more bool, _ error) {
	since, sinceMicros, walked := l.Since, l.SinceTime.UnixMicro(), 0
	lower, upper := CommitKey(l.id, since+1), CommitKey(l.id, max(limit, since+1))
	err := format.Each(db, lower, upper, func(key, value []byte) (bool, error) {
		r, err := decodeCommitRecord(key, value)
		if err != nil || r.micros > expiry {
			return false, err
		}
		walked++
		if walked > maxTrimCommits {
			limit, more = r.position, true
			return false, nil
		}
		if len(r.inline) == 0 {
			w.batch.DeleteRange(BodyKey(l.id, r.txnID, 0), BodyKey(l.id, r.txnID+1, 0))
		}
		since, sinceMicros = r.position, r.micros
		return true, nil
	})
	if since > l.Since {
		w.batch.DeleteRange(CommitKey(l.id, l.Since+1), CommitKey(l.id, since+1))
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
	w.dropRetired(l, expired)
	if since > l.Since {
		l.Since, l.SinceTime = since, time.UnixMicro(sinceMicros)
		w.saveCoverage(l)
	}
	return more, err
}
