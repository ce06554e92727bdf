package statistics

import (
	"math"
	"testing"

	"github.com/freshetdb/freshet/sql/types"
)

func TestSampleEstimatesStatistics(t *testing.T) {
	const rows = 400_000
	for _, distinct := range []int{1, 40, 5000, rows / 20, rows / 4 * 3} {
		s, values := newSample(1), []*types.Vector{types.NewVector(types.Int8)}
		for i := range rows {
			values[0].Fill(1, types.Of(int64((i-i/4)%distinct)))
			if i%4 == 3 {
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
