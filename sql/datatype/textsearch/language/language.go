// Package language has the text search configurations: for each language, its stop words and its Snowball stemmer.
//
// Lexemes reach the disk, in columns and in indexes, so a stemmer or a list of stop words must not change.
package language

import (
	"embed"
	"slices"
	"strings"
	"sync"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/arabic"
	"github.com/blevesearch/snowballstem/danish"
	"github.com/blevesearch/snowballstem/dutch"
	"github.com/blevesearch/snowballstem/english"
	"github.com/blevesearch/snowballstem/finnish"
	"github.com/blevesearch/snowballstem/french"
	"github.com/blevesearch/snowballstem/german"
	"github.com/blevesearch/snowballstem/hungarian"
	"github.com/blevesearch/snowballstem/irish"
	"github.com/blevesearch/snowballstem/italian"
	"github.com/blevesearch/snowballstem/norwegian"
	"github.com/blevesearch/snowballstem/portuguese"
	"github.com/blevesearch/snowballstem/romanian"
	"github.com/blevesearch/snowballstem/russian"
	"github.com/blevesearch/snowballstem/spanish"
	"github.com/blevesearch/snowballstem/swedish"
	"github.com/blevesearch/snowballstem/tamil"
	"github.com/blevesearch/snowballstem/turkish"

	"github.com/freshetdb/freshet/sql/datatype/textsearch/token"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
)

// Language is a configuration, and the dictionary that goes with it.
type Language struct {
	Name string
	// Config and Dictionary are the OIDs of the two.
	Config, Dictionary types.OID
	// Extension and Filter are set for a dictionary that comes with an extension, and has no configuration.
	Extension string
	Filter    func(word string) string
	// stem is nil for Simple.
	stem      func(*snowballstem.Env) bool
	stopWords func() map[string]bool
}

// Simple only makes words lower case.
var Simple = &Language{Name: "simple", Config: 3748, Dictionary: 3765}

var englishLanguage = snowball("english", 13283, english.Stem)

// All are the languages, with the OIDs that PostgreSQL 18 gives them.
var All = []*Language{
	Simple, snowball("arabic", 13271, arabic.Stem), snowball("danish", 13279, danish.Stem),
	snowball("dutch", 13281, dutch.Stem), englishLanguage, snowball("finnish", 13287, finnish.Stem),
	snowball("french", 13289, french.Stem), snowball("german", 13291, german.Stem),
	snowball("hungarian", 13297, hungarian.Stem), snowball("irish", 13301, irish.Stem),
	snowball("italian", 13303, italian.Stem), snowball("norwegian", 13309, norwegian.Stem),
	snowball("portuguese", 13311, portuguese.Stem), snowball("romanian", 13313, romanian.Stem),
	snowball("russian", 13315, russian.Stem), snowball("spanish", 13319, spanish.Stem),
	snowball("swedish", 13321, swedish.Stem), snowball("tamil", 13323, tamil.Stem),
	snowball("turkish", 13325, turkish.Stem),
}

// Filters are the dictionaries of extensions, each of which adds its own when the program starts.
var Filters []*Language

// absent are PostgreSQL's other languages, for which there is no stemmer here.
var absent = strings.Fields("armenian basque catalan estonian greek hindi indonesian lithuanian nepali serbian yiddish")

//go:embed stop/*.txt
var stopLists embed.FS

func snowball(name string, config types.OID, stem func(*snowballstem.Env) bool) *Language {
	stopWords := sync.OnceValue(func() map[string]bool {
		list, _ := stopLists.ReadFile("stop/" + name + ".txt") // some languages have none
		words := map[string]bool{}
		for word := range strings.FieldsSeq(string(list)) {
			words[word] = true
		}
		return words
	})
	return &Language{Name: name, Config: config, Dictionary: config - 1, stem: stem, stopWords: stopWords}
}

func find(wanted func(*Language) bool) *Language {
	if i := slices.IndexFunc(All, wanted); i >= 0 {
		return All[i]
	}
	return nil
}

// WithConfig is nil if no configuration has an OID.
func WithConfig(id int64) *Language {
	return find(func(l *Language) bool { return int64(l.Config) == id })
}

// WithDictionary is nil if no dictionary has an OID.
func WithDictionary(id int64) *Language {
	is := func(l *Language) bool { return int64(l.Dictionary) == id }
	if i := slices.IndexFunc(Filters, is); i >= 0 {
		return Filters[i]
	}
	return find(is)
}

// Named finds a configuration by a name as SQL writes it.
func Named(name string) (*Language, error) {
	return named("configuration", name, func(l *Language) string { return l.Name })
}

// DictionaryNamed finds a dictionary likewise.
func DictionaryNamed(name string) (*Language, error) {
	for _, filter := range Filters {
		if name[strings.LastIndex(name, ".")+1:] == filter.Name {
			return filter, nil
		}
	}
	return named("dictionary", name, (*Language).DictionaryName)
}

func named(noun, written string, nameOf func(*Language) string) (*Language, error) {
	parts := strings.Split(written, ".")
	for i, part := range parts {
		if parts[i] = strings.Trim(strings.TrimSpace(part), `"`); !strings.Contains(part, `"`) {
			parts[i] = strings.ToLower(parts[i])
		}
	}
	name := strings.TrimPrefix(strings.Join(parts, "."), "pg_catalog.")
	if l := find(func(l *Language) bool { return nameOf(l) == name }); l != nil {
		return l, nil
	}
	if slices.Contains(absent, strings.TrimSuffix(name, "_stem")) {
		return nil, pgerr.Unsupported(`the text search %s "%s"`, noun, name)
	}
	return nil, pgerr.New(pgerr.UndefinedObject, `text search %s "%s" does not exist`, noun, name)
}

// DictionaryName is the name of the language's own dictionary.
func (l *Language) DictionaryName() string {
	if l.stem == nil {
		return l.Name
	}
	return l.Name + "_stem"
}

// HasStopWords reports whether the language's dictionary leaves out any word.
func (l *Language) HasStopWords() bool { return l != Simple && len(l.stopWords()) > 0 }

// DictionaryFor gives the language whose dictionary takes a kind of token, or nil if it is left out.
func (l *Language) DictionaryFor(kind token.Kind) *Language {
	switch kind {
	case token.ASCIIWord, token.ASCIIPart, token.ASCIICompound:
		if l.Name == "russian" {
			return englishLanguage
		}
		return l
	case token.Word, token.Part, token.Compound:
		return l
	}
	if kind.IsSearchable() {
		return Simple
	}
	return nil
}

// Lexeme is what the dictionary makes of a word. It is empty for a stop word.
func (l *Language) Lexeme(word string) string {
	const longestStemmed = 1000
	if word = strings.ToLower(word); l == Simple || len(word) > longestStemmed {
		return word
	}
	if l.stopWords()[word] {
		return ""
	}
	env := snowballstem.NewEnv(word)
	l.stem(env)
	return env.Current()
}
