package commit

import (
	"slices"

	"github.com/freshetdb/freshet/storage/format"
	"github.com/freshetdb/freshet/storage/kv"
)

// maxFootprintKeys is how many keys of one commit are told apart.
const maxFootprintKeys = 1 << 12

// Footprint is where one commit writes.
type Footprint struct {
	Position kv.Position
	// Retired lists the spaces that the commit drops.
	Retired []kv.SpaceID
	// ranges is a list of (space, first key, last key). An empty last key stands for the first.
	ranges []byte
}

// KeyRange is the keys of a space from First up to and including Last.
type KeyRange struct {
	Space       kv.SpaceID
	First, Last []byte
}

func newFootprint(t *Txn, position kv.Position) Footprint {
	f := Footprint{Position: position}
	for _, e := range t.Effects {
		if e.Retire != 0 {
			f.Retired = append(f.Retired, e.Retire)
		}
	}
	switch {
	case t.Writes == nil:
	case t.Writes.Files() != nil || t.Writes.Count() > maxFootprintKeys:
		t.Writes.EachBound(f.add)
	default:
		f.ranges = make([]byte, 0, 16*t.Writes.Count())
		for w := range t.Writes.Buffered {
			f.add(w.Space().ID, w.Key(), nil)
		}
	}
	return f
}

func (f *Footprint) add(space kv.SpaceID, first, last []byte) {
	f.ranges = format.AppendBytes(format.AppendBytes(format.AppendUvarints(f.ranges, uint64(space)), first), last)
}

// Writes covers every key that the commit writes, and for a large commit the keys between them too.
func (f *Footprint) Writes(yield func(KeyRange) bool) {
	for d := (format.Decoder{Rest: f.ranges}); len(d.Rest) > 0; {
		written := KeyRange{kv.SpaceID(d.Uvarint()), d.Bytes(), d.Bytes()}
		if len(written.Last) == 0 {
			written.Last = written.First
		}
		if !yield(written) {
			return
		}
	}
}

func (f *Footprint) size() int { return 64 + cap(f.ranges) + 8*len(f.Retired) }

func (f *Footprint) touches(reads readsBySpace) bool {
	for d := (format.Decoder{Rest: f.ranges}); len(d.Rest) > 0; {
		sr, first, last := reads[kv.SpaceID(d.Uvarint())], d.Bytes(), d.Bytes()
		if sr != nil && sr.overlaps(first, last) {
			return true
		}
	}
	return slices.ContainsFunc(f.Retired, func(space kv.SpaceID) bool { return reads[space] != nil })
}
