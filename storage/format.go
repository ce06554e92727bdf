package storage

import (
	"cmp"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"slices"

	"github.com/cockroachdb/pebble/v2"
)

// formatVersion rises when a release writes what earlier ones would misread.
const formatVersion = 1

// The first byte of each Pebble key says what it holds.
const (
	tagIdentity  = 0x01
	tagHead      = 0x02 // the last commit's position and time
	tagAllocator = 0x03
	tagCursor    = 0x04
	tagLog       = 0x05 // what a log covers
	tagCommit    = 0x06 // (log, position)
	tagBody      = 0x07 // (log, transaction id, ordinal)
	tagRetired   = 0x08 // (log, position, space)
	tagRedo      = 0x09 // the batch that completes an Ingest
	tagSpace     = 0x10 // plus the length of the space id that follows
)

// systemKey builds a key of fixed-width parts, which sorts as they do.
func systemKey(tag byte, parts ...uint64) []byte {
	key := append(make([]byte, 0, 1+8*len(parts)), tag)
	for _, part := range parts {
		key = binary.BigEndian.AppendUint64(key, part)
	}
	return key
}

// keyPart returns the i-th part of a systemKey.
func keyPart(key []byte, i int) uint64 { return binary.BigEndian.Uint64(key[1+8*i:]) }

func spacePrefixLen(space SpaceID) int { return 1 + (bits.Len64(uint64(space))+7)/8 }

// spaceKey appends the Pebble key under which a space holds key.
func spaceKey(dst []byte, space SpaceID, key []byte) []byte {
	n := spacePrefixLen(space) - 1
	dst = append(dst, tagSpace+byte(n))
	for shift := 8 * (n - 1); shift >= 0; shift -= 8 {
		dst = append(dst, byte(space>>shift))
	}
	return append(dst, key...)
}

func appendUvarints(dst []byte, values ...uint64) []byte {
	for _, v := range values {
		dst = binary.AppendUvarint(dst, v)
	}
	return dst
}

func appendBytes(dst, b []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(b))), b...)
}

// decoder reads uvarints and length-prefixed strings. After a failure it yields zeros, so err is checked once.
type decoder struct {
	rest []byte
	err  error
}

func (d *decoder) uvarint() uint64 {
	v, n := binary.Uvarint(d.rest)
	if n <= 0 {
		d.rest, d.err = nil, ErrCorrupt
		return 0
	}
	d.rest = d.rest[n:]
	return v
}

func (d *decoder) bytes() []byte {
	n := d.uvarint()
	if n > uint64(len(d.rest)) {
		d.rest, d.err = nil, ErrCorrupt
		return nil
	}
	b := d.rest[:n:n]
	d.rest = d.rest[n:]
	return b
}

// getCopy returns a copy of the value under a Pebble key.
func getCopy(r pebble.Reader, key []byte) ([]byte, bool, error) {
	value, closer, err := r.Get(key)
	if errors.Is(err, pebble.ErrNotFound) {
		return nil, false, nil
	}
	if err != nil {
		return nil, false, classify(err)
	}
	value = slices.Clone(value)
	return value, true, closer.Close()
}

// eachIn calls fn for each Pebble key in [lower, upper) until it returns false or an error.
func eachIn(r pebble.Reader, lower, upper []byte, fn func(key, value []byte) (bool, error)) error {
	it, err := r.NewIter(&pebble.IterOptions{LowerBound: lower, UpperBound: upper})
	if err != nil {
		return err
	}
	for more := it.First(); more; more = it.NextPrefix() {
		var value []byte
		if value, err = it.ValueAndErr(); err == nil {
			more, err = fn(it.Key(), value)
		}
		if !more || err != nil {
			break
		}
	}
	return cmp.Or(err, classify(it.Close()))
}

// Epoch tells one store's history from another's.
type Epoch [16]byte

// loadIdentity checks the format version and returns the epoch. It writes both into an empty store.
func loadIdentity(db *pebble.DB) (epoch Epoch, err error) {
	value, found, err := getCopy(db, systemKey(tagIdentity))
	if err != nil {
		return epoch, err
	}
	if !found {
		return createIdentity(db)
	}
	d := decoder{rest: value}
	if version := d.uvarint(); version > formatVersion {
		return epoch, fmt.Errorf("it has format %d and this release reads up to %d: run a newer release", version, formatVersion)
	}
	copy(epoch[:], d.bytes())
	return epoch, d.err
}

func createIdentity(db *pebble.DB) (epoch Epoch, err error) {
	err = eachIn(db, nil, nil, func(_, _ []byte) (bool, error) {
		return false, errors.New("it holds another program's data: choose an empty folder")
	})
	if err != nil {
		return epoch, err
	}
	epoch = newEpoch()
	return epoch, db.Set(systemKey(tagIdentity), encodeIdentity(epoch), pebble.Sync)
}

func newEpoch() (epoch Epoch) {
	_, _ = rand.Read(epoch[:]) // never fails
	return epoch
}

func encodeIdentity(epoch Epoch) []byte {
	return appendBytes(appendUvarints(nil, formatVersion), epoch[:])
}
