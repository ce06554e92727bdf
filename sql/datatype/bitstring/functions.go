package bitstring

import (
	"math"
	"strings"

	"github.com/freshetdb/freshet/internal/valuesize"
	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
)

var casts = []builtin.Function{
	builtin.CastFn(Bit, Varbit, builtin.Implicit, nil),
	builtin.CastFn(Varbit, Bit, builtin.Implicit, nil),
	builtin.SizedCastFn(types.Int4, Bit, builtin.Explicit, fromInteger),
	builtin.SizedCastFn(types.Int8, Bit, builtin.Explicit, fromInteger),
	builtin.CastFn(Bit, types.Int4, builtin.Explicit, toInteger[int32](types.Int4)),
	builtin.CastFn(Bit, types.Int8, builtin.Explicit, toInteger[int64](types.Int8)),
}

func fromInteger(mod types.Mod) builtin.Scalar {
	return builtin.Unary(func(n int64) (string, error) { return lowBits(n, int64(mod)) })
}

func lowBits(n, length int64) (string, error) {
	count := int(max(length, 1))
	if err := valuesize.Reserve(count); err != nil {
		return "", err
	}
	return string(appendLowBits(make([]byte, 0, count), n, count)), nil
}

// toInteger takes the first bit for the sign if the string is as long as the integer.
func toInteger[N int32 | int64](t *types.Type) builtin.Scalar {
	return builtin.Unary(func(bits string) (int64, error) {
		if len(bits) > 8*int(t.Size) {
			return 0, pgerr.New(pgerr.NumericValueOutOfRange, "%s out of range", t)
		}
		var n N
		for i := range len(bits) {
			n = n<<1 | N(bits[i]&1)
		}
		return int64(n), nil
	})
}

var (
	and = bitwise("AND", func(a, b byte) byte { return a & b })
	or  = bitwise("OR", func(a, b byte) byte { return a | b })
	xor = bitwise("XOR", func(a, b byte) byte { return a ^ b })
)

var operators = []builtin.Function{
	builtin.Fn("&", Bit, builtin.Binary(and), Bit, Bit),
	builtin.Fn("|", Bit, builtin.Binary(or), Bit, Bit),
	builtin.Fn("#", Bit, builtin.Binary(xor), Bit, Bit),
	builtin.Fn("~", Bit, builtin.Pure(strings.NewReplacer("0", "1", "1", "0").Replace), Bit),
	builtin.Fn("<<", Bit, builtin.Pure2(shiftLeft), Bit, types.Int4),
	builtin.Fn(">>", Bit, builtin.Pure2(func(bits string, n int64) string { return shiftLeft(bits, -n) }),
		Bit, types.Int4),
	builtin.Fn("||", Varbit, builtin.Binary(func(a, b string) (string, error) { return concat(a, b) }), Varbit, Varbit),
}

func bitwise(name string, op func(a, b byte) byte) func(a, b string) (string, error) {
	return func(a, b string) (string, error) {
		if len(a) != len(b) {
			return "", pgerr.New(pgerr.StringDataLengthMismatch, "cannot %s bit strings of different sizes", name)
		}
		result := make([]byte, len(a))
		for i := range result {
			result[i] = '0' | op(a[i], b[i])
		}
		return string(result), nil
	}
}

// shiftLeft keeps the length, and shifts right for a negative count.
func shiftLeft(bits string, count int64) string {
	n := min(int(max(count, -count)), len(bits))
	if count < 0 {
		return zeros(n) + bits[:len(bits)-n]
	}
	return bits[n:] + zeros(n)
}

func concat(parts ...string) (string, error) {
	length := 0
	for _, part := range parts {
		length += len(part)
	}
	if err := valuesize.Reserve(length); err != nil {
		return "", err
	}
	return strings.Join(parts, ""), nil
}

var functions = []builtin.Function{
	builtin.Fn("length", types.Int4, builtin.Pure(length), Bit),
	builtin.Fn("bit_length", types.Int4, builtin.Pure(length), Bit),
	builtin.Fn("octet_length", types.Int4,
		builtin.Pure(func(bits string) int64 { return (length(bits) + 7) / 8 }), Bit),
	builtin.Fn("bit_count", types.Int8,
		builtin.Pure(func(bits string) int64 { return int64(strings.Count(bits, "1")) }), Bit),
	builtin.Fn("position", types.Int4, builtin.Pure2(position), Bit, Bit),
	builtin.Fn("substring", Bit, builtin.Ternary(substring), Bit, types.Int4, types.Int4),
	builtin.Fn("substring", Bit, builtin.Pure2(from), Bit, types.Int4),
	builtin.Fn("overlay", Bit, builtin.OnValues(overlay), Bit, Bit, types.Int4, types.Int4),
	builtin.Fn("overlay", Bit, builtin.OnValues(overlay), Bit, Bit, types.Int4),
	builtin.Fn("get_bit", types.Int4, builtin.Binary(getBit), Bit, types.Int4),
	builtin.Fn("set_bit", Bit, builtin.Ternary(setBit), Bit, types.Int4, types.Int4),
	builtin.Fn("bit", Bit, builtin.Binary(lowBits), types.Int4, types.Int4),
	builtin.Fn("bit", Bit, builtin.Binary(lowBits), types.Int8, types.Int4),
	builtin.AggregateFn("bit_and", Bit, builtin.ReduceOrFail(and), Bit),
	builtin.AggregateFn("bit_or", Bit, builtin.ReduceOrFail(or), Bit),
	builtin.AggregateFn("bit_xor", Bit, builtin.ReduceOrFail(xor), Bit),
}

func length(bits string) int64 { return int64(len(bits)) }

func position(bits, wanted string) int64 {
	if bits == "" {
		return 0
	}
	return int64(strings.Index(bits, wanted) + 1)
}

// from and before divide a string at a position, which counts from 1 and may lie outside.
func from(bits string, position int64) string   { return bits[len(before(bits, position)):] }
func before(bits string, position int64) string { return bits[:min(max(position-1, 0), length(bits))] }

func errNegativeLength() error {
	return pgerr.New(pgerr.SubstringError, "negative substring length not allowed")
}

func substring(bits string, start, count int64) (string, error) {
	if count < 0 {
		return "", errNegativeLength()
	}
	return from(before(bits, start+count), start), nil
}

func overlay(_ *builtin.Call, args []types.Value) (types.Value, error) {
	bits, placed, start := args[0].Text(), args[1].Text(), args[2].Int()
	end := start + length(placed)
	if len(args) > 3 {
		end = start + args[3].Int()
	}
	switch {
	case start < 1:
		return types.Null, errNegativeLength()
	case end > math.MaxInt32:
		return types.Null, pgerr.New(pgerr.NumericValueOutOfRange, "integer out of range")
	}
	result, err := concat(before(bits, start), placed, from(bits, end))
	return types.Of(result), err
}

func getBit(bits string, index int64) (int64, error) {
	if index < 0 || index >= length(bits) {
		return 0, pgerr.New(pgerr.ArraySubscriptError, "bit index %d out of valid range (0..%d)", index, len(bits)-1)
	}
	return int64(bits[index] & 1), nil
}

func setBit(bits string, index, bit int64) (string, error) {
	if _, err := getBit(bits, index); err != nil {
		return "", err
	}
	if bit != 0 && bit != 1 {
		return "", pgerr.New(pgerr.InvalidParameterValue, "new bit must be 0 or 1")
	}
	return bits[:index] + "01"[bit:bit+1] + bits[index+1:], nil
}
