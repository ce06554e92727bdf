package storage

import (
	"bytes"
	"slices"
)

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

// setWriter fills in who wrote the record, which only rows and their index entries tell.
func (r *Record) setWriter(txnID uint64) {
	if r.Writer = 0; r.RowID != 0 {
		r.Writer = txnID
	}
}

func (r *Record) encode(dst []byte) []byte {
	return append(appendUvarints(dst, r.RowID, r.Writer), r.Value...)
}

func (r *Record) decode(stored []byte) error {
	d := decoder{rest: stored}
	r.RowID, r.Writer = d.uvarint(), d.uvarint()
	r.Value = d.rest
	return d.err
}

// Direction is the order of a scan.
type Direction uint8

// The two directions.
const (
	Forward Direction = iota
	Reverse
)

// compare orders two keys as a scan in this direction meets them.
func (d Direction) compare(a, b []byte) int {
	if d == Reverse {
		a, b = b, a
	}
	return bytes.Compare(a, b)
}

// Span is the keys from Start up to but not including End. A nil End is the end of the space, so the zero Span is
// the whole of it. Scans copy the span that they are given.
type Span struct{ Start, End []byte }

// PrefixSpan returns the span of the keys that start with prefix.
func PrefixSpan(prefix []byte) Span { return Span{prefix, PrefixEnd(prefix)} }

// PrefixEnd returns the first key after all that start with prefix, or nil if there is none.
func PrefixEnd(prefix []byte) []byte {
	for i := len(prefix) - 1; i >= 0; i-- {
		if prefix[i] != 0xff {
			end := slices.Clone(prefix[:i+1])
			end[i]++
			return end
		}
	}
	return nil
}

// KeyAfter returns the first key after key: the Start with which to resume a scan.
func KeyAfter(key []byte) []byte { return append(slices.Clip(key), 0) }

// Contains reports whether key is in the span.
func (s Span) Contains(key []byte) bool {
	return bytes.Compare(key, s.Start) >= 0 && (s.End == nil || bytes.Compare(key, s.End) < 0)
}

// Empty reports whether no key can be in the span.
func (s Span) Empty() bool { return s.End != nil && bytes.Compare(s.Start, s.End) >= 0 }

func (s Span) clone() Span { return Span{slices.Clone(s.Start), slices.Clone(s.End)} }

// failedIterator is a scan that could not start.
type failedIterator struct{ err error }

func (failedIterator) Next() bool      { return false }
func (failedIterator) Record() *Record { return nil }
func (failedIterator) Reset(Span)      {}
func (f failedIterator) Err() error    { return f.err }
func (failedIterator) Close()          {}
