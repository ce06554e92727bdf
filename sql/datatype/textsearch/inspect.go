package textsearch

import (
	"cmp"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/internal/valuesize"
	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/datatype/textsearch/language"
	"github.com/freshetdb/freshet/sql/datatype/textsearch/token"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
)

// ParserID is the OID of the one parser, which is named default.
const ParserID = 3722

// inspectionFunctions show the steps by which text becomes lexemes.
func inspectionFunctions() []builtin.Function {
	text := func(name string) types.Field { return types.Field{Name: name, Type: types.Text} }
	id := types.Field{Name: "tokid", Type: types.Int4}
	steps := []types.Field{
		text("alias"), text("description"), text("token"), {Name: "dictionaries", Type: Dictionary.Array},
		{Name: "dictionary", Type: Dictionary}, {Name: "lexemes", Type: types.Text.Array},
	}
	functions := []builtin.Function{
		builtin.Fn("ts_lexize", types.Text.Array, builtin.OnValues(lexize), Dictionary, types.Text),
		builtin.Fn("get_current_ts_config", Config, builtin.OnValues(currentConfig)).With(builtin.Stable),
		tableFn("ts_debug", debugRows, steps, Config, types.Text),
		tableFn("ts_debug", debugRows, steps, types.Text).With(builtin.Stable),
	}
	for _, parser := range []*types.Type{types.Text, types.Oid} {
		functions = append(functions,
			tableFn("ts_token_type", kindRows, []types.Field{id, text("alias"), text("description")}, parser),
			tableFn("ts_parse", parseRows, []types.Field{id, text("token")}, parser, types.Text))
	}
	return functions
}

func currentConfig(call *builtin.Call, _ []types.Value) (types.Value, error) {
	l, err := defaultLanguage(call.Env)
	if err != nil {
		return types.Null, err
	}
	return types.Int(l.Config), nil
}

// lexize is NULL for a word that a filter leaves as it is.
func lexize(_ *builtin.Call, args []types.Value) (types.Value, error) {
	l, word := language.WithDictionary(args[0].Int()), args[1].Text()
	switch {
	case l == nil:
		return types.Null, pgerr.New(pgerr.UndefinedObject, "text search dictionary %d does not exist", args[0].Int())
	case l.Filter == nil:
		return types.Of(lexemesOf(l, word)), nil
	case l.Filter(word) == word:
		return types.Null, nil
	}
	return types.Of(textArray([]string{l.Filter(word)})), nil
}

func lexemesOf(l *language.Language, word string) *types.Array {
	return textArray(slices.DeleteFunc([]string{l.Lexeme(word)}, func(lexeme string) bool { return lexeme == "" }))
}

func checkParser(call *builtin.Call, parser types.Value) error {
	if parser.Int() == ParserID || strings.TrimPrefix(strings.ToLower(parser.Text()), "pg_catalog.") == "default" {
		return nil
	}
	return pgerr.New(pgerr.UndefinedObject, `text search parser "%s" does not exist`,
		call.Args[0].Text(call.Env, parser))
}

func kindRows(call *builtin.Call, args []types.Value) (rows [][]types.Value, _ error) {
	for kind := token.ASCIIWord; kind <= token.LastKind; kind++ {
		rows = append(rows, []types.Value{types.Int(int(kind)), types.Of(kind.Alias()), types.Of(kind.Description())})
	}
	return rows, checkParser(call, args[0])
}

func tokenRows(
	call *builtin.Call, text string, describe func(token.Token) []types.Value,
) (rows [][]types.Value, err error) {
	const rowBytes = 512
	scanner, stop := token.NewScanner(text), builtin.InterruptionOf(call.Env)
	for t, found := scanner.Next(); found && err == nil; t, found = scanner.Next() {
		rows = append(rows, describe(t))
		err = cmp.Or(stop(), valuesize.Check(len(rows)*rowBytes))
	}
	return rows, err
}

func parseRows(call *builtin.Call, args []types.Value) ([][]types.Value, error) {
	if err := checkParser(call, args[0]); err != nil {
		return nil, err
	}
	return tokenRows(call, args[1].Text(), func(t token.Token) []types.Value {
		return []types.Value{types.Int(int(t.Kind)), types.Of(t.Text)}
	})
}

func debugRows(call *builtin.Call, args []types.Value) ([][]types.Value, error) {
	l, err := defaultLanguage(call.Env)
	if len(args) > 1 {
		l, err = Configured(args[0].Int())
	}
	if err != nil {
		return nil, err
	}
	return tokenRows(call, args[len(args)-1].Text(), func(t token.Token) []types.Value {
		var asked []types.Value
		id, lexemes := types.Null, types.Null
		if dictionary := l.DictionaryFor(t.Kind); dictionary != nil {
			id, lexemes = types.Int(dictionary.Dictionary), types.Of(lexemesOf(dictionary, t.Text))
			asked = append(asked, id)
		}
		return []types.Value{
			types.Of(t.Kind.Alias()), types.Of(t.Kind.Description()), types.Of(t.Text),
			types.Of(types.NewArray(Dictionary, asked)), id, lexemes,
		}
	})
}
