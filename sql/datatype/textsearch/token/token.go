// Package token splits text into words, numbers, addresses and markup, where PostgreSQL's default parser does.
//
// Each method that looks for one shape takes an offset, and gives the end of the shape, or zero if it is not there.
// Letters are Unicode's, whatever the database's locale.
package token

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Token is a piece of a text.
type Token struct {
	Kind Kind
	Text string
}

// Scanner gives the tokens of one text.
type Scanner struct {
	text string
	at   int
	// queued are the pieces of the last token, which come before any more of the text.
	queued []Token
	// inCompound is set while a hyphenated word is read again in parts, and inScript within <script> or <style>.
	inCompound, inScript bool
}

// NewScanner starts at the beginning of a text.
func NewScanner(text string) *Scanner { return &Scanner{text: text} }

// Next gives the next token, or false at the end. One call may read the whole text.
func (s *Scanner) Next() (token Token, found bool) {
	if len(s.queued) > 0 {
		token, s.queued = s.queued[0], s.queued[1:]
		return token, true
	}
	if s.at == len(s.text) {
		return token, false
	}
	kind, end := s.compoundPart()
	if end == 0 {
		kind, end = s.anyToken()
	}
	token = Token{kind, s.text[s.at:end]}
	switch {
	case kind == URL:
		path := strings.IndexByte(token.Text, '/')
		s.at, s.queued = end, []Token{{Host, token.Text[:path]}, {URLPath, token.Text[path:]}}
	case kind.IsRepeatedInParts():
		s.inCompound = true
	default:
		s.at = end
	}
	return token, true
}

func (s *Scanner) anyToken() (kind Kind, end int) {
	switch c := s.byteAt(s.at); {
	case c == '<':
		kind, end = Tag, s.tag(s.at+1)
	case s.inScript:
	case isDigit(c):
		return s.number()
	case s.letterAt(s.at):
		return s.word()
	case c == '-' || c == '+':
		kind, end = s.signed()
	case c == '&':
		kind, end = Entity, s.entity(s.at+1)
	case c == '~' || c == '/' || c == '.':
		kind, end = File, s.path(s.at)
	}
	if end == 0 {
		return Blank, s.blank()
	}
	return kind, end
}

func (s *Scanner) blank() int {
	_, size := utf8.DecodeRuneInString(s.text[s.at:])
	rest := s.text[s.at+size:]
	length := strings.IndexFunc(rest, func(r rune) bool {
		return r == '<' || !s.inScript && (strings.ContainsRune("-+&/", r) || IsAlphanumeric(r))
	})
	if length < 0 {
		return len(s.text)
	}
	return s.at + size + length
}

// byteAt is zero at the end, which no text contains.
func (s *Scanner) byteAt(at int) byte {
	if at < len(s.text) {
		return s.text[at]
	}
	return 0
}

func (s *Scanner) letterAt(at int) bool {
	r, _ := utf8.DecodeRuneInString(s.text[min(at, len(s.text)):])
	return isLetter(r)
}

// skip passes over the bytes that meet a test.
func (s *Scanner) skip(at int, test func(byte) bool) int {
	for at < len(s.text) && test(s.text[at]) {
		at++
	}
	return at
}

func isDigit(c byte) bool       { return '0' <= c && c <= '9' }
func isASCIILetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }
func isASCIIAlnum(c byte) bool  { return isDigit(c) || isASCIILetter(c) }
func isSpace(c byte) bool       { return c == ' ' || '\t' <= c && c <= '\r' }

// isLetter also holds for the digits of other scripts.
func isLetter(r rune) bool {
	if r < utf8.RuneSelf {
		return isASCIILetter(byte(r))
	}
	return unicode.In(r, unicode.L, unicode.Nl, unicode.Nd, unicode.Other_Alphabetic)
}

// IsAlphanumeric reports whether a character can start a word or a number.
func IsAlphanumeric(r rune) bool { return isLetter(r) || '0' <= r && r <= '9' }

// joinsLetters holds for the accents and the joiners, which may be within a word.
func joinsLetters(r rune) bool { return r != '\u00ad' && unicode.In(r, unicode.M, unicode.Cf) }
