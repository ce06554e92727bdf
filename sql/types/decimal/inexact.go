package decimal

import (
	"math"
	"math/big"

	"github.com/cockroachdb/apd/v3"

	"github.com/freshetdb/freshet/sql/pgerr"
)

const (
	// guardDigits are computed beyond a result's scale, so that it rounds correctly.
	guardDigits = 12
	// maxExpArgument is where PostgreSQL's exp overflows.
	maxExpArgument = 6000
)

// Sqrt is the square root.
func (d Decimal) Sqrt() (Decimal, error) {
	switch {
	case d.Sign() < 0:
		return d, pgerr.New(pgerr.InvalidArgumentForPowerFunction, "cannot take square root of a negative number")
	case !d.IsFinite():
		return d, nil
	}
	weight, _ := d.leadingGroup()
	return d.SqrtAt(chooseScale(weight*groupDigits/2+1, d)), nil
}

// SqrtAt is the square root of a finite d that is not negative, rounded to a scale.
func (d Decimal) SqrtAt(scale int) Decimal {
	working := max(scale+1, int(d.Scale))
	return FromBig(new(big.Int).Sqrt(shifted(d.big(), 2*working-int(d.Scale))), working).Round(scale)
}

// Exp is e to the power d.
func (d Decimal) Exp() (Decimal, error) {
	x := d.Float64()
	switch {
	case d == negativeInfinity:
		return Decimal{}, nil
	case !d.IsFinite():
		return d, nil
	case x >= maxExpArgument:
		return d, errOverflow()
	case x <= -maxExpArgument:
		return New(0, maxChosenScale), nil
	}
	weight := int(x * math.Log10E)
	return approximate(weight, chooseScale(weight, d),
		func(c *apd.Context, result *apd.Decimal) (apd.Condition, error) {
			return c.Exp(result, d.toAPD())
		})
}

// Ln is the natural logarithm.
func (d Decimal) Ln() (Decimal, error) {
	if err := d.checkLogArgument(); err != nil || !d.IsFinite() {
		return d, err
	}
	scale := chooseScale(d.lnWeight(), d)
	return d.lnAt(scale + guardDigits).Round(scale), nil
}

// Log is the logarithm of x to the base d.
func (d Decimal) Log(x Decimal) (Decimal, error) {
	if d.IsNaN() || x.IsNaN() {
		return NaN, nil
	}
	for _, argument := range [...]Decimal{d, x} {
		if err := argument.checkLogArgument(); err != nil {
			return d, err
		}
	}
	switch {
	case d.IsInf() || x.IsInf():
		return x.Div(d)
	case d.Cmp(one) == 0:
		return d, errDivisionByZero()
	}
	xWeight, baseWeight := x.lnWeight(), d.lnWeight()
	scale := chooseScale(xWeight-baseWeight, d, x)
	digits := max(xWeight-baseWeight+scale, 0) + guardDigits
	return x.lnAt(digits-xWeight).divide(d.lnAt(digits-baseWeight), scale, halfAwayFromZero)
}

func (d Decimal) checkLogArgument() error {
	switch {
	case d.IsZero():
		return pgerr.New(pgerr.InvalidArgumentForLogarithm, "cannot take logarithm of zero")
	case d.Sign() < 0:
		return pgerr.New(pgerr.InvalidArgumentForLogarithm, "cannot take logarithm of a negative number")
	}
	return nil
}

// lnWeight estimates the power of ten of ln(d).
func (d Decimal) lnWeight() int {
	switch offset := d.Sub(one); {
	case offset.IsZero():
		return 0
	case offset.Abs().Cmp(New(1, 1)) <= 0:
		return offset.Magnitude() - 1
	}
	return int(math.Log10(math.Abs(d.log10() * math.Ln10)))
}

// log10 approximates the logarithm of |d|, even where d is beyond a float's range.
func (d Decimal) log10() float64 {
	if offset := d.Abs().Sub(one).Float64(); math.Abs(offset) < 0.5 {
		return math.Log1p(offset) * math.Log10E
	}
	power := d.Magnitude() - 1
	return math.Log10(FromBig(d.big(), int(d.Scale)+power).Abs().Float64()) + float64(power)
}

// leadingLog10 is log10 of the first four base-10000 digits alone. PostgreSQL chooses the scale of
// a whole power by it, which shows when d is just short of a power of ten.
func (d Decimal) leadingLog10() float64 {
	const groups = 4
	digits := d.appendDigits(nil)
	top := len(digits) - int(d.Scale) - 1
	kept := min(len(digits), top&(groupDigits-1)+1+(groups-1)*groupDigits)
	leading := 0.0
	for _, digit := range digits[:kept] {
		leading = leading*10 + float64(digit-'0')
	}
	return math.Log10(leading) + float64(top+1-kept)
}

// Pow is d to the power e.
func (d Decimal) Pow(e Decimal) (Decimal, error) {
	switch {
	case d.IsZero() && e.Sign() < 0:
		return d, pgerr.New(pgerr.InvalidArgumentForPowerFunction, "zero raised to a negative power is undefined")
	case d.Sign() < 0 && e.IsFinite() && !e.IsWhole():
		return d, pgerr.New(pgerr.InvalidArgumentForPowerFunction,
			"a negative number raised to a non-integer power yields a complex result")
	case !d.IsFinite() || !e.IsFinite():
		return FromFloat(math.Pow(d.Float64(), e.Float64())), nil
	case d.IsZero() && !e.IsWhole():
		return New(0, minSignificantDigits), nil
	}
	size := 0.0 // the logarithm of the result
	switch n, isSmall := e.Int64(); {
	case d.IsZero() || d.Abs().Cmp(one) == 0:
	case isSmall && e.IsWhole() && absolute(n) <= math.MaxInt32:
		size = float64(n) * d.leadingLog10()
	case d.log10() == 0: // d is nearer to 1 than a float can tell, and e may be greater than any
		product, err := d.Abs().Sub(one).Mul(e)
		if size = product.Float64() * math.Log10E; err != nil {
			return d, err
		}
	default:
		size = e.Float64() * d.log10()
	}
	switch {
	case size > maxWholeDigits || !e.IsWhole() && size > maxExpArgument*math.Log10E:
		return d, errOverflow()
	case size+1 < -maxChosenScale:
		return New(0, maxChosenScale), nil
	}
	scale := chooseScale(int(size), d, e)
	if n, ok := e.Int64(); ok && e.IsWhole() && absolute(n) <= 4*maxWholeDigits/uint64(max(d.big().BitLen(), 1)) {
		return d.exactPow(n, scale)
	}
	return approximate(int(size), scale, func(c *apd.Context, result *apd.Decimal) (apd.Condition, error) {
		return c.Pow(result, d.toAPD(), e.toAPD())
	})
}

func (d Decimal) exactPow(n int64, scale int) (Decimal, error) {
	times := int64(absolute(n))
	power := FromBig(new(big.Int).Exp(d.big(), big.NewInt(times), nil), int(times)*int(d.Scale))
	if n < 0 {
		return one.divide(power, scale, halfAwayFromZero)
	}
	return power.Round(scale).Checked()
}

// approximate runs a computation whose result is about 10^weight precisely enough for a scale.
func approximate(weight, scale int, compute func(*apd.Context, *apd.Decimal) (apd.Condition, error)) (Decimal, error) {
	var result apd.Decimal
	context := apd.BaseContext.WithPrecision(uint32(max(weight+scale, 0) + guardDigits))
	if _, err := compute(context, &result); err != nil {
		return Decimal{}, errOverflow()
	}
	coefficient := result.Coeff.MathBigInt()
	if result.Negative {
		coefficient.Neg(coefficient)
	}
	return FromBig(coefficient, -int(result.Exponent)).Round(scale), nil
}

func (d Decimal) toAPD() *apd.Decimal {
	return apd.NewWithBigInt(new(apd.BigInt).SetMathBigInt(d.big()), -d.Scale)
}
