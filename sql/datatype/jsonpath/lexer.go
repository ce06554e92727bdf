package jsonpath

import (
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/freshetdb/freshet/sql/pgerr"
)

type tokenKind uint8

const (
	endToken tokenKind = iota
	symbolToken
	wordToken
	stringToken
	variableToken
	integerToken
	decimalToken
)

type token struct {
	kind tokenKind
	// text has its escapes resolved, and written is the token as it stands in the path.
	text, written string
}

// lexer has the token that comes next. After an error that is the end, for good.
type lexer struct {
	token
	rest string
	err  error
}

const (
	blanks = " \t\n\r\f"
	// symbols end a word, as blanks and a quote do.
	symbols = "?%$.[]{}()|&!=<>@#,*:-+/"
)

func isWordByte(c byte) bool { return strings.IndexByte(symbols+blanks+`"`, c) < 0 }

// numberPattern is a number as ECMAScript writes it.
var numberPattern = regexp.MustCompile(strings.NewReplacer("DIGITS", `\d(_?\d)*`).Replace(
	`^(0[xX][[:xdigit:]](_?[[:xdigit:]])*|0[oO][0-7](_?[0-7])*|0[bB][01](_?[01])*|` +
		`((0|[1-9](_?\d)*)(\.(DIGITS)?)?|\.DIGITS)([eE][-+]?DIGITS)?)`))

// fail keeps the first error.
func (l *lexer) fail(err error) {
	if l.err == nil {
		l.err = err
	}
	l.token, l.rest = token{}, ""
}

func (l *lexer) failNear(problem, written string) {
	if written == "" {
		l.fail(pgerr.New(pgerr.SyntaxError, "%s at end of jsonpath input", problem))
	} else {
		l.fail(pgerr.New(pgerr.SyntaxError, `%s at or near "%.100s" of jsonpath input`, problem, written))
	}
}

func (l *lexer) skip(prefix string) (found bool) {
	l.rest, found = strings.CutPrefix(l.rest, prefix)
	return found
}

func (l *lexer) take(n int) (taken string) {
	taken, l.rest = l.rest[:n], l.rest[n:]
	return taken
}

// advance gives the present token, and moves to the next.
func (l *lexer) advance() token {
	present := l.token
	l.skipBlanks()
	start := l.rest
	if kind, text := l.scan(); l.err == nil {
		l.token = token{kind, text, start[:len(start)-len(l.rest)]}
	}
	return present
}

func (l *lexer) skipBlanks() {
	for l.rest = strings.TrimLeft(l.rest, blanks); l.skip("/*"); l.rest = strings.TrimLeft(l.rest, blanks) {
		var closed bool
		if _, l.rest, closed = strings.Cut(l.rest, "*/"); !closed {
			l.failNear("unexpected end of comment", "")
		}
	}
}

func (l *lexer) scan() (tokenKind, string) {
	switch {
	case l.rest == "":
		return endToken, ""
	case l.skip(`"`):
		return stringToken, l.quoted()
	case l.skip(`$"`):
		return variableToken, l.quoted()
	case l.rest[0] == '$' && l.plainWordLength(1) > 0:
		return variableToken, l.take(1 + l.plainWordLength(1))[1:]
	case l.skip("<>"):
		return symbolToken, "!="
	}
	if number := numberPattern.FindString(l.rest); number != "" {
		return l.number(number)
	}
	if isWordByte(l.rest[0]) {
		return wordToken, l.characters(isWordByte)
	}
	if pair := l.rest[:min(2, len(l.rest))]; infixRanks[pair] != 0 || pair == "**" {
		return symbolToken, l.take(len(pair))
	}
	return symbolToken, l.take(1)
}

// plainWordLength counts the bytes of a word without escapes that starts at an offset.
func (l *lexer) plainWordLength(from int) (n int) {
	for from+n < len(l.rest) && isWordByte(l.rest[from+n]) && l.rest[from+n] != '\\' {
		n++
	}
	return n
}

func (l *lexer) number(text string) (tokenKind, string) {
	if junk := l.plainWordLength(len(text)); junk > 0 {
		l.failNear("trailing junk after numeric literal", l.rest[:len(text)+junk])
		return endToken, ""
	}
	if l.take(len(text)); strings.ContainsAny(text, ".eE") && !strings.ContainsAny(text, "xX") {
		return decimalToken, text
	}
	return integerToken, text
}

func (l *lexer) quoted() string {
	text := l.characters(func(c byte) bool { return c != '"' })
	if !l.skip(`"`) {
		l.failNear("unterminated quoted string", "")
	}
	return text
}

// characters reads escapes, and the bytes that it is told to accept.
func (l *lexer) characters(accept func(byte) bool) string {
	var text []byte
	for l.rest != "" && accept(l.rest[0]) {
		if l.skip(`\`) {
			text = utf8.AppendRune(text, l.escape())
		} else {
			text = append(text, l.take(1)...)
		}
	}
	return string(text)
}

func (l *lexer) escape() rune {
	letter, size := utf8.DecodeRuneInString(l.rest)
	l.take(size)
	switch short := strings.IndexRune("bfnrtv", letter); {
	case size == 0:
		l.failNear("unexpected end after backslash", "")
	case short >= 0:
		return rune("\b\f\n\r\t\v"[short])
	case letter == 'x':
		return l.codePoint(l.take(min(2, len(l.rest))), 2)
	case letter == 'u':
		return l.unicode()
	}
	return letter
}

// unicode reads what follows \u, and after a high surrogate the low one too.
func (l *lexer) unicode() rune {
	char := l.codeUnit()
	if !utf16.IsSurrogate(char) {
		return char
	}
	var low rune
	if l.skip(`\u`) {
		low = l.codeUnit()
	}
	if char = utf16.DecodeRune(char, low); char == utf8.RuneError {
		l.fail(pgerr.New(pgerr.InvalidTextRepresentation, "invalid input syntax for type jsonpath").
			WithDetail("Unicode low surrogate must follow a high surrogate."))
	}
	return char
}

func (l *lexer) codeUnit() rune {
	if end := strings.IndexByte(l.rest[:min(len("{10FFFF}"), len(l.rest))], '}'); end > 0 && l.rest[0] == '{' {
		return l.codePoint(l.take(end + 1)[1:end], 1)
	}
	return l.codePoint(l.take(min(4, len(l.rest))), 4)
}

func (l *lexer) codePoint(digits string, leastDigits int) rune {
	n, err := strconv.ParseUint(digits, 16, 32)
	switch {
	case err != nil || len(digits) < leastDigits || n > utf8.MaxRune:
		l.fail(pgerr.New(pgerr.SyntaxError, "invalid escape sequence in jsonpath input"))
	case n == 0:
		l.fail(pgerr.New(pgerr.UntranslatableCharacter, "unsupported Unicode escape sequence").
			WithDetail(`\u0000 cannot be converted to text.`))
	}
	return rune(n)
}
