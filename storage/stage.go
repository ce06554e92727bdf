package storage

import (
	"fmt"
	"maps"
	"runtime/debug"
	"time"
)

// stage adds a transaction to the group. Whatever can refuse it comes first, so that a refusal leaves no trace.
func (c *committer) stage(t *Txn) (Position, error) {
	if err := c.admit(t); err != nil {
		return 0, err
	}
	if len(t.reads) > 0 && t.Wrote() {
		if err := c.history.validate(t.reads, t.current.view.position); err != nil {
			return 0, err
		}
	}
	edits, err := c.editCursors(t)
	if err != nil {
		return 0, err
	}
	next, err := c.derive(t)
	if err != nil {
		return 0, err
	}
	if t.ingestion != nil {
		// A log that has come on since the files were written holds up other commits while it catches up.
		if err := t.ingestion.writeLogs(t, func(log LogID) bool { return c.mayBeOn(log, edits, next) }); err != nil {
			return 0, err
		}
	}
	c.accept(t, edits, next)
	return c.position, nil
}

// mayBeOn reports whether a log is on, or a commit is about to turn it on.
func (c *committer) mayBeOn(log LogID, edits cursorEdits, next *derivation) bool {
	for _, edit := range edits {
		if edit != nil && edit.Log == log {
			return true
		}
	}
	if next != nil {
		if _, tracked := next.tracked[log]; tracked {
			return true
		}
	}
	return c.logs[log] != nil
}

// accept gives a transaction its position, and adds all that it does to the batch.
func (c *committer) accept(t *Txn, edits cursorEdits, next *derivation) {
	c.position++
	c.micros = max(c.micros, c.store.opts.Now().UnixMicro())
	c.record(newFootprint(t, c.position))
	c.stageCursors(edits)
	if next != nil {
		c.state, c.woken[StateChanges] = next.state, struct{}{}
		c.trackLogs(next.tracked)
	}
	if len(edits) > 0 || next != nil {
		c.turnOffIdleLogs()
	}
	if t.ingestion != nil {
		c.stageIngestion(t)
	} else if t.buf != nil {
		c.stageWrites(t)
		c.stageChanges(t)
	}
	for _, e := range t.effects {
		if e.retire != 0 {
			c.retire(e.retire, e.log)
		}
		if e.rebuilt != 0 {
			c.store.notes.addRebuilt(e.rebuilt, c.position)
		}
	}
}

// stageWrites adds the last write of each key, in key order, which is the order that Pebble takes fastest.
func (c *committer) stageWrites(t *Txn) {
	b, buf := &c.batch, t.buf
	for id, sb := range buf.spaces {
		for s := sb.head[0]; s != 0; s = buf.after(sb, s, allWrites) {
			w := buf.at(s)
			b.key = spaceKey(b.key[:0], id, w.key())
			switch {
			case !w.deleted:
				rec := w.record(t.id)
				b.value = rec.encode(b.value[:0])
				b.set(b.key, b.value)
				c.records.write(b.key, b.value, c.position)
			case !sb.private:
				b.delete(b.key)
				c.records.write(b.key, nil, c.position)
			}
		}
	}
}

// derivation is a new state with the logs that it tracks.
type derivation struct {
	state   State
	tracked map[LogID]time.Duration
}

// derive runs the transaction's Derive functions, if it has any. They are the caller's code, so a panic in one fails
// that commit alone.
func (c *committer) derive(t *Txn) (next *derivation, err error) {
	defer func() {
		if p := recover(); p != nil {
			c.store.opts.Logger.Error().Bytes("stack", debug.Stack()).Msgf("panic during a commit: %v", p)
			next, err = nil, fmt.Errorf("panic during a commit: %v", p)
		}
	}()
	for _, e := range t.effects {
		if e.derive == nil {
			continue
		}
		if next == nil {
			next = &derivation{state: c.state}
		}
		if next.state, err = e.derive(next.state); err != nil {
			return nil, err
		}
	}
	if next != nil && next.state != nil {
		next.tracked = maps.Collect(next.state.Tracked())
	}
	return next, nil
}

// cursor returns a cursor as the given edits, and then the group's, leave it.
func (c *committer) cursor(name string, edits cursorEdits) (Cursor, bool) {
	edit, edited := edits[name]
	if !edited {
		edit, edited = c.cursors[name]
	}
	switch {
	case !edited:
		return c.store.Cursor(name)
	case edit == nil:
		return Cursor{}, false
	}
	return *edit, true
}

func (c *committer) editCursors(t *Txn) (edits cursorEdits, err error) {
	for _, e := range t.effects {
		op := e.cursor
		if op == nil {
			continue
		}
		if edits == nil {
			edits = cursorEdits{}
		}
		old, found := c.cursor(op.Name, edits)
		edits[op.Name] = &op.Cursor
		switch op.kind {
		case cursorCreate:
			if op.At.Position, err = c.position+1, checkPayload(op.Payload); found {
				err = ErrCursorExists
			}
		case cursorMove:
			op.Log, err = old.Log, checkMove(old, found, op.At, op.Payload)
		case cursorDrop:
			edits[op.Name] = nil
		}
		if err != nil {
			return nil, err
		}
	}
	return edits, nil
}

func (c *committer) stageCursors(edits cursorEdits) {
	for name, edit := range edits {
		if old, found := c.cursor(name, nil); found {
			c.logs[old.Log].cursors--
		}
		if c.cursors[name] = edit; edit == nil {
			c.batch.delete(cursorKey(name))
		} else {
			c.batch.set(cursorKey(name), edit.encode())
			c.turnOn(edit.Log).cursors++
		}
	}
}
