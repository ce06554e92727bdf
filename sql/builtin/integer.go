package builtin

import (
	"math"
	"math/bits"
	"strconv"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
)

func init() {
	for left, right := range pairs(integerTypes) {
		register(integerOperators(left, right))
	}
	for _, t := range integerTypes {
		register(integerFunctions(t), bitOperators(t))
	}
	register(radixFunctions(types.Int4), radixFunctions(types.Int8))
}

func errOutOfRange(t *types.Type) error {
	return pgerr.New(pgerr.NumericValueOutOfRange, "%s out of range", t)
}

func errZeroDivisor() error { return pgerr.New(pgerr.DivisionByZero, "division by zero") }

// integerRange does checked arithmetic in one integer type.
type integerRange struct {
	of              *types.Type
	least, greatest int64
}

func rangeOf(t *types.Type) *integerRange {
	least, greatest := t.Limits()
	return &integerRange{t, least, greatest}
}

func (r *integerRange) checked(n int64, wrapped bool) (int64, error) {
	if wrapped || n < r.least || n > r.greatest {
		return 0, errOutOfRange(r.of)
	}
	return n, nil
}

func (r *integerRange) narrow(n int64) (int64, error) { return r.checked(n, false) }

func (r *integerRange) add(a, b int64) (int64, error) {
	sum := a + b
	return r.checked(sum, (sum^a)&(sum^b) < 0)
}

func (r *integerRange) subtract(a, b int64) (int64, error) {
	difference := a - b
	return r.checked(difference, (a^b)&(a^difference) < 0)
}

func (r *integerRange) multiply(a, b int64) (int64, error) {
	high, low := bits.Mul64(uint64(a), uint64(b))
	signedHigh := int64(high) - a>>63&b - b>>63&a
	return r.checked(int64(low), signedHigh != int64(low)>>63)
}

func (r *integerRange) divide(a, b int64) (int64, error) {
	if b == 0 {
		return 0, errZeroDivisor()
	}
	return r.checked(a/b, a == math.MinInt64 && b == -1)
}

func (r *integerRange) negate(n int64) (int64, error) { return r.checked(-n, n == math.MinInt64) }

func (r *integerRange) abs(n int64) (int64, error) { return r.checked(max(n, -n), n == math.MinInt64) }

func (r *integerRange) gcd(a, b int64) (int64, error) {
	for b != 0 {
		a, b = b, a%b
	}
	return r.abs(a)
}

func (r *integerRange) lcm(a, b int64) (int64, error) {
	if a == 0 || b == 0 {
		return 0, nil
	}
	divisor, err := r.gcd(a, b)
	if err != nil {
		return 0, err
	}
	multiple, err := r.multiply(a/divisor, b)
	if err != nil {
		return 0, err
	}
	return r.abs(multiple)
}

func integerRemainder(a, b int64) (int64, error) {
	if b == 0 {
		return 0, errZeroDivisor()
	}
	return a % b, nil
}

func widerType(a, b *types.Type) *types.Type {
	if a.Size < b.Size {
		return b
	}
	return a
}

func integerOperators(left, right *types.Type) []Function {
	r := rangeOf(widerType(left, right))
	return []Function{
		fn("+", r.of, Binary(r.add), left, right),
		fn("-", r.of, Binary(r.subtract), left, right),
		fn("*", r.of, Binary(r.multiply), left, right),
		fn("/", r.of, Binary(r.divide), left, right),
	}
}

func integerFunctions(t *types.Type) []Function {
	r := rangeOf(t)
	functions := []Function{
		fn("+", t, unchanged, t),
		fn("-", t, Unary(r.negate), t),
		fn("@", t, Unary(r.abs), t),
		fn("abs", t, Unary(r.abs), t),
		fn("%", t, Binary(integerRemainder), t, t),
		fn("mod", t, Binary(integerRemainder), t, t),
	}
	if t == types.Int2 {
		return functions
	}
	return append(functions, fn("gcd", t, Binary(r.gcd), t, t), fn("lcm", t, Binary(r.lcm), t, t))
}

// wrapTo keeps the bits of n that fit in an integer type.
func wrapTo(t *types.Type, n int64) int64 {
	unused := 64 - 8*t.Size
	return n << unused >> unused
}

func bitOperators(t *types.Type) []Function {
	// A shift's distance wraps around as it does in the processor's 32- or 64-bit register.
	distanceMask := int64(max(8*t.Size, 32) - 1)
	return []Function{
		fn("&", t, pure2(func(a, b int64) int64 { return a & b }), t, t),
		fn("|", t, pure2(func(a, b int64) int64 { return a | b }), t, t),
		fn("#", t, pure2(func(a, b int64) int64 { return a ^ b }), t, t),
		fn("~", t, pure(func(n int64) int64 { return ^n }), t),
		fn("<<", t, pure2(func(n, distance int64) int64 { return wrapTo(t, n<<(distance&distanceMask)) }), t,
			types.Int4),
		fn(">>", t, pure2(func(n, distance int64) int64 { return n >> (distance & distanceMask) }), t, types.Int4),
	}
}

func radixFunctions(t *types.Type) []Function {
	unused := 64 - 8*t.Size
	inBase := func(base int) Scalar {
		return pure(func(n int64) string { return strconv.FormatUint(uint64(n)<<unused>>unused, base) })
	}
	return []Function{
		fn("to_bin", types.Text, inBase(2), t),
		fn("to_oct", types.Text, inBase(8), t),
		fn("to_hex", types.Text, inBase(16), t),
	}
}
