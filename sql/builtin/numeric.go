package builtin

import (
	"math/big"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/decimal"
)

func init() { register(numericFunctions) }

var numericFunctions = []Function{
	numericFn2("+", Binary(func(a, b decimal.Decimal) (decimal.Decimal, error) { return a.Add(b).Checked() })),
	numericFn2("-", Binary(func(a, b decimal.Decimal) (decimal.Decimal, error) { return a.Sub(b).Checked() })),
	numericFn2("*", Binary(decimal.Decimal.Mul)),
	numericFn2("/", Binary(decimal.Decimal.Div)),
	numericFn2("%", Binary(decimal.Decimal.Mod)),
	numericFn2("^", Binary(decimal.Decimal.Pow)).costly(),
	numericFn2("mod", Binary(decimal.Decimal.Mod)),
	numericFn2("div", Binary(decimal.Decimal.DivTrunc)),
	numericFn2("pow", Binary(decimal.Decimal.Pow)).costly(),
	numericFn2("power", Binary(decimal.Decimal.Pow)).costly(),
	numericFn2("log", Binary(decimal.Decimal.Log)).costly(),
	numericFn2("gcd", pure2(decimal.Decimal.GCD)).costly(),
	numericFn2("lcm", Binary(numericLCM)).costly(),

	numericFn("+", unchanged),
	numericFn("-", pure(decimal.Decimal.Neg)),
	numericFn("@", pure(decimal.Decimal.Abs)),
	numericFn("abs", pure(decimal.Decimal.Abs)),
	numericFn("ceil", pure(decimal.Decimal.Ceil)),
	numericFn("ceiling", pure(decimal.Decimal.Ceil)),
	numericFn("floor", pure(decimal.Decimal.Floor)),
	numericFn("round", pure(func(d decimal.Decimal) decimal.Decimal { return d.Round(0) })),
	numericFn("trunc", pure(func(d decimal.Decimal) decimal.Decimal { return d.Trunc(0) })),
	numericFn("sign", pure(numericSign)),
	numericFn("sqrt", Unary(decimal.Decimal.Sqrt)).costly(),
	numericFn("exp", Unary(decimal.Decimal.Exp)).costly(),
	numericFn("ln", Unary(decimal.Decimal.Ln)).costly(),
	numericFn("log", Unary(decimal.FromInt(10).Log)).costly(),
	numericFn("log10", Unary(decimal.FromInt(10).Log)).costly(),
	numericFn("trim_scale", pure(decimal.Decimal.TrimScale)),

	fn("round", types.Numeric, toScale(decimal.Decimal.Round), types.Numeric, types.Int4),
	fn("trunc", types.Numeric, toScale(decimal.Decimal.Trunc), types.Numeric, types.Int4),
	fn("scale", types.Int4, scaleOf(func(d decimal.Decimal) decimal.Decimal { return d }), types.Numeric),
	fn("min_scale", types.Int4, scaleOf(decimal.Decimal.TrimScale), types.Numeric),
	fn("factorial", types.Numeric, Unary(factorial), types.Int8).costly(),
}

func numericFn(name string, scalar Scalar) Function {
	return fn(name, types.Numeric, scalar, types.Numeric)
}

func numericFn2(name string, scalar Scalar) Function {
	return fn(name, types.Numeric, scalar, types.Numeric, types.Numeric)
}

func numericSign(d decimal.Decimal) decimal.Decimal {
	if d.IsNaN() {
		return d
	}
	return decimal.FromInt(int64(d.Sign()))
}

func numericLCM(a, b decimal.Decimal) (decimal.Decimal, error) {
	divisor := a.GCD(b)
	if divisor.IsZero() {
		return divisor, nil
	}
	factor, err := a.DivTrunc(divisor)
	if err != nil {
		return a, err
	}
	multiple, err := factor.Mul(b)
	return multiple.Abs().Round(int(divisor.Scale)), err
}

func toScale(rescale func(decimal.Decimal, int) decimal.Decimal) Scalar {
	return Binary(func(d decimal.Decimal, scale int64) (decimal.Decimal, error) {
		return rescale(d, int(scale)).Checked()
	})
}

func scaleOf(adjust func(decimal.Decimal) decimal.Decimal) Scalar {
	return OnValues(func(_ *Call, args []types.Value) (types.Value, error) {
		if d := types.As[decimal.Decimal](args[0]); d.IsFinite() {
			return types.Int(adjust(d).Scale), nil
		}
		return types.Null, nil
	})
}

func factorial(n int64) (decimal.Decimal, error) {
	const greatestThatFits = 32177
	switch {
	case n < 0:
		return decimal.Decimal{}, pgerr.New(pgerr.NumericValueOutOfRange, "factorial of a negative number is undefined")
	case n > greatestThatFits:
		return decimal.Decimal{}, pgerr.New(pgerr.NumericValueOutOfRange, "value overflows numeric format")
	}
	return decimal.FromBig(new(big.Int).MulRange(1, n), 0), nil
}
