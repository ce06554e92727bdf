package types

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/freshetdb/freshet/internal/valuesize"
	"github.com/freshetdb/freshet/sql/pgerr"
)

func appendArrayText(env Env, buf []byte, elem *Type, a *Array) []byte {
	if len(a.Values) == 0 {
		return append(buf, "{}"...)
	}
	if slices.ContainsFunc(a.Dims, func(dim Dim) bool { return dim.Lower != 1 }) {
		for _, dim := range a.Dims {
			buf = fmt.Appendf(buf, "[%d:%d]", dim.Lower, dim.Lower+dim.Len-1)
		}
		buf = append(buf, '=')
	}
	return appendSubarray(env, buf, elem, a.Dims, a.Values)
}

func appendSubarray(env Env, buf []byte, elem *Type, dims []Dim, values []Value) []byte {
	if len(dims) == 0 {
		return appendArrayElement(env, buf, elem, values[0])
	}
	separator := byte('{')
	for part := range slices.Chunk(values, len(values)/dims[0].Len) {
		buf = appendSubarray(env, append(buf, separator), elem, dims[1:], part)
		separator = ','
	}
	return append(buf, '}')
}

var arrayEscaper = strings.NewReplacer(`"`, `\"`, `\`, `\\`)

func appendArrayElement(env Env, buf []byte, elem *Type, v Value) []byte {
	if v.IsNull() {
		return append(buf, "NULL"...)
	}
	start := len(buf)
	buf = elem.AppendText(env, buf, v)
	if text := buf[start:]; len(text) == 0 || bytes.ContainsAny(text, `{},"\`+spaces) ||
		bytes.EqualFold(text, []byte("NULL")) {
		return quoteTail(buf, start, arrayEscaper)
	}
	return buf
}

// quoteTail puts buf[start:] in double quotes. Escapes double with each level of nesting.
func quoteTail(buf []byte, start int, escaper *strings.Replacer) []byte {
	valuesize.Require(len(buf) + bytes.Count(buf[start:], []byte(`"`)) + bytes.Count(buf[start:], []byte(`\`)))
	escaped := escaper.Replace(string(buf[start:]))
	return append(append(append(buf[:start], '"'), escaped...), '"')
}

// arrayParser reads a literal such as [0:1]={a,"b c"}.
type arrayParser struct {
	env        Env
	text, rest string
	array      arrayBuilder
}

func parseArray(env Env, elem *Type, text string) (*Array, error) {
	p := arrayParser{env: env, text: text, rest: text, array: arrayBuilder{Array: &Array{Elem: elem}}}
	bounds, err := p.bounds()
	if err != nil {
		return nil, err
	}
	if !p.accept('{') {
		return nil, p.malformed(`Array value must start with "{" or dimension information.`)
	}
	if p.array.Dims, err = p.subarray(1); err != nil {
		return nil, err
	}
	switch {
	case trimSpace(p.rest) != "":
		return nil, p.malformed("Junk after closing right brace.")
	case bounds != nil && !slices.EqualFunc(bounds, p.array.Dims, func(a, b Dim) bool { return a.Len == b.Len }):
		return nil, p.malformed("Specified array dimensions do not match array contents.")
	case bounds != nil:
		p.array.Dims = bounds
	case len(p.array.Values) == 0:
		p.array.Dims = nil
	}
	_, err = countValues(p.array.Dims)
	return p.array.Array, err
}

func (p *arrayParser) malformed(detail string) error {
	return pgerr.New(pgerr.InvalidTextRepresentation, "malformed array literal: \"%s\"", p.text).
		WithDetail("%s", detail)
}

func (p *arrayParser) unexpected() error {
	if p.rest == "" {
		return p.malformed("Unexpected end of input.")
	}
	return p.malformed(fmt.Sprintf("Unexpected \"%s\" character.", p.rest[:CharOffset(p.rest, 1)]))
}

// accept skips white space, and then c if it comes next.
func (p *arrayParser) accept(c byte) bool {
	p.rest = strings.TrimLeft(p.rest, spaces)
	found := p.rest != "" && p.rest[0] == c
	if found {
		p.rest = p.rest[1:]
	}
	return found
}

// bounds reads the optional [lower:upper]…= before the contents.
func (p *arrayParser) bounds() (dims []Dim, err error) {
	for p.accept('[') {
		if len(dims) == MaxArrayDims {
			return nil, errTooManyDims()
		}
		extent, rest, closed := strings.Cut(p.rest, "]")
		lowerText, upperText, hasLower := strings.Cut(extent, ":")
		if !hasLower {
			lowerText, upperText = "1", lowerText
		}
		lower, lowerErr := strconv.ParseInt(lowerText, 10, 32)
		upper, upperErr := strconv.ParseInt(upperText, 10, 32)
		switch {
		case errors.Is(lowerErr, strconv.ErrRange) || errors.Is(upperErr, strconv.ErrRange):
			return nil, pgerr.New(pgerr.ProgramLimitExceeded, "array bound is out of integer range")
		case !closed || lowerErr != nil || upperErr != nil:
			return nil, p.malformed(`"[" must introduce explicitly-specified array dimensions.`)
		case upper < lower:
			return nil, pgerr.New(pgerr.ArraySubscriptError, "upper bound cannot be less than lower bound")
		}
		dims, p.rest = append(dims, Dim{Lower: int(lower), Len: int(upper - lower + 1)}), rest
	}
	if dims != nil && !p.accept('=') {
		return nil, p.malformed(`Missing "=" after array dimensions.`)
	}
	return dims, nil
}

// subarray reads what follows an opening brace, and returns its shape.
func (p *arrayParser) subarray(depth int) ([]Dim, error) {
	if depth > MaxArrayDims {
		return nil, errTooManyDims()
	}
	var inner []Dim
	count := 0
	for ; !p.accept('}'); count++ {
		if count > 0 && !p.accept(',') {
			return nil, p.unexpected()
		}
		shape, err := p.item(depth)
		if err != nil {
			return nil, err
		}
		if count > 0 && !slices.Equal(shape, inner) {
			return nil, p.malformed("Multidimensional arrays must have sub-arrays with matching dimensions.")
		}
		inner = shape
	}
	return append([]Dim{{Lower: 1, Len: count}}, inner...), nil
}

// item reads a subarray, or an element, which has no shape.
func (p *arrayParser) item(depth int) ([]Dim, error) {
	if p.accept('{') {
		return p.subarray(depth + 1)
	}
	text, literal, err := p.element()
	value := Null
	if err == nil && (literal || !strings.EqualFold(text, "NULL")) {
		value, err = p.array.Elem.Parse(p.env, text)
	}
	return nil, p.array.add(value, err)
}

// element reads one element's text. It is literal if it has quotes or backslashes, and so cannot
// mean NULL.
func (p *arrayParser) element() (text string, literal bool, err error) {
	quoted := p.accept('"')
	var content []byte
	kept := 0 // the length of content without its trailing bare spaces
	for ; p.rest != ""; p.rest = p.rest[1:] {
		c := p.rest[0]
		switch {
		case c == '\\' && len(p.rest) > 1:
			p.rest, literal = p.rest[1:], true
		case c == '"' && quoted:
			p.rest = p.rest[1:]
			return string(content), true, nil
		case quoted:
		case c == '"':
			return "", false, p.malformed("Incorrectly quoted array element.")
		case c == '{' || (c == ',' || c == '}') && kept == 0:
			return "", false, p.unexpected()
		case c == ',' || c == '}':
			return string(content[:kept]), literal, nil
		}
		content = append(content, p.rest[0])
		if !isSpace(c) {
			kept = len(content)
		}
	}
	return "", false, p.unexpected()
}
