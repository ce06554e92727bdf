package kv

import (
	"bytes"
	"encoding/binary"
	"slices"
)

// Direction is the order of a scan.
type Direction uint8

// The two directions.
const (
	Forward Direction = iota
	Reverse
)

// Compare orders two keys as a scan in this direction meets them.
func (d Direction) Compare(a, b []byte) int {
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

// Clone returns a copy that shares no memory with s.
func (s Span) Clone() Span { return Span{slices.Clone(s.Start), slices.Clone(s.End)} }

// LeadBytes is the size of a key's lead.
const LeadBytes = 8

// LeadOf is a key's first eight bytes, padded with zeros. Keys with different leads are ordered as those are.
func LeadOf(key []byte) uint64 {
	if len(key) >= LeadBytes {
		return binary.BigEndian.Uint64(key)
	}
	var lead [LeadBytes]byte
	copy(lead[:], key)
	return binary.BigEndian.Uint64(lead[:])
}
