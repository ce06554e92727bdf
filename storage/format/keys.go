// Package format lays out the store's keys and values in Pebble, as docs/storage-format.md describes them.
package format

import (
	"encoding/binary"
	"math/bits"

	"github.com/freshetdb/freshet/storage/kv"
)

// Version rises when a release writes what earlier ones would misread.
const Version = 2

// The first byte of each Pebble key says what it holds.
const (
	TagIdentity  = 0x01
	TagHead      = 0x02 // the last commit's position and time
	TagAllocator = 0x03
	TagCursor    = 0x04
	TagLog       = 0x05 // what a log covers
	TagCommit    = 0x06 // (log, position)
	TagBody      = 0x07 // (log, transaction id, ordinal)
	TagRetired   = 0x08 // (log, position, space)
	TagRedo      = 0x09 // the batch that completes an Ingest
	TagEpoch     = 0x0a // (position)
	TagSpace     = 0x10 // plus the length of the space id that follows
)

// SystemKey builds a key of fixed-width parts, which sorts as they do.
func SystemKey(tag byte, parts ...uint64) []byte {
	key := append(make([]byte, 0, 1+8*len(parts)), tag)
	for _, part := range parts {
		key = binary.BigEndian.AppendUint64(key, part)
	}
	return key
}

// KeyPart returns the i-th part of a SystemKey.
func KeyPart(key []byte, i int) uint64 { return binary.BigEndian.Uint64(key[1+8*i:]) }

// SpacePrefixLen is how much SpaceKey puts before a key.
func SpacePrefixLen(space kv.SpaceID) int { return 1 + (bits.Len64(uint64(space))+7)/8 }

// SpaceKey appends the Pebble key under which a space holds key.
func SpaceKey(dst []byte, space kv.SpaceID, key []byte) []byte {
	n := SpacePrefixLen(space) - 1
	dst = append(dst, TagSpace+byte(n))
	for shift := 8 * (n - 1); shift >= 0; shift -= 8 {
		dst = append(dst, byte(space>>shift))
	}
	return append(dst, key...)
}
