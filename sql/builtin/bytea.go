package builtin

import (
	"crypto/md5"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"hash"
	"hash/crc32"
	"math/bits"
	"slices"
	"strings"
	"unicode"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
)

func init() { register(byteaFunctions) }

var byteaFunctions = []Function{
	fn("length", types.Int4, pure(countBytes), types.Bytea),
	fn("reverse", types.Bytea, pure(func(s string) string { return string(reversed([]byte(s))) }), types.Bytea),
	fn("ltrim", types.Bytea, pure2(trimLeftBytes), types.Bytea, types.Bytea),
	fn("rtrim", types.Bytea, pure2(trimRightBytes), types.Bytea, types.Bytea),
	fn("btrim", types.Bytea, pure2(func(s, set string) string { return trimLeftBytes(trimRightBytes(s, set), set) }),
		types.Bytea, types.Bytea),

	fn("bit_count", types.Int8, pure(countSetBits), types.Bytea),
	fn("get_byte", types.Int4, Binary(getByte), types.Bytea, types.Int4),
	fn("set_byte", types.Bytea, Ternary(setByte), types.Bytea, types.Int4, types.Int4),
	fn("get_bit", types.Int4, Binary(getBit), types.Bytea, types.Int8),
	fn("set_bit", types.Bytea, Ternary(setBit), types.Bytea, types.Int8, types.Int4),

	fn("md5", types.Text, pure(md5Hex), types.Text),
	fn("md5", types.Text, pure(md5Hex), types.Bytea),
	fn("sha224", types.Bytea, digest(sha256.New224), types.Bytea),
	fn("sha256", types.Bytea, digest(sha256.New), types.Bytea),
	fn("sha384", types.Bytea, digest(sha512.New384), types.Bytea),
	fn("sha512", types.Bytea, digest(sha512.New), types.Bytea),
	fn("crc32", types.Int8, checksum(crc32.IEEE), types.Bytea),
	fn("crc32c", types.Int8, checksum(crc32.Castagnoli), types.Bytea),

	fn("encode", types.Text, Binary(encodeBytes), types.Bytea, types.Text),
	fn("decode", types.Bytea, Binary(decodeBytes), types.Text, types.Text),
}

func byteSet(set string) (has [256]bool) {
	for i := range len(set) {
		has[set[i]] = true
	}
	return has
}

func trimLeftBytes(s, set string) string {
	for drops := byteSet(set); s != "" && drops[s[0]]; {
		s = s[1:]
	}
	return s
}

func trimRightBytes(s, set string) string {
	for drops := byteSet(set); s != "" && drops[s[len(s)-1]]; {
		s = s[:len(s)-1]
	}
	return s
}

func countSetBits(data string) (n int64) {
	for i := range len(data) {
		n += int64(bits.OnesCount8(data[i]))
	}
	return n
}

func checkIndex(index int64, count int) error {
	if index < 0 || index >= int64(count) {
		return pgerr.New(pgerr.ArraySubscriptError, "index %d out of valid range, 0..%d", index, count-1)
	}
	return nil
}

func getByte(data string, index int64) (int64, error) {
	if err := checkIndex(index, len(data)); err != nil {
		return 0, err
	}
	return int64(data[index]), nil
}

func setByte(data string, index, value int64) (string, error) {
	if err := checkIndex(index, len(data)); err != nil {
		return "", err
	}
	changed := []byte(data)
	changed[index] = byte(value)
	return string(changed), nil
}

// getBit counts from the lowest bit of the first byte.
func getBit(data string, index int64) (int64, error) {
	if err := checkIndex(index, 8*len(data)); err != nil {
		return 0, err
	}
	return int64(data[index/8] >> (index % 8) & 1), nil
}

func setBit(data string, index, value int64) (string, error) {
	old, err := getBit(data, index)
	switch {
	case err != nil:
		return "", err
	case value != 0 && value != 1:
		return "", pgerr.New(pgerr.InvalidParameterValue, "new bit must be 0 or 1")
	}
	return setByte(data, index/8, int64(data[index/8])^(old^value)<<(index%8))
}

func md5Hex(data string) string {
	sum := md5.Sum([]byte(data))
	return hex.EncodeToString(sum[:])
}

func digest(newHash func() hash.Hash) Scalar {
	return pure(func(data string) string {
		h := newHash()
		h.Write([]byte(data))
		return string(h.Sum(nil))
	})
}

func checksum(polynomial uint32) Scalar {
	return pure(func(data string) int64 { return int64(crc32.Checksum([]byte(data), crc32.MakeTable(polynomial))) })
}

func errUnknownEncoding(format string) error {
	return pgerr.New(pgerr.InvalidParameterValue, "unrecognized encoding: \"%s\"", format)
}

func encodeBytes(data, format string) (string, error) {
	if err := checkValueLength(2 * len(data)); err != nil && lowerASCII(format) != "base64" {
		return "", err
	}
	var text []byte
	switch lowerASCII(format) {
	case "hex":
		text = hex.AppendEncode(nil, []byte(data))
	case "escape":
		text = types.AppendEscapes(nil, data, func(b byte) bool { return b == 0 || b >= 0x80 })
	case "base64":
		const bytesPerLine = 57
		for line := range slices.Chunk([]byte(data), bytesPerLine) {
			text = base64.StdEncoding.AppendEncode(text, line)
			if len(line) == bytesPerLine {
				text = append(text, '\n')
			}
		}
	default:
		return "", errUnknownEncoding(format)
	}
	return string(text), checkValueLength(len(text))
}

func decodeBytes(text, format string) (string, error) {
	switch lowerASCII(format) {
	case "hex":
		return types.DecodeHex(text)
	case "escape":
		return types.DecodeEscapes(text)
	case "base64":
		return decodeBase64(strings.Map(withoutSpace, text))
	}
	return "", errUnknownEncoding(format)
}

func withoutSpace(r rune) rune {
	if unicode.IsSpace(r) {
		return -1
	}
	return r
}

func decodeBase64(text string) (string, error) {
	const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/="
	if rest := strings.TrimLeft(text, alphabet); rest != "" {
		return "", pgerr.New(pgerr.InvalidParameterValue, "invalid symbol \"%s\" found while decoding base64 sequence",
			leftPart(rest, 1))
	}
	data, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return "", pgerr.New(pgerr.InvalidParameterValue, "invalid base64 end sequence").
			WithHint("Input data is missing padding, is truncated, or is otherwise corrupted.")
	}
	return string(data), nil
}
