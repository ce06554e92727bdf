package kv

import "slices"

// Reader is a consistent, read-only state of the store.
type Reader interface {
	// Get returns the record under key. The caller may keep its Value; its Key is the one passed in.
	Get(space SpaceID, key []byte) (rec Record, found bool, err error)
	// Scan returns an iterator over a span. It goes on seeing what the reader saw when it was opened.
	Scan(space SpaceID, span Span, dir Direction) Iterator
}

// Iterator yields the records of a span in order. It must be closed, before its reader or transaction ends.
type Iterator interface {
	// Next moves to the next record, the first one at first. After false, check Err.
	Next() bool
	// Record returns the present record, which is valid until the next call of Next, Reset or Close.
	Record() *Record
	// Reset starts over on another span of the same space, more cheaply than a new Scan.
	Reset(span Span)
	Err() error
	Close()
}

// Record is a key with its value.
type Record struct {
	Key, Value []byte
	// RowID identifies a row for life, whatever happens to its key. Put leaves it zero.
	RowID uint64
	// Writer is the id of the transaction that wrote this version of a row.
	Writer uint64
}

// Clone returns a copy that shares no memory with r.
func (r *Record) Clone() Record {
	both := slices.Concat(r.Key, r.Value)
	return Record{Key: both[:len(r.Key):len(r.Key)], Value: both[len(r.Key):], RowID: r.RowID, Writer: r.Writer}
}

// SetWriter fills in who wrote the record, which only rows and their index entries tell.
func (r *Record) SetWriter(txnID uint64) {
	r.Writer = 0
	if r.RowID != 0 {
		r.Writer = txnID
	}
}

// EmptyScan returns an iterator over nothing. With an error, it is a scan that could not start.
func EmptyScan(err error) Iterator { return emptyIterator{err} }

type emptyIterator struct{ err error }

func (emptyIterator) Next() bool      { return false }
func (emptyIterator) Record() *Record { return nil }
func (emptyIterator) Reset(Span)      {}
func (e emptyIterator) Err() error    { return e.err }
func (emptyIterator) Close()          {}
