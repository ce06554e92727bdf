package syntax

import (
	"slices"
	"strings"

	"github.com/freshetdb/freshet/internal/valuesize"
	"github.com/freshetdb/freshet/sql/pgerr"
)

// maxTokens bounds one message's statements, and with them the memory that parsing takes.
const maxTokens = 1 << 22

// bytesPerStatement is about what a session takes for each statement of a message, before it is parsed.
const bytesPerStatement = 512

// Source is one statement of a client's text, cut into tokens but not yet parsed.
type Source struct {
	// Text runs from the first token to the last, without the semicolon.
	Text string
	// Offset is where Text begins in the client's text.
	Offset int
	// UsesVariables is true if the statement has a $name, and so may parse differently each time.
	UsesVariables bool

	tokens []token
	// terminator is the offset, from Text, of the semicolon or of the end of the client's text.
	terminator   int
	hasSemicolon bool
}

// Splitter cuts texts into statements, reusing its memory from one call to the next.
type Splitter struct {
	tokens  []token
	sources []Source
}

// Split cuts text into its statements, leaving out empty ones.
func Split(text string) ([]Source, error) { return new(Splitter).Split(text) }

// Split is like the function [Split], but its result is valid only until the next call.
func (s *Splitter) Split(text string) ([]Source, error) {
	const retainedTokens = 1 << 12
	if cap(s.tokens) > retainedTokens {
		*s = Splitter{}
	}
	s.tokens, s.sources = s.tokens[:0], s.sources[:0]
	for i := skipBlank(text, 0); i < len(text); {
		source := s.scanStatement(text, i)
		if len(s.tokens) > maxTokens {
			return nil, pgerr.New(pgerr.ProgramLimitExceeded, "the statement has more than %d tokens", maxTokens).
				WithHint("Send bulk data with COPY, or in several statements.")
		}
		if err := valuesize.Check(len(s.sources) * bytesPerStatement); err != nil {
			return nil, pgerr.From(err).WithHint("Send the statements in several messages.")
		}
		if len(source.tokens) > 0 {
			s.sources = append(s.sources, source)
		}
		i = skipBlank(text, i+source.terminator+1)
	}
	return s.sources, nil
}

// Clone returns a copy that outlives its [Splitter]'s next call.
func (s *Source) Clone() *Source {
	clone := *s
	clone.tokens = slices.Clone(s.tokens)
	return &clone
}

// scanStatement reads from offset to the first semicolon outside parentheses and BEGIN ATOMIC.
func (s *Splitter) scanStatement(whole string, offset int) Source {
	text, first := whole[offset:], len(s.tokens)
	source := Source{Offset: offset, terminator: len(text)}
	for i, parentheses, blocks := 0, 0, 0; i < len(text) && len(s.tokens) <= maxTokens; {
		kind, end := scanToken(text, i)
		switch text[i] {
		case '(':
			parentheses++
		case ')':
			parentheses--
		case '$':
			source.UsesVariables = source.UsesVariables || kind == tokenVariable
		case '`':
			if source.takesBackticks() {
				kind, end = scanQuotedName(text, i)
			}
		case ';':
			if parentheses <= 0 && blocks == 0 {
				source.terminator, source.hasSemicolon = i, true
				return source
			}
		}
		s.tokens = append(s.tokens, token{kind, int32(i), int32(end)})
		source.Text, source.tokens = text[:end], s.tokens[first:]
		if kind == tokenWord && (blocks > 0 || end-i == len("atomic")) {
			blocks = source.bodyNesting(0, len(source.tokens)-1, blocks)
		}
		i = skipBlank(text, end)
	}
	return source
}

// takesBackticks reports whether the statement began as one of those that come from MySQL.
// Elsewhere a backtick is an operator, as in PostgreSQL.
func (s *Source) takesBackticks() bool {
	return s.isAny(0, "use", "show", "desc", "describe") || s.are(1, "external", "table") ||
		s.are(3, "external", "table")
}

// kind returns the kind of the i'th token, or tokenEnd if there is none.
func (s *Source) kind(i int) tokenKind {
	if i < 0 || i >= len(s.tokens) {
		return tokenEnd
	}
	return s.tokens[i].kind
}

// text returns the i'th token as written.
func (s *Source) text(i int) string {
	if s.kind(i) == tokenEnd {
		return ""
	}
	return s.Text[s.tokens[i].start:s.tokens[i].end]
}

// start returns the offset of the i'th token, or the end of the text.
func (s *Source) start(i int) int {
	if i >= len(s.tokens) {
		return len(s.Text)
	}
	return int(s.tokens[i].start)
}

// end returns the offset past the i'th token.
func (s *Source) end(i int) int { return s.start(i) + len(s.text(i)) }

// is reports whether the i'th token is this word, given in lower case, or this symbol.
func (s *Source) is(i int, want string) bool {
	text := s.text(i)
	if len(text) != len(want) {
		return false
	}
	for j := range len(want) {
		if lowerByte(text[j]) != want[j] {
			return false
		}
	}
	return true
}

// are reports whether these words and symbols follow one another from the i'th token.
func (s *Source) are(i int, sequence ...string) bool {
	for j, want := range sequence {
		if !s.is(i+j, want) {
			return false
		}
	}
	return true
}

func (s *Source) isAny(i int, choices ...string) bool {
	for _, want := range choices {
		if s.is(i, want) {
			return true
		}
	}
	return false
}

// isKeywordPlace is false where any word is a name: after a dot or AS.
func (s *Source) isKeywordPlace(i int) bool {
	return s.kind(i) == tokenWord && !s.is(i-1, ".") && !s.is(i-1, "as")
}

// isName reports whether the i'th token can be a table's or a column's name.
func (s *Source) isName(i int) bool {
	if s.kind(i) != tokenWord {
		return s.kind(i) == tokenQuotedName
	}
	category := keywordCategories()[foldCase(s.text(i))]
	return category != Reserved && category != TypeFunctionName
}

// name returns the name that the i'th token, a word or a quoted name, stands for.
func (s *Source) name(i int) string {
	if s.kind(i) == tokenWord {
		return truncateName(foldCase(s.text(i)))
	}
	return truncateName(unquote(s.text(i)))
}

// stringValue returns the content of the i'th token, if that is a string constant.
func (s *Source) stringValue(i int) (string, bool) {
	switch s.kind(i) {
	case tokenString:
		return unquote(s.text(i)), true
	case tokenOtherQuote:
		node, _ := parseExprAt(s.text(i), 0)
		value := node.GetAConst().GetSval()
		return value.GetSval(), value != nil
	}
	return "", false
}

func unquote(quoted string) string {
	quote, content := quoted[:1], quoted[1:len(quoted)-1]
	if !strings.Contains(content, quote) {
		return content
	}
	return strings.ReplaceAll(content, quote+quote, quote)
}

// next returns the token after the i'th, stepping over the whole group if that opens one.
// An unclosed group leads past the end, by more than a closed one could.
func (s *Source) next(i int) int {
	for depth := 0; i < len(s.tokens); i++ {
		if s.is(i, "(") {
			depth++
		} else if s.is(i, ")") {
			depth--
		}
		if depth <= 0 {
			break
		}
	}
	return i + 1
}

// syntaxErrorAt words an error at the i'th token as PostgreSQL does.
func (s *Source) syntaxErrorAt(i int) *pgerr.Error {
	if i >= len(s.tokens) {
		return pgerr.New(pgerr.SyntaxError, "syntax error%s", atEndOfInput).At(int32(len(s.Text)))
	}
	return pgerr.New(pgerr.SyntaxError, `syntax error%s"%s"`, atOrNear, s.text(i)).At(s.tokens[i].start)
}

const (
	atOrNear     = " at or near "
	atEndOfInput = " at end of input"
)
