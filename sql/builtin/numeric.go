package builtin

import (
	"fmt"
	"math/big"
	"strings"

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
	numericFn2("^", Binary(decimal.Decimal.Pow)),
	numericFn2("mod", Binary(decimal.Decimal.Mod)),
	numericFn2("div", Binary(decimal.Decimal.DivTrunc)),
	numericFn2("pow", Binary(decimal.Decimal.Pow)),
	numericFn2("power", Binary(decimal.Decimal.Pow)),
	numericFn2("log", Binary(decimal.Decimal.Log)),
	numericFn2("gcd", pure2(decimal.Decimal.GCD)),
	numericFn2("lcm", Binary(numericLCM)),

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
	numericFn("sqrt", Unary(decimal.Decimal.Sqrt)),
	numericFn("exp", Unary(decimal.Decimal.Exp)),
	numericFn("ln", Unary(decimal.Decimal.Ln)),
	numericFn("log", Unary(decimal.FromInt(10).Log)),
	numericFn("log10", Unary(decimal.FromInt(10).Log)),
	numericFn("trim_scale", pure(decimal.Decimal.TrimScale)),

	fn("round", types.Numeric, toScale(decimal.Decimal.Round), types.Numeric, types.Int4),
	fn("trunc", types.Numeric, toScale(decimal.Decimal.Trunc), types.Numeric, types.Int4),
	fn("scale", types.Int4, scaleOf(func(d decimal.Decimal) decimal.Decimal { return d }), types.Numeric),
	fn("min_scale", types.Int4, scaleOf(decimal.Decimal.TrimScale), types.Numeric),
	fn("factorial", types.Numeric, Unary(factorial), types.Int8),

	fn("width_bucket", types.Int4, widthBucket(types.As[decimal.Decimal], numericBucket),
		types.Numeric, types.Numeric, types.Numeric, types.Int4),
	fn("width_bucket", types.Int4, widthBucket(exactDecimal, floatBucket), types.Float8, types.Float8, types.Float8, types.Int4),

	fn("pg_size_pretty", types.Text, pure(func(n int64) string { return prettySize(decimal.FromInt(n)) }), types.Int8),
	fn("pg_size_pretty", types.Text, pure(prettySize), types.Numeric),
	fn("pg_size_bytes", types.Int8, Unary(parseSize), types.Text),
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
	return Binary(func(d decimal.Decimal, scale int64) (decimal.Decimal, error) { return rescale(d, int(scale)).Checked() })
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

// exactDecimal keeps enough of a float's digits to tell it from every other float.
func exactDecimal(v types.Value) decimal.Decimal { return decimal.FromFloatDigits(v.Float(), 17) }

// widthBucket checks the bounds and places the values outside them; inside places the others.
func widthBucket(read func(types.Value) decimal.Decimal, inside func(args []types.Value) (int64, error)) Scalar {
	return OnValues(func(_ *Call, args []types.Value) (types.Value, error) {
		x, from, to, count := read(args[0]), read(args[1]), read(args[2]), args[3].Int()
		problem := ""
		direction := to.Cmp(from)
		switch {
		case count <= 0:
			problem = "count must be greater than zero"
		case x.IsNaN() || from.IsNaN() || to.IsNaN():
			problem = "operand, lower bound, and upper bound cannot be NaN"
		case from.IsInf() || to.IsInf():
			problem = "lower and upper bounds must be finite"
		case direction == 0:
			problem = "lower bound cannot equal upper bound"
		case x.Cmp(from) == -direction:
			return types.Int(0), nil
		case x.Cmp(to) != -direction:
			bucket, err := rangeOf(types.Int4).add(count, 1)
			return types.Int(bucket), err
		default:
			bucket, err := inside(args)
			return types.Int(min(bucket+1, count)), err
		}
		return types.Null, pgerr.New(pgerr.InvalidArgumentForWidthBucketFunction, "%s", problem)
	})
}

func numericBucket(args []types.Value) (int64, error) {
	x, from, to := types.As[decimal.Decimal](args[0]), types.As[decimal.Decimal](args[1]), types.As[decimal.Decimal](args[2])
	stretched, err := x.Sub(from).Mul(decimal.FromInt(args[3].Int()))
	if err != nil {
		return 0, err
	}
	bucket, err := stretched.DivTrunc(to.Sub(from))
	return bucket.Coefficient, err
}

// floatBucket halves the values first, so that their differences cannot overflow.
func floatBucket(args []types.Value) (int64, error) {
	x, from, to := args[0].Float()/2, args[1].Float()/2, args[2].Float()/2
	return int64(float64(args[3].Int()) * ((x - from) / (to - from))), nil
}

var sizeUnits = []string{"bytes", "kB", "MB", "GB", "TB", "PB"}

func sizeUnit(power int) decimal.Decimal { return decimal.FromInt(1 << (10 * power)) }

// prettySize moves to the next unit once a size would show as 10240 or more.
func prettySize(size decimal.Decimal) string {
	shown, power := size, 0
	for ; power < len(sizeUnits)-1 && shown.Abs().Cmp(decimal.FromInt(10240)) >= 0; power++ {
		exact, _ := size.Round(int(size.Scale) + 64).Div(sizeUnit(power + 1)) // a unit is not zero
		shown = exact.Round(0)
	}
	return fmt.Sprintf("%s %s", shown, sizeUnits[power])
}

func parseSize(text string) (int64, error) {
	trimmed := strings.TrimSpace(text)
	number := strings.TrimRightFunc(trimmed, func(r rune) bool { return r != '.' && (r < '0' || r > '9') })
	unit := strings.TrimSpace(trimmed[len(number):])
	invalid := pgerr.New(pgerr.InvalidParameterValue, "invalid size: \"%s\"", text)
	size, err := decimal.Parse(number)
	if err != nil {
		return 0, invalid
	}
	for power, name := range sizeUnits {
		if strings.EqualFold(unit, name) || unit == "" || strings.EqualFold(unit, "B") {
			if size, err = size.Mul(sizeUnit(power)); err != nil {
				return 0, err
			}
			return rangeOf(types.Int8).fromNumeric(size)
		}
	}
	return 0, invalid.WithDetail("Invalid size unit: \"%s\".", unit).
		WithHint(`Valid units are "bytes", "B", "kB", "MB", "GB", "TB", and "PB".`)
}
