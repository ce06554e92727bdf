package collation

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"
)

// letters is what a locale knows about characters.
type letters struct {
	casing casing
	// language has its own cases in a few places, such as the Turkish i.
	language language.Tag
}

type casing uint8

const (
	asciiOnly casing = iota
	// oneToOne maps each character to one, whatever surrounds it.
	oneToOne
	// full knows that ß becomes SS, and that a word ends in ς.
	full
)

var turkish = language.MustParseBase("tr")

func (l letters) special() unicode.SpecialCase {
	if base, _, _ := l.language.Raw(); base == turkish {
		return unicode.TurkishCase
	}
	return nil
}

// KnowsUnicode reports whether there are letters beyond ASCII.
func (c *Collation) KnowsUnicode() bool { return c != nil && c.letters.casing != asciiOnly }

// IsASCII reports whether a text has no other characters.
func IsASCII(s string) bool {
	for i := range len(s) {
		if s[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

// casingOf is the simplest casing that does for a text.
func (c *Collation) casingOf(s string) casing {
	if !c.KnowsUnicode() || c.letters.language == language.Und && IsASCII(s) {
		return asciiOnly
	}
	return c.letters.casing
}

// Lower is SQL's lower.
func (c *Collation) Lower(s string) string {
	switch c.casingOf(s) {
	case asciiOnly:
		return flipCase(s, 'A', 'Z')
	case oneToOne:
		return strings.ToLowerSpecial(c.letters.special(), s)
	}
	return cases.Lower(c.letters.language).String(s)
}

// Upper is SQL's upper.
func (c *Collation) Upper(s string) string {
	switch c.casingOf(s) {
	case asciiOnly:
		return flipCase(s, 'a', 'z')
	case oneToOne:
		return strings.ToUpperSpecial(c.letters.special(), s)
	}
	return cases.Upper(c.letters.language).String(s)
}

// Fold is SQL's casefold.
func (c *Collation) Fold(s string) string {
	switch casing := c.casingOf(s); {
	case casing == full:
		return cases.Fold().String(s)
	case casing == oneToOne && c.Provider == Builtin:
		return strings.Map(foldOne, s)
	}
	return c.Lower(s)
}

// foldOne leaves alone the dotted and the dotless i, which fold only in Turkish.
func foldOne(r rune) rune {
	if unicode.SimpleFold(r) == r {
		return r
	}
	return unicode.ToLower(unicode.ToUpper(r))
}

// Capitalize is SQL's initcap. ICU has its own idea of a word; for the others it is a run of letters and digits.
func (c *Collation) Capitalize(s string) string {
	if c != nil && c.Provider == ICU {
		return cases.Title(c.letters.language).String(s)
	}
	var result strings.Builder
	for s != "" {
		end := strings.IndexFunc(s, func(r rune) bool { return !c.isAlphanumeric(r) })
		_, first := utf8.DecodeRuneInString(s)
		if end < 0 {
			end = len(s)
		}
		end = max(end, first)
		if c.casingOf(s[:end]) == full {
			result.WriteString(cases.Title(language.Und).String(s[:first]))
		} else {
			result.WriteString(c.Upper(s[:first]))
		}
		result.WriteString(c.Lower(s[:end])[len(c.Lower(s[:first])):]) // a final sigma needs its word
		s = s[end:]
	}
	return result.String()
}

func (c *Collation) isAlphanumeric(r rune) bool {
	if r >= utf8.RuneSelf && !c.KnowsUnicode() {
		return false
	}
	return IsAlphabetic(r) || unicode.IsDigit(r) && (r < utf8.RuneSelf || c.letters.casing == full)
}

// IsAlphabetic is Unicode's property, which has the vowel signs of many scripts as well as the letters.
func IsAlphabetic(r rune) bool {
	return unicode.IsLetter(r) || r >= utf8.RuneSelf && unicode.In(r, unicode.Nl, unicode.Other_Alphabetic)
}

// flipCase changes the case of the letters in a range, and allocates only if there are some.
func flipCase(s string, first, last byte) string {
	var flipped []byte
	for i := range len(s) {
		if s[i] >= first && s[i] <= last {
			if flipped == nil {
				flipped = []byte(s)
			}
			flipped[i] ^= 'a' - 'A'
		}
	}
	if flipped == nil {
		return s
	}
	return string(flipped)
}
