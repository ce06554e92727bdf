package textsearch

import (
	"slices"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/datatype/textsearch/language"
	"github.com/freshetdb/freshet/sql/datatype/textsearch/token"
	"github.com/freshetdb/freshet/sql/types"
)

// analyzer makes one vector, query or headline out of text.
type analyzer struct {
	language *language.Language
	stop     builtin.Interruption
	// words counts those that have been read.
	words int
	found []occurrence
	// compactAt is how many occurrences may be found before those that a vector would not keep are let go.
	compactAt int
}

func newAnalyzer(env builtin.Env, l *language.Language) *analyzer {
	return &analyzer{language: l, stop: builtin.InterruptionOf(env), compactAt: 1 << 16}
}

// eachWord visits the tokens of a text, less those that are too long. The lexeme is empty for what is not searched for.
// A stop word is such, and yet counts as a place in the text.
func (a *analyzer) eachWord(text string, visit func(t token.Token, lexeme string, counts bool) error) error {
	const tokensPerLook = 32
	scanner := token.NewScanner(text)
	for n := 1; ; n++ {
		t, found := scanner.Next()
		if !found || n%tokensPerLook == 0 && a.stop() != nil {
			return a.stop()
		}
		lexeme, dictionary := "", a.language.DictionaryFor(t.Kind)
		if dictionary != nil {
			lexeme = dictionary.Lexeme(t.Text)
		}
		if max(len(t.Text), len(lexeme)) <= maxLexemeBytes {
			if err := visit(t, lexeme, dictionary != nil); err != nil {
				return err
			}
		}
	}
}

// add takes more of a document.
func (a *analyzer) add(text string) error {
	return a.eachWord(text, func(_ token.Token, lexeme string, counts bool) error {
		if counts {
			a.words++
		}
		if lexeme != "" {
			a.found = append(a.found, occurrence{lexeme, positionAt(a.words, 0)})
		}
		if len(a.found) < a.compactAt {
			return nil
		}
		packed, err := a.vector()
		a.found = vector(packed).occurrences(func(o occurrence) (position, bool) { return o.at, true })
		a.compactAt = max(a.compactAt, 2*len(a.found))
		return err
	})
}

func (a *analyzer) vector() (string, error) { return packVector(a.found, maxPositions-1) }

// Analyze is to_tsvector of some texts, one after another.
func Analyze(env builtin.Env, l *language.Language, texts ...string) (string, error) {
	a := newAnalyzer(env, l)
	for _, text := range texts {
		if err := a.add(text); err != nil {
			return "", err
		}
	}
	return a.vector()
}

func documentFunctions() []builtin.Function {
	query := func(name string, read func(*analyzer, string) (string, error)) []builtin.Function {
		compute := func(call *builtin.Call, l *language.Language, args []types.Value) (types.Value, error) {
			return boxed(read(newAnalyzer(call.Env, l), args[0].Text()))
		}
		return configurable(name, Query, compute, types.Text)
	}
	return slices.Concat(
		configurable("to_tsvector", Vector, vectorOfText, types.Text),
		configurable("to_tsvector", Vector, vectorOfJSON, types.JSON),
		configurable("to_tsvector", Vector, vectorOfJSON, types.JSONB),
		configurable("json_to_tsvector", Vector, vectorOfJSON, types.JSON, types.JSONB),
		configurable("jsonb_to_tsvector", Vector, vectorOfJSON, types.JSONB, types.JSONB),
		query("to_tsquery", (*analyzer).operatorQuery), query("plainto_tsquery", (*analyzer).plainQuery),
		query("phraseto_tsquery", (*analyzer).phraseQuery), query("websearch_to_tsquery", (*analyzer).webQuery),
	)
}

func vectorOfText(call *builtin.Call, l *language.Language, args []types.Value) (types.Value, error) {
	return boxed(Analyze(call.Env, l, args[0].Text()))
}
