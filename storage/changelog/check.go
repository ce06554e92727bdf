package changelog

import (
	"errors"
	"fmt"

	"github.com/freshetdb/freshet/storage/format"
	"github.com/freshetdb/freshet/storage/kv"
)

// Checker verifies the logs of a snapshot. It must meet their keys in order: each log's coverage, then its commits,
// then its chunks.
type Checker struct {
	view *Snapshot
	logs map[kv.LogID]*checkedLog
}

// NewChecker starts a check. The caller keeps the snapshot open.
func NewChecker(s *Snapshot) *Checker { return &Checker{s, map[kv.LogID]*checkedLog{}} }

type noLease struct{}

func (noLease) Release() {}

// CheckKey takes a key of the right length for its tag, which is one of a log's.
func (c *Checker) CheckKey(key, value []byte) error {
	id := kv.LogID(format.KeyPart(key, 0))
	switch l := c.logs[id]; {
	case key[0] == format.TagLog:
		coverage, err := decodeCoverage(value)
		c.logs[id] = &checkedLog{Coverage: coverage}
		return err
	case l == nil:
		return errors.New("it belongs to a change log that is off")
	case key[0] == format.TagCommit:
		return c.checkCommit(l, key, value)
	case key[0] == format.TagBody:
		l.chunkBytesFound += uint64(len(value))
	}
	return nil
}

// Finish follows the last key. It reports the logs that cannot be read whole, and the cursors that are outside them.
func (c *Checker) Finish(cursors []Cursor, report func(error)) {
	for id, l := range c.logs {
		if err := c.checkChanges(id, l); err != nil {
			report(fmt.Errorf("the change log of table %d: %w", id, err))
		}
	}
	for _, cursor := range cursors {
		l, at := c.logs[cursor.Log], cursor.At.Position
		if l == nil || at <= l.Since || at > c.view.position+1 {
			report(fmt.Errorf("cursor %q is at position %d, which the change log of table %d does not cover",
				cursor.Name, at, cursor.Log))
		}
	}
}

type checkedLog struct {
	Coverage
	last    commitRecord
	changes uint64
	// The bytes that the commit records say are in chunks, and those that are.
	chunkBytesDue, chunkBytesFound uint64
}

func (c *Checker) checkCommit(l *checkedLog, key, value []byte) error {
	r, err := decodeCommitRecord(key, value)
	if err != nil {
		return err
	}
	previous := l.last
	l.last, l.changes = r, l.changes+r.own.changes
	if len(r.inline) == 0 {
		l.chunkBytesDue += r.own.bytes
	}
	switch {
	case r.position <= l.Since || r.position > c.view.position:
		return errors.New("the commit is outside what its change log covers")
	case previous.position != 0 && r.earlier != previous.earlier.plus(previous.own):
		return errors.New("the commit before this one is missing from the change log")
	}
	return nil
}

// checkChanges reads a log as a consumer would.
func (c *Checker) checkChanges(id kv.LogID, l *checkedLog) error {
	if l.chunkBytesFound != l.chunkBytesDue {
		return fmt.Errorf("its chunks hold %d bytes, not %d", l.chunkBytesFound, l.chunkBytesDue)
	}
	changes, err := Read(c.view, noLease{}, id, After(l.Since))
	if err != nil {
		return err
	}
	defer changes.Close()
	var read uint64
	for ; changes.Next(); read++ {
		if change := changes.Change(); change.Op < OpInsert || change.Op > OpTruncate {
			return fmt.Errorf("a change at position %d is of no known kind", change.Position)
		}
	}
	if changes.Err() == nil && read != l.changes {
		return fmt.Errorf("it yields %d changes, not %d", read, l.changes)
	}
	return changes.Err()
}
