package follow

import (
	"hash/maphash"
	"slices"
	"sync"

	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/geo"
)

const (
	// What an index takes for each version.
	hashEntryBytes, envelopeBytes = 13, 120
	// maxLooseEnvelopes is how many are tried one by one before the spatial index is built anew.
	maxLooseEnvelopes = 64
	// none ends a chain of versions.
	none int32 = -1
)

// index finds the versions of a copy that may have a key. It may propose too many, as the join decides.
type index struct {
	key *joinKey
	// share is guarded by the mutex of the copies.
	share share

	mu sync.Mutex
	// paid counts the versions that have been charged for, and covered those that have been added.
	paid, covered int32
	// unsure lists the versions whose key raised an error. The join may filter them out, or else fails on them.
	unsure []int32

	// Each bucket starts a chain through entries, which has one for each version, from later to earlier ones.
	buckets []int32
	entries []hashEntry

	// envelopes[i] is that of the version owners[i]. The first few are in boxes.
	envelopes []geo.Envelope
	owners    []int32
	boxes     *geo.Index
	boxed     int
}

type hashEntry struct {
	hash uint32
	next int32
}

var hashSeed = maphash.MakeSeed()

// hashKey hashes one row of some keys. It returns its scratch buffer for the next call.
func hashKey(scratch []byte, keys []*types.Vector, row int32) (uint32, []byte) {
	scratch = scratch[:0]
	for _, key := range keys {
		if !key.Nulls[row] {
			scratch = key.AppendKey(scratch, int(row))
		}
	}
	return uint32(maphash.Bytes(hashSeed, scratch)), scratch
}

// reserve pays for so many versions in all, and makes room for them.
func (x *index) reserve(cs *copies, versions int32) error {
	if versions <= x.paid {
		return nil
	}
	versions += versions / 16
	size := hashEntryBytes
	if x.key.spatial {
		size = envelopeBytes
	}
	if err := cs.charge(&x.share, int(versions-x.paid)*size); err != nil {
		return err
	}
	x.paid = versions
	if !x.key.spatial {
		x.entries = append(make([]hashEntry, 0, versions), x.entries...)
		x.buckets = slices.Repeat([]int32{none}, int(versions))
		for version := range int32(len(x.entries)) {
			if _, unsure := slices.BinarySearch(x.unsure, version); !unsure {
				x.link(version)
			}
		}
	}
	return nil
}

func (x *index) bucket(hash uint32) *int32 { return &x.buckets[hash%uint32(len(x.buckets))] }

func (x *index) link(version int32) {
	bucket := x.bucket(x.entries[version].hash)
	x.entries[version].next, *bucket = *bucket, version
}

// add takes in the next versions, whose keys are some rows of a batch.
func (x *index) add(keys []*types.Vector, rows types.Selection) {
	var scratch []byte
	for _, row := range rows {
		switch {
		case !x.key.spatial:
			var hash uint32
			hash, scratch = hashKey(scratch, keys, row)
			x.entries = append(x.entries, hashEntry{hash: hash})
			x.link(x.covered)
		case !keys[0].Nulls[row]:
			x.envelopes = append(x.envelopes, types.Data[*geo.Shape](keys[0])[row].Envelope())
			x.owners = append(x.owners, x.covered)
		}
		x.covered++
	}
}

// addUnsure takes in the next version without its key.
func (x *index) addUnsure() {
	if !x.key.spatial {
		x.entries = append(x.entries, hashEntry{next: none})
	}
	x.unsure = append(x.unsure, x.covered)
	x.covered++
}

// settle ends a series of additions.
func (x *index) settle() {
	if len(x.envelopes)-x.boxed > maxLooseEnvelopes || x.boxed == 0 && len(x.envelopes) > 0 {
		x.boxes, x.boxed = geo.IndexEnvelopes(slices.Clip(x.envelopes)), len(x.envelopes)
	}
}

// first is the latest version with a hash, or none.
func (x *index) first(hash uint32) int32 {
	if len(x.buckets) == 0 {
		return none
	}
	return x.seek(*x.bucket(hash), hash)
}

// next is the version before one that has the same hash, or none. The index may have grown in between.
func (x *index) next(version int32) int32 {
	return x.seek(x.entries[version].next, x.entries[version].hash)
}

func (x *index) seek(version int32, hash uint32) int32 {
	for version != none && x.entries[version].hash != hash {
		version = x.entries[version].next
	}
	return version
}

// around appends the versions whose envelope has a point.
func (x *index) around(dst []int32, px, py float64) []int32 {
	start := len(dst)
	if x.boxes != nil {
		dst = x.boxes.Candidates(dst, px, py)
	}
	for i := x.boxed; i < len(x.envelopes); i++ {
		if x.envelopes[i].Contains(px, py) {
			dst = append(dst, int32(i))
		}
	}
	for i := start; i < len(dst); i++ {
		dst[i] = x.owners[dst[i]]
	}
	return dst
}
