package textsearch

import (
	"bytes"
	"encoding/binary"
	"strconv"
	"strings"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
)

func vectorCodec() types.Codec[string] {
	c := types.TextCodec()
	c.Parse, c.AppendText = parseVector, appendVector
	c.ParseBinary, c.AppendBinary = parseBinaryVector, appendBinaryVector
	c.AppendKey = appendVectorKey
	c.Compare = func(a, b string) int { return bytes.Compare(appendVectorKey(nil, a), appendVectorKey(nil, b)) }
	return c
}

func parseVector(_ types.Env, text string) (string, error) {
	var found []occurrence
	for r := (reader{t: Vector, whole: text, rest: text}); r.skipSpaces(); {
		lexeme, err := r.lexeme(spaces + ":")
		if err != nil {
			return "", err
		}
		if err := checkLexeme(lexeme); err != nil {
			return "", err
		}
		found = append(found, occurrence{lexeme: lexeme})
		for more := r.take(":"); more; more = r.take(",") {
			at, err := r.position()
			if err != nil {
				return "", err
			}
			found = append(found, occurrence{lexeme, at})
		}
	}
	return packVector(found, maxPositions)
}

func checkLexeme(lexeme string) error {
	if len(lexeme) > maxLexemeBytes {
		return pgerr.New(pgerr.ProgramLimitExceeded, "word is too long (%d bytes, max %d bytes)", len(lexeme),
			maxLexemeBytes)
	}
	return nil
}

func (r *reader) position() (position, error) {
	digits, weight := r.takeAny("0123456789"), 0
	place, err := strconv.Atoi(digits)
	if digits == "" || place == 0 && err == nil {
		return 0, r.errSyntax()
	}
	for _, letter := range []byte(r.takeAny("ABCDabcd*0123456789")) {
		switch {
		case '0' <= letter && letter <= '9':
		case weight != 0:
			return 0, r.errSyntax()
		case letter == '*':
			weight = weightOf('A')
		default:
			weight = weightOf(letter)
		}
	}
	if r.rest != "" && !strings.Contains(spaces+",", r.rest[:1]) {
		return 0, r.errSyntax()
	}
	return positionAt(place, weight), nil
}

func appendVector(_ types.Env, buf []byte, v string) []byte {
	start := len(buf)
	for lexeme, list := range vector(v).all {
		if len(buf) > start {
			buf = append(buf, ' ')
		}
		buf = appendQuoted(buf, lexeme)
		separator := byte(':')
		for p := range list.all {
			buf, separator = strconv.AppendInt(append(buf, separator), int64(p.place()), 10), ','
			if p.weight() > 0 {
				buf = append(buf, weightLetters[p.weight()])
			}
		}
	}
	return buf
}

func appendBinaryVector(_ types.Env, buf []byte, v string) []byte {
	lexemes, _ := vector(v).counts()
	buf = binary.BigEndian.AppendUint32(buf, uint32(lexemes))
	for lexeme, list := range vector(v).all {
		buf = append(binary.BigEndian.AppendUint16(append(append(buf, lexeme...), 0), uint16(list.len())), list...)
	}
	return buf
}

func parseBinaryVector(_ types.Env, data []byte) (string, error) {
	var found []occurrence
	r := binaryReader{rest: string(data)}
	for lexemes := r.number(4); lexemes > 0 && r.err == nil; lexemes-- {
		lexeme := r.lexeme()
		found = append(found, occurrence{lexeme: lexeme})
		for count := r.number(2); count > 0 && r.err == nil; count-- {
			found = append(found, occurrence{lexeme, position(r.number(2))})
		}
	}
	if err := r.end(); err != nil {
		return "", err
	}
	return packVector(found, maxPositions)
}

// appendVectorKey follows PostgreSQL's order, in which the smaller comes first, and more or later positions before
// fewer or earlier.
func appendVectorKey(buf []byte, v string) []byte {
	size, lexemes := 0, 0
	for lexeme, list := range vector(v).all {
		size, lexemes = sizeWith(size, lexeme, list.len()), lexemes+1
	}
	buf = binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(buf, uint32(size+4*lexemes)), uint32(lexemes))
	for lexeme, list := range vector(v).all {
		buf = types.AppendTextKey(append(buf, byte(1-min(1, list.len()))), lexeme)
		buf = binary.BigEndian.AppendUint16(buf, ^uint16(list.len()))
		for p := range list.all {
			buf = binary.BigEndian.AppendUint16(buf, ^uint16(p.place()<<2|p.weight()))
		}
	}
	return buf
}
