// Package decimal is PostgreSQL's numeric: exact, with a display scale, NaN and the infinities.
//
// A value whose digits fit in an int64 is computed on without allocating. Each operation picks the
// scale of its result as PostgreSQL does, since clients see that scale in the text.
package decimal

import (
	"cmp"
	"math"
	"math/big"
	"math/bits"

	"github.com/freshetdb/freshet/sql/pgerr"
)

// The limits of the format.
const (
	maxWholeDigits = 131072
	maxScale       = 16383
	// maxChosenScale limits the scale that division and the inexact functions pick.
	maxChosenScale = 1000
	// minSignificantDigits is how precise those results are at least.
	minSignificantDigits = 16
)

// Decimal is an immutable number, its coefficient × 10^-Scale. Scale is never negative. The
// coefficient is in Coefficient whenever it fits there, and in Big otherwise. The zero Decimal is 0.
type Decimal struct {
	Coefficient int64
	Scale       int32
	Big         *big.Int
}

// The special values are told by the address of their Big.
var (
	// NaN equals itself and is greater than every other value.
	NaN              = Decimal{Big: new(big.Int)}
	positiveInfinity = Decimal{Big: big.NewInt(1)}
	negativeInfinity = Decimal{Big: big.NewInt(-1)}
)

var one = FromInt(1)

// Inf is the infinity of a sign.
func Inf(sign int) Decimal {
	if sign < 0 {
		return negativeInfinity
	}
	return positiveInfinity
}

// FromInt converts an integer.
func FromInt(n int64) Decimal { return Decimal{Coefficient: n} }

// New is coefficient × 10^-scale.
func New(coefficient int64, scale int) Decimal {
	if scale < 0 {
		return FromBig(big.NewInt(coefficient), scale)
	}
	return Decimal{Coefficient: coefficient, Scale: int32(scale)}
}

// FromBig is coefficient × 10^-scale. It may keep coefficient, which must not change afterwards.
func FromBig(coefficient *big.Int, scale int) Decimal {
	if scale < 0 {
		coefficient, scale = shifted(coefficient, -scale), 0
	}
	if coefficient.IsInt64() {
		return Decimal{Coefficient: coefficient.Int64(), Scale: int32(scale)}
	}
	return Decimal{Scale: int32(scale), Big: coefficient}
}

// IsNaN reports whether d is NaN.
func (d Decimal) IsNaN() bool { return d.Big == NaN.Big }

// IsInf reports whether d is one of the infinities.
func (d Decimal) IsInf() bool { return d.Big == positiveInfinity.Big || d.Big == negativeInfinity.Big }

// IsFinite reports whether d is a number.
func (d Decimal) IsFinite() bool { return d.Big == nil || !d.IsNaN() && !d.IsInf() }

// IsZero reports whether d is zero, at any scale.
func (d Decimal) IsZero() bool { return d.Big == nil && d.Coefficient == 0 }

// IsWhole reports whether d has no fraction.
func (d Decimal) IsWhole() bool { return d.Scale == 0 || d.Trunc(0).Cmp(d) == 0 }

// Sign is -1, 0 or 1; it is 0 for NaN.
func (d Decimal) Sign() int {
	if d.Big != nil {
		return d.Big.Sign()
	}
	return cmp.Compare(d.Coefficient, 0)
}

// Cmp orders two values, whatever their scales.
func (d Decimal) Cmp(e Decimal) int {
	if a, b, _, ok := alignSmall(d, e); ok {
		return cmp.Compare(a, b)
	}
	if dClass, eClass := d.class(), e.class(); dClass != eClass || !d.IsFinite() {
		return cmp.Compare(dClass, eClass)
	}
	a, b, _ := alignBig(d, e)
	return a.Cmp(b)
}

// class is a rough place in the sort order. Its values start each key, so they never change.
type class byte

const (
	classNegativeInfinity class = iota + 1
	classNegative
	classZero
	classPositive
	classPositiveInfinity
	classNaN
)

func (d Decimal) class() class {
	switch {
	case d.IsNaN():
		return classNaN
	case d.IsInf():
		return class(int(classZero) + 2*d.Sign())
	}
	return class(int(classZero) + d.Sign())
}

// Int64 rounds to an integer, if one in range results.
func (d Decimal) Int64() (int64, bool) {
	whole := d.Round(0)
	return whole.Coefficient, whole.Big == nil
}

// Magnitude is the n for which 10^(n-1) <= |d| < 10^n. d must be finite and not zero.
func (d Decimal) Magnitude() int {
	if d.Big != nil {
		return len(d.appendDigits(nil)) - int(d.Scale)
	}
	size := absolute(d.Coefficient)
	digits := bits.Len64(size) * 1233 >> 12 // 1233/4096 is just under log10(2)
	if digits < len(powersOfTen) && size >= uint64(powersOfTen[digits]) {
		digits++
	}
	return digits - int(d.Scale)
}

// Checked refuses a result that the format cannot hold.
func (d Decimal) Checked() (Decimal, error) {
	// A digit takes more than three bits, so only very long numbers need their digits counted.
	if d.Scale > maxScale || d.Big != nil && d.Big.BitLen() > 3*maxWholeDigits && d.Magnitude() > maxWholeDigits {
		return Decimal{}, errOverflow()
	}
	return d, nil
}

func errOverflow() error {
	return pgerr.New(pgerr.NumericValueOutOfRange, "value overflows numeric format")
}

// big returns the coefficient, which the caller must not change.
func (d Decimal) big() *big.Int {
	if d.Big != nil {
		return d.Big
	}
	return big.NewInt(d.Coefficient)
}

var powersOfTen = [...]int64{
	1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18,
}

func powerOfTen(n int) *big.Int {
	if n < len(powersOfTen) {
		return big.NewInt(powersOfTen[n])
	}
	return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil)
}

// shifted is n × 10^places. It may be n itself.
func shifted(n *big.Int, places int) *big.Int {
	if places == 0 {
		return n
	}
	return new(big.Int).Mul(n, powerOfTen(places))
}

func shiftedSmall(n int64, places int) (int64, bool) {
	if places >= len(powersOfTen) {
		return 0, n == 0
	}
	return mulSmall(n, powersOfTen[places])
}

func mulSmall(a, b int64) (int64, bool) {
	high, low := bits.Mul64(absolute(a), absolute(b))
	return a * b, high == 0 && low <= math.MaxInt64
}

func absolute(n int64) uint64 {
	if n < 0 {
		return -uint64(n)
	}
	return uint64(n)
}

// alignSmall gives two coefficients at their common scale, if both fit in an int64 there.
func alignSmall(d, e Decimal) (a, b int64, scale int32, ok bool) {
	switch {
	case d.Big != nil || e.Big != nil:
		return 0, 0, 0, false
	case d.Scale == e.Scale:
		return d.Coefficient, e.Coefficient, d.Scale, true
	case d.Scale < e.Scale:
		a, ok = shiftedSmall(d.Coefficient, int(e.Scale-d.Scale))
		return a, e.Coefficient, e.Scale, ok
	}
	b, ok = shiftedSmall(e.Coefficient, int(d.Scale-e.Scale))
	return d.Coefficient, b, d.Scale, ok
}

func alignBig(d, e Decimal) (a, b *big.Int, scale int) {
	common := max(d.Scale, e.Scale)
	return shifted(d.big(), int(common-d.Scale)), shifted(e.big(), int(common-e.Scale)), int(common)
}
