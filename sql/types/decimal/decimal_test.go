package decimal

import (
	"math/big"
	"math/rand/v2"
	"testing"
)

// draw favours coefficients near the limit of an int64, where arithmetic changes its path.
func draw(r *rand.Rand) Decimal {
	coefficient := big.NewInt(int64(r.Uint64()) >> r.IntN(64))
	if r.IntN(3) == 0 {
		coefficient.Lsh(big.NewInt(r.Int64N(3)-1), uint(61+r.IntN(4))).Add(coefficient, big.NewInt(r.Int64N(3)-1))
	}
	return FromBig(coefficient, r.IntN(22))
}

func rational(d Decimal) *big.Rat { return new(big.Rat).SetFrac(d.big(), powerOfTen(int(d.Scale))) }

func TestArithmeticAgreesWithRationals(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 20000 {
		d, e := draw(r), draw(r)
		x, y := rational(d), rational(e)
		check := func(op string, got Decimal, err error, exact *big.Rat) {
			// Rat rounds halves away from zero too. Parsing its text drops the sign of a zero.
			want, _ := Parse(exact.FloatString(int(got.Scale)))
			if err != nil || got.String() != want.String() || (got.Big == nil) != (want.Big == nil) {
				t.Fatalf("%s %s %s = %s (%v), want %s", d, op, e, got, err, want)
			}
		}
		check("+", d.Add(e), nil, new(big.Rat).Add(x, y))
		check("-", d.Sub(e), nil, new(big.Rat).Sub(x, y))
		check("rounded like", d.Round(int(e.Scale)), nil, x)
		product, err := d.Mul(e)
		check("*", product, err, new(big.Rat).Mul(x, y))
		if d.Cmp(e) != x.Cmp(y) {
			t.Fatalf("%s and %s compare as %d", d, e, d.Cmp(e))
		}
		for _, other := range []Decimal{e, d.Round(int(d.Scale + e.Scale))} {
			if same := string(d.AppendIdentity(nil)) == string(other.AppendIdentity(nil)); same != (d.Cmp(other) == 0) {
				t.Fatalf("%s and %s have the same identity: %v", d, other, same)
			}
		}
		if !e.IsZero() {
			quotient, err := d.Div(e)
			check("/", quotient, err, new(big.Rat).Quo(x, y))
			if floor, err := d.DivFloor(e); err != nil || floor.String() != quotient.Floor().String() {
				t.Fatalf("the floor of %s / %s = %s (%v), want %s", d, e, floor, err, quotient.Floor())
			}
			whole, _ := d.DivTrunc(e)
			remainder, err := d.Mod(e)
			check("%", remainder, err, new(big.Rat).Sub(x, y.Mul(y, rational(whole))))
		}
	}
}

func TestMagnitudeCountsDigits(t *testing.T) {
	for digits := 1; digits < 25; digits++ {
		power := FromBig(powerOfTen(digits), 0)
		if below, at := power.Sub(one).Magnitude(), power.Magnitude(); below != digits || at != digits+1 {
			t.Errorf("the magnitudes around %s are %d and %d", power, below, at)
		}
	}
}
