package types

import (
	"cmp"
	"errors"
	"math"
	"math/bits"
	"strconv"
	"strings"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types/decimal"
)

func init() {
	for _, t := range []*Type{Int2, Int4, Int8} {
		Define(t, signedCodec(t))
	}
	Define(Oid, unsignedCodec(Oid))
	Define(Xid, unsignedCodec(Xid))
	for _, t := range builtins {
		if t.IsReg() {
			Define(t, regCodec(t))
		}
	}
}

// IntCodec has the order, key and stored form that all types held as int64 share.
func IntCodec() Codec[int64] {
	return Codec[int64]{
		Compare: cmp.Compare[int64], AppendKey: AppendIntKey, AppendStored: appendStoredInt, LoadStored: loadStoredInt,
	}
}

// Limits gives the least and greatest value of an integer type.
func (t *Type) Limits() (least, greatest int64) {
	greatest = math.MaxInt64 >> (64 - 8*t.Size)
	return -greatest - 1, greatest
}

func signedCodec(t *Type) Codec[int64] {
	least, greatest := t.Limits()
	c := IntCodec()
	c.Parse = func(_ Env, text string) (int64, error) { return parseInteger(t, text, least, greatest) }
	c.AppendText = func(_ Env, buf []byte, n int64) []byte { return strconv.AppendInt(buf, n, 10) }
	c.AppendBinary = func(_ Env, buf []byte, n int64) []byte { return appendBigEndian(buf, n, int(t.Size)) }
	c.ParseBinary = func(_ Env, data []byte) (int64, error) {
		if err := CheckBinarySize(data, int(t.Size)); err != nil {
			return 0, err
		}
		return signedBigEndian(data), nil
	}
	return c
}

// unsignedCodec reads a negative number as its 32-bit two's complement, as PostgreSQL does.
func unsignedCodec(t *Type) Codec[int64] {
	c := signedCodec(t)
	parseSigned := c.ParseBinary
	c.Parse = func(_ Env, text string) (int64, error) {
		n, err := parseInteger(t, text, math.MinInt32, math.MaxUint32)
		return int64(uint32(n)), err
	}
	c.ParseBinary = func(env Env, data []byte) (int64, error) {
		n, err := parseSigned(env, data)
		return int64(uint32(n)), err
	}
	return c
}

func regCodec(t *Type) Codec[int64] {
	c := unsignedCodec(Oid)
	parseNumber := c.Parse
	c.Parse = func(env Env, text string) (int64, error) {
		switch {
		case text == "-":
			return 0, nil
		case text != "" && strings.Trim(text, "0123456789") == "":
			return parseNumber(env, text)
		}
		id, err := env.ObjectID(t, text)
		return int64(id), err
	}
	c.AppendText = func(env Env, buf []byte, id int64) []byte {
		if id == 0 {
			return append(buf, '-')
		}
		if name, ok := env.ObjectName(t, OID(id)); ok {
			return append(buf, name...)
		}
		return strconv.AppendInt(buf, id, 10)
	}
	return c
}

func parseInteger(t *Type, text string, least, greatest int64) (int64, error) {
	if n, ok := parseDigits(text); ok && n >= least && n <= greatest {
		return n, nil
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		digits, base, ok := decimal.SplitInteger(trimSpace(text))
		if !ok {
			return 0, ErrSyntax(t, text)
		}
		n, err = strconv.ParseInt(digits, base, 64)
	}
	if errors.Is(err, strconv.ErrRange) || n < least || n > greatest {
		return 0, pgerr.New(pgerr.NumericValueOutOfRange, "value \"%s\" is out of range for type %s", text, t.Display)
	}
	return n, err
}

// parseDigits reads the usual integer: digits alone, too few to overflow.
func parseDigits(text string) (n int64, ok bool) {
	const safeDigits = 18
	for i := range len(text) {
		digit := text[i] - '0'
		if digit > 9 {
			return 0, false
		}
		n = n*10 + int64(digit)
	}
	return n, text != "" && len(text) <= safeDigits
}

// An integer's key starts with a byte that holds a small number outright, or else says how many
// big-endian bytes follow.
const (
	keyZero       = 0x18 // below it, negative numbers: the longer, the lower
	smallIntLimit = 0xd0
	keyLastSmall  = keyZero + smallIntLimit - 1 // above it, positive numbers: the longer, the higher
)

// AppendIntKey appends the key of an integer.
func AppendIntKey(buf []byte, n int64) []byte {
	switch {
	case n < 0:
		size := max(1, (bits.Len64(uint64(^n))+7)/8)
		return appendBigEndian(append(buf, byte(keyZero-size)), n, size)
	case n < smallIntLimit:
		return append(buf, byte(keyZero+n))
	}
	size := (bits.Len64(uint64(n)) + 7) / 8
	return appendBigEndian(append(buf, byte(keyLastSmall+size)), n, size)
}

// appendStoredInt writes the fewest big-endian bytes of two's complement that hold n.
func appendStoredInt(buf []byte, n int64) []byte {
	return appendBigEndian(buf, n, bits.Len64(uint64(n^n>>63))/8+1)
}

func loadStoredInt(data string) (int64, error) {
	if len(data) == 0 || len(data) > 8 {
		return 0, errStoredFormat("integer")
	}
	return signedBigEndian(data), nil
}

func appendBigEndian(buf []byte, n int64, size int) []byte {
	for shift := 8 * (size - 1); shift >= 0; shift -= 8 {
		buf = append(buf, byte(n>>shift))
	}
	return buf
}

// signedBigEndian reads between one and eight bytes.
func signedBigEndian[S string | []byte](data S) int64 {
	n := int64(int8(data[0]))
	for i := 1; i < len(data); i++ {
		n = n<<8 | int64(data[i])
	}
	return n
}

// CheckBinarySize refuses a binary form of another length.
func CheckBinarySize(data []byte, size int) error {
	switch {
	case len(data) < size:
		return errBinaryShort()
	case len(data) > size:
		return ErrBinaryFormat()
	}
	return nil
}

func errBinaryShort() error {
	return pgerr.New(pgerr.ProtocolViolation, "insufficient data left in message")
}
