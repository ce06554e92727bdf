package builtin

import "math"

// Go's math package is often off by a unit in the last place, which shows in a float's shortest
// text: its Log10(1000) is 2.9999999999999996. The C library that PostgreSQL uses almost always
// rounds correctly, so the common functions are computed here with twice the precision.

// wide is an unevaluated sum of two floats, good for about 32 digits.
type wide struct{ high, low float64 }

var (
	wideLn2    = wide{math.Ln2, 2.3190468138462996e-17}
	wideLog10E = wide{math.Log10E, 1.098319650216765e-17}
	wideHalfPi = wide{math.Pi / 2, 6.123233995736766e-17}
)

func widen(x float64) wide { return wide{high: x} }

func exactSum(a, b float64) wide {
	sum := a + b
	fromB := sum - a
	return wide{sum, (a - (sum - fromB)) + (b - fromB)}
}

func (a wide) neg() wide { return wide{-a.high, -a.low} }

func (a wide) add(b wide) wide {
	sum := exactSum(a.high, b.high)
	return exactSum(sum.high, sum.low+(a.low+b.low))
}

func (a wide) mul(b wide) wide {
	product := float64(a.high * b.high) // the conversion keeps the compiler from fusing it
	return exactSum(product, math.FMA(a.high, b.high, -product)+(a.high*b.low+a.low*b.high))
}

func (a wide) div(b wide) wide {
	quotient := a.high / b.high
	return exactSum(quotient, a.add(b.mul(widen(-quotient))).high/b.high)
}

// inverseFactorials are the coefficients of the Taylor series, enough for arguments up to π/4.
var inverseFactorials = func() (terms [22]wide) {
	terms[0] = widen(1)
	for n := 1; n < len(terms); n++ {
		terms[n] = terms[n-1].div(widen(float64(n)))
	}
	return terms
}()

// taylor sums x^k / (first + k×stride)! over k.
func taylor(x wide, first, stride int) (sum wide) {
	for n := len(inverseFactorials) - stride + first; n >= 0; n -= stride {
		sum = sum.mul(x).add(inverseFactorials[n])
	}
	return sum
}

// exp gives e^a as a fraction and a power of two.
func (a wide) exp() (fraction wide, power int) {
	twos := math.Round(a.high / math.Ln2)
	return taylor(a.add(wideLn2.mul(widen(-twos))), 0, 1), int(twos)
}

// wideLn improves on math.Log with one step of Newton's method.
func wideLn(x float64) wide {
	guess := math.Log(x)
	if !isOrdinary(x) { // math.Log is wrong for the smallest floats on some processors
		guess = math.Log(x*0x1p64) - 64*math.Ln2
	}
	fraction, power := widen(-guess).exp()
	return fraction.mul(widen(math.Ldexp(x, power))).add(widen(-1)).add(widen(guess))
}

// isOrdinary reports whether x is finite, and neither zero nor so small as to have lost digits.
func isOrdinary(x float64) bool { return math.Abs(x) >= 0x1p-1022 && !isInfinite(x) }

func isFiniteNonzero(x float64) bool { return math.Abs(x) > 0 && !isInfinite(x) }

func preciseExp(x float64) float64 {
	if math.IsNaN(x) || math.Abs(x) > 710 {
		return math.Exp(x)
	}
	fraction, power := widen(x).exp()
	return math.Ldexp(fraction.high, power)
}

// preciseLn and preciseLog10 take no negative number and no zero.
func preciseLn(x float64) float64 {
	if !isFiniteNonzero(x) {
		return x
	}
	return wideLn(x).high
}

func preciseLog10(x float64) float64 {
	if !isFiniteNonzero(x) {
		return x
	}
	return wideLn(x).mul(wideLog10E).high
}

func precisePow(x, y float64) float64 {
	rough := math.Pow(x, y)
	if y == 2 || y == 0.5 || math.Abs(x) == 1 || !isFiniteNonzero(x) || !isOrdinary(rough) {
		return rough
	}
	fraction, power := wideLn(math.Abs(x)).mul(widen(y)).exp()
	return math.Copysign(math.Ldexp(fraction.high, power), rough)
}

// wideSinCos reduces x to the nearest quarter turn, which is precise enough only for modest x.
func wideSinCos(x float64) (sin, cos wide) {
	if x == 0 || !(math.Abs(x) < 1e6) {
		return widen(math.Sin(x)), widen(math.Cos(x))
	}
	const halfPiRemainder = -1.4973849048591698e-33
	quarters := math.Round(x / wideHalfPi.high)
	r := widen(x)
	for _, part := range [...]float64{wideHalfPi.high, wideHalfPi.low, halfPiRemainder} {
		r = r.add(widen(part).mul(widen(-quarters)))
	}
	square := r.mul(r).neg()
	sin, cos = taylor(square, 1, 2).mul(r), taylor(square, 0, 2)
	for range int(quarters) & 3 {
		sin, cos = cos, sin.neg()
	}
	return sin, cos
}

func preciseSin(x float64) float64 {
	sin, _ := wideSinCos(x)
	return sin.high
}

func preciseCos(x float64) float64 {
	_, cos := wideSinCos(x)
	return cos.high
}

func preciseTan(x float64) float64 {
	sin, cos := wideSinCos(x)
	return math.Copysign(sin.div(cos).high, sin.high*cos.high)
}

// wideAtan2 improves on math.Atan2 by measuring what is left of the angle after turning back by it.
func wideAtan2(y, x wide) float64 {
	guess := math.Atan2(y.high, x.high)
	if !isOrdinary(x.high*y.high) || guess == 0 {
		return guess
	}
	sin, cos := wideSinCos(guess)
	return guess + y.mul(cos).add(x.mul(sin).neg()).high/(x.high*cos.high+y.high*sin.high)
}

// otherLeg is the square root of 1 - x².
func otherLeg(x float64) wide {
	square := exactSum(1, -x).mul(exactSum(1, x))
	root := math.Sqrt(square.high)
	if root == 0 {
		return wide{}
	}
	return exactSum(root, square.add(widen(root).mul(widen(-root))).high/(2*root))
}

func preciseAtan2(y, x float64) float64 { return wideAtan2(widen(y), widen(x)) }
func preciseAtan(x float64) float64     { return preciseAtan2(x, 1) }
func preciseAsin(x float64) float64     { return wideAtan2(widen(x), otherLeg(x)) }
func preciseAcos(x float64) float64     { return wideAtan2(otherLeg(x), widen(x)) }
