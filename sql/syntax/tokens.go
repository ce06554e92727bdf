package syntax

import "github.com/freshetdb/freshet/sql/pgerr"

// Tokens is a whole text cut into tokens, semicolons included, for the parser of a language that embeds SQL.
// A position past the last token is no token, and matches nothing.
type Tokens struct{ source Source }

// Scan cuts a text into tokens.
func Scan(text string) (*Tokens, error) {
	s := Source{Text: text}
	for i := skipBlank(text, 0); i < len(text); {
		if len(s.tokens) == maxTokens {
			return nil, pgerr.New(pgerr.ProgramLimitExceeded, "the text has more than %d tokens", maxTokens)
		}
		kind, end := scanToken(text, i)
		s.tokens = append(s.tokens, token{kind, int32(i), int32(end)})
		i = skipBlank(text, end)
	}
	return &Tokens{s}, nil
}

// Len is the number of tokens.
func (t *Tokens) Len() int { return len(t.source.tokens) }

// Start is the offset of a token, or the end of the text.
func (t *Tokens) Start(i int) int { return t.source.start(i) }

// End is the offset past a token.
func (t *Tokens) End(i int) int { return t.source.end(i) }

// Text is a token as written.
func (t *Tokens) Text(i int) string { return t.source.text(i) }

// Is reports whether a token is one of these words, given in lower case, or symbols.
func (t *Tokens) Is(i int, choices ...string) bool { return t.source.isAny(i, choices...) }

// Name gives what a word, a quoted name or a parameter such as $1 stands for.
func (t *Tokens) Name(i int) (string, bool) {
	switch t.source.kind(i) {
	case tokenWord, tokenQuotedName:
		return t.source.name(i), true
	case tokenParameter:
		return t.source.text(i), true
	}
	return "", false
}

// String gives the content of a string constant.
func (t *Tokens) String(i int) (string, bool) { return t.source.stringValue(i) }

// BodyNesting is how many blocks are open after token i of the statement that starts at first, given how
// many were open before it. Only the BEGIN ATOMIC of a routine's definition opens any.
func (t *Tokens) BodyNesting(first, i, open int) int { return t.source.bodyNesting(first, i, open) }

// SyntaxError words an error at a token as PostgreSQL does.
func (t *Tokens) SyntaxError(i int) *pgerr.Error { return t.source.syntaxErrorAt(i) }

func (s *Source) bodyNesting(first, i, open int) int {
	switch {
	case open == 0:
		kind := first + 1
		if s.are(kind, "or", "replace") {
			kind += 2
		}
		if s.are(i-1, "begin", "atomic") && s.is(first, "create") && s.isAny(kind, "function", "procedure") {
			return 1
		}
	case s.is(i, "case") && s.isKeywordPlace(i):
		return open + 1
	case s.is(i, "end") && s.isKeywordPlace(i):
		return open - 1
	}
	return open
}
