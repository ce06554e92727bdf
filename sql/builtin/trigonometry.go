package builtin

import (
	"math"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
)

func init() { register(trigonometricFunctions) }

const radiansPerDegree = math.Pi / 180

var trigonometricFunctions = []Function{
	fn("pi", types.Float8, OnValues(func(*Call, []types.Value) (types.Value, error) { return types.Of(math.Pi), nil })),
	floatFn("degrees", Unary(func(x float64) (float64, error) { return divideFloats[float64](x, radiansPerDegree) })),
	floatFn("radians", Unary(func(x float64) (float64, error) { return multiplyFloats[float64](x, radiansPerDegree) })),

	floatFn("sin", ofAngle(preciseSin)),
	floatFn("cos", ofAngle(preciseCos)),
	floatFn("tan", ofAngle(preciseTan)),
	floatFn("cot", ofAngle(func(x float64) float64 { return 1 / preciseTan(x) })),
	floatFn("asin", overDomain(-1, 1, preciseAsin)),
	floatFn("acos", overDomain(-1, 1, preciseAcos)),
	floatFn("atan", pure(preciseAtan)),
	fn("atan2", types.Float8, pure2(preciseAtan2), types.Float8, types.Float8),

	floatFn("sind", ofAngle(sinDegrees)),
	floatFn("cosd", ofAngle(cosDegrees)),
	floatFn("tand", ofAngle(func(x float64) float64 { return unsignedZero(sinDegrees(x) / cosDegrees(x)) })),
	floatFn("cotd", ofAngle(func(x float64) float64 { return unsignedZero(cosDegrees(x) / sinDegrees(x)) })),
	floatFn("asind", overDomain(-1, 1, asinDegrees)),
	floatFn("acosd", overDomain(-1, 1, acosDegrees)),
	floatFn("atand", pure(func(x float64) float64 { return atan2Degrees(x, 1) })),
	fn("atan2d", types.Float8, pure2(atan2Degrees), types.Float8, types.Float8),

	floatFn("sinh", pure(math.Sinh)),
	floatFn("cosh", pure(math.Cosh)),
	floatFn("tanh", pure(math.Tanh)),
	floatFn("asinh", pure(math.Asinh)),
	floatFn("acosh", overDomain(1, math.Inf(1), math.Acosh)),
	floatFn("atanh", overDomain(-1, 1, math.Atanh)),
}

func overDomain(least, greatest float64, f func(float64) float64) Scalar {
	return Unary(func(x float64) (float64, error) {
		if x < least || x > greatest {
			return 0, pgerr.New(pgerr.NumericValueOutOfRange, "input is out of range")
		}
		return f(x), nil
	})
}

func ofAngle(f func(float64) float64) Scalar { return overDomain(-math.MaxFloat64, math.MaxFloat64, f) }

func unsignedZero(x float64) float64 {
	if x == 0 {
		return 0
	}
	return x
}

// The functions of degrees are scaled by their own value at 30, 45 or 60 degrees, which makes them
// exact there.

func sinDegrees(x float64) float64 {
	sign := math.Copysign(1, x)
	x = math.Mod(math.Abs(x), 360)
	if x > 180 {
		x, sign = 360-x, -sign
	}
	x = min(x, 180-x)
	if x <= 30 {
		return sign * sinTo30(x)
	}
	return sign * cosTo60(90-x)
}

func cosDegrees(x float64) float64 {
	sign := 1.0
	x = math.Mod(math.Abs(x), 360)
	x = min(x, 360-x)
	if x > 90 {
		x, sign = 180-x, -1
	}
	if x <= 60 {
		return sign * cosTo60(x)
	}
	return sign * sinTo30(90-x)
}

func sinTo30(x float64) float64 {
	sin := func(degrees float64) float64 { return preciseSin(degrees * radiansPerDegree) }
	return sin(x) / sin(30) / 2
}

func cosTo60(x float64) float64 {
	drop := func(degrees float64) float64 { return 1 - preciseCos(degrees*radiansPerDegree) }
	return 1 - drop(x)/drop(60)/2
}

func asinDegrees(x float64) float64 {
	if math.Abs(x) <= 0.5 {
		return preciseAsin(x) / preciseAsin(0.5) * 30
	}
	return math.Copysign(90-preciseAcos(math.Abs(x))/preciseAcos(0.5)*60, x)
}

func acosDegrees(x float64) float64 {
	if x > 0.5 {
		return preciseAcos(x) / preciseAcos(0.5) * 60
	}
	return 90 - asinDegrees(x)
}

func atan2Degrees(y, x float64) float64 { return preciseAtan2(y, x) / (math.Pi / 4) * 45 }
