package changelog

import (
	"github.com/cockroachdb/pebble/v2"

	"github.com/freshetdb/freshet/storage/format"
	"github.com/freshetdb/freshet/storage/kv"
)

// tally counts changes and the bytes that they take.
type tally struct{ changes, bytes uint64 }

func (t tally) plus(u tally) tally { return tally{t.changes + u.changes, t.bytes + u.bytes} }

// commitRecord is what a log holds under a position. The changes of a small commit are inline. Those of a large one
// are in chunks keyed by its transaction id, which could be written before its position is known.
type commitRecord struct {
	position kv.Position
	txnID    uint64
	micros   int64
	own      tally
	earlier  tally // a running total over the log's records, which makes a backlog the difference of two
	inline   []byte
}

// CommitKey is the Pebble key of a commit's record.
func CommitKey(log kv.LogID, p kv.Position) []byte {
	return format.SystemKey(format.TagCommit, uint64(log), uint64(p))
}

// BodyKey is the Pebble key of the chunk that starts at an ordinal.
func BodyKey(log kv.LogID, txnID, ordinal uint64) []byte {
	return format.SystemKey(format.TagBody, uint64(log), txnID, ordinal)
}

func (r *commitRecord) encode(dst []byte) []byte {
	dst = format.AppendUvarints(dst, r.txnID, uint64(r.micros))
	dst = format.AppendUvarints(dst, r.own.changes, r.own.bytes, r.earlier.changes, r.earlier.bytes)
	return format.AppendBytes(dst, r.inline)
}

func decodeCommitRecord(key, value []byte) (commitRecord, error) {
	d := format.Decoder{Rest: value}
	r := commitRecord{
		position: kv.Position(format.KeyPart(key, 1)),
		txnID:    d.Uvarint(),
		micros:   int64(d.Uvarint()),
		own:      tally{d.Uvarint(), d.Uvarint()},
		earlier:  tally{d.Uvarint(), d.Uvarint()},
		inline:   d.Bytes(),
	}
	return r, d.Err
}

func commitIterator(r pebble.Reader, log kv.LogID, from kv.Position) (*pebble.Iterator, error) {
	return r.NewIter(&pebble.IterOptions{LowerBound: CommitKey(log, from), UpperBound: CommitKey(log+1, 0)})
}

// ChunkBytes is the size at which a commit's changes are cut into chunks.
const ChunkBytes = 32 << 10

// Chunker cuts one commit's changes to one log into chunks.
type Chunker struct {
	written tally
	chunk   []byte
	chunkAt uint64 // the ordinal at which chunk starts
	// Where in chunk the last change starts, and its statement. Only the next one shows whether it ended that.
	lastAt    int
	statement uint32
}

// Add appends an encoded change, after passing the chunk to flush if it is full.
func (k *Chunker) Add(change []byte, statement uint32, flush func(first uint64, chunk []byte)) {
	if k.written.changes > 0 && statement != k.statement {
		k.endStatement()
	}
	if len(k.chunk) >= ChunkBytes {
		flush(k.chunkAt, k.chunk)
		k.chunk, k.chunkAt = k.chunk[:0], k.written.changes
	}
	k.lastAt, k.statement = len(k.chunk), statement
	k.chunk = append(k.chunk, change...)
	k.written = k.written.plus(tally{1, uint64(len(change))})
}

func (k *Chunker) endStatement() { k.chunk[k.lastAt] |= flagEndsStatement }
