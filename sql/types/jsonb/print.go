package jsonb

import (
	"strconv"
	"strings"

	"github.com/freshetdb/freshet/internal/valuesize"
)

// Append prints a document on one line; a verbatim one, as it was written.
func (v *Value) Append(dst []byte) []byte {
	if v.source != "" {
		return append(dst, v.source...)
	}
	return v.print(dst, onOneLine)
}

// String is the text that Append prints.
func (v *Value) String() string {
	if v.source != "" {
		return v.source
	}
	return string(v.print(nil, onOneLine))
}

// Text is a string's contents, and any other value's JSON.
func (v *Value) Text() string {
	if v.kind == String {
		return v.text
	}
	return v.String()
}

// Pretty prints a document with a line for each member.
func (v *Value) Pretty() string { return string(v.print(nil, 0)) }

const onOneLine = -1

func (v *Value) print(dst []byte, indent int) []byte {
	switch v.kind {
	case Null:
		return append(dst, "null"...)
	case String:
		return AppendString(dst, v.text)
	case Number:
		return v.number.Append(dst)
	case Boolean:
		return strconv.AppendBool(dst, v.boolean)
	}
	inner := indent
	if indent != onOneLine {
		inner++
	}
	dst = append(dst, v.brackets()[0])
	for i, member := range v.Members() {
		if i > 0 {
			dst = append(dst, ',')
			if indent == onOneLine {
				dst = append(dst, ' ')
			}
		}
		dst = appendBreak(dst, inner)
		if v.kind == Object {
			dst = append(AppendString(dst, member.Key), ": "...)
		}
		dst = member.Value.print(dst, inner)
	}
	return append(appendBreak(dst, indent), v.brackets()[1])
}

func (v *Value) brackets() string {
	if v.kind == Object {
		return "{}"
	}
	return "[]"
}

func appendBreak(dst []byte, indent int) []byte {
	if indent == onOneLine {
		return dst
	}
	valuesize.Require(len(dst))
	return append(append(dst, '\n'), strings.Repeat("    ", indent)...)
}

// AppendWithoutNulls prints a document with no white space, and leaves out the objects' members
// that are null; the arrays' too if inArrays is set.
func (v *Value) AppendWithoutNulls(dst []byte, inArrays bool) []byte {
	if v.kind == String {
		return AppendString(dst, v.text)
	}
	if v.IsScalar() {
		return v.Append(dst)
	}
	dst = append(dst, v.brackets()[0])
	start := len(dst)
	for _, member := range v.Members() {
		if member.Value.kind == Null && (inArrays || v.kind == Object) {
			continue
		}
		if len(dst) > start {
			dst = append(dst, ',')
		}
		if v.kind == Object {
			dst = append(AppendString(dst, member.Key), ':')
		}
		dst = member.Value.AppendWithoutNulls(dst, inArrays)
	}
	return append(dst, v.brackets()[1])
}

// AppendString prints a text as a JSON string.
func AppendString[S string | []byte](dst []byte, text S) []byte {
	const hex = "0123456789abcdef"
	start, plain := len(dst), 0
	dst = append(dst, '"')
	for i := range len(text) {
		c := text[i]
		if c >= ' ' && c != '"' && c != '\\' {
			continue
		}
		dst, plain = append(dst, text[plain:i]...), i+1
		if short := strings.IndexByte(escapedBytes, c); short >= 0 {
			dst = append(dst, '\\', escapeLetters[short])
		} else {
			valuesize.Require(len(dst) - start)
			dst = append(dst, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		}
	}
	return append(append(dst, text[plain:]...), '"')
}
