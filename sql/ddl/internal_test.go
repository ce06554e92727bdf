package ddl

import (
	"encoding/binary"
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

func TestSketchEstimatesDistinctValues(t *testing.T) {
	for _, distinct := range []int{0, 1, 100, 10_000, 200_000} {
		var sketch distinctSketch
		for i := range 2 * distinct {
			sketch.add(binary.AppendUvarint(nil, uint64(i%distinct)))
		}
		// The standard error is under 2%.
		if got := sketch.estimate(); math.Abs(got-float64(distinct)) > 0.15*float64(distinct) {
			t.Errorf("estimated %v of %d", got, distinct)
		}
	}
}
