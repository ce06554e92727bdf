// Package money is the type money, held as a number of cents. It is written as the C locale has it, which is the
// only value of lc_monetary: -$1,234.50.
package money

import (
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/decimal"
)

// Type is money.
var Type = types.Declare(&types.Type{
	OID: 790, Name: "money", Category: types.CategoryNumeric, Rep: types.RepInt, Size: 8, IOPrefix: "cash_",
}, 791)

func init() {
	c := types.IntCodec()
	c.Parse, c.AppendText = parse, appendText
	c.ParseBinary = func(env types.Env, data []byte) (int64, error) {
		cents, err := types.Int8.ParseBinary(env, data)
		return cents.Int(), err
	}
	c.AppendBinary = func(env types.Env, buf []byte, cents int64) []byte {
		return types.Int8.AppendBinary(env, buf, types.Of(cents))
	}
	types.Define(Type, c)
	builtin.Register(builtin.Comparisons(Type), builtin.MinMax(Type), functions, scalings())
}

// layout has the sign before the digits, the digits around the point, and what follows, which may be a sign too.
var layout = regexp.MustCompile(`^\s*\$?\s*([-+(]?)\s*\$?\s*([\d,]*)(?:\.([\d,]*))?([-+)$\s]*)$`)

func parse(_ types.Env, text string) (int64, error) {
	parts := layout.FindStringSubmatch(text)
	if parts == nil {
		return 0, types.ErrSyntax(Type, text)
	}
	sign := ""
	if strings.ContainsAny(parts[1]+parts[4], "-(") {
		sign = "-"
	}
	fraction := strings.ReplaceAll(parts[3], ",", "") + "000"
	cents, err := strconv.ParseInt(sign+strings.ReplaceAll(parts[2], ",", "")+fraction[:2], 10, 64)
	switch {
	case err != nil || fraction[2] < '5':
	case sign == "":
		cents, err = add(cents, 1)
	default:
		cents, err = add(cents, -1)
	}
	if err != nil {
		return 0, pgerr.New(pgerr.NumericValueOutOfRange, `value "%s" is out of range for type money`, text)
	}
	return cents, nil
}

func magnitude(cents int64) uint64 {
	if cents < 0 {
		return -uint64(cents)
	}
	return uint64(cents)
}

func appendText(_ types.Env, buf []byte, cents int64) []byte {
	if cents < 0 {
		buf = append(buf, '-')
	}
	buf = append(buf, '$')
	dollars, rest := strconv.FormatUint(magnitude(cents)/100, 10), byte(magnitude(cents)%100)
	for i := range len(dollars) {
		if i > 0 && (len(dollars)-i)%3 == 0 {
			buf = append(buf, ',')
		}
		buf = append(buf, dollars[i])
	}
	return append(buf, '.', '0'+rest/10, '0'+rest%10)
}

var functions = []builtin.Function{
	builtin.CastFn(types.Int4, Type, builtin.Assignment, builtin.Unary(fromDollars)),
	builtin.CastFn(types.Int8, Type, builtin.Assignment, builtin.Unary(fromDollars)),
	builtin.CastFn(types.Numeric, Type, builtin.Assignment, builtin.Unary(fromNumeric)),
	builtin.CastFn(Type, types.Numeric, builtin.Assignment,
		builtin.Pure(func(cents int64) decimal.Decimal { return decimal.New(cents, 2) })),
	builtin.Fn("+", Type, builtin.Binary(add), Type, Type),
	builtin.Fn("-", Type, builtin.Binary(subtract), Type, Type),
	builtin.Fn("/", types.Float8, builtin.Binary(ratio), Type, Type),
	builtin.Fn("cashlarger", Type, builtin.Pure2(func(a, b int64) int64 { return max(a, b) }), Type, Type),
	builtin.Fn("cashsmaller", Type, builtin.Pure2(func(a, b int64) int64 { return min(a, b) }), Type, Type),
	builtin.Fn("cash_words", types.Text, builtin.Pure(inWords), Type),
	builtin.AggregateFn("sum", Type, builtin.ReduceOrFail(add), Type),
}

// scalings multiply and divide by integers, which truncates, and by floats, which rounds.
func scalings() (list []builtin.Function) {
	for _, t := range []*types.Type{types.Int2, types.Int4, types.Int8} {
		list = append(list, scalingBy(t, multiply, divide)...)
	}
	for _, t := range []*types.Type{types.Float4, types.Float8} {
		list = append(list, scalingBy(t, multiplyByFloat, divideByFloat)...)
	}
	return list
}

func scalingBy[N int64 | float64](t *types.Type, times, over func(cents int64, n N) (int64, error)) []builtin.Function {
	return append(builtin.Commuted(builtin.Fn("*", Type, builtin.Binary(times), Type, t)),
		builtin.Fn("/", Type, builtin.Binary(over), Type, t))
}

func checked(cents int64, overflows bool) (int64, error) {
	if overflows {
		return 0, pgerr.New(pgerr.NumericValueOutOfRange, "money out of range")
	}
	return cents, nil
}

func errDivisionByZero() error { return pgerr.New(pgerr.DivisionByZero, "division by zero") }

func add(a, b int64) (int64, error)      { return checked(a+b, (a+b < a) != (b < 0)) }
func subtract(a, b int64) (int64, error) { return checked(a-b, (a-b > a) != (b < 0)) }

func multiply(cents, n int64) (int64, error) {
	return checked(cents*n, n != 0 && (cents*n/n != cents || n == -1 && cents == math.MinInt64))
}

func divide(cents, n int64) (int64, error) {
	if n == 0 {
		return 0, errDivisionByZero()
	}
	return checked(cents/n, n == -1 && cents == math.MinInt64)
}

func rounded(cents float64) (int64, error) {
	cents = math.RoundToEven(cents)
	return checked(int64(cents), math.IsNaN(cents) || cents < -0x1p63 || cents >= 0x1p63)
}

func multiplyByFloat(cents int64, x float64) (int64, error) { return rounded(float64(cents) * x) }

func divideByFloat(cents int64, x float64) (int64, error) {
	if x == 0 {
		return 0, errDivisionByZero()
	}
	return rounded(float64(cents) / x)
}

func ratio(a, b int64) (float64, error) {
	if b == 0 {
		return 0, errDivisionByZero()
	}
	return float64(a) / float64(b), nil
}

func fromDollars(dollars int64) (int64, error) { return multiply(dollars, 100) }

func fromNumeric(dollars decimal.Decimal) (int64, error) {
	if !dollars.IsFinite() {
		return 0, pgerr.New(pgerr.FeatureNotSupported, "cannot convert %s to money", dollars)
	}
	scaled, err := dollars.Round(2).Mul(decimal.FromInt(100))
	if err != nil {
		return 0, err
	}
	cents, fits := scaled.Int64()
	return checked(cents, !fits)
}
