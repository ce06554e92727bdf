package decimal

import (
	"math"
	"math/big"

	"github.com/freshetdb/freshet/sql/pgerr"
)

// Neg is -d.
func (d Decimal) Neg() Decimal {
	switch {
	case d.Big == nil && d.Coefficient != math.MinInt64:
		return Decimal{Coefficient: -d.Coefficient, Scale: d.Scale}
	case d.IsNaN():
		return d
	case d.IsInf():
		return Inf(-d.Sign())
	}
	return FromBig(new(big.Int).Neg(d.big()), int(d.Scale))
}

// Abs is |d|.
func (d Decimal) Abs() Decimal {
	if d.Sign() < 0 {
		return d.Neg()
	}
	return d
}

// Add is d + e, at the greater of their scales.
func (d Decimal) Add(e Decimal) Decimal {
	if a, b, scale, ok := alignSmall(d, e); ok {
		if sum := a + b; (sum^a)&(sum^b) >= 0 {
			return Decimal{Coefficient: sum, Scale: scale}
		}
	}
	switch {
	case d.IsNaN() || e.IsNaN() || d.IsInf() && e.IsInf() && d != e:
		return NaN
	case d.IsInf():
		return d
	case e.IsInf():
		return e
	}
	a, b, scale := alignBig(d, e)
	return FromBig(new(big.Int).Add(a, b), scale)
}

// Sub is d - e, at the greater of their scales.
func (d Decimal) Sub(e Decimal) Decimal {
	if a, b, scale, ok := alignSmall(d, e); ok {
		if difference := a - b; (a^b)&(a^difference) >= 0 {
			return Decimal{Coefficient: difference, Scale: scale}
		}
	}
	return d.Add(e.Neg())
}

// Mul is d × e, at the sum of their scales.
func (d Decimal) Mul(e Decimal) (Decimal, error) {
	scale := d.Scale + e.Scale
	if d.Big == nil && e.Big == nil && scale <= maxScale {
		if product, ok := mulSmall(d.Coefficient, e.Coefficient); ok {
			return Decimal{Coefficient: product, Scale: scale}, nil
		}
	}
	if !d.IsFinite() || !e.IsFinite() {
		return infinityOrNaN(d.Sign() * e.Sign()), nil
	}
	return FromBig(new(big.Int).Mul(d.big(), e.big()), int(scale)).Round(int(scale)).Checked()
}

func infinityOrNaN(sign int) Decimal {
	if sign == 0 {
		return NaN
	}
	return Inf(sign)
}

// Div is d / e, rounded to at least sixteen significant digits and the scale of either.
func (d Decimal) Div(e Decimal) (Decimal, error) {
	if d.IsFinite() && e.IsFinite() {
		return d.divide(e, quotientScale(d, e), halfAwayFromZero)
	}
	return d.divide(e, 0, halfAwayFromZero)
}

// DivTrunc is d / e without its fraction.
func (d Decimal) DivTrunc(e Decimal) (Decimal, error) { return d.divide(e, 0, towardZero) }

func (d Decimal) divide(e Decimal, scale int, mode rounding) (Decimal, error) {
	switch {
	case d.IsNaN() || e.IsNaN() || d.IsInf() && e.IsInf():
		return NaN, nil
	case e.IsZero():
		return Decimal{}, errDivisionByZero()
	case d.IsInf():
		return Inf(d.Sign() * e.Sign()), nil
	case e.IsInf():
		return Decimal{}, nil
	}
	places := scale + int(e.Scale-d.Scale)
	if d.Big == nil && e.Big == nil {
		if quotient, ok := mode.divideWide(d.Coefficient, e.Coefficient, places, scale); ok {
			return quotient, nil
		}
	}
	quotient := mode.quotient(shifted(d.big(), max(places, 0)), shifted(e.big(), max(-places, 0)))
	return FromBig(quotient, scale).Checked()
}

// quotientScale estimates the size of a quotient from the leading base-10000 digits, because
// PostgreSQL does, and the estimate shows in the result.
func quotientScale(d, e Decimal) int {
	dWeight, dFirst := d.leadingGroup()
	eWeight, eFirst := e.leadingGroup()
	weight := dWeight - eWeight
	if dFirst <= eFirst {
		weight--
	}
	return chooseScale(weight*groupDigits, d, e)
}

// chooseScale picks the scale of an inexact result of about 10^weight.
func chooseScale(weight int, operands ...Decimal) int {
	scale := minSignificantDigits - weight
	for _, operand := range operands {
		scale = max(scale, int(operand.Scale))
	}
	return min(scale, maxChosenScale)
}

// groupDigits is how many decimal digits make one digit of PostgreSQL's base 10000.
const groupDigits = 4

// leadingGroup gives the first base-10000 digit and its power of 10000.
func (d Decimal) leadingGroup() (weight, first int) {
	if d.IsZero() {
		return 0, 0
	}
	top := d.Magnitude() - 1
	// places are those of the coefficient that follow the group.
	switch places := top&^(groupDigits-1) + int(d.Scale); {
	case d.Big != nil:
		first = int(absolute(new(big.Int).Quo(shifted(d.Big, max(-places, 0)), powerOfTen(max(places, 0))).Int64()))
	case places < 0:
		first = int(absolute(d.Coefficient)) * int(powersOfTen[-places])
	default:
		first = int(absolute(d.Coefficient) / uint64(powersOfTen[places]))
	}
	return top >> 2, first
}

// Mod is the remainder of DivTrunc, with d's sign.
func (d Decimal) Mod(e Decimal) (Decimal, error) {
	switch {
	case e.IsZero() && !d.IsNaN():
		return Decimal{}, errDivisionByZero()
	case !d.IsFinite() || e.IsNaN():
		return NaN, nil
	case e.IsInf():
		return d, nil
	}
	if a, b, scale, ok := alignSmall(d, e); ok {
		return Decimal{Coefficient: a % b, Scale: scale}, nil
	}
	a, b, scale := alignBig(d, e)
	return FromBig(new(big.Int).Rem(a, b), scale), nil
}

// GCD is the greatest number of which both d and e are whole multiples.
func (d Decimal) GCD(e Decimal) Decimal {
	if !d.IsFinite() || !e.IsFinite() {
		return NaN
	}
	a, b, scale := alignBig(d, e)
	return FromBig(new(big.Int).GCD(nil, nil, a, b), scale)
}

func errDivisionByZero() error { return pgerr.New(pgerr.DivisionByZero, "division by zero") }

// rounding says what becomes of a quotient's fraction.
type rounding bool

const (
	halfAwayFromZero rounding = true
	towardZero       rounding = false
)

func (mode rounding) quotientSmall(a, b int64) int64 {
	quotient, remainder := a/b, absolute(a%b)
	switch {
	case mode == towardZero || remainder < absolute(b)-remainder:
		return quotient
	case (a < 0) != (b < 0):
		return quotient - 1
	}
	return quotient + 1
}

func (mode rounding) quotient(a, b *big.Int) *big.Int {
	quotient, remainder := new(big.Int).QuoRem(a, b, new(big.Int))
	if mode == halfAwayFromZero && remainder.Lsh(remainder, 1).CmpAbs(b) >= 0 {
		quotient.Add(quotient, big.NewInt(int64(a.Sign()*b.Sign())))
	}
	return quotient
}

// Round gives d exactly this many decimal places, with halves going away from zero. A negative
// scale rounds to tens, hundreds and so on.
func (d Decimal) Round(scale int) Decimal { return d.rescale(scale, halfAwayFromZero) }

// Trunc is like Round, but drops the digits that do not fit.
func (d Decimal) Trunc(scale int) Decimal { return d.rescale(scale, towardZero) }

func (d Decimal) rescale(scale int, mode rounding) Decimal {
	scale = max(-maxWholeDigits-1, min(scale, maxScale))
	places := scale - int(d.Scale)
	switch {
	case places == 0 || !d.IsFinite():
		return d
	case places > 0:
		if n, ok := shiftedSmall(d.Coefficient, places); ok && d.Big == nil {
			return New(n, scale)
		}
		return FromBig(shifted(d.big(), places), scale)
	case d.Big == nil && -places < len(powersOfTen):
		return New(mode.quotientSmall(d.Coefficient, powersOfTen[-places]), scale)
	}
	return FromBig(mode.quotient(d.big(), powerOfTen(-places)), scale)
}

// Floor is the greatest integer not above d.
func (d Decimal) Floor() Decimal {
	whole := d.Trunc(0)
	if whole.Cmp(d) > 0 {
		return whole.Sub(one)
	}
	return whole
}

// Ceil is the least integer not below d.
func (d Decimal) Ceil() Decimal { return d.Neg().Floor().Neg() }

// TrimScale drops the zeros that end the fraction.
func (d Decimal) TrimScale() Decimal {
	if d.IsZero() {
		return Decimal{}
	}
	var scratch [20]byte
	digits, scale := d.appendDigits(scratch[:0]), int(d.Scale)
	for end := len(digits) - 1; scale > 0 && digits[end] == '0'; end-- {
		scale--
	}
	return d.Trunc(scale)
}
