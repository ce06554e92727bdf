package ranges

import (
	"fmt"
	"math/bits"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/freshetdb/freshet/internal/testkit/typetest"
	"github.com/freshetdb/freshet/sql/types"
)

// Bounds are whole numbers below limit, or missing.
const limit = 8

func drawRange(r *rand.Rand) string {
	lower := r.IntN(limit)
	bounds := []string{fmt.Sprint(lower), fmt.Sprint(min(lower+r.IntN(3), limit-1))}
	if side := r.IntN(12); side < len(bounds) {
		bounds[side] = ""
	}
	return fmt.Sprintf("%c%s%c", "[("[r.IntN(2)], strings.Join(bounds, ","), "])"[r.IntN(2)])
}

func drawMultirange(r *rand.Rand) string {
	parts := make([]string, r.IntN(4))
	for i := range parts {
		parts[i] = drawRange(r)
	}
	return "{" + strings.Join(parts, ",") + "}"
}

func TestCodec(t *testing.T) {
	for _, prefix := range []string{"int4", "num"} {
		typetest.Check(t, types.ByName(prefix+"range"), drawRange)
		typetest.Check(t, types.ByName(prefix+"multirange"), drawMultirange)
	}
}

// points has a bit for each whole number in a set, and one for each gap around those.
func points(s set) (members uint) {
	place := func(c types.Cut) uint {
		switch {
		case c.Value.IsNull() && c.After:
			return 2*limit + 1
		case c.Value.IsNull():
			return 0
		case c.After:
			return 2*uint(c.Value.Int()) + 2
		}
		return 2*uint(c.Value.Int()) + 1
	}
	for _, span := range s {
		members |= 1<<place(span.Upper) - 1<<place(span.Lower)
	}
	return members
}

func TestSetsAgreeWithTheirMembers(t *testing.T) {
	continuous := types.NewMultirange(3, 4, "spans", types.NewRange(1, 2, "span", types.Int4, nil))
	l, r := line{continuous.Range}, rand.New(rand.NewPCG(1, 2))
	read := func(text string) set {
		v, err := continuous.Parse(types.UTC, text)
		if err != nil {
			t.Fatal(err)
		}
		return l.AppendSpans(nil, v.Text())
	}
	for range 3000 {
		x, y := drawMultirange(r), drawMultirange(r)
		a, b := points(read(x)), points(read(y))
		expect := func(name string, got set, want uint) {
			if runs := bits.OnesCount(want &^ (want << 1)); points(got) != want || len(got) != runs {
				t.Fatalf("the %s of %s and %s has the members %b in %d spans", name, x, y, points(got), len(got))
			}
		}
		expect("union", l.union(read(x), read(y)), a|b)
		expect("intersection", l.intersection(read(x), read(y)), a&b)
		expect("difference", l.difference(read(x), read(y)), a&^b)
		if l.contains(read(x), read(y)) != (b&^a == 0) || l.overlaps(read(x), read(y)) != (a&b != 0) {
			t.Fatalf("%s and %s are misjudged", x, y)
		}
	}
}
