package types

import (
	"encoding/binary"
	"errors"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/freshetdb/freshet/sql/pgerr"
)

func init() {
	Define(Float4, sizedFloatCodec(Float4, 6))
	Define(Float8, sizedFloatCodec(Float8, 15))
}

// floatCodec has the order, key and stored form that all types held as float64 share.
func floatCodec() Codec[float64] {
	return Codec[float64]{
		Compare:   CompareFloats,
		AppendKey: appendFloatKey,
		AppendStored: func(buf []byte, f float64) []byte {
			return binary.BigEndian.AppendUint64(buf, math.Float64bits(f))
		},
		LoadStored: func(data string) (float64, error) {
			if len(data) != 8 {
				return 0, errStoredFormat("float")
			}
			return math.Float64frombits(binary.BigEndian.Uint64([]byte(data))), nil
		},
	}
}

// CompareFloats is SQL's order: NaN equals itself and is greater than every number.
func CompareFloats(a, b float64) int {
	switch {
	case a < b:
		return -1
	case a > b:
		return 1
	case a == b || math.IsNaN(a) && math.IsNaN(b):
		return 0
	case math.IsNaN(a):
		return 1
	}
	return -1
}

func appendFloatKey(buf []byte, f float64) []byte {
	key := math.Float64bits(f) | 1<<63 // which also makes the two zeros one
	switch {
	case math.IsNaN(f):
		key = math.MaxUint64
	case f < 0:
		key = ^key
	}
	return binary.BigEndian.AppendUint64(buf, key)
}

// sizedFloatCodec serves a float type that always preserves the given number of decimal digits.
func sizedFloatCodec(t *Type, digits int) Codec[float64] {
	size := int(t.Size)
	c := floatCodec()
	c.Parse = func(_ Env, text string) (float64, error) { return parseFloat(t, text) }
	c.AppendText = func(env Env, buf []byte, f float64) []byte { return appendFloat(env, buf, f, digits, 8*size) }
	c.ParseBinary = func(_ Env, data []byte) (float64, error) {
		if err := CheckBinarySize(data, size); err != nil {
			return 0, err
		}
		if size == 4 {
			return float64(math.Float32frombits(binary.BigEndian.Uint32(data))), nil
		}
		return math.Float64frombits(binary.BigEndian.Uint64(data)), nil
	}
	c.AppendBinary = func(_ Env, buf []byte, f float64) []byte {
		if size == 4 {
			return binary.BigEndian.AppendUint32(buf, math.Float32bits(float32(f)))
		}
		return binary.BigEndian.AppendUint64(buf, math.Float64bits(f))
	}
	return c
}

func parseFloat(t *Type, text string) (float64, error) {
	number := trimSpace(text)
	f, err := strconv.ParseFloat(number, 8*int(t.Size))
	switch {
	case errors.Is(err, strconv.ErrRange) || err == nil && f == 0 && hasNonzeroMantissa(number):
		return 0, pgerr.New(pgerr.NumericValueOutOfRange, "\"%s\" is out of range for type %s", number, t.Display)
	case err != nil || strings.IndexByte(number, '_') >= 0:
		return 0, ErrSyntax(t, text)
	}
	return f, nil
}

func hasNonzeroMantissa(number string) bool {
	if end := strings.IndexAny(number, "eEpP"); end >= 0 {
		number = number[:end]
	}
	return strings.ContainsAny(number, "123456789")
}

// appendFloat prints the shortest text that reads back exactly, unless extra_float_digits asks
// for fewer digits.
func appendFloat(env Env, buf []byte, f float64, digits, bitSize int) []byte {
	switch {
	case math.IsNaN(f):
		return append(buf, "NaN"...)
	case math.IsInf(f, 1):
		return append(buf, "Infinity"...)
	case math.IsInf(f, -1):
		return append(buf, "-Infinity"...)
	}
	if setting, _ := env.Setting("extra_float_digits"); setting == "0" || strings.HasPrefix(setting, "-") {
		extra, _ := strconv.Atoi(setting)
		return strconv.AppendFloat(buf, f, 'g', max(1, digits+extra), 64)
	}
	switch size := math.Abs(f); {
	case f == 0 || size >= smallestPlain(bitSize) && size < math.Pow10(digits):
		return strconv.AppendFloat(buf, f, 'f', -1, bitSize)
	case size < 1<<24:
		return strconv.AppendFloat(buf, f, 'e', -1, bitSize)
	}
	return append(buf, shortestWithoutTies(f, bitSize)...)
}

// smallestPlain is the float that prints as 0.0001. Anything smaller takes an exponent.
func smallestPlain(bitSize int) float64 {
	if bitSize == 32 {
		return float64(float32(1e-4))
	}
	return 1e-4
}

// shortestWithoutTies avoids a text that lies exactly halfway to the next float, as 1e+23 does.
// Go counts on the reader to round that to even; PostgreSQL prints more digits.
func shortestWithoutTies(f float64, bitSize int) string {
	text := strconv.FormatFloat(f, 'e', -1, bitSize)
	for decimals := 0; !readsBackWithoutTie(text, f, bitSize); decimals++ {
		text = strconv.FormatFloat(f, 'e', decimals, bitSize)
	}
	return text
}

// readsBackWithoutTie nudges the text's value both ways, by far less than any float's precision.
func readsBackWithoutTie(text string, f float64, bitSize int) bool {
	exact, _, _ := big.ParseFloat(text, 10, 256, big.ToNearestEven) // strconv wrote it
	nudge := new(big.Float).SetMantExp(exact, -200)
	for _, nudged := range [...]*big.Float{new(big.Float).Add(exact, nudge), new(big.Float).Sub(exact, nudge)} {
		double, _ := nudged.Float64()
		single, _ := nudged.Float32()
		if bitSize == 64 && double != f || bitSize == 32 && float64(single) != f {
			return false
		}
	}
	return true
}
