package trigram

import (
	"regexp/syntax"
	"sort"
	"strings"
	"unicode"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/builtin/regex"
	"github.com/freshetdb/freshet/sql/inverted"
	"github.com/freshetdb/freshet/sql/opclass"
	"github.com/freshetdb/freshet/sql/types"
)

// A text's terms are its trigrams. Patterns look for those of its folded form, which differs only for the few letters
// that share a capital, such as σ and ς. So no ILIKE, under any locale, matches a text that lacks them.

func init() {
	inverter := &opclass.Inverter{Terms: addTerms, Searches: []opclass.Search{
		whole.search("%"), word.search("%>"), strictWord.search("%>>"),
		byText("=", containing), byText("~~", like), byText("~~*", like),
		{Operator: "~", Operand: types.Text, Query: matching}, {Operator: "~*", Operand: types.Text, Query: matching},
	}}
	opclass.Register(&opclass.Class{
		Method: opclass.GIN, Name: "gin_trgm_ops", Input: types.Text, Extension: extensionName, Inverter: inverter,
	}, &opclass.Class{
		Method: opclass.GiST, Name: "gist_trgm_ops", Input: types.Text, Extension: extensionName, Inverter: inverter,
		Options: opclass.SignatureLength,
	})
}

func fold(r rune) rune { return unicode.ToLower(unicode.ToUpper(r)) }

func addTerms(_ *types.Type, value types.Value, terms *inverted.Terms) {
	const longBytes = 4 << 10
	text := value.Text()
	add := func(text string) {
		if len(text) > longBytes { // most of its trigrams are repeats
			for _, t := range setOf(nil, text) {
				terms.AddBytes(t[:])
			}
			return
		}
		for t := range trigrams(text, unicode.ToLower) {
			terms.AddBytes(t[:])
		}
	}
	add(text)
	if strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII && fold(r) != unicode.ToLower(r) }) {
		add(strings.Map(fold, text))
	}
}

func termsOf(text string) (terms []inverted.Query) {
	for _, t := range setOf(nil, text) {
		terms = append(terms, inverted.Term(string(t[:])))
	}
	return terms
}

// search wants as many of the operand's trigrams as a text that had no others would need.
func (m measure) search(operator string) opclass.Search {
	query := func(env builtin.Env, _ *types.Type, operand types.Value) inverted.Query {
		terms, threshold := termsOf(operand.Text()), m.threshold(env)
		need := sort.Search(len(terms)+1, func(n int) bool {
			return float64(overlap{n, n}.similarity(len(terms))) >= threshold
		})
		return inverted.AtLeast(need, terms...).Rechecked()
	}
	return opclass.Search{Operator: operator, Operand: types.Text, Query: query}
}

func byText(operator string, query func(string) inverted.Query) opclass.Search {
	return opclass.Search{
		Operator: operator, Operand: types.Text,
		Query: func(_ builtin.Env, _ *types.Type, operand types.Value) inverted.Query { return query(operand.Text()) },
	}
}

// containing wants the trigrams of a text that may have unknown stretches.
func containing(text string) inverted.Query {
	return inverted.All(termsOf(strings.Map(fold, text))...).Rechecked()
}

func like(pattern string) inverted.Query {
	escaped := false
	return containing(strings.Map(func(r rune) rune {
		literal := escaped
		switch escaped = r == '\\' && !literal; {
		case escaped:
			return -1
		case !literal && (r == '%' || r == '_'):
			return unknown
		}
		return r
	}, pattern))
}

func matching(env builtin.Env, _ *types.Type, pattern types.Value) inverted.Query {
	return required(regex.Outline(pattern.Text(), builtin.InterruptionOf(env)))
}

// required wants the runs of plain characters that a match must have.
func required(pattern *syntax.Regexp) inverted.Query {
	if pattern == nil {
		return inverted.Everything
	}
	var parts []inverted.Query
	for _, part := range pattern.Sub {
		parts = append(parts, required(part))
	}
	switch op := pattern.Op; {
	case op == syntax.OpLiteral:
		return containing(string(rune(unknown)) + string(pattern.Rune) + string(rune(unknown)))
	case op == syntax.OpAlternate:
		return inverted.Any(parts...)
	case op == syntax.OpConcat, op == syntax.OpCapture, op == syntax.OpPlus, op == syntax.OpRepeat && pattern.Min > 0:
		return inverted.All(parts...)
	}
	return inverted.Everything
}
