package commit

import (
	"cmp"
	"context"
	"errors"

	"github.com/cockroachdb/pebble/v2"

	"github.com/freshetdb/freshet/storage/format"
	"github.com/freshetdb/freshet/storage/writeset"
)

// stageFiles adds to the batch what a spilled transaction's files leave out.
func (c *Committer) stageFiles(writes *writeset.Set) {
	if moves := writes.TakeMoves(); moves != nil {
		c.Notes.addSpilled(moves, c.head.Position)
	}
	c.files = writes.Files()
	for log, files := range c.files.Logs {
		if c.logs.IsOn(log) {
			c.logs.Continue(log, files.Chunker)
		} else {
			delete(c.files.Logs, log)
		}
	}
}

// ingest makes a spilled transaction durable. The batch must follow it before anything is published.
//
// That batch has the rest of the commit (position, cursors, log records, deleted ranges), and cannot join an Ingest. So
// a copy of it goes into the Ingest under one key, and applying the batch deletes the key. A store that opens with the
// key present applies the copy: the Ingest alone decides whether the commit has happened.
func (c *Committer) ingest() error {
	b, folder := &c.batch, c.env.Folder
	b.Delete(format.SystemKey(format.TagRedo))
	redo := folder.NewTableWriter(0, folder.TempPath) // it is too late to refuse
	if err := cmp.Or(b.Err, redo.Set(format.SystemKey(format.TagRedo), b.Pebble.Repr())); err != nil {
		return err
	}
	paths, err := redo.Cut()
	if err != nil {
		return err
	}
	paths = append(paths, c.files.Rows...)
	for _, files := range c.files.Logs {
		paths = append(paths, files.Paths...)
	}
	// The files hold ids and counter values whose reservations may be unsynced, and an Ingest bypasses the WAL.
	if err := folder.DB.LogData(nil, pebble.Sync); err != nil {
		return err
	}
	return folder.DB.Ingest(context.Background(), paths)
}

// Recover finishes the commit, if any, that a crash stopped between its Ingest and its batch.
func Recover(db *pebble.DB) error {
	repr, found, err := format.Get(db, format.SystemKey(format.TagRedo))
	if !found {
		return err
	}
	b := db.NewBatch()
	err = b.SetRepr(repr)
	if err == nil {
		err = b.Commit(pebble.Sync)
	}
	return errors.Join(err, b.Close())
}
