package geo

import (
	"slices"
	"sync"

	"github.com/peterstace/simplefeatures/rtree"
)

// crowdedCell is the most envelopes that are quicker to try one by one than to search in the tree.
const crowdedCell = 64

// Index finds, among many shapes, those that may hold a point. It is safe for concurrent use.
//
// A grid answers in a few steps wherever the shapes are spread out. Where they crowd, an R-tree does.
type Index struct {
	envelopes []Envelope
	grid      *grid
	tree      func() *rtree.RTree
}

// NewIndex indexes the shapes' envelopes. A nil or empty shape is never a candidate.
func NewIndex(shapes []*Shape) *Index {
	envelopes := make([]Envelope, len(shapes))
	for i, shape := range shapes {
		envelopes[i] = nowhere
		if shape != nil {
			envelopes[i] = shape.envelope
		}
	}
	return IndexEnvelopes(envelopes)
}

// IndexEnvelopes is NewIndex for a caller that does not keep the shapes. The index keeps the slice.
func IndexEnvelopes(envelopes []Envelope) *Index {
	return &Index{envelopes, newGrid(envelopes), sync.OnceValue(func() *rtree.RTree { return newTree(envelopes) })}
}

func newTree(envelopes []Envelope) *rtree.RTree {
	items := make([]rtree.BulkItem, 0, len(envelopes))
	for i, envelope := range envelopes {
		if envelope != nowhere {
			items = append(items, rtree.BulkItem{Box: rtree.Box(envelope), RecordID: i})
		}
	}
	return rtree.BulkLoad(items)
}

// Candidates appends, in ascending order, the positions of the shapes whose envelope has the point.
func (index *Index) Candidates(dst []int32, x, y float64) []int32 {
	near := index.grid.near(x, y)
	if len(near) > crowdedCell {
		return index.search(dst, x, y)
	}
	for _, position := range near {
		if index.envelopes[position].Contains(x, y) {
			dst = append(dst, position)
		}
	}
	return dst
}

func (index *Index) search(dst []int32, x, y float64) []int32 {
	start := len(dst)
	// The search fails only if its callback does.
	_ = index.tree().RangeSearch(rtree.Box{MinX: x, MinY: y, MaxX: x, MaxY: y}, func(position int) error {
		dst = append(dst, int32(position))
		return nil
	})
	slices.Sort(dst[start:])
	return dst
}
