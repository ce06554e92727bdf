package geo

import (
	"math"
	"slices"

	"github.com/peterstace/simplefeatures/rtree"
)

// Index finds, among many shapes, those that may hold a point. It is safe for concurrent use.
type Index struct{ tree *rtree.RTree }

// NewIndex builds an R-tree of the shapes' envelopes. A nil or empty shape is never a candidate.
func NewIndex(shapes []*Shape) *Index {
	items := make([]rtree.BulkItem, 0, len(shapes))
	for i, shape := range shapes {
		if shape != nil && !shape.IsEmpty() {
			items = append(items, rtree.BulkItem{Box: rtree.Box(shape.envelope), RecordID: i})
		}
	}
	return &Index{tree: rtree.BulkLoad(items)}
}

// Candidates appends, in ascending order, the positions of the shapes whose envelope has the point.
func (index *Index) Candidates(dst []int32, x, y float64) []int32 {
	if math.IsNaN(x) || math.IsNaN(y) {
		return dst
	}
	start := len(dst)
	// The search fails only if its callback does.
	_ = index.tree.RangeSearch(rtree.Box{MinX: x, MinY: y, MaxX: x, MaxY: y}, func(position int) error {
		dst = append(dst, int32(position))
		return nil
	})
	slices.Sort(dst[start:])
	return dst
}
