// Package textsearch is full-text search: the types tsvector, tsquery and regconfig, and their functions.
//
// Package token splits a document, and package language reduces each word to a *lexeme*. A vector is a document's
// lexemes with their positions, and a query is a tree of lexemes. Both are held packed in a string, which is also
// their stored form. A vector is searched as it is, and a query is unpacked once for as long as it stays the same.
package textsearch

import (
	"slices"
	"strconv"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/datatype/textsearch/language"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
)

// The types.
var (
	Vector     = declare(3614, 3643, "tsvector")
	Query      = declare(3615, 3645, "tsquery")
	Config     = declareName(3734, 3735, "regconfig")
	Dictionary = declareName(3769, 3770, "regdictionary")
)

func declare(oid, arrayOID types.OID, name string) *types.Type {
	return types.Declare(&types.Type{
		OID: oid, Name: name, IOPrefix: name, Category: types.CategoryUser, Rep: types.RepText, Size: types.Varying,
	}, arrayOID)
}

func declareName(oid, arrayOID types.OID, name string) *types.Type {
	return types.Declare(&types.Type{
		OID: oid, Name: name, IOPrefix: name, Category: types.CategoryNumeric, Rep: types.RepInt, Size: 4,
	}, arrayOID)
}

func init() {
	types.Define(Vector, vectorCodec())
	types.Define(Query, queryCodec())
	defineName(Config, language.Named, func(l *language.Language) (types.OID, string) { return l.Config, l.Name })
	defineName(Dictionary, language.DictionaryNamed, func(l *language.Language) (types.OID, string) {
		return l.Dictionary, l.DictionaryName()
	})
	builtin.Register(builtin.Comparisons(Vector), builtin.Comparisons(Query), vectorFunctions, queryFunctions,
		matchFunctions(), rankFunctions(), documentFunctions(), headlineFunctions(), inspectionFunctions())
}

// defineName makes a type an OID that is written as the name of a language's configuration or dictionary.
func defineName(
	t *types.Type, named func(string) (*language.Language, error), identify func(*language.Language) (types.OID, string),
) {
	c := types.IntCodec()
	c.Parse = func(_ types.Env, text string) (int64, error) {
		if id, err := strconv.ParseUint(text, 10, 32); err == nil {
			return int64(id), nil
		}
		l, err := named(text)
		if err != nil {
			return 0, err
		}
		id, _ := identify(l)
		return int64(id), nil
	}
	c.AppendText = func(env types.Env, buf []byte, v int64) []byte {
		for _, l := range slices.Concat(language.All, language.Filters) {
			if id, name := identify(l); int64(id) == v && v != 0 {
				if schema := env.ExtensionQualifier(l.Extension); schema != "" {
					name = syntax.QuoteName(schema) + "." + name
				}
				return append(buf, name...)
			}
		}
		return strconv.AppendInt(buf, v, 10)
	}
	c.ParseBinary = func(env types.Env, data []byte) (int64, error) {
		id, err := types.Oid.ParseBinary(env, data)
		return id.Int(), err
	}
	c.AppendBinary = func(env types.Env, buf []byte, v int64) []byte {
		return types.Oid.AppendBinary(env, buf, types.Int(v))
	}
	types.Define(t, c)
	asOID := builtin.Pure(func(id int64) int64 { return int64(uint32(id)) })
	asInt4 := builtin.Pure(func(id int64) int64 { return int64(int32(id)) })
	builtin.Register(builtin.Comparisons(t), []builtin.Function{
		builtin.CastFn(t, types.Oid, builtin.Implicit, asOID), builtin.CastFn(types.Oid, t, builtin.Implicit, asOID),
		builtin.CastFn(types.Int4, t, builtin.Implicit, asOID), builtin.CastFn(t, types.Int8, builtin.Assignment, asOID),
		builtin.CastFn(t, types.Int4, builtin.Assignment, asInt4),
	})
}

// Configured finds the language of a value of type regconfig.
func Configured(id int64) (*language.Language, error) {
	if l := language.WithConfig(id); l != nil {
		return l, nil
	}
	return nil, pgerr.New(pgerr.UndefinedObject, "text search configuration %d does not exist", id)
}

func defaultLanguage(env types.Env) (*language.Language, error) {
	name, _ := env.Setting("default_text_search_config")
	return language.Named(name)
}

// inLanguage is the implementation of a function that needs a configuration.
type inLanguage func(call *builtin.Call, l *language.Language, args []types.Value) (types.Value, error)

// configurable declares a function with a leading regconfig, and without one for the session's default.
func configurable(name string, result *types.Type, compute inLanguage, args ...*types.Type) []builtin.Function {
	given := builtin.OnValues(func(call *builtin.Call, args []types.Value) (types.Value, error) {
		l, err := Configured(args[0].Int())
		if err != nil {
			return types.Null, err
		}
		return compute(call, l, args[1:])
	})
	byDefault := builtin.OnValues(func(call *builtin.Call, args []types.Value) (types.Value, error) {
		l, err := defaultLanguage(call.Env)
		if err != nil {
			return types.Null, err
		}
		return compute(call, l, args)
	})
	functions := []builtin.Function{
		builtin.Fn(name, result, given, append([]*types.Type{Config}, args...)...),
		builtin.Fn(name, result, byDefault, args...).With(builtin.Stable),
	}
	functions[0].Costly, functions[1].Costly = true, true
	return functions
}

func boxed(text string, err error) (types.Value, error) { return types.Of(text), err }

func textArray(texts []string) *types.Array {
	values := make([]types.Value, len(texts))
	for i, text := range texts {
		values[i] = types.Of(text)
	}
	return types.NewArray(types.Text, values)
}
