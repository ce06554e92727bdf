package commit

import (
	"slices"
	"time"

	"github.com/cockroachdb/pebble/v2"
)

// runGroup writes the acknowledged cursors, first if there is one, and whatever else is waiting.
func (c *Committer) runGroup(first *request) {
	c.batch.Pebble = c.env.Folder.DB.NewBatchWithSize(first.sizeHint())
	if now := time.Now(); first == nil || now.Sub(c.acksSaved) >= ackSpacing {
		c.logs.SaveAcks()
		c.acksSaved = now
	}
	for r := first; r != nil; r = c.nextInGroup() {
		c.group = append(c.group, r)
		c.serve(r)
	}
	if c.stateChanged {
		c.logs.SaveAcks() // the new State may refer to where a cursor stands
		c.stateChanged = false
	}
	c.apply()
	if slices.ContainsFunc(c.group, (*request).writes) {
		c.rowsSynced = time.Now()
	}
	for i, r := range c.group {
		r.done <- struct{}{}
		c.group[i] = nil
	}
	c.group = c.group[:0]
	c.logs.WakeWatchers()
}

func (c *Committer) serve(r *request) {
	if r.isTrim {
		r.err = c.trim()
		return
	}
	r.err = c.stage(&r.Txn)
	if r.err == nil {
		r.position = c.head.Position
	}
}

func (c *Committer) trim() error {
	more, err := c.logs.Trim(c.env.Folder.DB, c.published, c.env.Now())
	if more {
		c.trimDue.Reset(trimPause)
	} else {
		c.trimDue.Reset(c.env.TrimEvery)
	}
	if err != nil {
		c.env.Folder.Logger.Error().Err(err).Msg("cannot trim the change log")
	}
	return err
}

// sizeHint spares a large batch from being copied as it grows.
func (r *request) sizeHint() int {
	if r == nil {
		return 0
	}
	return int(r.Writes.BatchBytes())
}

func (r *request) writes() bool { return r.Writes != nil }

func (c *Committer) nextInGroup() *request {
	if len(c.group) >= maxGroupCommits || c.batch.Pebble.Len() >= maxGroupBytes || c.files != nil {
		return nil
	}
	var r *request
	select {
	case r = <-c.queue:
	default:
		r = c.awaitWriter()
	}
	if r != nil && r.Writes.Files() != nil {
		c.postponed = r
		return nil
	}
	return r
}

// awaitWriter lets a group that only moves cursors share the sync of a writer who is about to commit, and who would
// otherwise wait for two syncs while holding its locks.
func (c *Committer) awaitWriter() *request {
	left := rideWindow - time.Since(c.rowsSynced)
	if left <= 0 || c.env.Writers() == 0 || slices.ContainsFunc(c.group, (*request).writes) {
		return nil
	}
	c.rideEnds.Reset(left)
	defer c.rideEnds.Stop()
	select {
	case r := <-c.queue:
		return r
	case <-c.rideEnds.C:
		return nil
	}
}

// apply makes the group durable, and then visible.
func (c *Committer) apply() {
	b, options := &c.batch, pebble.NoSync
	if len(c.group) > 0 {
		options = pebble.Sync
		c.head.Save(b)
	}
	if !c.hasWritten && !b.Pebble.Empty() {
		c.env.FirstWrite(b)
		c.hasWritten = true
	}
	if c.files != nil || b.DeletesSpace {
		c.env.Records.Sweep(c.head.Position)
	}
	if c.files != nil {
		b.Err = c.ingest()
		c.files = nil
	}
	if err := b.Commit(options); err != nil {
		// The committer's own state now differs from the disk's. Only a restart can make them agree.
		c.env.Folder.Fatalf("cannot write a commit: %v", err)
	}
	if cap(b.Value) > maxGroupBytes {
		b.Value = nil
	}
	if len(c.group) > 0 {
		c.publish()
	}
	c.env.Deleted(b.Deleted)
	b.Deleted, b.DeletesSpace = nil, false
}

// AwaitPublication returns once the commits whose cursors have appeared are published.
func (c *Committer) AwaitPublication() {
	c.publishing.Lock()
	defer c.publishing.Unlock()
}

func (c *Committer) publish() {
	c.publishing.Lock()
	defer c.publishing.Unlock()
	snap := c.env.Folder.DB.NewSnapshot()
	oldest := c.env.Publish(Version{Pebble: snap, Head: c.head, State: c.state, Logs: c.logs.Publish(snap)})
	c.published = c.head.Position
	c.history.prune(oldest)
	c.Notes.prune(oldest, c.head.Position)
}
