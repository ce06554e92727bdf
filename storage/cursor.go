package storage

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/cockroachdb/pebble/v2"
)

// maxCursorPayload bounds what a consumer may keep with its cursor.
const maxCursorPayload = 64 << 10

// Cursor is a consumer's durable place in a log. While it exists the log is on, and keeps everything from At on. It
// never moves back.
type Cursor struct {
	Name string
	Log  LogID
	// At is where the next change to handle is.
	At Offset
	// Payload is the consumer's own. It must not be modified.
	Payload []byte
}

func cursorKey(name string) []byte { return append([]byte{tagCursor}, name...) }

func (c Cursor) encode() []byte {
	return appendBytes(appendUvarints(nil, uint64(c.Log), uint64(c.At.Position), c.At.Ordinal), c.Payload)
}

type cursorOpKind uint8

const (
	cursorCreate cursorOpKind = iota
	cursorMove
	cursorDrop
)

type cursorOp struct {
	kind cursorOpKind
	Cursor
}

// CreateCursor has the commit create a cursor that starts at this very point: it gets the changes that this
// transaction makes from here on and those of all later commits. If the name is taken, the commit fails with
// ErrCursorExists.
func (t *Txn) CreateCursor(name string, log LogID, payload []byte) {
	t.addCursorOp(cursorCreate, Cursor{Name: name, Log: log, At: Offset{Ordinal: t.Changes(log)}, Payload: payload})
}

// Changes counts the changes that the transaction has made to a log so far.
func (t *Txn) Changes(log LogID) (count uint64) {
	if t.endLoad(); t.spill != nil {
		count = t.spill.changes(log)
	}
	for s := seq(1); t.buf != nil && s <= t.buf.count; s++ {
		if t.buf.at(s).log == log {
			count++
		}
	}
	return count
}

// MoveCursor has the commit move a cursor and replace its payload, atomically with the transaction's writes. The
// commit fails with ErrNoCursor if it has been dropped, and with ErrCursorPassed if it is already beyond to.
func (t *Txn) MoveCursor(name string, to Offset, payload []byte) {
	t.addCursorOp(cursorMove, Cursor{Name: name, At: to, Payload: payload})
}

func (t *Txn) movesCursor() bool {
	return slices.ContainsFunc(t.effects, func(e effect) bool { return e.cursor != nil && e.cursor.kind == cursorMove })
}

// DropCursor has the commit delete a cursor, if it exists.
func (t *Txn) DropCursor(name string) { t.addCursorOp(cursorDrop, Cursor{Name: name}) }

func (t *Txn) addCursorOp(kind cursorOpKind, c Cursor) {
	c.Payload = slices.Clone(c.Payload)
	t.effects = append(t.effects, effect{cursor: &cursorOp{kind, c}})
}

// AckCursor moves a cursor at once in memory, and on disk soon after, with other acknowledgements: a crash may set it
// back. To be sure of a move, use a transaction. It fails as MoveCursor's commit does.
func (s *Store) AckCursor(name string, to Offset, payload []byte) error {
	ct := &s.cursors
	ct.mu.Lock()
	defer ct.mu.Unlock()
	c, found := ct.byName[name]
	if err := checkMove(c, found, to, payload); err != nil {
		return err
	}
	c.At, c.Payload = to, slices.Clone(payload)
	ct.byName[name] = c
	if len(ct.unsaved) == 0 {
		s.committer.saveAcksSoon()
	}
	ct.unsaved[name] = struct{}{}
	return nil
}

func checkMove(c Cursor, found bool, to Offset, payload []byte) error {
	switch {
	case !found:
		return ErrNoCursor
	case to.Compare(c.At) < 0:
		return ErrCursorPassed
	}
	return checkPayload(payload)
}

func checkPayload(payload []byte) error {
	if len(payload) > maxCursorPayload {
		return fmt.Errorf("a cursor's payload of %d bytes exceeds the limit of %d", len(payload), maxCursorPayload)
	}
	return nil
}

// Cursor returns the newest state of a cursor. A commit's cursors appear just before its view does.
func (s *Store) Cursor(name string) (Cursor, bool) {
	s.cursors.mu.Lock()
	defer s.cursors.mu.Unlock()
	c, found := s.cursors.byName[name]
	return c, found
}

// Cursors returns all cursors, by name.
func (s *Store) Cursors() []Cursor {
	s.cursors.mu.Lock()
	defer s.cursors.mu.Unlock()
	return slices.SortedFunc(maps.Values(s.cursors.byName), func(a, b Cursor) int { return strings.Compare(a.Name, b.Name) })
}

// cursorTable holds the cursors as committed or acknowledged.
type cursorTable struct {
	mu      sync.Mutex
	byName  map[string]Cursor
	unsaved map[string]struct{}
}

func (ct *cursorTable) load(db *pebble.DB) error {
	ct.byName, ct.unsaved = map[string]Cursor{}, map[string]struct{}{}
	return eachIn(db, []byte{tagCursor}, []byte{tagCursor + 1}, func(key, value []byte) (bool, error) {
		d := decoder{rest: slices.Clone(value)}
		c := Cursor{string(key[1:]), LogID(d.uvarint()), Offset{Position(d.uvarint()), d.uvarint()}, d.bytes()}
		ct.byName[c.Name] = c
		return true, d.err
	})
}

// saveAcks writes the acknowledged cursors to a batch, except those that it already edits.
func (ct *cursorTable) saveAcks(b *batch, edits cursorEdits) {
	ct.mu.Lock()
	defer ct.mu.Unlock()
	for name := range ct.unsaved {
		if _, edited := edits[name]; edited {
			continue
		}
		if c, found := ct.byName[name]; found {
			b.set(cursorKey(name), c.encode())
		}
		delete(ct.unsaved, name)
	}
}

// cursorEdits are cursors as commits not yet published leave them; nil stands for a dropped one.
type cursorEdits map[string]*Cursor

func (ct *cursorTable) publish(edits cursorEdits) {
	ct.mu.Lock()
	defer ct.mu.Unlock()
	for name, c := range edits {
		switch now, found := ct.byName[name]; {
		case c == nil:
			delete(ct.byName, name)
		case !found || now.Log != c.Log || now.At.Compare(c.At) <= 0: // else it was acknowledged further meanwhile
			ct.byName[name] = *c
		}
	}
}
