package bulk

import (
	"bytes"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestSorterAgreesWithComparison(t *testing.T) {
	var s sorter
	rapid.Check(t, func(t *rapid.T) {
		prefix := make([]byte, rapid.SampledFrom([]int{0, 7, 20, maxRadixDepth}).Draw(t, "prefix"))
		suffix := rapid.SliceOfN(rapid.SampledFrom([]byte{0, 1, 255}), 0, 12)
		r := &run{}
		for n := range rapid.IntRange(1, 4*leastRadixKeys).Draw(t, "keys") {
			r.add(Seq(n+1), slices.Concat(prefix, suffix.Draw(t, "suffix")), 0, nil)
		}
		want := slices.Clone(r.items)
		slices.Reverse(want)
		slices.SortStableFunc(want, func(a, b runItem) int { return bytes.Compare(r.key(a), r.key(b)) })
		hasDuplicate := s.sort(r)
		if !slices.Equal(r.items, want) {
			t.Fatalf("got %v, want %v", r.items, want)
		}
		distinct := slices.CompactFunc(want, func(a, b runItem) bool { return bytes.Equal(r.key(a), r.key(b)) })
		if hasDuplicate != (len(distinct) < len(r.items)) {
			t.Fatalf("hasDuplicate is %v", hasDuplicate)
		}
	})
}
