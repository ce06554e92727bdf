package storage

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/cockroachdb/pebble/v2"
)

// ingestion is a spilled transaction's writes as files that Pebble can take in whole.
//
// The rest of the commit (position, cursors, log records, deleted ranges) is an ordinary batch, which cannot join an
// Ingest. So a copy of that batch goes into the Ingest under one key, and applying the batch deletes the key. A store
// that opens with the key present applies the copy: the Ingest alone decides whether the commit has happened.
type ingestion struct {
	store  *Store
	tables *tableWriter
	rows   []string
	logs   map[LogID]*logFiles
}

// logFiles hold a commit's changes to one log, but for the last chunk.
type logFiles struct {
	chunker
	paths []string
}

// prepareIngestion does the long part of a spilled transaction's commit, outside the committer.
func (t *Txn) prepareIngestion() error {
	if err := cmp.Or(t.spill.err, t.spillBuffer()); err != nil {
		return err
	}
	s := t.store
	t.ingestion = &ingestion{store: s, tables: s.newTableWriter(s.disk.reserve(), s.tempPath), logs: map[LogID]*logFiles{}}
	for _, id := range slices.Sorted(maps.Keys(t.spill.spaces)) {
		if err := t.ingestion.writeSpace(t, id); err != nil {
			return err
		}
	}
	view := s.View()
	defer view.Release()
	return t.ingestion.writeLogs(t, func(log LogID) bool {
		_, err := view.Coverage(log)
		return err == nil
	})
}

func (in *ingestion) writeSpace(t *Txn, id SpaceID) error {
	space := t.spill.spaces[id]
	if space.built == nil {
		built, err := t.buildPlan(id).build(context.Background(), space.sections)
		if err != nil {
			return err
		}
		space.built = built.tables
	}
	for _, tables := range space.built {
		in.rows = append(in.rows, tables.paths...)
	}
	return nil
}

// writeLogs writes the changes to those logs that may be on, unless it already has.
func (in *ingestion) writeLogs(t *Txn, mayBeOn func(LogID) bool) error {
	for log, sections := range t.spill.logs {
		if in.logs[log] != nil || t.spill.changes(log) == 0 || !mayBeOn(log) {
			continue
		}
		files := &logFiles{}
		var err error
		flush := func(first uint64, chunk []byte) { err = in.tables.set(bodyKey(log, t.id, first), chunk) }
		for _, s := range sections {
			if err := s.eachChange(func(change []byte, statement uint32) error {
				files.add(change, statement, flush)
				return err
			}); err != nil {
				return err
			}
		}
		if files.paths, err = in.tables.cut(); err != nil {
			return err
		}
		in.logs[log] = files
	}
	return nil
}

// stageIngestion adds to the batch what a spilled transaction's files leave out.
func (c *committer) stageIngestion(t *Txn) {
	for _, m := range t.spill.moves {
		c.store.notes.addMove(m.space, m.rowID, m.key, c.position)
	}
	c.ingestion = t.ingestion
	for log, files := range c.ingestion.logs {
		if l := c.logs[log]; l != nil {
			l.chunker = files.chunker
			c.endCommit(l, t.id)
		} else {
			delete(c.ingestion.logs, log)
		}
	}
}

// ingest makes the commit durable. The batch must follow it before anything is published.
func (in *ingestion) ingest(b *batch) error {
	b.delete(systemKey(tagRedo))
	in.tables.floor = 0 // it is too late to refuse
	if err := cmp.Or(b.err, in.tables.set(systemKey(tagRedo), b.Repr())); err != nil {
		return err
	}
	paths, err := in.tables.cut()
	if err != nil {
		return err
	}
	paths = append(paths, in.rows...)
	for _, files := range in.logs {
		paths = append(paths, files.paths...)
	}
	// The files hold ids and counter values whose reservations may be unsynced, and an Ingest bypasses the WAL.
	if err := in.store.db.LogData(nil, pebble.Sync); err != nil {
		return err
	}
	return in.store.db.Ingest(context.Background(), paths)
}

// redoIngestion finishes the commit, if any, that a crash stopped between its Ingest and its batch.
func redoIngestion(db *pebble.DB) error {
	repr, found, err := getCopy(db, systemKey(tagRedo))
	if !found {
		return err
	}
	b := db.NewBatch()
	if err = b.SetRepr(repr); err == nil {
		err = b.Commit(pebble.Sync)
	}
	return errors.Join(err, b.Close())
}
