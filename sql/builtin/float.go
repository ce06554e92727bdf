package builtin

import (
	"math"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
)

func init() {
	for left, right := range pairs(floatTypes) {
		register(floatOperators(left, right))
	}
	for _, t := range floatTypes {
		register([]Function{
			fn("+", t, unchanged, t),
			fn("-", t, pure(func(x float64) float64 { return -x }), t),
			fn("@", t, pure(math.Abs), t),
			fn("abs", t, pure(math.Abs), t),
		})
	}
	register(floatFunctions)
}

var floatFunctions = []Function{
	floatFn("ceil", pure(math.Ceil)),
	floatFn("ceiling", pure(math.Ceil)),
	floatFn("floor", pure(math.Floor)),
	floatFn("round", pure(math.RoundToEven)),
	floatFn("trunc", pure(math.Trunc)),
	floatFn("sign", pure(floatSign)),
	floatFn("sqrt", Unary(floatSqrt)),
	floatFn("|/", Unary(floatSqrt)),
	floatFn("cbrt", pure(math.Cbrt)),
	floatFn("||/", pure(math.Cbrt)),
	floatFn("exp", withinRange(preciseExp)),
	floatFn("ln", logarithm(preciseLn)),
	floatFn("log", logarithm(preciseLog10)),
	floatFn("log10", logarithm(preciseLog10)),
	floatFn("erf", pure(math.Erf)),
	floatFn("erfc", pure(math.Erfc)),
	floatFn("gamma", withinRange(math.Gamma)),
	floatFn("lgamma", Unary(floatLogGamma)),
	fn("^", types.Float8, Binary(floatPower), types.Float8, types.Float8),
	fn("pow", types.Float8, Binary(floatPower), types.Float8, types.Float8),
	fn("power", types.Float8, Binary(floatPower), types.Float8, types.Float8),
}

func floatFn(name string, scalar Scalar) Function {
	return fn(name, types.Float8, scalar, types.Float8)
}

func isInfinite(x float64) bool { return math.Abs(x) > math.MaxFloat64 }

// checkedFloat refuses a result that became infinite or zero only for want of range.
func checkedFloat(x float64, mayBeInfinite, mayBeZero bool) (float64, error) {
	switch {
	case isInfinite(x) && !mayBeInfinite:
		return 0, pgerr.New(pgerr.NumericValueOutOfRange, "value out of range: overflow")
	case x == 0 && !mayBeZero:
		return 0, pgerr.New(pgerr.NumericValueOutOfRange, "value out of range: underflow")
	}
	return x, nil
}

func addFloats[F float32 | float64](a, b float64) (float64, error) {
	return checkedFloat(float64(F(a)+F(b)), isInfinite(a) || isInfinite(b), true)
}

func subtractFloats[F float32 | float64](a, b float64) (float64, error) { return addFloats[F](a, -b) }

func multiplyFloats[F float32 | float64](a, b float64) (float64, error) {
	return checkedFloat(float64(F(a)*F(b)), isInfinite(a) || isInfinite(b), a == 0 || b == 0)
}

func divideFloats[F float32 | float64](a, b float64) (float64, error) {
	if b == 0 && !math.IsNaN(a) {
		return 0, errZeroDivisor()
	}
	return checkedFloat(float64(F(a)/F(b)), isInfinite(a), a == 0 || isInfinite(b))
}

func floatOperators(left, right *types.Type) []Function {
	if result := widerType(left, right); result == types.Float8 {
		return floatOperatorsIn[float64](result, left, right)
	}
	return floatOperatorsIn[float32](types.Float4, left, right)
}

func floatOperatorsIn[F float32 | float64](result, left, right *types.Type) []Function {
	return []Function{
		fn("+", result, Binary(addFloats[F]), left, right),
		fn("-", result, Binary(subtractFloats[F]), left, right),
		fn("*", result, Binary(multiplyFloats[F]), left, right),
		fn("/", result, Binary(divideFloats[F]), left, right),
	}
}

func floatSign(x float64) float64 {
	if x == 0 || math.IsNaN(x) {
		return 0
	}
	return math.Copysign(1, x)
}

func floatSqrt(x float64) (float64, error) {
	if x < 0 {
		return 0, pgerr.New(pgerr.InvalidArgumentForPowerFunction, "cannot take square root of a negative number")
	}
	return math.Sqrt(x), nil
}

// withinRange lifts a function that is finite and not zero wherever its argument is finite.
func withinRange(f func(float64) float64) Scalar {
	return Unary(func(x float64) (float64, error) {
		y := f(x)
		if math.IsNaN(y) && !math.IsNaN(x) {
			return checkedFloat(math.Inf(1), false, false)
		}
		return checkedFloat(y, isInfinite(x), isInfinite(x))
	})
}

func floatLogGamma(x float64) (float64, error) {
	if isInfinite(x) {
		return math.Inf(1), nil
	}
	y, _ := math.Lgamma(x)
	return checkedFloat(y, false, true)
}

func logarithm(log func(float64) float64) Scalar {
	return Unary(func(x float64) (float64, error) {
		switch {
		case x == 0:
			return 0, pgerr.New(pgerr.InvalidArgumentForLogarithm, "cannot take logarithm of zero")
		case x < 0:
			return 0, pgerr.New(pgerr.InvalidArgumentForLogarithm, "cannot take logarithm of a negative number")
		}
		return log(x), nil
	})
}

func floatPower(x, y float64) (float64, error) {
	switch {
	case x == 0 && y < 0:
		return 0, pgerr.New(pgerr.InvalidArgumentForPowerFunction, "zero raised to a negative power is undefined")
	case x < 0 && math.Floor(y) < y:
		return 0, pgerr.New(pgerr.InvalidArgumentForPowerFunction,
			"a negative number raised to a non-integer power yields a complex result")
	}
	unbounded := isInfinite(x) || isInfinite(y)
	return checkedFloat(precisePow(x, y), unbounded, unbounded || x == 0)
}
