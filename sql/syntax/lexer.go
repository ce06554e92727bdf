package syntax

import "strings"

type tokenKind uint8

const (
	tokenEnd        tokenKind = iota // past the last token
	tokenWord                        // a keyword or a name without quotes
	tokenQuotedName                  // "name", or `name` where MySQL's spelling is taken
	tokenString                      // 'text', with no escape but the doubled quote
	tokenOtherQuote                  // E'…', B'…', U&"…", $$…$$, or a string continued on a new line
	tokenNumber
	tokenParameter // $1
	tokenVariable  // $name
	tokenOperator
	tokenPunctuation // ( ) [ ] , ; . : :: := ..
	tokenInvalid     // unterminated or malformed; the grammar words the error
)

// token is a span of its statement's text.
type token struct {
	kind       tokenKind
	start, end int32
}

// skipBlank returns the offset of the first byte at or after i that is neither white space nor in
// a comment. An unterminated comment is not skipped.
func skipBlank(text string, i int) int {
	for i < len(text) {
		switch c := text[i]; {
		case c == ' ' || '\t' <= c && c <= '\r':
			i++
		case c == '-' && byteAt(text, i+1) == '-':
			i = lineEnd(text, i)
		case c == '/' && byteAt(text, i+1) == '*':
			end := commentEnd(text, i)
			if end < 0 {
				return i
			}
			i = end
		default:
			return i
		}
	}
	return i
}

func lineEnd(text string, i int) int {
	if n := strings.IndexAny(text[i:], "\n\r"); n >= 0 {
		return i + n
	}
	return len(text)
}

// commentEnd returns the offset past the block comment at i, or -1. Block comments nest.
func commentEnd(text string, i int) int {
	for depth := 0; i+1 < len(text); {
		switch text[i : i+2] {
		case "/*":
			depth, i = depth+1, i+2
		case "*/":
			depth, i = depth-1, i+2
			if depth == 0 {
				return i
			}
		default:
			i++
		}
	}
	return -1
}

// scanToken reads the token that starts at i. It must never cut where PostgreSQL's scanner does
// not, because texts with equal tokens share a plan.
func scanToken(text string, i int) (kind tokenKind, end int) {
	c, next := text[i], byteAt(text, i+1)
	switch {
	case isNameStart(c):
		return scanWord(text, i)
	case isDigit(c), c == '.' && isDigit(next):
		return scanNumber(text, i)
	case c == '\'':
		return scanString(text, i, false)
	case c == '"':
		return scanQuotedName(text, i)
	case c == '$':
		return scanDollar(text, i)
	case c == ':' && (next == ':' || next == '='), c == '.' && next == '.':
		return tokenPunctuation, i + 2
	case c == '/' && next == '*':
		return tokenInvalid, len(text)
	case isOperatorByte(c):
		return tokenOperator, operatorEnd(text, i)
	}
	return tokenPunctuation, i + 1
}

func scanWord(text string, i int) (tokenKind, int) {
	end := wordEnd(text, i)
	if end > i+1 {
		return tokenWord, end
	}
	kind, prefix, next := tokenWord, lowerByte(text[i]), byteAt(text, end)
	switch {
	case next == '\'' && strings.IndexByte("ebxn", prefix) >= 0:
		kind, end = scanString(text, end, prefix == 'e')
	case prefix == 'u' && next == '&' && byteAt(text, end+1) == '\'':
		kind, end = scanString(text, end+1, false)
	case prefix == 'u' && next == '&' && byteAt(text, end+1) == '"':
		kind, end = scanQuotedName(text, end+1)
	}
	if kind == tokenString || kind == tokenQuotedName {
		kind = tokenOtherQuote
	}
	return kind, end
}

func wordEnd(text string, i int) int {
	for i < len(text) && (isNameStart(text[i]) || isDigit(text[i]) || text[i] == '$') {
		i++
	}
	return i
}

func scanQuotedName(text string, i int) (tokenKind, int) {
	if end := closingQuote(text, i); end >= 0 {
		return tokenQuotedName, end
	}
	return tokenInvalid, len(text)
}

func scanString(text string, i int, backslashes bool) (tokenKind, int) {
	for kind := tokenString; ; kind = tokenOtherQuote {
		var end int
		if backslashes {
			end = closingEscapedQuote(text, i)
		} else {
			end = closingQuote(text, i)
		}
		if end < 0 {
			return tokenInvalid, len(text)
		}
		i = continuation(text, end)
		if i < 0 {
			return kind, end
		}
	}
}

func closingEscapedQuote(text string, start int) int {
	for i := start + 1; i < len(text); i++ {
		switch {
		case text[i] == '\\', text[i] == '\'' && byteAt(text, i+1) == '\'':
			i++
		case text[i] == '\'':
			return i + 1
		}
	}
	return -1
}

// continuation returns the offset of a quote that carries on, after a line break, the string that
// ended at i. Without one it returns -1. Unlike PostgreSQL itself, the parsing library lets no comment come between.
func continuation(text string, i int) int {
	for newLine := false; i < len(text); {
		switch c := text[i]; {
		case c == '\n' || c == '\r':
			newLine, i = true, i+1
		case c == ' ' || '\t' <= c && c <= '\f':
			i++
		case c == '\'' && newLine:
			return i
		default:
			return -1
		}
	}
	return -1
}

// scanNumber takes in the letters that follow a number, be they 0x1F, 1_000 or junk.
func scanNumber(text string, i int) (tokenKind, int) {
	end := digitsEnd(text, i)
	if byteAt(text, end) == '.' && byteAt(text, end+1) != '.' {
		end = digitsEnd(text, end+1)
	}
	if sign := byteAt(text, end+1); lowerByte(byteAt(text, end)) == 'e' && (sign == '+' || sign == '-') {
		end += 2
	}
	for end < len(text) && (isNameStart(text[end]) || isDigit(text[end])) {
		end++
	}
	return tokenNumber, end
}

func digitsEnd(text string, i int) int {
	for i < len(text) && (isDigit(text[i]) || text[i] == '_') {
		i++
	}
	return i
}

func scanDollar(text string, i int) (tokenKind, int) {
	// The grammar ends a parameter with its digits, and takes what follows as a token of its own.
	end, isParameter := i+1, isDigit(byteAt(text, i+1))
	for end < len(text) && (isDigit(text[end]) || !isParameter && isNameStart(text[end])) {
		end++
	}
	switch {
	case isParameter:
		return tokenParameter, end
	case byteAt(text, end) == '$':
		tag := text[i : end+1]
		length := strings.Index(text[end+1:], tag)
		if length < 0 {
			return tokenInvalid, len(text)
		}
		return tokenOtherQuote, end + 1 + length + len(tag)
	case end == i+1:
		return tokenPunctuation, end
	}
	return tokenVariable, end
}

// operatorEnd follows PostgreSQL: a comment ends an operator, and one made only of SQL's own
// operator characters does not end in + or -, so that `a=-1` is three tokens and a number.
func operatorEnd(text string, start int) int {
	end := start + 1
	for end < len(text) && isOperatorByte(text[end]) && !strings.HasPrefix(text[end:], "--") &&
		!strings.HasPrefix(text[end:], "/*") {
		end++
	}
	// A longer run is an error in the grammar. Cutting it up sign by sign would take quadratic time.
	if end > start+1 && end-start <= 2*maxDepth && !strings.ContainsAny(text[start:end], "~!@#^&|`?%") {
		for end > start+1 && (text[end-1] == '+' || text[end-1] == '-') {
			end--
		}
	}
	return end
}

func isOperatorByte(c byte) bool { return strings.IndexByte("=<>+-*/~!@#^&|`?%", c) >= 0 }

func isNameStart(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' || c == '_' || c >= 0x80 }

func byteAt(text string, i int) byte {
	if i < len(text) {
		return text[i]
	}
	return 0
}
