// Package inverted is the index that finds rows by the *terms* in their values: an array's elements, a document's
// words. It knows only bytes; package opclass says what a type's terms are.
//
// The index has two layers, and each row is in one of them. A build *packs* the rows that the table has: it numbers
// them, a *segment* at a time, and stores each term's numbers as one record, which a search combines as bitmaps.
// Segments never change. A later write is *loose*: one entry for each term and row, so that writers share no key and
// need no lock. A packed row that changes is marked *void*, and lives on loose. So what is dead is never more than
// what the build wrote, and nothing needs a vacuum.
package inverted

import (
	"encoding/binary"
	"fmt"

	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage/kv"
)

// The first byte of each key. docs/storage-format.md describes the records.
const (
	headTag = iota
	segmentTag
	voidTag
	looseTag
)

// The parts of a segment.
const (
	directoryTag = iota
	postingsTag
)

// The forms of a term's postings.
const (
	gapsForm = iota
	bitmapForm
)

const (
	// segmentRows keeps a segment's bitmap at 32 KiB.
	segmentRows = 1 << 18
	// directoryRows is how many rows' keys one record has.
	directoryRows = 32
)

var (
	headKey     = []byte{headTag}
	voidPrefix  = []byte{voidTag}
	loosePrefix = []byte{looseTag}

	errMalformed = fmt.Errorf("%w: a record of an inverted index is malformed", kv.ErrCorrupt)
)

func segmentKey(dst []byte, segment int, part byte) []byte {
	return append(binary.BigEndian.AppendUint32(append(dst, segmentTag), uint32(segment)), part)
}

func directoryKey(dst []byte, segment, block int) []byte {
	return binary.BigEndian.AppendUint16(segmentKey(dst, segment, directoryTag), uint16(block))
}

func postingsKey(dst []byte, segment int, term string) []byte {
	return append(segmentKey(dst, segment, postingsTag), term...)
}

// VoidKey appends the key of the entry that cancels what is packed of a row.
func VoidKey(dst, rowKey []byte) []byte { return append(append(dst, voidTag), rowKey...) }

// LooseKey appends the key of the entry that says that a row has a term.
func LooseKey(dst []byte, term string, rowKey []byte) []byte {
	return append(types.AppendTextKey(append(dst, looseTag), term), rowKey...)
}

// segmentSizes gives the number of rows in each segment.
func segmentSizes(r kv.Reader, space kv.SpaceID) (sizes []int, err error) {
	head, _, err := r.Get(space, headKey)
	for rest := head.Value; len(rest) > 0; {
		size, n := binary.Uvarint(rest)
		if n <= 0 || size > segmentRows {
			return nil, errMalformed
		}
		sizes, rest = append(sizes, int(size)), rest[n:]
	}
	return sizes, err
}
