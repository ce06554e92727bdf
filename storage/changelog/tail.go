package changelog

import (
	"cmp"
	"slices"

	"github.com/freshetdb/freshet/storage/kv"
)

// The tail sheds its older half once it holds this many records, or this many bytes of changes.
const (
	maxTailRecords = 2048
	maxTailBytes   = 512 << 10
)

// summary is what a snapshot knows of the logs without asking Pebble. A consumer that keeps up reads after every
// commit, and would spend most of that time on opening iterators.
//
// A published value never changes. The writer makes the next by replacing coverage and appending to tail.
type summary struct {
	coverage map[kv.LogID]Coverage
	// tail has the records of all logs for every commit after tailSince, in the order of their positions.
	tail      []tailRecord
	tailSince kv.Position
	tailBytes int
}

type tailRecord struct {
	log kv.LogID
	commitRecord
}

func (v *summary) add(log kv.LogID, r commitRecord) {
	if len(v.tail) >= maxTailRecords || v.tailBytes >= maxTailBytes {
		v.shed()
	}
	r.inline = slices.Clone(r.inline)
	v.tail, v.tailBytes = append(v.tail, tailRecord{log, r}), v.tailBytes+len(r.inline)
}

// shed copies what it keeps, since views still read the old records.
func (v *summary) shed() {
	kept := v.tail
	for len(kept) > maxTailRecords/2 || v.tailBytes > maxTailBytes/2 {
		v.tailSince, v.tailBytes, kept = kept[0].position, v.tailBytes-len(kept[0].inline), kept[1:]
	}
	v.tail = append(make([]tailRecord, 0, maxTailRecords), kept...)
}

// from returns the records from a position on, if the tail has them all.
func (v *summary) from(p kv.Position) (_ []tailRecord, complete bool) {
	first, _ := slices.BinarySearchFunc(v.tail, p, func(r tailRecord, p kv.Position) int {
		return cmp.Compare(r.position, p)
	})
	return v.tail[first:], p > v.tailSince
}
