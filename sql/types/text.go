package types

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/freshetdb/freshet/internal/clip"
	"github.com/freshetdb/freshet/internal/valuesize"
	"github.com/freshetdb/freshet/sql/pgerr"
)

const (
	// MaxNameBytes is the longest identifier.
	MaxNameBytes = 63
	// MaxValueBytes is the longest string that a function may build.
	MaxValueBytes = 1<<30 - 5

	maxCharLength = 10 << 20
	// modOffset is added to lengths and precisions in a Mod, as clients expect.
	modOffset = 4
)

func init() {
	for _, t := range builtins {
		if t == Text || t == AclItem || t == NodeTree || t == Unknown || t == Refcursor || t == Trigger ||
			t.IsPolymorphic() {
			Define(t, TextCodec())
		}
	}
	Define(Varchar, limitedTextCodec(Varchar, "varchar"))
	Define(Bpchar, bpcharCodec())
	Bpchar.Comparand = TrimPadding
	Define(Name, nameCodec())
	Define(Char, charCodec())
	Define(Void, voidCodec())
}

// TextCodec treats a string as itself in every form, in the order of its bytes.
func TextCodec() Codec[string] {
	appendAsIs := func(_ Env, buf []byte, s string) []byte { return append(roomFor(buf, s), s...) }
	return Codec[string]{
		Parse:      func(_ Env, text string) (string, error) { return text, nil },
		AppendText: appendAsIs,
		ParseBinary: func(_ Env, data []byte) (string, error) {
			text := string(data)
			return text, CheckText(text)
		},
		AppendBinary: appendAsIs,
		AppendStored: func(buf []byte, s string) []byte { return append(roomFor(buf, s), s...) },
		LoadStored:   func(data string) (string, error) { return data, nil },
		Compare:      strings.Compare,
		AppendKey:    AppendTextKey,
	}
}

// roomFor refuses to add a long text to a buffer that is already past the limit. A batch or a row
// can hold one text many times at no cost, until it is printed, stored or made into keys.
func roomFor(buf []byte, s string) []byte {
	const longBytes = 64 << 10
	if len(s) > longBytes {
		valuesize.Require(len(buf))
	}
	return buf
}

// AppendTextKey ends the key with a zero byte, and so writes bytes 0 and 1 as 1,1 and 1,2.
func AppendTextKey(buf []byte, s string) []byte {
	start := 0
	buf = roomFor(buf, s)
	for i := range len(s) {
		if s[i] <= 1 {
			buf = append(append(buf, s[start:i]...), 1, s[i]+1)
			start = i + 1
		}
	}
	return append(append(buf, s[start:]...), 0)
}

// CheckText refuses what no text value may hold: invalid UTF-8 and the zero byte.
func CheckText(text string) error {
	if utf8.ValidString(text) && strings.IndexByte(text, 0) < 0 {
		return nil
	}
	for {
		r, size := utf8.DecodeRuneInString(text)
		if r == 0 || r == utf8.RuneError && size == 1 {
			break
		}
		text = text[size:]
	}
	sequence := text[:min(len(text), announcedLength(text[0]))]
	return pgerr.New(pgerr.CharacterNotInRepertoire, "invalid byte sequence for encoding \"UTF8\": % #x", sequence)
}

// announcedLength is how long a UTF-8 sequence would be, going by its first byte.
func announcedLength(first byte) int {
	switch {
	case first&0xe0 == 0xc0:
		return 2
	case first&0xf0 == 0xe0:
		return 3
	case first&0xf8 == 0xf0:
		return 4
	}
	return 1
}

// spaces is the white space that may surround a value's text form.
const spaces = " \t\n\r\v\f"

func isSpace(c byte) bool { return c == ' ' || c >= '\t' && c <= '\r' }

func trimSpace(text string) string { return strings.Trim(text, spaces) }

// limitedTextCodec is text whose modifier limits its length in characters.
func limitedTextCodec(t *Type, shortName string) Codec[string] {
	c := TextCodec()
	c.ParseMod = func(args []int) (Mod, error) {
		switch {
		case len(args) != 1:
			return NoMod, pgerr.New(pgerr.InvalidParameterValue, "invalid type modifier")
		case args[0] < 1:
			return NoMod, pgerr.New(pgerr.InvalidParameterValue, "length for type %s must be at least 1", shortName)
		case args[0] > maxCharLength:
			return NoMod, pgerr.New(pgerr.InvalidParameterValue, "length for type %s cannot exceed %d",
				shortName, maxCharLength)
		}
		return Mod(args[0] + modOffset), nil
	}
	c.Format = func(mod Mod) string { return fmt.Sprintf("%s(%d)", t.Display, mod-modOffset) }
	c.Fit = func(s string, mod Mod, explicit bool) (string, error) {
		end := CharOffset(s, int(mod-modOffset))
		if !explicit && strings.TrimRight(s[end:], " ") != "" {
			return "", pgerr.New(pgerr.StringDataRightTruncation, "value too long for type %s", t.Format(mod))
		}
		return s[:end], nil
	}
	return c
}

// CharOffset is the length in bytes of the first n characters of s, or of all if it has fewer.
func CharOffset(s string, n int) int {
	if n >= len(s) {
		return len(s)
	}
	for offset := range s {
		if n <= 0 {
			return offset
		}
		n--
	}
	return len(s)
}

// TrimPadding removes the trailing spaces that a character(n) value ignores.
func TrimPadding(s string) string { return strings.TrimRight(s, " ") }

func bpcharCodec() Codec[string] {
	c := limitedTextCodec(Bpchar, "char")
	truncate := c.Fit
	c.Fit = func(s string, mod Mod, explicit bool) (string, error) {
		s, err := truncate(s, mod, explicit)
		if missing := int(mod-modOffset) - utf8.RuneCountInString(s); missing > 0 {
			s += strings.Repeat(" ", missing)
		}
		return s, err
	}
	c.Compare = func(a, b string) int { return strings.Compare(TrimPadding(a), TrimPadding(b)) }
	c.AppendKey = func(buf []byte, s string) []byte { return AppendTextKey(buf, TrimPadding(s)) }
	return c
}

// ClipName shortens an identifier to MaxNameBytes, keeping its characters whole.
func ClipName(s string) string { return clip.Bytes(s, MaxNameBytes) }

func nameCodec() Codec[string] {
	c := TextCodec()
	c.Parse = func(_ Env, text string) (string, error) { return ClipName(text), nil }
	c.ParseBinary = func(_ Env, data []byte) (string, error) {
		if len(data) > MaxNameBytes {
			return "", pgerr.New(pgerr.NameTooLong, "identifier too long")
		}
		return string(data), CheckText(string(data))
	}
	return c
}

// charCodec holds "char" as a string of one byte, or of none for the zero byte.
func charCodec() Codec[string] {
	c := TextCodec()
	c.Parse = func(_ Env, text string) (string, error) {
		if len(text) == 4 && text[0] == '\\' {
			if b, err := strconv.ParseUint(text[1:], 8, 8); err == nil {
				return CharOf(byte(b)), nil
			}
		}
		return text[:min(1, len(text))], nil
	}
	c.AppendText = func(_ Env, buf []byte, s string) []byte {
		if s != "" && s[0] >= utf8.RuneSelf {
			return appendOctalEscape(buf, s[0])
		}
		return append(buf, s...)
	}
	c.ParseBinary = func(_ Env, data []byte) (string, error) {
		if err := CheckBinarySize(data, 1); err != nil {
			return "", err
		}
		return CharOf(data[0]), nil
	}
	c.AppendBinary = func(_ Env, buf []byte, s string) []byte { return append(buf, (s + "\x00")[0]) }
	return c
}

// CharOf is the value of type "char" that holds a byte.
func CharOf(b byte) string {
	if b == 0 {
		return ""
	}
	return string([]byte{b})
}

func appendOctalEscape(buf []byte, b byte) []byte {
	return append(buf, '\\', '0'+b>>6, '0'+b>>3&7, '0'+b&7)
}

func voidCodec() Codec[string] {
	c := TextCodec()
	c.Parse = func(Env, string) (string, error) { return "", nil }
	c.AppendText = func(_ Env, buf []byte, _ string) []byte { return buf }
	c.AppendBinary = c.AppendText
	c.Compare, c.AppendKey = nil, nil
	return c
}
