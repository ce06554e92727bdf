// Package bulk keeps on disk the writes that outgrow memory, and turns them into sstables.
//
// A [Section] is a sorted run of entries in a scratch [File], and a [List] is one space's sections. No entry replaces
// another, so a reader picks by its horizon and a rollback only lowers a bound. A [Lane] sorts a stream of new records
// into sections, and a [Plan] merges sections into the files that a commit ingests.
package bulk

import (
	"encoding/binary"

	"github.com/freshetdb/freshet/storage/kv"
)

// Seq numbers a transaction's writes from 1, in the order made. Zero is none. A horizon is the last that a reader sees.
type Seq uint32

// AllWrites is the horizon of a reader who sees every write.
const AllWrites = ^Seq(0)

// Entry is one of a transaction's writes, wherever it is kept.
type Entry struct {
	kv.Record
	Seq     Seq
	Deleted bool
}

// Present reports whether there is an entry, and it leaves its key with a value.
func (e *Entry) Present() bool { return e.Seq != 0 && !e.Deleted }

// appendEntryHead starts the form in which a section holds its nth entry. The key and the value follow, each
// with its length.
func appendEntryHead(dst []byte, n Seq, deleted bool, rowID uint64) []byte {
	head := uint64(n) << 1
	if deleted {
		head |= 1
	}
	return binary.AppendUvarint(binary.AppendUvarint(dst, head), rowID)
}

// decode reads the first entry of data, whose numbers count from after, and returns the rest.
func (e *Entry) decode(data []byte, after Seq) []byte {
	head, at := uvarintAt(data, 0)
	e.Seq, e.Deleted = after+Seq(head>>1), head&1 != 0
	e.RowID, at = uvarintAt(data, at)
	size, at := uvarintAt(data, at)
	end := at + int(size)
	e.Key = data[at:end:end]
	size, at = uvarintAt(data, end)
	end = at + int(size)
	e.Value = data[at:end:end]
	return data[end:]
}

// uvarintAt is for bytes that this process wrote, and that have passed their checksum.
func uvarintAt(data []byte, at int) (v uint64, end int) {
	for shift := 0; ; at, shift = at+1, shift+7 {
		v |= uint64(data[at]&0x7f) << (shift & 63)
		if data[at] < 0x80 {
			return v, at + 1
		}
	}
}
