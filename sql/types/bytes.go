package types

import (
	"encoding/hex"
	"strconv"
	"strings"

	"github.com/freshetdb/freshet/sql/pgerr"
)

func init() {
	bytea := TextCodec()
	bytea.Parse = parseBytea
	bytea.AppendText = appendBytea
	bytea.ParseBinary = func(_ Env, data []byte) (string, error) { return string(data), nil }
	Define(Bytea, bytea)

	uuid := TextCodec()
	uuid.Parse = parseUUID
	uuid.AppendText = appendUUID
	uuid.ParseBinary = func(_ Env, data []byte) (string, error) {
		return string(data), CheckBinarySize(data, uuidBytes)
	}
	uuid.AppendKey = uuid.AppendStored // being of one length, they need no terminator
	Define(UUID, uuid)
}

func parseBytea(_ Env, text string) (string, error) {
	if digits, ok := strings.CutPrefix(text, `\x`); ok {
		return DecodeHex(digits)
	}
	return DecodeEscapes(text)
}

// DecodeHex reads pairs of hexadecimal digits, with any white space between pairs.
func DecodeHex(text string) (string, error) {
	data := make([]byte, 0, len(text)/2)
	half := false
	for _, r := range text {
		digit, ok := hexDigit(r)
		switch {
		case ok && half:
			data[len(data)-1] |= digit
		case ok:
			data = append(data, digit<<4)
		case half || !strings.ContainsRune(" \t\n\r", r):
			return "", pgerr.New(pgerr.InvalidParameterValue, "invalid hexadecimal digit: \"%c\"", r)
		}
		half = ok && !half
	}
	if half {
		return "", pgerr.New(pgerr.InvalidParameterValue, "invalid hexadecimal data: odd number of digits")
	}
	return string(data), nil
}

func hexDigit(r rune) (byte, bool) {
	if r >= '0' && r <= '9' {
		return byte(r - '0'), true
	}
	lower := r | 0x20
	return byte(lower - 'a' + 10), lower >= 'a' && lower <= 'f'
}

// DecodeEscapes reads bytea's older text form, in which \\ is a backslash and \ooo is any byte.
func DecodeEscapes(text string) (string, error) {
	var data []byte
	for {
		plain, rest, escaped := strings.Cut(text, `\`)
		data = append(data, plain...)
		if !escaped {
			return string(data), nil
		}
		if after, ok := strings.CutPrefix(rest, `\`); ok {
			data, text = append(data, '\\'), after
			continue
		}
		b, err := strconv.ParseUint(rest[:min(3, len(rest))], 8, 8)
		if err != nil || len(rest) < 3 {
			return "", pgerr.New(pgerr.InvalidTextRepresentation, "invalid input syntax for type bytea")
		}
		data, text = append(data, byte(b)), rest[3:]
	}
}

func appendBytea(env Env, buf []byte, data string) []byte {
	if style, _ := env.Setting("bytea_output"); style == "escape" {
		return AppendEscapes(buf, data, func(b byte) bool { return b < ' ' || b > '~' })
	}
	return hex.AppendEncode(append(buf, `\x`...), []byte(data))
}

// AppendEscapes writes what DecodeEscapes reads, with the chosen bytes in octal.
func AppendEscapes(buf []byte, data string, inOctal func(byte) bool) []byte {
	for _, b := range []byte(data) {
		switch {
		case b == '\\':
			buf = append(buf, `\\`...)
		case inOctal(b):
			buf = appendOctalEscape(buf, b)
		default:
			buf = append(buf, b)
		}
	}
	return buf
}

const uuidBytes = 16

// parseUUID allows braces around the whole, and a hyphen after any group of four digits.
func parseUUID(_ Env, text string) (string, error) {
	rest := text
	if strings.HasPrefix(rest, "{") && strings.HasSuffix(rest, "}") {
		rest = rest[1 : len(rest)-1]
	}
	var id [uuidBytes]byte
	for i := 0; i < uuidBytes; i += 2 {
		if i > 0 {
			rest = strings.TrimPrefix(rest, "-")
		}
		if len(rest) < 4 {
			return "", ErrSyntax(UUID, text)
		}
		if _, err := hex.Decode(id[i:], []byte(rest[:4])); err != nil {
			return "", ErrSyntax(UUID, text)
		}
		rest = rest[4:]
	}
	if rest != "" {
		return "", ErrSyntax(UUID, text)
	}
	return string(id[:]), nil
}

func appendUUID(_ Env, buf []byte, id string) []byte {
	for i := range len(id) {
		if i == 4 || i == 6 || i == 8 || i == 10 {
			buf = append(buf, '-')
		}
		buf = hex.AppendEncode(buf, []byte{id[i]})
	}
	return buf
}
