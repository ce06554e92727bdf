package builtin

import (
	"encoding/binary"
	"math"
	"math/big"
	"math/rand/v2"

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

func drawing(draw func(random *rand.Rand, args []types.Value) (types.Value, error)) Scalar {
	return PerCall(func(call *Call) Scalar {
		random := rand.New(call.Env.Random())
		return OnValues(func(_ *Call, args []types.Value) (types.Value, error) { return draw(random, args) })
	})
}

func setSeed(call *Call, args []types.Value) (types.Value, error) {
	seed := args[0].Float()
	if math.IsNaN(seed) || math.Abs(seed) > 1 {
		return types.Null, pgerr.New(pgerr.InvalidParameterValue,
			"setseed parameter %.6g is out of allowed range [-1,1]", seed)
	}
	call.Env.Random().Seed(math.Float64bits(seed), 0)
	return types.Of(""), nil
}

func randomFraction(random *rand.Rand, _ []types.Value) (types.Value, error) {
	return types.Of(random.Float64()), nil
}

func randomNormal(random *rand.Rand, args []types.Value) (types.Value, error) {
	return types.Of(args[0].Float() + args[1].Float()*random.NormFloat64()), nil
}

func errBoundsReversed() error {
	return pgerr.New(pgerr.InvalidParameterValue, "lower bound must be less than or equal to upper bound")
}

func randomInteger(random *rand.Rand, args []types.Value) (types.Value, error) {
	low, high := args[0].Int(), args[1].Int()
	switch choices := uint64(high-low) + 1; {
	case low > high:
		return types.Null, errBoundsReversed()
	case choices == 0: // every bigint
		return types.Int(random.Uint64()), nil
	default:
		return types.Int(low + int64(random.Uint64N(choices))), nil
	}
}

// randomDecimal draws 64 bits more than the range needs, which leaves no measurable bias.
func randomDecimal(random *rand.Rand, args []types.Value) (types.Value, error) {
	low, high := types.As[decimal.Decimal](args[0]), types.As[decimal.Decimal](args[1])
	span := high.Sub(low)
	switch {
	case !span.IsFinite():
		return types.Null, pgerr.New(pgerr.InvalidParameterValue, "lower and upper bounds must be finite")
	case span.Sign() < 0:
		return types.Null, errBoundsReversed()
	}
	choices := span.Add(decimal.New(1, int(span.Scale)))
	var noise []byte
	for 2*len(noise) < choices.Magnitude()+int(choices.Scale)+16 {
		noise = binary.BigEndian.AppendUint64(noise, random.Uint64())
	}
	offset, err := decimal.FromBig(new(big.Int).SetBytes(noise), int(span.Scale)).Mod(choices)
	return types.Of(low.Add(offset)), err
}
