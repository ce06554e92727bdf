package storage

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/freshetdb/freshet/storage/format"
	"github.com/freshetdb/freshet/storage/kv"
)

const (
	bytesPerPart = 1 << 20
	maxParts     = 256
)

// Divide cuts a span that is large on disk into parts, in order, for several goroutines to read. The cuts lie evenly
// between its first and last keys, so the parts are alike only if the keys are spread evenly.
func (s *Store) Divide(view *View, space kv.SpaceID, span kv.Span) ([]kv.Span, error) {
	end := format.SpaceKey(nil, space+1, nil)
	if span.End != nil {
		end = format.SpaceKey(nil, space, span.End)
	}
	size, err := s.folder.DB.EstimateDiskUsage(format.SpaceKey(nil, space, span.Start), end)
	if err != nil || size < 2*bytesPerPart {
		return []kv.Span{span}, err
	}
	var outermost [2][]byte
	for _, dir := range [...]kv.Direction{kv.Forward, kv.Reverse} {
		it := view.Scan(space, span, dir)
		if it.Next() {
			outermost[dir] = slices.Clone(it.Record().Key)
		}
		it.Close()
		if err := it.Err(); err != nil {
			return nil, err
		}
	}
	var parts []kv.Span
	for _, cut := range keysBetween(outermost[kv.Forward], outermost[kv.Reverse], min(size/bytesPerPart, maxParts)) {
		parts, span.Start = append(parts, kv.Span{Start: span.Start, End: cut}), cut
	}
	return append(parts, span), nil
}

// keysBetween gives ascending keys, strictly between two others, that leave up to so many equal steps.
func keysBetween(first, last []byte, steps uint64) (keys [][]byte) {
	shared := 0
	for shared < min(len(first), len(last)) && first[shared] == last[shared] {
		shared++
	}
	low, high := kv.LeadOf(first[shared:]), kv.LeadOf(last[shared:])
	for i, step := uint64(1), (high-low)/steps; i < steps && step > 0; i++ {
		key := binary.BigEndian.AppendUint64(slices.Clone(first[:shared]), low+i*step)
		if bytes.Compare(key, last) < 0 {
			keys = append(keys, key)
		}
	}
	return keys
}
