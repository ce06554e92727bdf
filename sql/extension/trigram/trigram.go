// Package trigram is the extension pg_trgm: how alike two texts are, by the runs of three characters that they share,
// and an index for that and for LIKE and regular expressions.
//
// A word is a run of letters and digits. It is made lower case, and has two spaces put before it and one after.
package trigram

import (
	"fmt"
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/freshetdb/freshet/internal/legacycrc"
	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/types"
)

const extensionName = "pg_trgm"

func init() {
	builtin.RegisterExtension(builtin.Extension{
		Name: extensionName, Version: "1.6", Trusted: true,
		Comment: "text similarity measurement and index searching based on trigrams",
		Script: []string{`CREATE FUNCTION set_limit(real) RETURNS real STRICT LANGUAGE sql
			RETURN pg_catalog.set_config('` + whole.setting + `', $1::text, false)::real`},
	}, whole.functions(), word.functions(), strictWord.functions(), []builtin.Function{
		builtin.Fn("show_trgm", types.Text.Array, builtin.Pure(show), types.Text),
		builtin.Fn("show_limit", types.Float4, builtin.OnValues(showLimit)).With(builtin.Stable),
	})
}

func showLimit(call *builtin.Call, _ []types.Value) (types.Value, error) {
	return types.Of(float64(float32(whole.threshold(call.Env)))), nil
}

// trigram is three ASCII characters, or else three bytes of a checksum of the three.
type trigram [3]byte

func trigramOf(a, b, c rune) trigram {
	if max(a, b, c) < utf8.RuneSelf {
		return trigram{byte(a), byte(b), byte(c)}
	}
	sum := legacycrc.Sum(string([]rune{a, b, c}))
	return trigram{byte(sum), byte(sum >> 8), byte(sum >> 16)}
}

// order takes the bytes to be signed, as PostgreSQL on x86 does.
func (t trigram) order() int { return int(int8(t[0]))<<16 + int(int8(t[1]))<<8 + int(int8(t[2])) }

func isWordCharacter(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsDigit(r) ||
		r >= utf8.RuneSelf && unicode.In(r, unicode.Nl, unicode.Other_Alphabetic)
}

// unknown stands in a text for what a pattern leaves open, of which no trigram is made. No value has it.
const unknown = 0

// edge tells where in its word a trigram is.
type edge struct{ first, last bool }

// trigrams gives those of a text in order, with each letter mapped.
func trigrams(text string, mapping func(rune) rune) iter.Seq2[trigram, edge] {
	return func(yield func(trigram, edge) bool) {
		a, b := ' ', ' '
		for _, c := range text + " " {
			switch {
			case c == unknown:
				a, b = unknown, unknown
			case isWordCharacter(c):
				if c = mapping(c); a != unknown && !yield(trigramOf(a, b, c), edge{first: b == ' '}) {
					return
				}
				a, b = b, c
			case a != unknown && b != ' ' && !yield(trigramOf(a, b, ' '), edge{last: true}):
				return
			default:
				a, b = ' ', ' '
			}
		}
	}
}

// setOf gives a text's trigrams in order, each once, in the memory of a set that is no longer needed.
func setOf(spare []trigram, text string) []trigram {
	set, compactAt := spare[:0], 1<<16
	compact := func() {
		slices.SortFunc(set, func(a, b trigram) int { return a.order() - b.order() })
		set = slices.Compact(set)
	}
	for t := range trigrams(text, unicode.ToLower) {
		if set = append(set, t); len(set) == compactAt {
			compact()
			compactAt = max(compactAt, 2*len(set))
		}
	}
	compact()
	return set
}

func isUnprintable(r rune) bool { return r >= utf8.RuneSelf || r != ' ' && !isWordCharacter(r) }

func show(text string) *types.Array {
	var values []types.Value
	for _, t := range setOf(nil, text) {
		shown := string(t[:])
		if strings.ContainsFunc(shown, isUnprintable) {
			shown = fmt.Sprintf("0x%x", shown)
		}
		values = append(values, types.Of(shown))
	}
	return types.NewArray(types.Text, values)
}
