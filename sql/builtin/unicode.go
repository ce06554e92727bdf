package builtin

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/unicode/norm"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
)

func init() { register(unicodeFunctions) }

var unicodeFunctions = []Function{
	fn("convert_from", types.Text, Binary(convertFrom), types.Bytea, types.Name),
	fn("convert_to", types.Bytea, Binary(convertTo), types.Text, types.Name),
	fn("convert", types.Bytea, Ternary(convert), types.Bytea, types.Name, types.Name),
	fn("length", types.Int4, Binary(func(data, encoding string) (int64, error) {
		text, err := convertFrom(data, encoding)
		return countCharacters(text), err
	}), types.Bytea, types.Name),
	textFn("normalize", Binary(normalize), types.Text).defaults(types.Of("NFC")),
	fn("is_normalized", types.Bool, Binary(func(s, form string) (bool, error) {
		normal, err := normalize(s, form)
		return normal == s, err
	}), types.Text, types.Text).defaults(types.Of("NFC")),
	textFn("unistr", Unary(unistr)),
}

// charmaps are the encodings by their names without punctuation. Those that need no conversion are nil.
var charmaps = map[string]*charmap.Charmap{
	"UTF8": nil, "UNICODE": nil, "SQLASCII": nil,
	"LATIN1": charmap.ISO8859_1, "LATIN2": charmap.ISO8859_2, "LATIN3": charmap.ISO8859_3, "LATIN4": charmap.ISO8859_4,
	"LATIN5": charmap.ISO8859_9, "LATIN9": charmap.ISO8859_15, "ISO88591": charmap.ISO8859_1,
	"ISO88592": charmap.ISO8859_2,
	"ISO88595": charmap.ISO8859_5, "ISO88597": charmap.ISO8859_7, "ISO885915": charmap.ISO8859_15,
	"KOI8R":   charmap.KOI8R,
	"WIN1250": charmap.Windows1250, "WIN1251": charmap.Windows1251, "WIN1252": charmap.Windows1252,
	"WIN866":      charmap.CodePage866,
	"WINDOWS1250": charmap.Windows1250, "WINDOWS1251": charmap.Windows1251, "WINDOWS1252": charmap.Windows1252,
}

// otherEncodings start the names of PostgreSQL's remaining encodings.
var otherEncodings = []string{
	"BIG5", "EUC", "GB", "ISO8859", "JOHAB", "KOI8", "LATIN", "MULE", "SHIFTJIS", "SJIS", "UHC", "WIN",
}

var withoutPunctuation = strings.NewReplacer("-", "", "_", "")

func findCharmap(encoding string) (*charmap.Charmap, error) {
	name := withoutPunctuation.Replace(upperASCII(encoding))
	if table, ok := charmaps[name]; ok {
		return table, nil
	}
	if slices.ContainsFunc(otherEncodings, func(family string) bool { return strings.HasPrefix(name, family) }) {
		return nil, pgerr.Unsupported("encoding \"%s\"", encoding)
	}
	return nil, pgerr.New(pgerr.InvalidParameterValue, "invalid encoding name \"%s\"", encoding)
}

func errUntranslatable(character, from, to string) error {
	return pgerr.New(pgerr.UntranslatableCharacter,
		"character with byte sequence % #x in encoding \"%s\" has no equivalent in encoding \"%s\"", character,
		upperASCII(from), upperASCII(to))
}

func convertFrom(data, encoding string) (string, error) {
	table, err := findCharmap(encoding)
	switch {
	case err != nil:
		return "", err
	case table == nil:
		return data, types.CheckText(data)
	}
	var text []byte
	for i := range len(data) {
		r := table.DecodeByte(data[i])
		if r == utf8.RuneError {
			return "", errUntranslatable(data[i:i+1], encoding, "UTF8")
		}
		text = utf8.AppendRune(text, r)
	}
	return string(text), types.CheckText(string(text))
}

func convertTo(text, encoding string) (string, error) {
	table, err := findCharmap(encoding)
	if table == nil {
		return text, err
	}
	var data []byte
	for _, r := range text {
		b, ok := table.EncodeRune(r)
		if !ok {
			return "", errUntranslatable(string(r), "UTF8", encoding)
		}
		data = append(data, b)
	}
	return string(data), nil
}

func convert(data, from, to string) (string, error) {
	text, err := convertFrom(data, from)
	if err != nil {
		return "", err
	}
	return convertTo(text, to)
}

var normalForms = map[string]norm.Form{"NFC": norm.NFC, "NFD": norm.NFD, "NFKC": norm.NFKC, "NFKD": norm.NFKD}

func normalize(s, formName string) (string, error) {
	form, ok := normalForms[upperASCII(formName)]
	if !ok {
		return "", pgerr.New(pgerr.InvalidParameterValue, "invalid normalization form: %s", formName)
	}
	return form.String(s), nil
}

// unistr expands the escapes \XXXX, \+XXXXXX, \uXXXX, \UXXXXXXXX and \\.
func unistr(s string) (string, error) {
	var result strings.Builder
	for {
		plain, rest, found := strings.Cut(s, `\`)
		result.WriteString(plain)
		if !found {
			return result.String(), nil
		}
		r, rest, err := cutUnicodeEscape(rest)
		if err == nil && utf16.IsSurrogate(r) {
			r, rest, err = completeSurrogatePair(r, rest)
		}
		if err != nil {
			return "", err
		}
		result.WriteRune(r)
		s = rest
	}
}

func cutUnicodeEscape(s string) (r rune, rest string, _ error) {
	digits := 4
	switch first := s[:min(1, len(s))]; first {
	case `\`:
		return '\\', s[1:], nil
	case "u", "+", "U":
		digits, s = 4+2*strings.Index("u+U", first), s[1:]
	}
	code, err := strconv.ParseUint(s[:min(digits, len(s))], 16, 32)
	switch {
	case err != nil || len(s) < digits:
		return 0, "", pgerr.New(pgerr.SyntaxError, "invalid Unicode escape").
			WithHint(`Unicode escapes must be \XXXX, \+XXXXXX, \uXXXX, or \UXXXXXXXX.`)
	case code == 0 || code > unicode.MaxRune:
		return 0, "", pgerr.New(pgerr.InvalidParameterValue, "invalid Unicode code point: %04X", code)
	}
	return rune(code), s[digits:], nil
}

func completeSurrogatePair(first rune, s string) (r rune, rest string, _ error) {
	if after, escaped := strings.CutPrefix(s, `\`); escaped {
		second, rest, err := cutUnicodeEscape(after)
		r = utf16.DecodeRune(first, second)
		if err != nil || r != utf8.RuneError {
			return r, rest, err
		}
	}
	return 0, "", pgerr.New(pgerr.SyntaxError, "invalid Unicode surrogate pair")
}
