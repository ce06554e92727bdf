package bulk

import (
	"bytes"
	"cmp"
	"slices"
	"unsafe"

	"github.com/freshetdb/freshet/storage/format"
	"github.com/freshetdb/freshet/storage/kv"
)

// orderedRunBytes ends a run early if it needs no sorting, so that the work on it overlaps more and stays in cache.
const orderedRunBytes = 2 << 20

// run is some of a load's records for one space, end to end in the form that a section holds them.
type run struct {
	data  []byte
	items []runItem
	limit int
	// unordered is set once a key is not greater than the one before.
	unordered bool
}

// runItem is where a record lies in a run's data.
type runItem struct{ start, keyStart, keyEnd, end uint32 }

// runOverhead is what a record takes beside its data, while its run is being sorted.
const runOverhead = int(unsafe.Sizeof(runItem{}) + unsafe.Sizeof(sortKey{}))

func (r *run) key(item runItem) []byte     { return r.data[item.keyStart:item.keyEnd] }
func (r *run) encoded(item runItem) []byte { return r.data[item.start:item.end] }

func (r *run) full() bool {
	return len(r.data)+len(r.items)*runOverhead > r.limit || !r.unordered && len(r.data) > orderedRunBytes
}

// add appends the record of a load's nth row.
func (r *run) add(n Seq, key []byte, rowID uint64, value []byte) {
	if last := len(r.items) - 1; !r.unordered && last >= 0 && bytes.Compare(r.key(r.items[last]), key) >= 0 {
		r.unordered = true
		r.data = slices.Grow(r.data, max(r.limit-len(r.data), 0))
	}
	start := len(r.data)
	r.data = format.AppendBytes(appendEntryHead(r.data, n, false, rowID), key)
	keyEnd := len(r.data)
	r.data = format.AppendBytes(r.data, value)
	r.items = append(r.items, runItem{uint32(start), uint32(keyEnd - len(key)), uint32(keyEnd), uint32(len(r.data))})
}

func (r *run) reset() { r.data, r.items, r.unordered = r.data[:0], r.items[:0], false }

// sorter sorts runs by radix, eight bytes of the keys at a time, so that it seldom visits the keys themselves.
type sorter struct {
	run          *run
	keys, spare  []sortKey
	sorted       []runItem
	hasDuplicate bool
}

// sortKey stands for one of a run's items.
type sortKey struct {
	lead uint64
	item uint32
}

const (
	// Comparing is quicker than a radix sort of fewer keys than leastRadixKeys, and bounds the recursion.
	leastRadixKeys = 48
	maxRadixDepth  = 256
)

// sort orders a run's items by key, and then newest first. It reports whether any two have the same key.
func (s *sorter) sort(r *run) (hasDuplicate bool) {
	n := len(r.items)
	s.run, s.hasDuplicate = r, false
	s.keys, s.spare = slices.Grow(s.keys[:0], n)[:n], slices.Grow(s.spare[:0], n)[:n]
	for i := range s.keys {
		s.keys[i].item = uint32(i)
	}
	s.sortFrom(s.keys, 0)
	s.sorted = s.sorted[:0]
	for _, k := range s.keys {
		s.sorted = append(s.sorted, r.items[k.item])
	}
	r.items, s.sorted = s.sorted, r.items
	return s.hasDuplicate
}

// sortFrom sorts keys that agree in their first depth bytes, where a key that is too short counts as padded with zeros.
func (s *sorter) sortFrom(keys []sortKey, depth int) {
	var varying uint64
	for i := range keys {
		key := s.key(keys[i])
		keys[i].lead = kv.LeadOf(key[min(depth, len(key)):])
		varying |= keys[i].lead ^ keys[0].lead
	}
	if len(keys) < leastRadixKeys || depth >= maxRadixDepth {
		slices.SortFunc(keys, s.compare)
		return
	}
	sortByLead(keys, s.spare[:len(keys)], varying)
	for start, end := 0, 1; start < len(keys); start, end = end, end+1 {
		for end < len(keys) && keys[end].lead == keys[start].lead {
			end++
		}
		if end-start > 1 {
			s.sortFrom(keys[start:end], depth+kv.LeadBytes)
		}
	}
}

func (s *sorter) key(k sortKey) []byte { return s.run.key(s.run.items[k.item]) }

func (s *sorter) compare(a, b sortKey) int {
	if a.lead != b.lead {
		return cmp.Compare(a.lead, b.lead)
	}
	if order := bytes.Compare(s.key(a), s.key(b)); order != 0 {
		return order
	}
	s.hasDuplicate = s.hasDuplicate || a.item != b.item
	return cmp.Compare(b.item, a.item)
}

// sortByLead makes one pass for each byte in which the leads vary, from the last to the first.
func sortByLead(keys, spare []sortKey, varying uint64) {
	from, to := keys, spare
	for shift := 0; shift < 8*kv.LeadBytes; shift += 8 {
		if byte(varying>>shift) == 0 {
			continue
		}
		var next [256]uint32
		for _, k := range from {
			next[byte(k.lead>>shift)]++
		}
		var sum uint32
		for digit, count := range next {
			next[digit], sum = sum, sum+count
		}
		for _, k := range from {
			place := &next[byte(k.lead>>shift)]
			to[*place] = k
			*place++
		}
		from, to = to, from
	}
	if &from[0] != &keys[0] {
		copy(keys, from)
	}
}
