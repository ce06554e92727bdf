package format

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"github.com/freshetdb/freshet/storage/kv"
)

// Batch is an atomic write. It keeps its first error, so that is checked once.
type Batch struct {
	Pebble     *pebble.Batch
	Err        error
	Key, Value []byte // scratch
	// Deleted has the deleted ranges of Pebble keys, with neighbours in one log joined.
	Deleted      []kv.Span
	DeletesSpace bool
}

// Set copies its arguments.
func (b *Batch) Set(key, value []byte) { b.Err = cmp.Or(b.Err, b.Pebble.Set(key, value, nil)) }

// Delete removes a key.
func (b *Batch) Delete(key []byte) { b.Err = cmp.Or(b.Err, b.Pebble.Delete(key, nil)) }

// DeleteRange removes the keys in [lower, upper).
func (b *Batch) DeleteRange(lower, upper []byte) {
	b.Err = cmp.Or(b.Err, b.Pebble.DeleteRange(lower, upper, nil))
	const logPrefix = 1 + 8
	if n := len(b.Deleted); n > 0 && lower[0] == TagBody && bytes.HasPrefix(b.Deleted[n-1].Start, lower[:logPrefix]) {
		last := &b.Deleted[n-1]
		last.Start = slices.MinFunc([][]byte{last.Start, lower}, bytes.Compare)
		last.End = slices.MaxFunc([][]byte{last.End, upper}, bytes.Compare)
		return
	}
	b.Deleted = append(b.Deleted, kv.Span{Start: lower, End: upper})
}

// DeleteSpace removes all that a space holds.
func (b *Batch) DeleteSpace(space kv.SpaceID) {
	b.DeletesSpace = true
	b.DeleteRange(SpaceKey(nil, space, nil), SpaceKey(nil, space+1, nil))
}

// Commit writes the batch unless it has failed, and closes it.
func (b *Batch) Commit(options *pebble.WriteOptions) error {
	if b.Err == nil {
		b.Err = b.Pebble.Commit(options)
	}
	return cmp.Or(b.Err, b.Pebble.Close())
}
