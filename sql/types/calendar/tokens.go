package calendar

import (
	"errors"
	"strings"

	"github.com/freshetdb/freshet/sql/pgerr"
)

// token is one field of a date, time or interval as people write it, in lower case.
type token struct {
	kind tokenKind
	text string
}

type tokenKind uint8

const (
	numberToken tokenKind = iota // 12, 12.5, .5
	clockToken                   // 12:30, 12:30:15.5
	dateToken                    // 2020-01-02, 1/2/20, 02-jan-2020; also europe/paris, utc+3
	signedToken                  // +02, -3:30, -1.5
	wordToken                    // jan, pm, -infinity
)

const maxTokens = 25

// What went wrong in a text. inputError turns these into the client's error.
var (
	errSyntax       = errors.New("bad syntax")
	errField        = errors.New("field out of range")
	errMonthOrDay   = errors.New("month or day out of range")
	errDisplacement = errors.New("zone offset out of range")
)

func inputError(err error, typeName, text string) error {
	switch {
	case errors.Is(err, errSyntax):
		return pgerr.New(pgerr.InvalidDatetimeFormat, `invalid input syntax for type %s: "%s"`, typeName, text)
	case errors.Is(err, errField) && typeName == "interval":
		return pgerr.New(pgerr.IntervalFieldOverflow, `interval field value out of range: "%s"`, text)
	case errors.Is(err, errField):
		return fieldOutOfRange(text)
	case errors.Is(err, errMonthOrDay):
		return fieldOutOfRange(text).WithHint(`Perhaps you need a different "DateStyle" setting.`)
	case errors.Is(err, errDisplacement):
		return pgerr.New(pgerr.InvalidTimeZoneDisplacementValue, `time zone displacement out of range: "%s"`, text)
	}
	return err
}

func fieldOutOfRange(text string) *pgerr.Error {
	return pgerr.New(pgerr.DatetimeFieldOverflow, `date/time field value out of range: "%s"`, text)
}

// tokenize splits a text into fields. Other punctuation only separates them.
func tokenize(text string) ([]token, error) {
	tokens := make([]token, 0, 6)
	s := scanner{rest: strings.ToLower(text)}
	for s.rest != "" {
		start, c := s.rest, s.peek()
		var kind tokenKind
		switch {
		case isDigit(c):
			kind = s.digitLed()
		case s.skip('.'):
			s.while(isDigit)
		case isLetter(c):
			kind = s.letterLed()
		case c == '+' || c == '-':
			signed, ok := s.signLed()
			if !ok {
				return nil, errSyntax
			}
			tokens = append(tokens, signed)
			start = s.rest
		case isSpace(c) || c > ' ' && c < 0x7f:
			s.skip(c)
			continue
		default:
			return nil, errSyntax
		}
		if n := len(start) - len(s.rest); n > 0 {
			tokens = append(tokens, token{kind, start[:n]})
		}
		if len(tokens) > maxTokens {
			return nil, errSyntax
		}
	}
	return tokens, nil
}

func digitOr(others string) func(byte) bool {
	return func(c byte) bool { return isDigit(c) || strings.IndexByte(others, c) >= 0 }
}

func (s *scanner) digitLed() tokenKind {
	s.while(isDigit)
	separator := s.peek()
	switch separator {
	case ':':
		s.while(digitOr(":."))
		return clockToken
	case '-', '/', '.':
		s.skip(separator)
	default:
		return numberToken
	}
	if s.while(isDigit) == "" {
		s.while(func(c byte) bool { return isDigit(c) || isLetter(c) || c == separator })
		return dateToken
	}
	if separator == '.' && s.peek() != '.' {
		return numberToken
	}
	if s.peek() == separator {
		s.while(digitOr(string(separator)))
	}
	return dateToken
}

func (s *scanner) letterLed() tokenKind {
	word := s.while(isLetter)
	next := s.peek()
	if next == '-' || next == '/' || next == '.' || (next == '+' || isDigit(next)) && !isDateWord(word) {
		s.while(func(c byte) bool { return isLetter(c) || digitOr("+-/_.:")(c) })
		return dateToken
	}
	return wordToken
}

func (s *scanner) signLed() (token, bool) {
	sign := s.rest[:1]
	s.rest = s.rest[1:]
	s.while(isSpace)
	if isDigit(s.peek()) {
		return token{signedToken, sign + s.while(digitOr(":.-"))}, true
	}
	word := s.while(isLetter)
	return token{wordToken, sign + word}, word != ""
}

// isDateWord tells the words that a number may follow directly, as in jan8, t10:00 and 1h30m,
// from the start of a POSIX zone.
func isDateWord(word string) bool {
	switch word {
	case "t", "j", "jd", "julian", "y", "m", "d", "h", "mm", "s", "am", "pm", "at", "on":
		return true
	}
	return monthNumber(word) != 0 || isDayName(word)
}

func monthNumber(word string) int64 {
	for month := int64(1); month <= 12; month++ {
		if name := monthName(month); strings.EqualFold(word, name) || strings.EqualFold(word, name[:3]) {
			return month
		}
	}
	if word == "sept" {
		return 9
	}
	return 0
}

func isDayName(word string) bool {
	for date := range int64(7) {
		if name := dayName(date); strings.EqualFold(word, name) || strings.EqualFold(word, name[:3]) {
			return true
		}
	}
	return word == "tues" || word == "weds" || word == "thur" || word == "thurs"
}
