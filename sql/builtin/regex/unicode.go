package regex

import (
	"regexp/syntax"
	"strings"
	"sync"
	"unicode"

	"github.com/freshetdb/freshet/sql/types/collation"
)

// Most texts are ASCII, for which Go's own small classes and word boundaries are right in any locale. A pattern is
// compiled a second time, wide, when it first meets another text.

// suitedTo is the form of the pattern that can search a text.
func (r *Regex) suitedTo(text string) (*Regex, error) {
	if r.wide == nil || collation.IsASCII(text) {
		return r, nil
	}
	return r.wide()
}

// wideClasses are as they would stand inside brackets. Digits stay those of ASCII.
var wideClasses = sync.OnceValue(func() map[string]string {
	alpha := `\pL\p{Nl}` + rangesOf(unicode.Other_Alphabetic)
	space, graph := rangesOf(unicode.White_Space), `\pL\pM\pN\pP\pS\p{Cf}\p{Co}`
	return map[string]string{
		"alpha": alpha, "alnum": alpha + "0-9", "word": alpha + "0-9_", "space": space, "blank": `\t\p{Zs}`,
		"lower": `\p{Ll}` + rangesOf(unicode.Other_Lowercase), "upper": `\p{Lu}` + rangesOf(unicode.Other_Uppercase),
		"punct": `\pP\pS`, "cntrl": `\p{Cc}`, "graph": graph, "print": graph + `\p{Zs}`,
	}
})

func rangesOf(table *unicode.RangeTable) string {
	var text strings.Builder
	add := func(low, high, stride rune) {
		for ; stride > 1 && low < high; low += stride {
			text.WriteString(escaped(low))
		}
		text.WriteString(escaped(low) + "-" + escaped(high))
	}
	for _, r := range table.R16 {
		add(rune(r.Lo), rune(r.Hi), rune(r.Stride))
	}
	for _, r := range table.R32 {
		add(rune(r.Lo), rune(r.Hi), rune(r.Stride))
	}
	return text.String()
}

// class spells a named class, such as "alpha" or "^space", for use inside brackets.
func (t *translator) class(name string) string {
	t.knowsLetters = true
	positive, negated := strings.CutPrefix(name, "^")
	switch {
	case !t.wide || wideClasses()[positive] == "":
		return "[:" + name + ":]"
	case negated:
		return complement(wideClasses()[positive])
	}
	return wideClasses()[positive]
}

func complement(class string) string {
	tree, _ := syntax.Parse("[^"+class+"]", syntax.Perl) // it is one of this package's
	var text strings.Builder
	for i := 0; i < len(tree.Rune); i += 2 {
		text.WriteString(escaped(tree.Rune[i]) + "-" + escaped(tree.Rune[i+1]))
	}
	return text.String()
}

// asASCII stands in for a character at a word boundary, where Go knows only ASCII.
func asASCII(r rune) rune {
	if r > unicode.MaxASCII && collation.IsAlphabetic(r) {
		return 'a'
	}
	return r
}
