package storage

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/cockroachdb/pebble/v2"
)

// batch is the atomic write of one group of commits. It keeps its first error, so that is checked once.
type batch struct {
	*pebble.Batch
	err          error
	key, value   []byte // scratch
	deleted      []Span // the ranges, with neighbours in one log joined
	deletesSpace bool
}

func (b *batch) set(key, value []byte) { b.err = cmp.Or(b.err, b.Set(key, value, nil)) }
func (b *batch) delete(key []byte)     { b.err = cmp.Or(b.err, b.Delete(key, nil)) }

func (b *batch) deleteRange(lower, upper []byte) {
	b.err = cmp.Or(b.err, b.DeleteRange(lower, upper, nil))
	const logPrefix = 1 + 8
	if n := len(b.deleted); n > 0 && lower[0] == tagBody && bytes.HasPrefix(b.deleted[n-1].Start, lower[:logPrefix]) {
		last := &b.deleted[n-1]
		last.Start, last.End = slices.MinFunc([][]byte{last.Start, lower}, bytes.Compare), slices.MaxFunc([][]byte{last.End, upper}, bytes.Compare)
		return
	}
	b.deleted = append(b.deleted, Span{lower, upper})
}

func (b *batch) deleteSpace(space SpaceID) {
	b.deletesSpace = true
	b.deleteRange(spaceKey(nil, space, nil), spaceKey(nil, space+1, nil))
}
