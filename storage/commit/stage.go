package commit

import (
	"fmt"
	"iter"
	"maps"
	"runtime/debug"
	"slices"
	"time"

	"github.com/freshetdb/freshet/storage/bulk"
	"github.com/freshetdb/freshet/storage/changelog"
	"github.com/freshetdb/freshet/storage/format"
	"github.com/freshetdb/freshet/storage/kv"
	"github.com/freshetdb/freshet/storage/writeset"
)

// State is what the layer above keeps in step with commits: an immutable value that each view carries.
type State interface {
	// Tracked yields the logs that are on whether or not they have a cursor, each with how long it keeps changes.
	Tracked() iter.Seq2[kv.LogID, time.Duration]
}

// Txn is what the committer needs of a transaction.
type Txn struct {
	// Writes may be nil. If not, it has been prepared.
	Writes *writeset.Set
	// Reads, unless nil, must not have been written since the commit at ReadAt.
	Reads   *ReadSet
	ReadAt  kv.Position
	Effects []Effect
	// Parts each get a position before the transaction's own. With any, there are no Effects and nothing has spilled.
	Parts []Part
}

// Part is the writes up to End that no earlier part has, which the logs show as the commit of transaction ID.
type Part struct {
	End bulk.Seq
	ID  uint64
}

// EndOf is the last write that some parts cover.
func EndOf(parts []Part) bulk.Seq {
	if len(parts) == 0 {
		return 0
	}
	return parts[len(parts)-1].End
}

// Effect is something beside its writes that a transaction does when it commits. It has one of these.
type Effect struct {
	// Derive replaces the State. It must be quick and must not wait. Its error refuses the commit.
	Derive func(State) (State, error)
	Cursor *changelog.CursorOp
	// Retire is a space to delete, once the readers of Log are past it.
	Retire kv.SpaceID
	Log    kv.LogID
	// Rebuilt is a space that older views must not read.
	Rebuilt kv.SpaceID
	// OnCommit is for the transaction itself to call.
	OnCommit func(kv.Position)
}

// stage adds a transaction to the group. Whatever can refuse it comes first, so that a refusal leaves no trace.
func (c *Committer) stage(t *Txn) error {
	if err := c.admit(t); err != nil {
		return err
	}
	if t.Reads != nil {
		if err := c.history.validate(t.Reads.spaces, t.ReadAt); err != nil {
			return err
		}
	}
	edits, err := c.editCursors(t)
	if err != nil {
		return err
	}
	next, err := c.derive(t)
	if err != nil {
		return err
	}
	if t.Writes.Files() != nil {
		// A log that has come on since the files were written holds up other commits while it catches up.
		if err := t.Writes.WriteLogs(func(log kv.LogID) bool { return c.mayBeOn(log, edits, next) }); err != nil {
			return err
		}
	}
	c.accept(t, edits, next)
	return nil
}

// admit refuses a commit that changes rows if there is no room for it.
func (c *Committer) admit(t *Txn) error {
	if !t.Writes.ChangesRows() || t.Writes.Files() != nil { // files are already on the disk
		return nil
	}
	const copies = 4 // the rows and their changes, in the WAL and in an sstable
	floor := c.env.Folder.Reserve()
	if slices.ContainsFunc(t.Effects, Effect.movesCursor) {
		floor = c.env.Folder.ConsumerFloor()
	}
	return c.env.Folder.Admit(copies*t.Writes.BatchBytes(), floor)
}

func (e Effect) movesCursor() bool { return e.Cursor != nil && e.Cursor.Kind == changelog.CursorMove }

func (c *Committer) editCursors(t *Txn) (edits changelog.CursorEdits, err error) {
	for _, e := range t.Effects {
		if e.Cursor == nil {
			continue
		}
		if edits == nil {
			edits = changelog.CursorEdits{}
		}
		if err := c.logs.Edit(edits, e.Cursor); err != nil {
			return nil, err
		}
	}
	return edits, nil
}

// derivation is a new state with the logs that it tracks.
type derivation struct {
	state   State
	tracked map[kv.LogID]time.Duration
}

// derive runs the transaction's Derive functions, if it has any. They are the caller's code, so a panic in one fails
// that commit alone.
func (c *Committer) derive(t *Txn) (next *derivation, err error) {
	defer func() {
		if p := recover(); p != nil {
			c.env.Folder.Logger.Error().Bytes("stack", debug.Stack()).Msgf("panic during a commit: %v", p)
			next, err = nil, fmt.Errorf("panic during a commit: %v", p)
		}
	}()
	for _, e := range t.Effects {
		if e.Derive == nil {
			continue
		}
		if next == nil {
			next = &derivation{state: c.state}
		}
		if next.state, err = e.Derive(next.state); err != nil {
			return nil, err
		}
	}
	if next != nil && next.state != nil {
		next.tracked = maps.Collect(next.state.Tracked())
	}
	return next, nil
}

// mayBeOn reports whether a log is on, or a commit is about to turn it on.
func (c *Committer) mayBeOn(log kv.LogID, edits changelog.CursorEdits, next *derivation) bool {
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
	return c.logs.IsOn(log)
}

// accept gives a transaction its position, and adds all that it does to the batch.
func (c *Committer) accept(t *Txn, edits changelog.CursorEdits, next *derivation) {
	c.head.Micros = max(c.head.Micros, c.env.Now().UnixMicro())
	for n, part := range t.Parts {
		c.head.Position++
		c.stageChanges(t.Writes.Between(EndOf(t.Parts[:n]), part.End), part.ID)
		c.logs.EndCommit(part.ID)
	}
	c.head.Position++
	c.record(newFootprint(t, c.head.Position))
	c.logs.StageCursors(edits)
	if next != nil {
		c.state, c.stateChanged = next.state, true
		c.logs.Track(next.tracked)
	}
	if len(edits) > 0 || next != nil {
		c.logs.TurnOffIdle()
	}
	if t.Writes != nil {
		c.stageWrites(t.Writes, EndOf(t.Parts))
	}
	for _, e := range t.Effects {
		if e.Retire != 0 {
			c.env.Retired(e.Retire)
			c.logs.Retire(e.Retire, e.Log)
		}
		if e.Rebuilt != 0 {
			c.Notes.addRebuilt(e.Rebuilt, c.head.Position)
		}
	}
}

func (c *Committer) stageWrites(writes *writeset.Set, logged bulk.Seq) {
	if writes.Files() != nil {
		c.stageFiles(writes)
	} else {
		c.stageRecords(writes)
		c.stageChanges(writes.Between(logged, writes.Count()), writes.Writer())
	}
	c.logs.EndCommit(writes.Writer())
}

// stageRecords adds the last write of each key.
func (c *Committer) stageRecords(writes *writeset.Set) {
	b := &c.batch
	for w := range writes.Final {
		b.Key = format.SpaceKey(b.Key[:0], w.Space().ID, w.Key())
		switch {
		case !w.Deleted:
			rec := w.Record(writes.Writer())
			b.Value = format.AppendRecord(b.Value[:0], &rec)
			b.Set(b.Key, b.Value)
			c.env.Records.Write(b.Key, b.Value, c.head.Position)
		case !w.Space().Private:
			b.Delete(b.Key)
			c.env.Records.Write(b.Key, nil, c.head.Position)
		}
	}
}

// stageChanges adds the changes to the logs that are on, and leaves notes for the rows that have moved.
func (c *Committer) stageChanges(writes iter.Seq[*writeset.Write], txnID uint64) {
	b := &c.batch
	for w := range writes {
		if w.Moves() {
			c.Notes.addMove(w.Address(), w.Destination(), c.head.Position)
		}
		if c.logs.IsOn(w.Log) {
			b.Value = w.AppendChange(b.Value[:0])
			c.logs.Add(w.Log, txnID, b.Value, w.Statement)
		}
	}
}
