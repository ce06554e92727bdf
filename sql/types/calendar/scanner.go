package calendar

import (
	"math"
	"strconv"
	"strings"
)

// scanner consumes a text from the front.
type scanner struct{ rest string }

func isDigit(c byte) bool  { return c >= '0' && c <= '9' }
func isLetter(c byte) bool { return c|0x20 >= 'a' && c|0x20 <= 'z' }
func isSpace(c byte) bool  { return c == ' ' || c >= '\t' && c <= '\r' }

// peek is the next byte, or zero at the end.
func (s *scanner) peek() byte {
	if s.rest == "" {
		return 0
	}
	return s.rest[0]
}

func (s *scanner) skip(c byte) bool {
	if s.rest == "" || s.rest[0] != c {
		return false
	}
	s.rest = s.rest[1:]
	return true
}

// skipWord consumes a word in any case.
func (s *scanner) skipWord(word string) bool {
	if len(s.rest) < len(word) || !strings.EqualFold(s.rest[:len(word)], word) {
		return false
	}
	s.rest = s.rest[len(word):]
	return true
}

func (s *scanner) while(accept func(byte) bool) string {
	n := 0
	for n < len(s.rest) && accept(s.rest[n]) {
		n++
	}
	taken := s.rest[:n]
	s.rest = s.rest[n:]
	return taken
}

// sign consumes an optional sign and gives 1 or -1.
func (s *scanner) sign() int64 {
	if s.skip('-') {
		return -1
	}
	s.skip('+')
	return 1
}

// number consumes digits. It saturates at a value that every range check refuses, and that can
// still be multiplied by an hour.
func (s *scanner) number() (n int64, ok bool) {
	digits := s.while(isDigit)
	for i := range len(digits) {
		n = min(n*10+int64(digits[i]-'0'), math.MaxInt32+1)
	}
	return n, digits != ""
}

// fraction consumes an optional point and its digits.
func (s *scanner) fraction() float64 {
	start := s.rest
	if !s.skip('.') {
		return 0
	}
	value, _ := strconv.ParseFloat(start[:1+len(s.while(isDigit))], 64) // a lone point is zero
	return value
}

func (s *scanner) fractionMicros() int64 {
	return int64(math.RoundToEven(s.fraction() * MicrosPerSecond))
}

// colonSeconds consumes hours[:minutes[:seconds]].
func (s *scanner) colonSeconds() (int64, bool) {
	hours, ok := s.number()
	seconds := hours * 3600
	for scale := int64(60); ok && scale > 0 && s.skip(':'); scale /= 60 {
		var n int64
		n, ok = s.number()
		seconds, ok = seconds+n*scale, ok && n < 60
	}
	return seconds, ok
}
