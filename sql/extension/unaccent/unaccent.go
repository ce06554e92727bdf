// Package unaccent is the extension unaccent, which writes letters without their accents and ligatures as their parts.
package unaccent

import (
	_ "embed"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/datatype/textsearch"
	"github.com/freshetdb/freshet/sql/datatype/textsearch/language"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/collation"
)

var dictionary = &language.Language{
	Name: "unaccent", Extension: "unaccent", Dictionary: types.FirstExtensionOID + 10, Filter: unaccent,
}

func init() {
	language.Filters = append(language.Filters, dictionary)
	builtin.RegisterExtension(builtin.Extension{
		Name: "unaccent", Version: "1.1", Trusted: true, Comment: "text search dictionary that removes accents",
	}, []builtin.Function{
		// As in PostgreSQL, an index cannot have it, since the rules may grow.
		builtin.Fn("unaccent", types.Text, builtin.Pure(unaccent), types.Text).With(builtin.Zoned),
		builtin.Fn("unaccent", types.Text, builtin.Binary(byDictionary), textsearch.Dictionary, types.Text).
			With(builtin.Zoned),
	})
}

func byDictionary(id int64, s string) (string, error) {
	if id != int64(dictionary.Dictionary) {
		return "", pgerr.Unsupported("unaccent with another dictionary than its own")
	}
	return unaccent(s), nil
}

// rules has a character on each line, and after a tab what replaces it. That may be nothing, or in double quotes.
//
//go:embed rules.txt
var rules string

var replacements = sync.OnceValue(func() map[rune]string {
	all := map[rune]string{}
	for line := range strings.Lines(rules) {
		from, to, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
		if strings.HasPrefix(to, `"`) {
			to = strings.ReplaceAll(to[1:len(to)-1], `""`, `"`)
		}
		r, _ := utf8.DecodeRuneInString(from)
		all[r] = to
	}
	return all
})

func unaccent(s string) string {
	if collation.IsASCII(s) {
		return s
	}
	var plain strings.Builder
	for _, r := range s {
		if to, found := replacements()[r]; found {
			plain.WriteString(to)
		} else {
			plain.WriteRune(r)
		}
	}
	return plain.String()
}
