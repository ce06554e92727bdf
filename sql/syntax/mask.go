package syntax

import (
	"slices"
	"strings"

	"github.com/freshetdb/freshet/sql/pgerr"
)

const masked = "'***'"

// Mask returns text with whatever could be a secret replaced, for logs and pg_stat_activity.
// It works on tokens, so it hides the secrets of a statement that does not parse, too.
func Mask(text string) string {
	sources, err := Split(text)
	if err != nil {
		return masked
	}
	var out strings.Builder
	done := 0
	for _, source := range sources {
		for _, secret := range source.secrets() {
			out.WriteString(text[done:source.Offset+secret.start] + masked)
			done = source.Offset + secret.end
		}
	}
	return out.String() + text[done:]
}

// maskError removes a secret that a syntax error quotes.
func (s *Source) maskError(err *pgerr.Error) {
	complaint, _, quotes := strings.Cut(err.Message, atOrNear)
	if quotes && slices.ContainsFunc(s.secrets(),
		func(secret stretch) bool { return secret.start < err.Position && err.Position <= secret.end }) {
		err.Message = complaint + atOrNear + `"` + masked + `"`
	}
}

// stretch is a part of a statement's text, in bytes.
type stretch struct{ start, end int }

// secrets finds the values of a statement that may hold secrets, and spares their keys.
func (s *Source) secrets() (found []stretch) {
	if !s.mayHoldSecrets() {
		return nil
	}
	// With a quote too many, what looks like SQL may be the inside of a value.
	last := len(s.tokens) - 1
	quotesAreOff := s.kind(last) == tokenInvalid
	for i := 0; i <= last; i++ {
		if !s.startsValue(i) {
			continue
		}
		first := i
		for i < last && (quotesAreOff || s.end(i) == s.start(i+1) && !s.isAny(i+1, ",", ")")) {
			i++ // a value that lacks its quotes, such as a URL, is many tokens
		}
		found = append(found, stretch{s.start(first), s.end(i)})
	}
	return found
}

var (
	// tellingWords are whole keywords or option keys, and tellingParts may be part of any name.
	tellingWords = []string{"sink", "location", "destination", "external", "engine", "connection", "pw", "pwd", "pass"}
	tellingParts = []string{"passw", "secret", "apikey", "api_key", "credential", "token", "://"}
)

// mayHoldSecrets errs on the side of hiding: one telling word anywhere is enough.
func (s *Source) mayHoldSecrets() bool {
	if s.IsQuery() {
		return false
	}
	for i := range s.tokens {
		word := foldCase(strings.Trim(s.text(i), "'\"`"))
		if slices.Contains(tellingWords, word) ||
			slices.ContainsFunc(tellingParts, func(part string) bool { return strings.Contains(word, part) }) {
			return true
		}
	}
	return s.isAny(0, "create", "alter") && s.isAny(1, "role", "user", "group")
}

func (s *Source) startsValue(i int) bool {
	switch s.kind(i) {
	case tokenInvalid:
		return true
	case tokenString, tokenOtherQuote:
		return !s.is(i+1, "=") || s.is(i-1, "=")
	case tokenWord, tokenQuotedName, tokenNumber:
		return s.is(i-1, "password") || s.is(i-1, "secret") || s.is(i-1, "=") && !s.is(i-2, "engine")
	}
	return false
}
