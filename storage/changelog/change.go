// Package changelog keeps each table's changes in commit order, and the cursors of those who follow them.
//
// A log is on while the store's State tracks it or it has a cursor. A small commit's changes lie under its position. A
// large one's lie in chunks under its transaction's id, so that they can be written before the position is known. The
// [Writer] belongs to the committer, and adds to the very batch that holds the rows. Everyone else reads a [Snapshot].
package changelog

import (
	"cmp"
	"encoding/binary"
	"time"

	"github.com/freshetdb/freshet/storage/format"
	"github.com/freshetdb/freshet/storage/kv"
)

// Op is the kind of a change. The values are part of the stored format.
type Op uint8

// The kinds of change.
const (
	OpInsert Op = iota + 1
	OpUpdate
	OpDelete
	OpTruncate
)

// Offset is a place in one log: just before the change that has this position and ordinal, if there is one.
type Offset struct {
	Position kv.Position
	// Ordinal counts the changes of one commit to one log from zero.
	Ordinal uint64
}

// After returns the offset that follows all the changes of a commit.
func After(p kv.Position) Offset { return Offset{Position: p + 1} }

// Compare orders offsets.
func (o Offset) Compare(other Offset) int {
	return cmp.Or(cmp.Compare(o.Position, other.Position), cmp.Compare(o.Ordinal, other.Ordinal))
}

// Change is one entry of a log.
type Change struct {
	Offset
	// Time is the commit's, in microseconds. It never goes back.
	Time  time.Time
	TxnID uint64
	// Statement rises with the transaction's statements, so it also orders its changes across logs.
	Statement uint32
	// EndsStatement and EndsCommit mark the last change that the statement and the commit made to this log.
	EndsStatement, EndsCommit bool

	Op Op
	// Space and Schema are those of the Table that the change was made to. After OpTruncate, Space still holds the
	// rows that went, for any view to scan until the log is trimmed past this change.
	Space  kv.SpaceID
	Schema uint64
	RowID  uint64
	// Key is the row's key after the change, or the one that it was deleted from. OldKey is set if an update changed
	// it.
	Key, OldKey []byte
	// Before is nil for an insert, and After for a delete.
	Before, After []byte
	// Rows is how many rows OpTruncate removed.
	Rows uint64
}

// Next returns the offset from which to go on once the change has been handled.
func (c *Change) Next() Offset {
	if c.EndsCommit {
		return After(c.Position)
	}
	return Offset{c.Position, c.Ordinal + 1}
}

const (
	opMask            = 0x0f
	flagEndsStatement = 0x10
)

// AppendChange appends what a log keeps of a change. It leaves the mark of a statement's end for a Chunker to set.
func AppendChange(dst []byte, c *Change) []byte {
	dst = format.AppendUvarints(dst, uint64(c.Op), uint64(c.Statement), uint64(c.Space), c.Schema, c.RowID)
	for _, field := range [...][]byte{c.Key, c.OldKey, c.Before, c.After} {
		dst = format.AppendBytes(dst, field)
	}
	return dst
}

// decode is the inner loop of every consumer, so it keeps its place in a register.
func (c *Change) decode(d *format.Decoder) {
	var numbers [5]uint64
	rest := d.Rest
	for i := range numbers {
		numbers[i], rest = cutUvarint(rest)
		if rest == nil {
			d.Rest, d.Err = nil, kv.ErrCorrupt
			return
		}
	}
	for _, field := range [...]*[]byte{&c.Key, &c.OldKey, &c.Before, &c.After} {
		var size uint64
		size, rest = cutUvarint(rest)
		if rest == nil || size > uint64(len(rest)) {
			d.Rest, d.Err = nil, kv.ErrCorrupt
			return
		}
		*field, rest = rest[:size:size], rest[size:]
	}
	d.Rest = rest
	c.Op, c.EndsStatement = Op(numbers[0]&opMask), numbers[0]&flagEndsStatement != 0
	c.Statement, c.Space = uint32(numbers[1]), kv.SpaceID(numbers[2])
	c.Schema, c.RowID, c.Rows = numbers[3], numbers[4], 0
	if len(c.OldKey) == 0 {
		c.OldKey = nil
	}
	switch c.Op {
	case OpInsert:
		c.Before = nil
	case OpDelete:
		c.After = nil
	case OpTruncate:
		c.Rows, _ = binary.Uvarint(c.After)
		c.Key, c.Before, c.After = nil, nil, nil
	}
}

// cutUvarint returns a nil rest if src does not start with a number.
func cutUvarint(src []byte) (v uint64, rest []byte) {
	if len(src) > 0 && src[0] < 0x80 {
		return uint64(src[0]), src[1:]
	}
	for i, b := range src {
		v |= uint64(b&0x7f) << (7 * uint(i))
		if b < 0x80 {
			return v, src[i+1:]
		}
	}
	return 0, nil
}
