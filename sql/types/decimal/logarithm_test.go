package decimal

import (
	"math/rand/v2"
	"testing"

	"github.com/cockroachdb/apd/v3"
)

func TestLnAgreesWithAPD(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		d := draw(random).Abs()
		if d.IsZero() {
			continue
		}
		if random.IntN(4) == 0 {
			d = one.Add(New(random.Int64N(2000)-1000, 4+random.IntN(60)))
		}
		got, err := d.Ln()
		want, _ := approximate(2, int(got.Scale), func(c *apd.Context, result *apd.Decimal) (apd.Condition, error) {
			return c.Ln(result, d.toAPD())
		})
		if err != nil || got.Cmp(want) != 0 {
			t.Fatalf("ln(%s) = %s, %v; want %s", d.Append(nil), got.Append(nil), err, want.Append(nil))
		}
	}
}
