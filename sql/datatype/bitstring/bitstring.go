// Package bitstring is the types bit and bit varying.
//
// A value is held as it prints, with a byte for each bit, so strings' operations and order are its own. It is packed
// on the wire, on disk and in keys.
package bitstring

import (
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"

	"github.com/freshetdb/freshet/internal/valuesize"
	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
)

// Bit has the length that its modifier gives, and Varbit at most that.
var (
	Bit = types.Declare(&types.Type{
		OID: 1560, Name: "bit", Unlimited: `"bit"`, Category: types.CategoryBits, Rep: types.RepText,
		Size: types.Varying, KeyedAs: Varbit,
	}, 1561)
	Varbit = types.Declare(&types.Type{
		OID: 1562, Name: "varbit", Display: "bit varying", Category: types.CategoryBits, Preferred: true,
		Rep: types.RepText, Size: types.Varying,
	}, 1563)
)

// maxLength is the greatest modifier.
const maxLength = 80 << 20

func init() {
	types.Define(Bit, codec(Bit, fitExactly))
	types.Define(Varbit, codec(Varbit, fitWithin))
	builtin.Register(builtin.Comparisons(Bit), builtin.Comparisons(Varbit), casts, operators, functions)
}

func codec(t *types.Type, fit func(bits string, length types.Mod, explicit bool) (string, error)) types.Codec[string] {
	c := types.TextCodec()
	c.Parse, c.Fit = parse, fit
	c.AppendBinary = func(_ types.Env, buf []byte, bits string) []byte {
		return appendPacked(binary.BigEndian.AppendUint32(buf, uint32(len(bits))), bits)
	}
	c.ParseBinary = func(_ types.Env, data []byte) (string, error) {
		if len(data) < 4 || (int(binary.BigEndian.Uint32(data))+7)/8 != len(data)-4 {
			return "", types.ErrBinaryFormat()
		}
		return unpack(string(data[4:]), int(binary.BigEndian.Uint32(data)))
	}
	// The stored form starts with the number of its last byte's bits that are unused.
	c.AppendStored = func(buf []byte, bits string) []byte { return appendPacked(append(buf, byte(-len(bits)&7)), bits) }
	c.LoadStored = func(data string) (string, error) {
		if data == "" || int(data[0]) > min(7, 8*len(data[1:])) {
			return "", types.ErrStored(t)
		}
		return unpack(data[1:], 8*len(data[1:])-int(data[0]))
	}
	c.AppendKey = func(buf []byte, bits string) []byte {
		return types.AppendIntKey(types.AppendTextKey(buf, string(appendPacked(nil, bits))), int64(len(bits)))
	}
	c.ParseMod = func(args []int) (types.Mod, error) {
		if len(args) != 1 || args[0] < 1 || args[0] > maxLength {
			return types.NoMod, pgerr.New(pgerr.InvalidParameterValue, "length for type %s must be from 1 to %d",
				t.Name, maxLength)
		}
		return types.Mod(args[0]), nil
	}
	c.Format = func(length types.Mod) string { return fmt.Sprintf("%s(%d)", t.Display, length) }
	return c
}

// parse reads binary digits, which may follow a B, or hexadecimal ones after an X.
func parse(_ types.Env, text string) (string, error) {
	switch strings.ToLower(text[:min(1, len(text))]) {
	case "x":
		return parseHex(text[1:])
	case "b":
		text = text[1:]
	}
	if rest := strings.TrimLeft(text, "01"); rest != "" {
		return "", pgerr.New(pgerr.InvalidTextRepresentation, `"%.1s" is not a valid binary digit`, rest)
	}
	return text, nil
}

func parseHex(digits string) (string, error) {
	if err := valuesize.Reserve(4 * len(digits)); err != nil {
		return "", err
	}
	bits := make([]byte, 0, 4*len(digits))
	for _, digit := range digits {
		n, err := strconv.ParseUint(string(digit), 16, 4)
		if err != nil {
			return "", pgerr.New(pgerr.InvalidTextRepresentation, `"%c" is not a valid hexadecimal digit`, digit)
		}
		bits = appendLowBits(bits, int64(n), 4)
	}
	return string(bits), nil
}

// appendLowBits writes so many of a number's rightmost bits, extending its sign.
func appendLowBits(bits []byte, n int64, count int) []byte {
	for shift := count - 1; shift >= 0; shift-- {
		bits = append(bits, '0'+byte(n>>shift&1))
	}
	return bits
}

// appendPacked fills each byte from its highest bit, and the last one up with zeros.
func appendPacked(buf []byte, bits string) []byte {
	for i := range len(bits) {
		if i%8 == 0 {
			buf = append(buf, 0)
		}
		buf[len(buf)-1] |= bits[i] & 1 << (7 - i%8)
	}
	return buf
}

func unpack(packed string, length int) (string, error) {
	if err := valuesize.Check(length); err != nil {
		return "", err
	}
	bits := make([]byte, 0, 8*len(packed))
	for i := range len(packed) {
		bits = appendLowBits(bits, int64(packed[i]), 8)
	}
	return string(bits[:length]), nil
}

func zeros(count int) string { return strings.Repeat("0", count) }

func fitExactly(bits string, mod types.Mod, explicit bool) (string, error) {
	switch length := int(mod); {
	case len(bits) != length && !explicit:
		return "", pgerr.New(pgerr.StringDataLengthMismatch, "bit string length %d does not match type bit(%d)",
			len(bits), length)
	case len(bits) >= length:
		return bits[:length], nil
	default:
		if err := valuesize.Reserve(length); err != nil {
			return "", err
		}
		return bits + zeros(length-len(bits)), nil
	}
}

func fitWithin(bits string, length types.Mod, explicit bool) (string, error) {
	if len(bits) > int(length) && !explicit {
		return "", pgerr.New(pgerr.StringDataRightTruncation, "bit string too long for type bit varying(%d)", length)
	}
	return bits[:min(len(bits), int(length))], nil
}
