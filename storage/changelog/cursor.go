package changelog

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/cockroachdb/pebble/v2"

	"github.com/freshetdb/freshet/storage/format"
	"github.com/freshetdb/freshet/storage/kv"
)

// The ways in which a change to a cursor fails.
var (
	ErrCursorExists = errors.New("the cursor already exists")
	ErrNoCursor     = errors.New("the cursor does not exist")
	// ErrCursorPassed means that a cursor is already beyond where a transaction meant to move it.
	ErrCursorPassed = errors.New("the cursor has moved on")
)

// maxCursorPayload bounds what a consumer may keep with its cursor.
const maxCursorPayload = 64 << 10

// Cursor is a consumer's durable place in a log. While it exists the log is on, and keeps everything from At on. It
// never moves back.
type Cursor struct {
	Name string
	Log  kv.LogID
	// At is where the next change to handle is.
	At Offset
	// Payload is the consumer's own. It must not be modified.
	Payload []byte
}

func cursorKey(name string) []byte { return append([]byte{format.TagCursor}, name...) }

func (c Cursor) encode() []byte {
	place := format.AppendUvarints(nil, uint64(c.Log), uint64(c.At.Position), c.At.Ordinal)
	return format.AppendBytes(place, c.Payload)
}

// CursorOpKind is what a commit does to a cursor.
type CursorOpKind uint8

// The kinds of CursorOp.
const (
	CursorCreate CursorOpKind = iota
	CursorMove
	CursorDrop
)

// CursorOp is one such action. The position of a new cursor, and the log of one that moves, are filled in for it.
type CursorOp struct {
	Kind CursorOpKind
	Cursor
}

// Cursors holds the cursors as committed or acknowledged.
type Cursors struct {
	mu      sync.Mutex
	byName  map[string]Cursor
	unsaved map[string]struct{}
}

// Ack moves a cursor in memory, and reports whether no other was waiting to be saved.
func (ct *Cursors) Ack(name string, to Offset, payload []byte) (first bool, err error) {
	ct.mu.Lock()
	defer ct.mu.Unlock()
	c, found := ct.byName[name]
	if err := checkMove(c, found, to, payload); err != nil {
		return false, err
	}
	c.At, c.Payload = to, slices.Clone(payload)
	ct.byName[name] = c
	first = len(ct.unsaved) == 0
	ct.unsaved[name] = struct{}{}
	return first, nil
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

// Get returns the newest state of a cursor.
func (ct *Cursors) Get(name string) (Cursor, bool) {
	ct.mu.Lock()
	defer ct.mu.Unlock()
	c, found := ct.byName[name]
	return c, found
}

// All returns all cursors, by name.
func (ct *Cursors) All() []Cursor {
	ct.mu.Lock()
	defer ct.mu.Unlock()
	return slices.SortedFunc(maps.Values(ct.byName), func(a, b Cursor) int { return cmp.Compare(a.Name, b.Name) })
}

func (ct *Cursors) load(db *pebble.DB) error {
	ct.byName, ct.unsaved = map[string]Cursor{}, map[string]struct{}{}
	return format.Each(db, []byte{format.TagCursor}, []byte{format.TagCursor + 1},
		func(key, value []byte) (bool, error) {
			d := format.Decoder{Rest: slices.Clone(value)}
			c := Cursor{Name: string(key[1:]), Log: kv.LogID(d.Uvarint())}
			c.At, c.Payload = Offset{kv.Position(d.Uvarint()), d.Uvarint()}, d.Bytes()
			ct.byName[c.Name] = c
			return true, d.Err
		})
}

// saveAcks writes the acknowledged cursors to a batch, except those that it already edits.
func (ct *Cursors) saveAcks(b *format.Batch, edits CursorEdits) {
	ct.mu.Lock()
	defer ct.mu.Unlock()
	for name := range ct.unsaved {
		if _, edited := edits[name]; edited {
			continue
		}
		if c, found := ct.byName[name]; found {
			b.Set(cursorKey(name), c.encode())
		}
		delete(ct.unsaved, name)
	}
}

// CursorEdits are cursors as commits not yet published leave them; nil stands for a dropped one.
type CursorEdits map[string]*Cursor

func (ct *Cursors) publish(edits CursorEdits) {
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
