package storage

import (
	"github.com/cockroachdb/pebble/v2"

	"github.com/freshetdb/freshet/storage/format"
	"github.com/freshetdb/freshet/storage/kv"
)

// Scan implements kv.Reader.
func (v *View) Scan(space kv.SpaceID, span kv.Span, dir kv.Direction) kv.Iterator {
	it := &viewIterator{view: v.retain(), space: space, dir: dir, prefixLen: format.SpacePrefixLen(space)}
	it.Reset(span)
	return it
}

// viewIterator reads one space from Pebble.
type viewIterator struct {
	view      *View
	iter      *pebble.Iterator // opened by the first span that is not empty
	space     kv.SpaceID
	dir       kv.Direction
	prefixLen int
	started   bool
	exhausted bool
	rec       kv.Record
	err       error
	bounds    []byte
}

func (it *viewIterator) Reset(span kv.Span) {
	it.started, it.exhausted = false, span.Empty() || it.err != nil
	if it.exhausted {
		return
	}
	if it.bounds == nil {
		it.bounds = make([]byte, 0, 2*it.prefixLen+len(span.Start)+len(span.End)+1)
	}
	it.bounds = format.SpaceKey(it.bounds[:0], it.space, span.Start)
	n := len(it.bounds)
	if span.End == nil {
		it.bounds = format.SpaceKey(it.bounds, it.space+1, nil)
	} else {
		it.bounds = format.SpaceKey(it.bounds, it.space, span.End)
	}
	lower, upper := it.bounds[:n], it.bounds[n:] // Pebble copies them
	if it.iter != nil {
		it.iter.SetBounds(lower, upper)
		return
	}
	it.iter, it.err = it.view.snap.NewIter(&pebble.IterOptions{LowerBound: lower, UpperBound: upper})
	it.exhausted = it.err != nil
}

func (it *viewIterator) Next() bool {
	if it.exhausted {
		return false
	}
	if !it.step() {
		it.exhausted, it.err = true, kv.Classify(it.iter.Error())
		return false
	}
	it.rec.Key = it.iter.Key()[it.prefixLen:]
	stored, err := it.iter.ValueAndErr()
	if err == nil {
		err = format.DecodeRecord(&it.rec, stored)
	}
	if err != nil {
		it.exhausted, it.err = true, err
	}
	return err == nil
}

func (it *viewIterator) step() bool {
	switch {
	case it.started && it.dir == kv.Forward:
		return it.iter.NextPrefix() // unlike Next, it seeks past the old versions of an often-updated key
	case it.started:
		return it.iter.Prev()
	}
	it.started = true
	if it.dir == kv.Forward {
		return it.iter.First()
	}
	return it.iter.Last()
}

func (it *viewIterator) Record() *kv.Record { return &it.rec }

func (it *viewIterator) Err() error { return it.err }

func (it *viewIterator) Close() {
	if it.view == nil {
		return
	}
	if it.iter != nil {
		_ = it.iter.Close() // repeats the error that Next has recorded
	}
	it.view.Release()
	it.view, it.iter, it.exhausted = nil, nil, true
}
