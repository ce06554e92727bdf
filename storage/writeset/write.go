package writeset

import (
	"unsafe"

	"github.com/freshetdb/freshet/storage/bulk"
	"github.com/freshetdb/freshet/storage/changelog"
	"github.com/freshetdb/freshet/storage/kv"
	"github.com/freshetdb/freshet/storage/lock"
)

// Overhead is what a buffered write costs beside its data.
const Overhead = int64(unsafe.Sizeof(Write{})) + 8

// Write is one buffered change of one key, and a node of its space's skip list.
type Write struct {
	lead                        uint64 // of its key, which decides most comparisons without a visit to data
	data                        []byte // key, value, before-image and old key, end to end
	keyEnd, valueEnd, beforeEnd uint32
	links                       uint32 // where its skip-list links start in buffer.links
	Statement                   uint32
	schema                      uint64
	rowID                       uint64
	Log                         kv.LogID
	space                       *Space
	height                      uint8        // zero for an event that changes no key
	op                          changelog.Op // zero if the write is not a row's change
	Deleted                     bool
	departs                     bool
}

// Key is the key that is written.
func (w *Write) Key() []byte { return w.data[:w.keyEnd:w.keyEnd] }

func (w *Write) value() []byte { return w.data[w.keyEnd:w.valueEnd:w.valueEnd] }

func (w *Write) before() []byte { return w.data[w.valueEnd:w.beforeEnd] }

func (w *Write) oldKey() []byte { return w.data[w.beforeEnd:] }

// Moves reports whether the write gives a row another key, or sends it to another space.
func (w *Write) Moves() bool { return w.op == changelog.OpUpdate && len(w.oldKey()) > 0 || w.departs }

// Destination is the key that a row Moves to. It is empty if that is in another space.
func (w *Write) Destination() []byte {
	if w.departs {
		return nil
	}
	return w.Key()
}

// Address names the row.
func (w *Write) Address() RowAddress { return RowAddress{w.space.ID, w.rowID} }

// Record is what the write leaves under its key, unless it is a deletion.
func (w *Write) Record(writer uint64) kv.Record {
	rec := kv.Record{Key: w.Key(), Value: w.value(), RowID: w.rowID}
	rec.SetWriter(writer)
	return rec
}

// Space is the space that is written to.
func (w *Write) Space() *Space { return w.space }

// AppendChange appends the write as its log would keep it.
func (w *Write) AppendChange(dst []byte) []byte {
	return changelog.AppendChange(dst, &changelog.Change{
		Op: w.op, Statement: w.Statement, Space: w.space.ID, Schema: w.schema, RowID: w.rowID,
		Key: w.Key(), OldKey: w.oldKey(), Before: w.before(), After: w.value(),
	})
}

// Space is what a transaction has done to one space.
type Space struct {
	ID   kv.SpaceID
	head [maxHeight]bulk.Seq
	tail [maxHeight]bulk.Seq // the last node of each level, which makes ascending keys cheap to add
	// gap is what findBefore last found, if gapKnown. Claiming a key and then writing it needs only one search.
	gap      [maxHeight]bulk.Seq
	gapKnown bool
	// Private is set if the transaction made the space: it has nothing stored, and nobody else can reach it.
	Private bool
	linked  int // the nodes in the skip list
	Claims  KeyClaims
}

// KeyClaims is the state of a transaction's key locks in one space.
type KeyClaims struct {
	Count int
	// All is set once it has the whole space, whose stored keys then cannot change; Last is the greatest of them.
	All  bool
	Last []byte
	// Entered and Escalated are the marks just after it announced itself in the space, and took the whole of it.
	Entered, Escalated lock.Mark
}

// releaseTo forgets what rested on the locks taken after a mark.
func (c *KeyClaims) releaseTo(mark lock.Mark) {
	if mark < c.Entered {
		*c = KeyClaims{}
	} else if mark < c.Escalated {
		c.All, c.Last, c.Escalated = false, nil, 0
	}
}
