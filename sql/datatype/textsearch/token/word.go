package token

import (
	"strings"
	"unicode/utf8"
)

// makeup is the widest sort of character in a word.
type makeup uint8

const (
	asciiOnly makeup = iota
	anyLetters
	withDigits
)

var (
	wordKinds     = [...]Kind{ASCIIWord, Word, NumWord}
	partKinds     = [...]Kind{ASCIIPart, Part, NumPart}
	compoundKinds = [...]Kind{ASCIICompound, Compound, NumCompound}
)

// run passes over letters and digits.
func (s *Scanner) run(at int) (end int, made makeup) {
	for at < len(s.text) {
		switch c := s.text[at]; {
		case isASCIILetter(c):
			at++
		case isDigit(c):
			at, made = at+1, withDigits
		default:
			r, size := utf8.DecodeRuneInString(s.text[at:])
			if c < utf8.RuneSelf || !isLetter(r) && !joinsLetters(r) {
				return at, made
			}
			at, made = at+size, max(made, anyLetters)
		}
	}
	return at, made
}

// word reads what starts with a run that has a letter in it.
func (s *Scanner) word() (Kind, int) {
	end, made := s.run(s.at)
	if !strings.ContainsRune(".-_@:/", rune(s.byteAt(end))) {
		return wordKinds[made], end
	}
	if kind, end := s.address(s.at); end != 0 {
		return kind, end
	}
	switch c := s.byteAt(end); {
	case c == '-':
		if kind, longer := s.compound(end, made); longer != end {
			return kind, longer
		}
	case made == anyLetters:
	case c == '@':
		if longer := s.email(end); longer != 0 {
			return Email, longer
		}
	case made == asciiOnly && strings.HasPrefix(s.text[end:], "://"):
		return Protocol, end + len("://")
	case c == '/' || c == '.' && isNameStart(s.byteAt(end+1)):
		if longer := s.pathAfterName(end); longer != end {
			return File, longer
		}
	}
	return wordKinds[made], end
}

// compound goes on from a word's first part, for as long as a hyphen and another part follow.
func (s *Scanner) compound(end int, made makeup) (Kind, int) {
	for s.byteAt(end) == '-' {
		next, more := s.part(end + 1)
		if next == 0 {
			break
		}
		end, made = next, max(made, more)
	}
	return compoundKinds[made], end
}

// part is a run that is not all digits.
func (s *Scanner) part(at int) (end int, made makeup) {
	digits := s.skip(at, isDigit)
	if end, made = s.run(at); end == digits || digits == at && !s.letterAt(at) {
		return 0, made
	}
	return end, made
}

// compoundPart reads the next piece of a hyphenated word, if one is being taken apart.
func (s *Scanner) compoundPart() (Kind, int) {
	if !s.inCompound {
		return 0, 0
	}
	if end, made := s.part(s.at); end != 0 {
		return partKinds[made], end
	}
	if end, _ := s.run(s.at + 1); s.byteAt(s.at) == '-' && end > s.at+1 {
		return Blank, s.at + 1
	}
	s.inCompound = false
	return 0, 0
}

// number reads what starts with a digit.
func (s *Scanner) number() (Kind, int) {
	digits := s.skip(s.at, isDigit)
	if end := s.exponent(digits); end != 0 {
		return Scientific, end
	}
	if kind, end := s.address(s.at); end != 0 {
		return kind, end
	}
	if end, _ := s.run(s.at); end > digits {
		return s.word()
	}
	if s.byteAt(digits) == '/' {
		if end := s.pathAfterName(digits); end != digits {
			return File, end
		}
	}
	return s.fraction(Unsigned, digits)
}

func (s *Scanner) signed() (Kind, int) {
	digits := s.skip(s.at+1, isDigit)
	if digits == s.at+1 {
		return 0, 0
	}
	if end := s.exponent(digits); end != 0 {
		return Scientific, end
	}
	kind, end := s.fraction(Signed, digits)
	if kind == Version { // which has no sign
		return Blank, s.at + 1
	}
	return kind, end
}

// fraction goes on from a whole number.
func (s *Scanner) fraction(kind Kind, end int) (Kind, int) {
	for next := Decimal; s.byteAt(end) == '.' && isDigit(s.byteAt(end+1)); next = Version {
		kind, end = next, s.skip(end+1, isDigit)
	}
	if longer := s.exponent(end); kind == Decimal && longer != 0 {
		return Scientific, longer
	}
	return kind, end
}

func (s *Scanner) exponent(at int) int {
	if s.byteAt(at)|0x20 != 'e' {
		return 0
	}
	if at++; s.byteAt(at) == '+' || s.byteAt(at) == '-' {
		at++
	}
	if !isDigit(s.byteAt(at)) {
		return 0
	}
	return s.skip(at, isDigit)
}
