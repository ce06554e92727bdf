package storage

import (
	"slices"

	"github.com/freshetdb/freshet/storage/changelog"
	"github.com/freshetdb/freshet/storage/commit"
	"github.com/freshetdb/freshet/storage/format"
	"github.com/freshetdb/freshet/storage/kv"
)

// ReadLog returns a reader of the changes from an offset up to the view's position. It fails with
// changelog.ErrNotCovered unless the log holds them all. The reader must be closed, and keeps the view until then.
func (v *View) ReadLog(log kv.LogID, from changelog.Offset) (*changelog.Reader, error) {
	reader, err := changelog.Read(&v.Snapshot, v, log, from)
	if err == nil {
		v.retain()
	}
	return reader, err
}

// Watch calls wake after each commit that adds to one of the logs, until cancel is called. wake must not block. See
// [changelog.Watchers.Watch].
func (s *Store) Watch(wake func(), logs ...kv.LogID) (cancel func()) {
	return s.committer.Watchers().Watch(wake, logs...)
}

// Trim deletes the changes, and the retired spaces, that no cursor or retention time needs. The store also does this
// by itself every Options.TrimEvery.
func (s *Store) Trim() error { return s.committer.Trim() }

// LogBytes estimates what all change logs take on disk, leaving out their most recent writes.
func (s *Store) LogBytes() (uint64, error) {
	return s.folder.DB.EstimateDiskUsage([]byte{format.TagCommit}, []byte{format.TagBody + 1})
}

// Cursor returns the newest state of a cursor. A commit's cursors appear just before its view does.
func (s *Store) Cursor(name string) (changelog.Cursor, bool) { return s.committer.Cursors().Get(name) }

// AwaitPublication returns once new views show every commit whose cursors have appeared.
func (s *Store) AwaitPublication() { s.committer.AwaitPublication() }

// Cursors returns all cursors, by name.
func (s *Store) Cursors() []changelog.Cursor { return s.committer.Cursors().All() }

// HasCursor reports whether any cursor stands in a log.
func (s *Store) HasCursor(log kv.LogID) bool {
	return slices.ContainsFunc(s.Cursors(), func(c changelog.Cursor) bool { return c.Log == log })
}

// AckCursor moves a cursor at once in memory, and on disk soon after, with other acknowledgements: a crash may set it
// back. To be sure of a move, use a transaction. It fails as MoveCursor's commit does.
func (s *Store) AckCursor(name string, to changelog.Offset, payload []byte) error {
	first, err := s.committer.Cursors().Ack(name, to, payload)
	if first {
		s.committer.SaveAcksSoon()
	}
	return err
}

// Changes counts the changes that the transaction has made to a log so far.
func (t *Txn) Changes(log kv.LogID) uint64 { return t.writes.Changes(log) }

// CreateCursor has the commit create a cursor that starts at this very point: it gets the changes that this
// transaction makes from here on and those of all later commits. If the name is taken, the commit fails with
// ErrCursorExists.
func (t *Txn) CreateCursor(name string, log kv.LogID, payload []byte) {
	at := changelog.Offset{Ordinal: t.Changes(log)}
	t.addCursorOp(changelog.CursorCreate, changelog.Cursor{Name: name, Log: log, At: at, Payload: payload})
}

// MoveCursor has the commit move a cursor and replace its payload, atomically with the transaction's writes. The
// commit fails with ErrNoCursor if it has been dropped, and with ErrCursorPassed if it is already beyond to.
func (t *Txn) MoveCursor(name string, to changelog.Offset, payload []byte) {
	t.addCursorOp(changelog.CursorMove, changelog.Cursor{Name: name, At: to, Payload: payload})
}

// DropCursor has the commit delete a cursor, if it exists.
func (t *Txn) DropCursor(name string) {
	t.addCursorOp(changelog.CursorDrop, changelog.Cursor{Name: name})
}

func (t *Txn) addCursorOp(kind changelog.CursorOpKind, c changelog.Cursor) {
	c.Payload = slices.Clone(c.Payload)
	t.effects = append(t.effects, commit.Effect{Cursor: &changelog.CursorOp{Kind: kind, Cursor: c}})
}

func (s *Store) logIsOn(log kv.LogID) bool {
	_, err := s.views.newest.Load().Coverage(log)
	return err == nil
}
