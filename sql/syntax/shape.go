package syntax

import (
	"math"
	"strconv"
)

// Literal is a number or a plain string that [Source.Shape] took out of a statement.
type Literal struct {
	// Raw is the constant as written, quotes included.
	Raw string
	// Offset is where it stands in the statement, and MinusOffset where a minus sign just before it
	// does, or -1. The grammar folds such a sign into the constant, and locates the two at the sign.
	Offset, MinusOffset int32
}

// Value returns the digits of a number or the content of a string.
func (l Literal) Value() string {
	if l.Raw[0] == '\'' {
		return unquote(l.Raw)
	}
	return l.Raw
}

// The classes of literal. Each stands in a shape after a zero byte, which no text contains.
const (
	classNone byte = iota
	classInt4
	classInt8
	classNumeric
	classString
)

// Shape appends to key the statement's tokens with each literal replaced by its class, and to
// literals what it took out. Statements of one shape parse to the same tree, but for the values
// of those constants.
func (s *Source) Shape(key []byte, literals []Literal) ([]byte, []Literal) {
	for i, t := range s.tokens {
		text, class := s.Text[t.start:t.end], classNone
		switch t.kind {
		case tokenString:
			class = classString
		case tokenNumber:
			class = numberClass(text)
		}
		if class == classNone {
			key = append(append(key, text...), ' ')
			continue
		}
		literal := Literal{Raw: text, Offset: t.start, MinusOffset: -1}
		if t.kind == tokenNumber && s.is(i-1, "-") {
			literal.MinusOffset = s.tokens[i-1].start
		}
		key, literals = append(key, 0, class), append(literals, literal)
	}
	return key, literals
}

// numberClass leaves unusual spellings in the shape, and the two numbers whose type depends on a
// sign before them.
func numberClass(text string) byte {
	fraction := false
	for i := range len(text) {
		if text[i] == '.' {
			fraction = true
		} else if !isDigit(text[i]) {
			return classNone
		}
	}
	if fraction {
		return classNumeric
	}
	switch n, err := strconv.ParseUint(text, 10, 64); {
	case err != nil || n > math.MaxInt64+1:
		return classNumeric
	case n == math.MaxInt64+1 || n == math.MaxInt32+1:
		return classNone
	case n > math.MaxInt32:
		return classInt8
	}
	return classInt4
}

// IsQuery reports whether the statement begins as a query or a write does. Only those have plans.
func (s *Source) IsQuery() bool {
	return s.isAny(0, "select", "update", "insert", "delete", "with", "values", "merge", "table", "(")
}
