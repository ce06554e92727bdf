package types

import "strings"

func init() {
	appendByte := func(buf []byte, b bool) []byte { return append(buf, boolByte(b)) }
	Define(Bool, Codec[bool]{
		Parse: func(_ Env, text string) (bool, error) {
			b, ok := ParseBool(text)
			if !ok {
				return false, ErrSyntax(Bool, text)
			}
			return b, nil
		},
		AppendText: func(_ Env, buf []byte, b bool) []byte { return append(buf, "ft"[boolByte(b)]) },
		ParseBinary: func(_ Env, data []byte) (bool, error) {
			return len(data) == 1 && data[0] != 0, CheckBinarySize(data, 1)
		},
		AppendBinary: func(_ Env, buf []byte, b bool) []byte { return appendByte(buf, b) },
		AppendStored: appendByte,
		LoadStored: func(data string) (bool, error) {
			if len(data) != 1 {
				return false, errStoredFormat(Bool.Display)
			}
			return data[0] != 0, nil
		},
		Compare:   func(a, b bool) int { return int(boolByte(a)) - int(boolByte(b)) },
		AppendKey: appendByte,
	})
}

func boolByte(b bool) byte {
	if b {
		return 1
	}
	return 0
}

// ParseBool reads 1, 0, or any unambiguous start of true, false, yes, no, on or off.
func ParseBool(text string) (value, ok bool) {
	word := strings.ToLower(trimSpace(text))
	switch {
	case word == "":
		return false, false
	case word == "1" || word == "on" || strings.HasPrefix("true", word) || strings.HasPrefix("yes", word):
		return true, true
	}
	return false, word == "0" || word == "of" || word == "off" || strings.HasPrefix("false", word) ||
		strings.HasPrefix("no", word)
}
