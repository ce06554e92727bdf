package syntax

import (
	"hash/fnv"
	"strconv"
	"strings"
)

// isConstant leaves out U&"…", which is a name.
func (s *Source) isConstant(t token) bool {
	return t.kind == tokenString || t.kind == tokenNumber || t.kind == tokenOtherQuote && s.Text[t.end-1] != '"'
}

// Fingerprint is the same for statements that differ only in their constants, their spacing and the case of their words.
func (s *Source) Fingerprint() int64 {
	var key []byte
	for _, t := range s.tokens {
		switch text := s.Text[t.start:t.end]; {
		case t.kind == tokenWord:
			key = append(key, strings.ToLower(text)...)
		case !s.isConstant(t) && t.kind != tokenParameter:
			key = append(key, text...)
		}
		key = append(key, 0)
	}
	hash := fnv.New64a()
	_, _ = hash.Write(key) // never fails
	return int64(hash.Sum64())
}

// WithoutConstants is the text with a parameter in place of each constant, and without its secrets.
func (s *Source) WithoutConstants() string {
	last := 0
	for _, t := range s.tokens {
		if t.kind == tokenParameter {
			number, _ := strconv.Atoi(s.Text[t.start+1 : t.end])
			last = max(last, number)
		}
	}
	var text strings.Builder
	done := int32(0)
	for _, t := range s.tokens {
		if s.isConstant(t) {
			last++
			text.WriteString(s.Text[done:t.start] + "$" + strconv.Itoa(last))
			done = t.end
		}
	}
	return Mask(text.String() + s.Text[done:])
}
