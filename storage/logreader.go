package storage

import (
	"cmp"
	"errors"
	"time"

	"github.com/cockroachdb/pebble/v2"
)

// Coverage says what a log that is on holds.
type Coverage struct {
	// Since is a position after which the log holds every change, and SinceTime a time after which it does.
	Since     Position
	SinceTime time.Time
	// Tracked is set if the State names the log. It has since the commit at TrackedSince, with this Retention.
	Tracked      bool
	TrackedSince Position
	TrackedTime  time.Time
	Retention    time.Duration
}

func (c Coverage) encode() []byte {
	dst := appendUvarints(nil, uint64(c.Since), uint64(c.SinceTime.UnixMicro()), uint64(c.TrackedSince))
	if c.Tracked {
		dst = appendUvarints(dst, uint64(c.TrackedTime.UnixMicro()), uint64(c.Retention))
	}
	return dst
}

func decodeCoverage(value []byte) (Coverage, error) {
	d := decoder{rest: value}
	c := Coverage{Since: Position(d.uvarint()), SinceTime: time.UnixMicro(int64(d.uvarint())), TrackedSince: Position(d.uvarint())}
	if c.Tracked = c.TrackedSince != 0; c.Tracked {
		c.TrackedTime, c.Retention = time.UnixMicro(int64(d.uvarint())), time.Duration(d.uvarint())
	}
	return c, d.err
}

// Coverage returns what a log holds, or ErrNotCovered if it is off.
func (v *View) Coverage(log LogID) (Coverage, error) {
	coverage, on := v.logs.coverage[log]
	if !on {
		return Coverage{}, ErrNotCovered
	}
	return coverage, nil
}

func commitIterator(r pebble.Reader, log LogID, from Position) (*pebble.Iterator, error) {
	return r.NewIter(&pebble.IterOptions{LowerBound: commitKey(log, from), UpperBound: commitKey(log+1, 0)})
}

// PositionAt returns a position after which come exactly the log's commits that are later than t.
func (v *View) PositionAt(log LogID, t time.Time) (Position, error) {
	coverage, err := v.Coverage(log)
	if err != nil {
		return 0, err
	}
	if t.Before(coverage.SinceTime) {
		return 0, ErrNotCovered
	}
	it, err := commitIterator(v.snap, log, 0)
	if err != nil {
		return 0, err
	}
	// The answer is the last position before the first record that is later than t.
	low, high := coverage.Since, v.position
	for low < high && err == nil {
		middle := low + (high-low+1)/2
		var r commitRecord
		if it.SeekLT(commitKey(log, middle+1)) {
			r, err = decodeCommitRecord(it.Key(), it.Value())
		}
		if r.position != 0 && r.micros > t.UnixMicro() {
			high = r.position - 1
		} else {
			low, err = middle, cmp.Or(err, it.Error())
		}
	}
	return low, errors.Join(err, it.Close())
}

// Backlog is what a log holds from some offset on.
type Backlog struct {
	Changes, Bytes uint64
	// Oldest is the time of the first of those changes, if there is any.
	Oldest time.Time
}

// Backlog measures a log from an offset on, in two seeks.
func (v *View) Backlog(log LogID, from Offset) (b Backlog, err error) {
	it, err := commitIterator(v.snap, log, from.Position)
	if err != nil {
		return b, err
	}
	defer func() { err = errors.Join(err, it.Close()) }()
	var first commitRecord
	var done uint64 // of first's changes
	for more := it.First(); done >= first.own.changes; more = it.Next() {
		if !more {
			return b, nil
		}
		if first, err = decodeCommitRecord(it.Key(), it.Value()); err != nil {
			return b, err
		}
		if done = 0; first.position == from.Position {
			done = from.Ordinal
		}
	}
	if !it.Last() {
		return b, nil
	}
	last, err := decodeCommitRecord(it.Key(), it.Value())
	total := last.earlier.plus(last.own)
	return Backlog{
		Changes: total.changes - first.earlier.changes - done,
		Bytes:   total.bytes - first.earlier.bytes - first.own.bytes/first.own.changes*done,
		Oldest:  time.UnixMicro(first.micros),
	}, err
}

// LogReader yields a log's changes in order, holding one chunk of them at a time.
type LogReader struct {
	view *View
	log  LogID
	// The commit records come from the view's tail if it has them all, and else from commits.
	tail    []tailRecord
	commits *pebble.Iterator
	bodies  *pebble.Iterator // opened for the first large commit
	started bool
	commit  commitRecord
	chunk   decoder
	ordinal uint64 // of the next change in chunk
	offset  Offset
	change  Change
	err     error
}

// ReadLog returns a reader of the changes from an offset up to the view's position. It fails with ErrNotCovered
// unless the log holds them all. The reader must be closed, and keeps the view until then.
func (v *View) ReadLog(log LogID, from Offset) (*LogReader, error) {
	coverage, err := v.Coverage(log)
	if err != nil {
		return nil, err
	}
	if from.Position <= coverage.Since {
		return nil, ErrNotCovered
	}
	if tail, complete := v.logs.from(from.Position); complete {
		return &LogReader{view: v.retain(), log: log, tail: tail, offset: from}, nil
	}
	commits, err := commitIterator(v.snap, log, from.Position)
	if err != nil {
		return nil, err
	}
	return &LogReader{view: v.retain(), log: log, commits: commits, offset: from}, nil
}

// Next moves to the next change. After false, check Err.
func (r *LogReader) Next() bool {
	for r.err == nil {
		if r.ordinal >= r.commit.own.changes {
			if !r.nextCommit() {
				return false
			}
			continue
		}
		if len(r.chunk.rest) == 0 {
			r.err = r.loadChunk()
			continue
		}
		c := &r.change
		c.decode(&r.chunk)
		c.Ordinal, r.err = r.ordinal, r.chunk.err
		r.ordinal++
		if r.err == nil && c.Compare(r.offset) >= 0 {
			c.EndsCommit = r.ordinal == r.commit.own.changes
			r.offset = c.Next()
			return true
		}
	}
	return false
}

func (r *LogReader) nextCommit() bool {
	if !r.nextRecord() {
		if r.err == nil && r.offset.Position <= r.view.position {
			r.offset = After(r.view.position)
		}
		return false
	}
	r.chunk, r.ordinal = decoder{}, 0
	if len(r.commit.inline) > 0 {
		r.chunk.rest = r.commit.inline
	} else if r.commit.position == r.offset.Position {
		r.ordinal = r.offset.Ordinal
	}
	r.change.Position, r.change.TxnID, r.change.Time = r.commit.position, r.commit.txnID, time.UnixMicro(r.commit.micros)
	return true
}

func (r *LogReader) nextRecord() bool {
	if r.commits == nil {
		for i := range r.tail {
			if r.tail[i].log == r.log {
				r.commit, r.tail = r.tail[i].commitRecord, r.tail[i+1:]
				return true
			}
		}
		return false
	}
	if r.started {
		r.commits.Next()
	} else {
		r.commits.First()
	}
	if r.started = true; !r.commits.Valid() {
		r.err = r.commits.Error()
		return false
	}
	r.commit, r.err = decodeCommitRecord(r.commits.Key(), r.commits.Value())
	return true
}

// loadChunk moves to the start of the chunk that holds the next ordinal.
func (r *LogReader) loadChunk() (err error) {
	if r.bodies == nil {
		bounds := &pebble.IterOptions{LowerBound: bodyKey(r.log, 0, 0), UpperBound: bodyKey(r.log+1, 0, 0)}
		if r.bodies, err = r.view.snap.NewIter(bounds); err != nil {
			return err
		}
	}
	resuming := r.chunk.rest == nil
	if resuming {
		r.bodies.SeekLT(bodyKey(r.log, r.commit.txnID, r.ordinal+1))
	} else {
		r.bodies.Next()
	}
	if !r.bodies.Valid() || keyPart(r.bodies.Key(), 1) != r.commit.txnID {
		return cmp.Or(r.bodies.Error(), ErrCorrupt)
	}
	first := keyPart(r.bodies.Key(), 2)
	if first != r.ordinal && !resuming {
		return ErrCorrupt
	}
	r.ordinal = first
	if r.chunk.rest, err = r.bodies.ValueAndErr(); err == nil && len(r.chunk.rest) == 0 {
		return ErrCorrupt
	}
	return err
}

// Change returns the present change, which is valid until the next call of Next or Close.
func (r *LogReader) Change() *Change { return &r.change }

// Offset returns where to resume: after the present change, or at the end, after the view's position.
func (r *LogReader) Offset() Offset { return r.offset }

// Err returns the error that ended the reading, if any.
func (r *LogReader) Err() error { return r.err }

// Close releases the reader. Closing it again does nothing.
func (r *LogReader) Close() {
	if r.view == nil {
		return
	}
	// The iterators' errors only repeat what Next has recorded.
	for _, it := range [...]*pebble.Iterator{r.commits, r.bodies} {
		if it != nil {
			_ = it.Close()
		}
	}
	r.view.Release()
	r.view = nil
}
