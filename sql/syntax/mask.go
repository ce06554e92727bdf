package syntax

import (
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
		if !source.mayHoldSecrets() {
			continue
		}
		for i := range source.tokens {
			if source.isSecret(i) {
				out.WriteString(text[done:source.Offset+source.start(i)] + masked)
				done = source.Offset + source.end(i)
			}
		}
	}
	return out.String() + text[done:]
}

// mayHoldSecrets errs on the side of hiding: one telling word anywhere is enough.
func (s *Source) mayHoldSecrets() bool {
	if s.IsQuery() {
		return false
	}
	for i := range s.tokens {
		switch foldCase(strings.Trim(s.text(i), "'\"`")) {
		case "password", "secret", "signing_secret", "sasl.password", "apikey", "credential", "sink", "location",
			"destination", "external", "engine", "connection":
			return true
		}
	}
	return s.isAny(0, "create", "alter") && s.isAny(1, "role", "user")
}

// isSecret picks out the values of a statement that may hold secrets, and spares their keys.
func (s *Source) isSecret(i int) bool {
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

// maskError removes a secret that a syntax error quotes.
func (s *Source) maskError(err *pgerr.Error) {
	complaint, _, quotes := strings.Cut(err.Message, atOrNear)
	if !quotes || !s.mayHoldSecrets() {
		return
	}
	for i := range s.tokens {
		if s.start(i) < err.Position && err.Position <= s.end(i) && s.isSecret(i) {
			err.Message = complaint + atOrNear + `"` + masked + `"`
		}
	}
}
