package sort

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/freshetdb/freshet/sql/exec/flow"
)

func TestRadixSortIsAStableSort(t *testing.T) {
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		var keys keyList
		common, longest := bytes.Repeat([]byte{'x'}, random.IntN(2)*random.IntN(2*maxRadixDepth)), 1+random.IntN(20)
		for range random.IntN(20 * minRowsForRadix) {
			keys.data = append(keys.data, common...)
			for range random.IntN(longest) {
				keys.data = append(keys.data, "\x01\x01\x01\x02\xff"[random.IntN(5)])
			}
			keys.data = append(keys.data, 0)
			keys.ends = append(keys.ends, len(keys.data))
		}
		want := flow.Sequence(nil, len(keys.ends))
		slices.SortStableFunc(want, func(a, b int32) int { return bytes.Compare(keys.at(a), keys.at(b)) })
		if got, err := new(radixSort).sort(&flow.Run{Context: t.Context()}, &keys); err != nil ||
			!slices.Equal(got, want) {
			t.Fatalf("seed %d: wrong order of %d keys (error: %v)", seed, len(want), err)
		}
	}
}
