package ddl

import (
	"math"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/freshetdb/freshet/sql/types"
)

func TestGeneratedNamesFit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		word := rapid.StringN(1, -1, types.MaxNameBytes)
		table, columns := word.Draw(t, "table"), rapid.SliceOfN(word, 0, 3).Draw(t, "columns")
		taken := map[string]bool{}
		for range 12 {
			name := freeName(table, columns, "key", func(name string) bool { return taken[name] })
			if taken[name] || len(name) > types.MaxNameBytes || !utf8.ValidString(name) {
				t.Fatalf("bad name %q", name)
			}
			taken[name] = true
		}
	})
}

func TestSampleEstimatesStatistics(t *testing.T) {
	const rows = 400_000
	for _, distinct := range []int{1, 40, 5000, rows / 20, rows / 4 * 3} {
		s, values := newSample(1), []*types.Vector{types.NewVector(types.Int8)}
		for i := range rows {
			if values[0].Fill(1, types.Of(int64((i-i/4)%distinct))); i%4 == 3 {
				values[0].Fill(1, types.Null)
			}
			if place, taken := s.next(); taken {
				s.put(place, values)
			}
		}
		got := s.estimate(0)
		if math.Abs(got.Distinct/float64(distinct)-1) > 0.1 || math.Abs(got.NullShare-0.25) > 0.02 {
			t.Errorf("%d distinct values: got %+v", distinct, got)
		}
	}
}
