package opclass

import (
	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/inverted"
	"github.com/freshetdb/freshet/sql/types"
)

// wholeValues gives a value one term, its key, so that terms sort as values do.
var wholeValues = &Inverter{
	Terms: func(t *types.Type, value types.Value, terms *inverted.Terms) { terms.AddBytes(t.AppendKey(nil, value)) },
	Searches: []Search{
		byKey("=", inverted.Term),
		byKey("<", func(key string) inverted.Query { return inverted.Range("", key) }),
		byKey("<=", func(key string) inverted.Query { return inverted.Range("", key+"\x00") }),
		byKey(">=", func(key string) inverted.Query { return inverted.Range(key, "") }),
		byKey(">", func(key string) inverted.Query { return inverted.Range(key+"\x00", "") }),
	},
}

func byKey(operator string, query func(key string) inverted.Query) Search {
	return Search{Operator: operator, Query: func(_ builtin.Env, t *types.Type, operand types.Value) inverted.Query {
		return query(string(t.AppendKey(nil, operand)))
	}}
}

// TextsSearch answers an operator whose operand is an array of texts, of which a row must have all or any.
func TextsSearch(operator string, combine func(...inverted.Query) inverted.Query, term func(string) string) Search {
	return Search{operator, types.Text.Array, func(_ builtin.Env, _ *types.Type, operand types.Value) inverted.Query {
		var parts []inverted.Query
		for _, text := range types.As[*types.Array](operand).Values {
			if !text.IsNull() {
				parts = append(parts, inverted.Term(term(text.Text())))
			}
		}
		return combine(parts...)
	}}
}
