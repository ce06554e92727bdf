package textsearch

import (
	"cmp"
	"slices"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
)

var vectorFunctions = []builtin.Function{
	builtin.Fn("||", Vector, builtin.Binary(concatenate), Vector, Vector),
	builtin.Fn("tsvector_concat", Vector, builtin.Binary(concatenate), Vector, Vector),
	builtin.Fn("length", types.Int4, builtin.Pure(func(v string) int64 {
		lexemes, _ := vector(v).counts()
		return int64(lexemes)
	}), Vector),
	builtin.Fn("strip", Vector, builtin.Unary(func(v string) (string, error) {
		return edited(v, func(occurrence) (position, bool) { return 0, true })
	}), Vector),
	builtin.Fn("setweight", Vector, builtin.Binary(func(v, letter string) (string, error) {
		return setWeight(v, letter, nil)
	}), Vector, types.Char),
	builtin.Fn("setweight", Vector, builtin.Ternary(setWeight), Vector, types.Char, types.Text.Array),
	builtin.Fn("ts_delete", Vector, builtin.Binary(func(v, lexeme string) (string, error) {
		return deleteLexemes(v, textArray([]string{lexeme}))
	}), Vector, types.Text),
	builtin.Fn("ts_delete", Vector, builtin.Binary(deleteLexemes), Vector, types.Text.Array),
	builtin.Fn("ts_filter", Vector, builtin.Binary(filterWeights), Vector, types.Char.Array),
	builtin.Fn("tsvector_to_array", types.Text.Array, builtin.Pure(func(v string) *types.Array {
		var lexemes []string
		for lexeme := range vector(v).all {
			lexemes = append(lexemes, lexeme)
		}
		return textArray(lexemes)
	}), Vector),
	builtin.Fn("array_to_tsvector", Vector, builtin.Unary(vectorOfArray), types.Text.Array),
	tableFn("unnest", unnestVector, []types.Field{
		{Name: "lexeme", Type: types.Text}, {Name: "positions", Type: types.Int2.Array},
		{Name: "weights", Type: types.Text.Array},
	}, Vector),
}

func tableFn(
	name string, rows func(*builtin.Call, []types.Value) ([][]types.Value, error), columns []types.Field,
	args ...*types.Type,
) builtin.Function {
	f := builtin.RowsFn(name, types.Row, func(call *builtin.Call, args []types.Value) (builtin.Generator, error) {
		listed, err := rows(call, args)
		return builtin.Listed(listed), err
	}, args...)
	f.Columns = columns
	return f
}

func edited(v string, keep func(occurrence) (position, bool)) (string, error) {
	return packVector(vector(v).occurrences(keep), maxPositions)
}

// concatenate puts the second document's words after the first's.
func concatenate(a, b string) (string, error) {
	last := 0
	first := vector(a).occurrences(func(o occurrence) (position, bool) {
		last = max(last, o.at.place())
		return o.at, true
	})
	return packVector(append(first, vector(b).occurrences(func(o occurrence) (position, bool) {
		if o.at == 0 {
			return 0, true
		}
		return positionAt(last+o.at.place(), o.at.weight()), true
	})...), maxPositions)
}

func weightNamed(letter string) (int, error) {
	if weight := weightOf(cmp.Or(letter, " ")[0]); weight >= 0 {
		return weight, nil
	}
	return 0, pgerr.New(pgerr.InvalidParameterValue, `unrecognized weight: "%s"`, letter)
}

func setOf(lexemes *types.Array) map[string]bool {
	set := map[string]bool{}
	for _, lexeme := range lexemes.Values {
		set[lexeme.Text()] = true // NULL is the empty text, which is no lexeme
	}
	return set
}

// setWeight changes that of some lexemes, or with nil of all.
func setWeight(v, letter string, lexemes *types.Array) (string, error) {
	weight, err := weightNamed(letter)
	if err != nil {
		return "", err
	}
	var chosen map[string]bool
	if lexemes != nil {
		chosen = setOf(lexemes)
	}
	return edited(v, func(o occurrence) (position, bool) {
		if chosen == nil || chosen[o.lexeme] {
			return positionAt(o.at.place(), weight), true
		}
		return o.at, true
	})
}

func deleteLexemes(v string, lexemes *types.Array) (string, error) {
	doomed := setOf(lexemes)
	return edited(v, func(o occurrence) (position, bool) { return o.at, !doomed[o.lexeme] })
}

func filterWeights(v string, letters *types.Array) (string, error) {
	var wanted weightSet
	for _, letter := range letters.Values {
		if letter.IsNull() {
			return "", pgerr.New(pgerr.NullValueNotAllowed, "weight array may not contain nulls")
		}
		weight, err := weightNamed(letter.Text())
		if err != nil {
			return "", err
		}
		wanted |= 1 << weight
	}
	return edited(v, func(o occurrence) (position, bool) {
		return o.at, o.at != 0 && wanted != 0 && wanted.admits(o.at)
	})
}

func vectorOfArray(lexemes *types.Array) (string, error) {
	if slices.ContainsFunc(lexemes.Values, types.Value.IsNull) {
		return "", pgerr.New(pgerr.NullValueNotAllowed, "lexeme array may not contain nulls")
	}
	var found []occurrence
	for _, lexeme := range lexemes.Values {
		if lexeme.Text() == "" {
			return "", pgerr.New(pgerr.ZeroLengthCharacterString, "lexeme array may not contain empty strings")
		}
		if err := checkLexeme(lexeme.Text()); err != nil {
			return "", err
		}
		found = append(found, occurrence{lexeme: lexeme.Text()})
	}
	return packVector(found, maxPositions)
}

func unnestVector(_ *builtin.Call, args []types.Value) (rows [][]types.Value, _ error) {
	for lexeme, list := range vector(args[0].Text()).all {
		row := []types.Value{types.Of(lexeme), types.Null, types.Null}
		var places []types.Value
		var weights []string
		for p := range list.all {
			places, weights = append(places, types.Int(p.place())), append(weights, weightLetters[p.weight():][:1])
		}
		if list != "" {
			row[1], row[2] = types.Of(types.NewArray(types.Int2, places)), types.Of(textArray(weights))
		}
		rows = append(rows, row)
	}
	return rows, nil
}
