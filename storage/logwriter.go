package storage

import (
	"errors"
	"fmt"
	"time"

	"github.com/cockroachdb/pebble/v2"
)

// chunkBytes is the size at which a commit's changes are cut into chunks.
const chunkBytes = 32 << 10

// logTable holds the logs that are on: those that the State tracks, and those that have a cursor. It belongs to the
// committer.
type logTable map[LogID]*logState

type logState struct {
	Coverage
	id      LogID
	cursors int
	total   tally
	// retired lists the spaces that are kept for the log's readers, oldest first.
	retired []retiredSpace

	chunker // of the commit being staged
}

// chunker cuts one commit's changes to one log into chunks.
type chunker struct {
	written tally
	chunk   []byte
	chunkAt uint64 // the ordinal at which chunk starts
	// Where in chunk the last change starts, and its statement. Only the next one shows whether it ended that.
	lastAt    int
	statement uint32
}

// add appends an encoded change, after passing the chunk to flush if it is full.
func (k *chunker) add(change []byte, statement uint32, flush func(first uint64, chunk []byte)) {
	if k.written.changes > 0 && statement != k.statement {
		k.endStatement()
	}
	if len(k.chunk) >= chunkBytes {
		flush(k.chunkAt, k.chunk)
		k.chunk, k.chunkAt = k.chunk[:0], k.written.changes
	}
	k.lastAt, k.statement = len(k.chunk), statement
	k.chunk = append(k.chunk, change...)
	k.written = k.written.plus(tally{1, uint64(len(change))})
}

func (k *chunker) endStatement() { k.chunk[k.lastAt] |= flagEndsStatement }

type retiredSpace struct {
	position Position
	space    SpaceID
	micros   int64
}

func (r retiredSpace) key(log LogID) []byte {
	return systemKey(tagRetired, uint64(log), uint64(r.position), uint64(r.space))
}

func (lt *logTable) load(db *pebble.DB, cursors []Cursor) error {
	*lt = logTable{}
	err := eachIn(db, []byte{tagLog}, []byte{tagLog + 1}, func(key, value []byte) (_ bool, err error) {
		l := &logState{id: LogID(keyPart(key, 0))}
		(*lt)[l.id] = l
		l.Coverage, err = decodeCoverage(value)
		return true, errors.Join(err, l.loadTotal(db), l.loadRetired(db))
	})
	for _, c := range cursors {
		l := (*lt)[c.Log]
		if l == nil {
			return errors.Join(err, fmt.Errorf("%w: cursor %q has no log", ErrCorrupt, c.Name))
		}
		l.cursors++
	}
	return err
}

func (l *logState) loadTotal(db *pebble.DB) error {
	it, err := commitIterator(db, l.id, 0)
	if err != nil {
		return err
	}
	if it.Last() {
		var last commitRecord
		last, err = decodeCommitRecord(it.Key(), it.Value())
		l.total = last.earlier.plus(last.own)
	}
	return errors.Join(err, it.Close())
}

func (l *logState) loadRetired(db *pebble.DB) error {
	lower, upper := systemKey(tagRetired, uint64(l.id)), systemKey(tagRetired, uint64(l.id+1))
	return eachIn(db, lower, upper, func(key, value []byte) (bool, error) {
		d := decoder{rest: value}
		l.retired = append(l.retired, retiredSpace{Position(keyPart(key, 1)), SpaceID(keyPart(key, 2)), int64(d.uvarint())})
		return true, d.err
	})
}

func (c *committer) saveCoverage(l *logState) {
	c.batch.set(systemKey(tagLog, uint64(l.id)), l.encode())
	c.inView.coverage = nil
}

// turnOn returns a log's state. If it was off, it covers the commit being staged and all later ones.
func (c *committer) turnOn(log LogID) *logState {
	l := c.logs[log]
	if l == nil {
		l = &logState{id: log, Coverage: Coverage{Since: c.position - 1, SinceTime: time.UnixMicro(c.micros)}}
		c.logs[log] = l
		c.saveCoverage(l)
	}
	return l
}

// trackLogs brings the logs in line with what a new State tracks.
func (c *committer) trackLogs(tracked map[LogID]time.Duration) {
	for log := range tracked {
		c.turnOn(log)
	}
	for log, l := range c.logs {
		retention, isTracked := tracked[log]
		switch {
		case isTracked == l.Tracked && retention == l.Retention:
			continue
		case !isTracked:
			l.TrackedSince = 0
		case !l.Tracked:
			l.TrackedSince, l.TrackedTime = c.position, time.UnixMicro(c.micros)
		}
		l.Tracked, l.Retention = isTracked, retention
		c.saveCoverage(l)
	}
}

// turnOffIdleLogs deletes the logs that nothing needs any more.
func (c *committer) turnOffIdleLogs() {
	for log, l := range c.logs {
		if l.Tracked || l.cursors > 0 {
			continue
		}
		delete(c.logs, log)
		c.inView.coverage = nil
		c.dropRetired(l, len(l.retired))
		c.batch.delete(systemKey(tagLog, uint64(log)))
		if l.total.changes > 0 {
			c.batch.deleteRange(commitKey(log, 0), commitKey(log+1, 0))
			c.batch.deleteRange(bodyKey(log, 0, 0), bodyKey(log+1, 0, 0))
		}
	}
}

// stageChanges adds a transaction's changes to the logs that are on, and leaves notes for the rows that it moved.
func (c *committer) stageChanges(t *Txn) {
	var few [8]*logState
	touched := few[:0]
	for s := seq(1); s <= t.buf.count; s++ {
		w := t.buf.at(s)
		if w.moves() {
			c.store.notes.addMove(w.space.id, w.rowID, w.key(), c.position)
		}
		l := c.logs[w.log]
		if l == nil {
			continue
		}
		if l.written.changes == 0 {
			touched = append(touched, l)
		}
		c.batch.value = appendChange(c.batch.value[:0], w)
		l.add(c.batch.value, w.statement, func(first uint64, chunk []byte) { c.batch.set(bodyKey(l.id, t.id, first), chunk) })
	}
	for _, l := range touched {
		c.endCommit(l, t.id)
	}
}

// endCommit writes the last chunk of the commit being staged, and its record.
func (c *committer) endCommit(l *logState, txnID uint64) {
	if l.endStatement(); l.chunkAt > 0 {
		c.batch.set(bodyKey(l.id, txnID, l.chunkAt), l.chunk)
		l.chunk = l.chunk[:0]
	}
	r := commitRecord{position: c.position, txnID: txnID, micros: c.micros, own: l.written, earlier: l.total, inline: l.chunk}
	c.batch.value = r.encode(c.batch.value[:0])
	c.batch.set(commitKey(l.id, c.position), c.batch.value)
	c.inView.add(l.id, r)
	l.total = l.total.plus(l.written)
	l.chunker = chunker{chunk: l.chunk[:0]}
	if cap(l.chunk) > chunkBytes/8 {
		l.chunk = nil // there may be thousands of idle logs
	}
	c.woken[l.id] = struct{}{}
}

// retire deletes a space, or keeps it for the readers of a log that is on.
func (c *committer) retire(space SpaceID, log LogID) {
	c.store.counters.forget(space)
	l := c.logs[log]
	if l == nil {
		c.batch.deleteSpace(space)
		return
	}
	r := retiredSpace{c.position, space, c.micros}
	l.retired = append(l.retired, r)
	c.batch.set(r.key(log), appendUvarints(nil, uint64(r.micros)))
}

// dropRetired deletes the first n of the spaces kept for a log.
func (c *committer) dropRetired(l *logState, n int) {
	for _, r := range l.retired[:n] {
		c.batch.deleteSpace(r.space)
		c.batch.delete(r.key(l.id))
	}
	l.retired = l.retired[n:]
}
