package types

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/freshetdb/freshet/sql/pgerr"
)

// The text and binary forms of ranges and multiranges.

const emptyRange = "empty"

// writtenRange is a range's literal, taken apart. Its bounds are texts, or NULL where there are none.
type writtenRange struct {
	empty, withLower, withUpper bool
	lower, upper                Value
}

// cutRange reads the range that starts a text, and skips the space around it. It says what is wrong, if anything is.
func cutRange(text string) (w writtenRange, rest, problem string) {
	rest = strings.TrimLeft(text, spaces)
	if n := len(emptyRange); len(rest) >= n && strings.EqualFold(rest[:n], emptyRange) {
		return writtenRange{empty: true}, strings.TrimLeft(rest[n:], spaces), ""
	}
	if rest == "" || rest[0] != '[' && rest[0] != '(' {
		return w, "", "Missing left parenthesis or bracket."
	}
	w.withLower = rest[0] == '['
	if w.lower, rest = cutBound(rest[1:]); rest != "" && rest[0] != ',' {
		return w, "", "Missing comma after lower bound."
	}
	switch w.upper, rest = cutBound(strings.TrimPrefix(rest, ",")); {
	case rest == "":
		return w, "", "Unexpected end of input."
	case rest[0] == ',':
		return w, "", "Too many commas."
	}
	w.withUpper = rest[0] == ']'
	return w, strings.TrimLeft(rest[1:], spaces), ""
}

// cutBound leaves a rest that starts with what ends the bound, or that is empty if nothing does.
func cutBound(text string) (bound Value, rest string) {
	switch content, length := cutField(text, ",)]"); length {
	case -1:
		return Null, ""
	case 0:
		return Null, text
	default:
		return Of(content), text[length:]
	}
}

func (r *Range) read(env Env, w writtenRange) (_ string, err error) {
	if w.empty {
		return "", nil
	}
	for _, bound := range []*Value{&w.lower, &w.upper} {
		if bound.IsNull() {
			continue
		}
		if *bound, err = r.Subtype.Parse(env, bound.Text()); err != nil {
			return "", err
		}
	}
	return r.Between(w.lower, w.upper, w.withLower, w.withUpper)
}

func errMalformed(kind, text, problem string) error {
	return pgerr.New(pgerr.InvalidTextRepresentation, `malformed %s literal: "%s"`, kind, text).
		WithDetail("%s", problem)
}

func (r *Range) parseRange(env Env, text string) (string, error) {
	w, rest, problem := cutRange(text)
	if problem != "" || rest != "" {
		return "", errMalformed("range", text, cmp.Or(problem, "Junk after right parenthesis or bracket."))
	}
	return r.read(env, w)
}

func (r *Range) parseMultirange(env Env, text string) (string, error) {
	rest, more := strings.CutPrefix(trimSpace(text), "{")
	if !more {
		return "", errMalformed("multirange", text, "Missing left brace.")
	}
	if trimSpace(rest) == "}" {
		return "", nil
	}
	var joined strings.Builder
	for more {
		w, after, problem := cutRange(rest)
		if problem != "" {
			return "", errMalformed("multirange", text, problem)
		}
		held, err := r.read(env, w)
		if err != nil {
			return "", err
		}
		joined.WriteString(held)
		rest, more = strings.CutPrefix(after, ",")
	}
	switch {
	case rest == "":
		return "", errMalformed("multirange", text, "Unexpected end of input.")
	case rest != "}":
		return "", errMalformed("multirange", text, "Expected comma or end of multirange.")
	}
	return r.Unite(joined.String())
}

func (r *Range) appendRange(env Env, buf []byte, held string) []byte {
	if held == "" {
		return append(buf, emptyRange...)
	}
	return r.appendSpan(env, buf, r.readSpan(&storedReader{data: held}))
}

func (r *Range) appendMultirange(env Env, buf []byte, held string) []byte {
	buf = append(buf, '{')
	for reader := (storedReader{data: held}); reader.more(); {
		if buf = r.appendSpan(env, buf, r.readSpan(&reader)); reader.more() {
			buf = append(buf, ',')
		}
	}
	return append(buf, '}')
}

// HasLower reports whether the span's lower bound is in it.
func (s Span) HasLower() bool { return !s.Lower.Value.IsNull() && !s.Lower.After }

// HasUpper reports whether the span's upper bound is in it.
func (s Span) HasUpper() bool { return !s.Upper.Value.IsNull() && s.Upper.After }

func (r *Range) appendSpan(env Env, buf []byte, s Span) []byte {
	buf = r.appendBound(env, append(buf, "(["[boolByte(s.HasLower())]), s.Lower.Value)
	return append(r.appendBound(env, append(buf, ','), s.Upper.Value), ")]"[boolByte(s.HasUpper())])
}

func (r *Range) appendBound(env Env, buf []byte, bound Value) []byte {
	if bound.IsNull() {
		return buf
	}
	start := len(buf)
	buf = r.Subtype.AppendText(env, buf, bound)
	if len(buf) == start || bytes.ContainsAny(buf[start:], `()[],"\`+spaces) {
		buf = quoteTail(buf, start, recordEscaper)
	}
	return buf
}

// The binary form of a range is these flags, and then the bounds that it has.
const (
	flagEmpty = 1 << iota
	flagWithLower
	flagWithUpper
	flagNoLower
	flagNoUpper
)

func (r *Range) appendBinaryRange(env Env, buf []byte, held string) []byte {
	if held == "" {
		return append(buf, flagEmpty)
	}
	s := r.readSpan(&storedReader{data: held})
	buf = append(buf, flagWithLower*boolByte(s.HasLower())|flagWithUpper*boolByte(s.HasUpper())|
		flagNoLower*boolByte(s.Lower.Value.IsNull())|flagNoUpper*boolByte(s.Upper.Value.IsNull()))
	for _, bound := range [...]Value{s.Lower.Value, s.Upper.Value} {
		if !bound.IsNull() {
			buf = r.Subtype.appendBinaryMember(env, buf, bound)
		}
	}
	return buf
}

func (r *Range) parseBinaryRange(env Env, data []byte) (string, error) {
	if len(data) == 0 {
		return "", ErrBinaryFormat()
	}
	flags, reader := data[0], binaryReader{data: data[1:]}
	bound := func(absent byte) Value {
		if flags&(flagEmpty|absent) != 0 {
			return Null
		}
		return reader.presentMember(env, r.Subtype)
	}
	lower, upper := bound(flagNoLower), bound(flagNoUpper)
	if err := reader.finish(); err != nil || flags&flagEmpty != 0 {
		return "", err
	}
	return r.Between(lower, upper, flags&flagWithLower != 0, flags&flagWithUpper != 0)
}

func (r *Range) appendBinaryMultirange(env Env, buf []byte, held string) []byte {
	spans := r.AppendSpans(nil, held)
	buf = appendInt32(buf, len(spans))
	for _, s := range spans {
		buf = r.Single.appendBinaryMember(env, buf, Of(r.Hold(s)))
	}
	return buf
}

func (r *Range) parseBinaryMultirange(env Env, data []byte) (string, error) {
	var joined strings.Builder
	reader := binaryReader{data: data}
	for count := uint32(reader.int()); count > 0 && reader.err == nil; count-- {
		joined.WriteString(reader.presentMember(env, r.Single).Text())
	}
	if err := reader.finish(); err != nil {
		return "", err
	}
	return r.Unite(joined.String())
}
