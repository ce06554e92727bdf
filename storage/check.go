package storage

import (
	"context"
	"errors"
	"fmt"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/rs/zerolog"
)

// Report receives each problem that a check finds.
type Report func(problem error)

// CheckFiles verifies every checksum of a stopped store, and the order of its keys, and changes nothing. Its error
// says why it could not look.
func CheckFiles(ctx context.Context, dir string, opts Options, report Report) (err error) {
	opts.fillDefaults()
	opts.Logger = zerolog.Nop() // Pebble would only repeat the problems
	if err := requireServable(opts.FS, dir); err != nil {
		return err
	}
	if found, err := pebble.Peek(dir, opts.FS); err != nil || !found.Exists {
		return fmt.Errorf("%s holds no readable store: name the folder that `freshet serve` was given", dir)
	}
	s := newStore(dir, opts)
	if s.pebbleOpts.Lock, err = lockFolder(opts.FS, dir); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.pebbleOpts.Lock.Close()) }()
	s.pebbleOpts.ReadOnly = true
	if s.db, err = pebble.Open(dir, s.pebbleOpts); err != nil {
		report(fmt.Errorf("the store cannot be opened: %w", err))
		return nil
	}
	return errors.Join(s.checkTables(ctx, report), s.db.Close())
}

func (s *Store) checkTables(ctx context.Context, report Report) error {
	levels, err := s.db.SSTables()
	if err != nil {
		return err
	}
	sound := true
	for _, tables := range levels {
		for _, table := range tables {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			name := table.BackingSSTNum.String() + ".sst"
			if err := s.checkTable(ctx, name); err != nil {
				report(fmt.Errorf("file %s: %w", name, err))
				sound = false
			}
		}
	}
	if !sound {
		return nil
	}
	if err := s.db.CheckLevels(nil); err != nil {
		report(err)
	}
	return nil
}

func (s *Store) checkTable(ctx context.Context, name string) error {
	file, err := s.opts.FS.Open(s.opts.FS.PathJoin(s.dir, name))
	if err != nil {
		return err
	}
	readable, err := sstable.NewSimpleReadable(file)
	if err != nil {
		return errors.Join(err, file.Close())
	}
	reader, err := sstable.NewReader(ctx, readable, s.pebbleOpts.MakeReaderOptions())
	if err != nil {
		return errors.Join(err, readable.Close())
	}
	return errors.Join(reader.ValidateBlockChecksums(), reader.Close())
}

// Check verifies, in a store that nobody else is using, that the records, logs and cursors agree.
func (s *Store) Check(ctx context.Context, report Report) error {
	c := checker{store: s, view: s.View(), report: report, logs: map[LogID]*checkedLog{}}
	defer c.view.Release()
	err := eachIn(c.view.snap, nil, nil, func(key, value []byte) (bool, error) {
		if err := c.checkKey(key, value); err != nil {
			report(fmt.Errorf("key %x: %w", key[:min(len(key), 64)], err))
		}
		return true, context.Cause(ctx)
	})
	if err != nil {
		return err
	}
	for id, l := range c.logs {
		if err := c.checkChanges(id, l); err != nil {
			report(fmt.Errorf("the change log of table %d: %w", id, err))
		}
	}
	for _, cursor := range s.Cursors() {
		if l := c.logs[cursor.Log]; l == nil || cursor.At.Position <= l.Since || cursor.At.Position > c.view.position+1 {
			report(fmt.Errorf("cursor %q is at position %d, which the change log of table %d does not cover", cursor.Name, cursor.At.Position, cursor.Log))
		}
	}
	return nil
}

// checker meets the keys in order: a log's coverage, then its commits, then its chunks.
type checker struct {
	store  *Store
	view   *View
	report Report
	logs   map[LogID]*checkedLog
}

type checkedLog struct {
	Coverage
	last    commitRecord
	changes uint64
	// The bytes that the commit records say are in chunks, and those that are.
	chunkBytesDue, chunkBytesFound uint64
}

// systemKeyParts is the length of each kind of key that systemKey builds.
var systemKeyParts = map[byte]int{tagIdentity: 0, tagHead: 0, tagAllocator: 1, tagLog: 1, tagCommit: 2, tagBody: 3, tagRetired: 3}

func (c *checker) checkKey(key, value []byte) error {
	switch {
	case len(key) == 0:
		return errors.New("it is empty")
	case key[0] > tagSpace:
		return c.checkRecord(value)
	case key[0] == tagCursor:
		return nil // opening the store has read it
	}
	if parts, known := systemKeyParts[key[0]]; !known || len(key) != 1+8*parts {
		return errors.New("it is of no known kind")
	}
	if key[0] < tagLog {
		return nil
	}
	id := LogID(keyPart(key, 0))
	switch l := c.logs[id]; {
	case key[0] == tagLog:
		coverage, err := decodeCoverage(value)
		c.logs[id] = &checkedLog{Coverage: coverage}
		return err
	case l == nil:
		return errors.New("it belongs to a change log that is off")
	case key[0] == tagCommit:
		return c.checkCommit(l, key, value)
	case key[0] == tagBody:
		l.chunkBytesFound += uint64(len(value))
	}
	return nil
}

func (c *checker) checkRecord(value []byte) error {
	var rec Record
	if err := rec.decode(value); err != nil {
		return err
	}
	if rec.RowID >= c.store.ids[idRow].next || rec.Writer >= c.store.ids[idTxn].next {
		return errors.New("its record has an id that may be given out again")
	}
	return nil
}

func (c *checker) checkCommit(l *checkedLog, key, value []byte) error {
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
func (c *checker) checkChanges(id LogID, l *checkedLog) error {
	if l.chunkBytesFound != l.chunkBytesDue {
		return fmt.Errorf("its chunks hold %d bytes, not %d", l.chunkBytesFound, l.chunkBytesDue)
	}
	changes, err := c.view.ReadLog(id, After(l.Since))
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
