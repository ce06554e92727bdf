package format

import (
	"cmp"
	"errors"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"github.com/freshetdb/freshet/storage/kv"
)

// Get returns a copy of the value under a Pebble key.
func Get(r pebble.Reader, key []byte) ([]byte, bool, error) {
	value, closer, err := r.Get(key)
	if errors.Is(err, pebble.ErrNotFound) {
		return nil, false, nil
	}
	if err != nil {
		return nil, false, kv.Classify(err)
	}
	value = slices.Clone(value)
	return value, true, closer.Close()
}

// Each calls fn for each Pebble key in [lower, upper) until it returns false or an error.
func Each(r pebble.Reader, lower, upper []byte, fn func(key, value []byte) (bool, error)) error {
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
	return cmp.Or(err, kv.Classify(it.Close()))
}
