package storage

// overlay is an ordered set of corrections to a view: a transaction's own writes, or the undoing of later commits.
type overlay interface {
	reset(span Span)
	// next returns the next correction in the scan's direction, or nil at the end.
	next() (rec *Record, deleted bool, err error)
}

// mergeIterator reads a view through an overlay. Each side moves only once its record has been used, which keeps
// the record last returned valid.
type mergeIterator struct {
	base    Iterator
	overlay overlay
	dir     Direction

	under, over       *Record
	deleted           bool
	useUnder, useOver bool
	err               error
}

func newMergeIterator(base Iterator, o overlay, span Span, dir Direction) *mergeIterator {
	o.reset(span)
	return &mergeIterator{base: base, overlay: o, dir: dir, useUnder: true, useOver: true}
}

func (it *mergeIterator) Reset(span Span) {
	it.base.Reset(span)
	it.overlay.reset(span)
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
			order = it.dir.compare(it.under.Key, it.over.Key)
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
		it.over, it.deleted, it.err = it.overlay.next()
	}
}

func (it *mergeIterator) Record() *Record {
	if it.useOver {
		return it.over
	}
	return it.under
}

func (it *mergeIterator) Err() error { return it.err }
func (it *mergeIterator) Close()     { it.base.Close() }
