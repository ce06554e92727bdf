package storage

import (
	"cmp"
	"encoding/binary"
	"time"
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
	Position Position
	// Ordinal counts the changes of one commit to one log from zero.
	Ordinal uint64
}

// After returns the offset that follows all the changes of a commit.
func After(p Position) Offset { return Offset{Position: p + 1} }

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
	Space  SpaceID
	Schema uint64
	RowID  uint64
	// Key is the row's key after the change, or the one that it was deleted from. OldKey is set if an update changed it.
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

// appendChange leaves flagEndsStatement, in the first byte, for a chunker to set.
func appendChange(dst []byte, w *write) []byte {
	dst = appendUvarints(dst, uint64(w.op), uint64(w.statement), uint64(w.space.id), w.schema, w.rowID)
	return appendBytes(appendBytes(appendBytes(appendBytes(dst, w.key()), w.oldKey()), w.before()), w.value())
}

// decode is the inner loop of every consumer, so it keeps its place in a register.
func (c *Change) decode(d *decoder) {
	var numbers [5]uint64
	rest := d.rest
	for i := range numbers {
		if numbers[i], rest = cutUvarint(rest); rest == nil {
			d.rest, d.err = nil, ErrCorrupt
			return
		}
	}
	for _, field := range [...]*[]byte{&c.Key, &c.OldKey, &c.Before, &c.After} {
		var size uint64
		if size, rest = cutUvarint(rest); rest == nil || size > uint64(len(rest)) {
			d.rest, d.err = nil, ErrCorrupt
			return
		}
		*field, rest = rest[:size:size], rest[size:]
	}
	d.rest = rest
	c.Op, c.EndsStatement = Op(numbers[0]&opMask), numbers[0]&flagEndsStatement != 0
	c.Statement, c.Space, c.Schema, c.RowID, c.Rows = uint32(numbers[1]), SpaceID(numbers[2]), numbers[3], numbers[4], 0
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
		if v |= uint64(b&0x7f) << (7 * uint(i)); b < 0x80 {
			return v, src[i+1:]
		}
	}
	return 0, nil
}

// tally counts changes and the bytes that they take.
type tally struct{ changes, bytes uint64 }

func (t tally) plus(u tally) tally { return tally{t.changes + u.changes, t.bytes + u.bytes} }

// commitRecord is what a log holds under a position. The changes of a small commit are inline. Those of a large one
// are in chunks keyed by its transaction id, which could be written before its position is known.
type commitRecord struct {
	position Position
	txnID    uint64
	micros   int64
	own      tally
	earlier  tally // a running total over the log's records, which makes a backlog the difference of two
	inline   []byte
}

func commitKey(log LogID, p Position) []byte { return systemKey(tagCommit, uint64(log), uint64(p)) }

func bodyKey(log LogID, txnID, ordinal uint64) []byte {
	return systemKey(tagBody, uint64(log), txnID, ordinal)
}

func (r *commitRecord) encode(dst []byte) []byte {
	dst = appendUvarints(dst, r.txnID, uint64(r.micros), r.own.changes, r.own.bytes, r.earlier.changes, r.earlier.bytes)
	return appendBytes(dst, r.inline)
}

func decodeCommitRecord(key, value []byte) (commitRecord, error) {
	d := decoder{rest: value}
	r := commitRecord{
		position: Position(keyPart(key, 1)),
		txnID:    d.uvarint(),
		micros:   int64(d.uvarint()),
		own:      tally{d.uvarint(), d.uvarint()},
		earlier:  tally{d.uvarint(), d.uvarint()},
		inline:   d.bytes(),
	}
	return r, d.err
}
