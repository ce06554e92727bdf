package builtin

import (
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/decimal"
)

func init() { register(randomFunctions) }

var randomFunctions = []Function{
	fn("random", types.Float8, drawing(randomFraction)).volatile(),
	fn("random", types.Int4, drawing(randomInteger), types.Int4, types.Int4).volatile().named("min", "max"),
	fn("random", types.Int8, drawing(randomInteger), types.Int8, types.Int8).volatile().named("min", "max"),
	fn("random", types.Numeric, drawing(randomDecimal), types.Numeric, types.Numeric).volatile().named("min", "max"),
	fn("random_normal", types.Float8, drawing(randomNormal), types.Float8, types.Float8).volatile().
		named("mean", "stddev").defaults(types.Of(0.0), types.Of(1.0)),
	fn("setseed", types.Void, OnValues(setSeed), types.Float8).volatile(),
}

func drawing(draw func(random *Random, args []types.Value) (types.Value, error)) Scalar {
	return OnValues(func(call *Call, args []types.Value) (types.Value, error) { return draw(call.Env.Random(), args) })
}

func setSeed(call *Call, args []types.Value) (types.Value, error) {
	seed := args[0].Float()
	if math.IsNaN(seed) || math.Abs(seed) > 1 {
		return types.Null, pgerr.New(pgerr.InvalidParameterValue,
			"setseed parameter %.6g is out of allowed range [-1,1]", seed)
	}
	call.Env.Random().seed(uint64(int64(seed * (1<<52 - 1))))
	return types.Of(""), nil
}

func randomFraction(random *Random, _ []types.Value) (types.Value, error) {
	return types.Of(random.fraction()), nil
}

// randomNormal is the transform of Box and Muller.
func randomNormal(random *Random, args []types.Value) (types.Value, error) {
	radius := math.Sqrt(-2 * math.Log(1-random.fraction()))
	normal := radius * math.Sin(2*math.Pi*(1-random.fraction()))
	return types.Of(args[0].Float() + float64(args[1].Float()*normal)), nil
}

func errBoundsReversed() error {
	return pgerr.New(pgerr.InvalidParameterValue, "lower bound must be less than or equal to upper bound")
}

func randomInteger(random *Random, args []types.Value) (types.Value, error) {
	low, high := args[0].Int(), args[1].Int()
	if low > high {
		return types.Null, errBoundsReversed()
	}
	return types.Int(low + int64(random.upTo(uint64(high-low)))), nil
}

func randomDecimal(random *Random, args []types.Value) (types.Value, error) {
	low, high := types.As[decimal.Decimal](args[0]), types.As[decimal.Decimal](args[1])
	span := high.Sub(low)
	switch {
	case !span.IsFinite():
		return types.Null, pgerr.New(pgerr.InvalidParameterValue, "lower and upper bounds must be finite")
	case span.Sign() < 0:
		return types.Null, errBoundsReversed()
	}
	most := strings.TrimLeft(strings.Replace(span.String(), ".", "", 1), "0")
	offset, _ := new(big.Int).SetString("0"+randomDigits(random, most, int(span.Scale)), 10) // they are digits
	return types.Of(low.Add(decimal.FromBig(offset, int(span.Scale)))), nil
}

// randomDigits gives as many digits as most has, and no greater a number. To draw as PostgreSQL does, it goes by
// groups of four on each side of the point: four groups at a time while there are as many, and then one.
func randomDigits(random *Random, most string, scale int) string {
	if most == "" {
		return ""
	}
	draw := func(most string) string {
		n, _ := strconv.ParseUint(most, 10, 64) // sixteen digits fit
		return fmt.Sprintf("%0*d", len(most), random.upTo(n))
	}
	const nines = "9999999999999999"
	lead := min(len(most), len(nines)-(scale-len(most))&3)
	for {
		digits := []byte(draw(most[:lead]))
		for len(most)-len(digits) >= len(nines) {
			groups := draw(nines)
			digits = append(digits, groups[12:]+groups[8:12]+groups[4:8]+groups[:4]...)
		}
		for len(digits) < len(most) {
			digits = append(digits, draw(nines[:min(4, len(most)-len(digits))])...)
		}
		if string(digits) <= most {
			return string(digits)
		}
	}
}
