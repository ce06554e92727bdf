package changelog

import (
	"cmp"
	"errors"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"github.com/freshetdb/freshet/storage/format"
	"github.com/freshetdb/freshet/storage/kv"
)

// ErrNotCovered means that a log is off, or has been trimmed.
var ErrNotCovered = errors.New("the change log does not cover the requested range")

// Snapshot is all the logs as one commit left them. It is safe for concurrent use.
type Snapshot struct {
	snap     *pebble.Snapshot
	position kv.Position
	logs     summary
}

// Coverage says what a log that is on holds.
type Coverage struct {
	// Since is a position after which the log holds every change, and SinceTime a time after which it does.
	Since     kv.Position
	SinceTime time.Time
	// Tracked is set if the State names the log. It has since the commit at TrackedSince, with this Retention.
	Tracked      bool
	TrackedSince kv.Position
	TrackedTime  time.Time
	Retention    time.Duration
}

func (c Coverage) encode() []byte {
	dst := format.AppendUvarints(nil, uint64(c.Since), uint64(c.SinceTime.UnixMicro()), uint64(c.TrackedSince))
	if c.Tracked {
		dst = format.AppendUvarints(dst, uint64(c.TrackedTime.UnixMicro()), uint64(c.Retention))
	}
	return dst
}

func decodeCoverage(value []byte) (Coverage, error) {
	d := format.Decoder{Rest: value}
	c := Coverage{Since: kv.Position(d.Uvarint()), SinceTime: time.UnixMicro(int64(d.Uvarint()))}
	c.TrackedSince = kv.Position(d.Uvarint())
	c.Tracked = c.TrackedSince != 0
	if c.Tracked {
		c.TrackedTime, c.Retention = time.UnixMicro(int64(d.Uvarint())), time.Duration(d.Uvarint())
	}
	return c, d.Err
}

// Coverage returns what a log holds, or ErrNotCovered if it is off.
func (s *Snapshot) Coverage(log kv.LogID) (Coverage, error) {
	coverage, on := s.logs.coverage[log]
	if !on {
		return Coverage{}, ErrNotCovered
	}
	return coverage, nil
}

// PositionAt returns a position after which come exactly the log's commits that are later than t.
func (s *Snapshot) PositionAt(log kv.LogID, t time.Time) (kv.Position, error) {
	coverage, err := s.Coverage(log)
	if err != nil {
		return 0, err
	}
	if t.Before(coverage.SinceTime) {
		return 0, ErrNotCovered
	}
	it, err := commitIterator(s.snap, log, 0)
	if err != nil {
		return 0, err
	}
	// The answer is the last position before the first record that is later than t.
	low, high := coverage.Since, s.position
	for low < high && err == nil {
		middle := low + (high-low+1)/2
		var r commitRecord
		if it.SeekLT(CommitKey(log, middle+1)) {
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
func (s *Snapshot) Backlog(log kv.LogID, from Offset) (b Backlog, err error) {
	it, err := commitIterator(s.snap, log, from.Position)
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
		done = 0
		if first.position == from.Position {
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

// HasCommits reports whether a log has a commit in [first, end).
func HasCommits(db *pebble.DB, log kv.LogID, first, end kv.Position) (found bool, err error) {
	err = format.Each(db, CommitKey(log, first), CommitKey(log, end), func(_, _ []byte) (bool, error) {
		found = true
		return false, nil
	})
	return found, err
}
