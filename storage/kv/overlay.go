package kv

// Overlay is an ordered set of corrections to a view: a transaction's own writes, or the undoing of later commits.
type Overlay interface {
	Reset(span Span)
	// Next returns the next correction in the scan's direction, or nil at the end.
	Next() (rec *Record, deleted bool, err error)
	Close()
}

// mergeIterator reads a view through an overlay. Each side moves only once its record has been used, which keeps
// the record last returned valid.
type mergeIterator struct {
	base    Iterator
	overlay Overlay
	dir     Direction

	under, over       *Record
	deleted           bool
	useUnder, useOver bool
	closed            bool
	err               error
}

// Merge reads an iterator through an overlay that stands at the start of the same span. Closing it closes both.
func Merge(base Iterator, o Overlay, dir Direction) Iterator {
	return &mergeIterator{base: base, overlay: o, dir: dir, useUnder: true, useOver: true}
}

func (it *mergeIterator) Reset(span Span) {
	it.base.Reset(span)
	it.overlay.Reset(span)
	it.useUnder, it.useOver = true, true
}

func (it *mergeIterator) Next() bool {
	for it.err == nil {
		it.advance()
		var order int
		switch {
		case it.err != nil, it.under == nil && it.over == nil:
			it.useUnder, it.useOver = false, false
			return false
		case it.over == nil:
			order = -1
		case it.under == nil:
			order = 1
		default:
			order = it.dir.Compare(it.under.Key, it.over.Key)
		}
		it.useUnder, it.useOver = order <= 0, order >= 0
		if !it.useOver || !it.deleted {
			return true
		}
	}
	return false
}

func (it *mergeIterator) advance() {
	if it.useUnder {
		if it.base.Next() {
			it.under = it.base.Record()
		} else {
			it.under, it.err = nil, it.base.Err()
		}
	}
	if it.useOver && it.err == nil {
		it.over, it.deleted, it.err = it.overlay.Next()
	}
}

func (it *mergeIterator) Record() *Record {
	if it.useOver {
		return it.over
	}
	return it.under
}

func (it *mergeIterator) Err() error { return it.err }

func (it *mergeIterator) Close() {
	it.base.Close()
	if !it.closed {
		it.overlay.Close()
	}
	it.closed = true
}
