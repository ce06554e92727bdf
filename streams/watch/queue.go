package watch

import (
	"encoding/binary"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/kv"
)

// The keys of a watcher's space begin with one of these.
const (
	// A row of the result is under its shape's number, its digest and its hash, and has its count before it.
	rowTag = 'r'
	// A page of the queue is under the offset at which it ends: the sum of its length and those of all before it.
	pageTag = 'p'
	endsTag = 'e'
)

// pageBytes is where a page is closed.
const pageBytes = 16 << 10

var errMalformed = pgerr.New(pgerr.DataCorrupted, "the stored state of a SUBSCRIBE is malformed")

// ends are the offsets between which the queue has pages.
type ends struct{ trimmed, written uint64 }

func readEnds(reader kv.Reader, space kv.SpaceID) (ends, error) {
	record, found, err := reader.Get(space, []byte{endsTag})
	if !found {
		return ends{}, err
	}
	return ends{binary.BigEndian.Uint64(record.Value), binary.BigEndian.Uint64(record.Value[8:])}, nil
}

func pageKey(end uint64) []byte { return binary.BigEndian.AppendUint64([]byte{pageTag}, end) }

// pagesAfter spans the pages that begin at an offset or later.
func pagesAfter(offset uint64) kv.Span {
	return kv.Span{Start: pageKey(offset + 1), End: []byte{pageTag + 1}}
}

// page is some changes of one round and one shape. It is stored as the shape's number, the position, and then each
// change's weight, length and row.
type page struct {
	shape    byte
	position kv.Position
	changes  []byte
}

func decodePage(stored []byte) (page, error) {
	position, n := binary.Uvarint(stored[min(1, len(stored)):])
	if n <= 0 {
		return page{}, errMalformed
	}
	return page{stored[0], kv.Position(position), stored[1+n:]}, nil
}

// cut takes the first change off a page.
func (p *page) cut() (weight int64, row []byte, _ error) {
	weight, n := binary.Varint(p.changes)
	length, m := binary.Uvarint(p.changes[max(n, 0):])
	if n <= 0 || m <= 0 || length > uint64(len(p.changes)-n-m) {
		return 0, nil, errMalformed
	}
	rest := p.changes[n+m:]
	row, p.changes = rest[:length], rest[length:]
	return weight, row, nil
}

// appender adds one round to the queue.
type appender struct {
	txn   *storage.Txn
	space kv.SpaceID
	ends
	position kv.Position
	open     []byte
}

func (a *appender) add(shape byte, weight int64, row []byte) error {
	if len(a.open) >= pageBytes || len(a.open) > 0 && a.open[0] != shape {
		if err := a.closePage(); err != nil {
			return err
		}
	}
	if len(a.open) == 0 {
		a.open = binary.AppendUvarint(append(a.open, shape), uint64(a.position))
	}
	a.open = append(binary.AppendUvarint(binary.AppendVarint(a.open, weight), uint64(len(row))), row...)
	return nil
}

func (a *appender) closePage() error {
	if len(a.open) == 0 {
		return nil
	}
	stored := a.open
	a.written, a.open = a.written+uint64(len(stored)), a.open[:0]
	return a.txn.Put(a.space, pageKey(a.written), stored)
}

// finish also deletes the pages that have been read.
func (a *appender) finish(read uint64) error {
	if err := a.closePage(); err != nil {
		return err
	}
	if read > a.trimmed {
		if err := a.trim(read); err != nil {
			return err
		}
	}
	stored := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, a.trimmed), a.written)
	return a.txn.Put(a.space, []byte{endsTag}, stored)
}

func (a *appender) trim(read uint64) error {
	pages := a.txn.Scan(a.space, kv.Span{Start: pageKey(a.trimmed + 1), End: pageKey(read + 1)}, kv.Forward)
	defer pages.Close()
	for pages.Next() {
		if err := a.txn.Delete(a.space, pages.Record().Key); err != nil {
			return err
		}
		a.trimmed += uint64(len(pages.Record().Value))
	}
	return pages.Err()
}
