package opclass

import (
	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/inverted"
	"github.com/freshetdb/freshet/sql/types"
)

// An array's terms are the keys of its elements. One with none has the empty term, which is no key.

func init() {
	Register(&Class{Method: GIN, Name: "array_ops", Input: types.AnyArray, Default: true, Inverter: &Inverter{
		Terms: arrayTerms,
		Searches: []Search{
			byElements("@>", func(elements []inverted.Query, hasNull bool) inverted.Query {
				if hasNull {
					return inverted.Nothing
				}
				return inverted.All(elements...)
			}),
			byElements("&&", func(elements []inverted.Query, _ bool) inverted.Query {
				return inverted.Any(elements...)
			}),
			byElements("<@", func(elements []inverted.Query, _ bool) inverted.Query {
				return inverted.Any(append(elements, inverted.Term(""))...).Rechecked()
			}),
			byElements("=", func(elements []inverted.Query, _ bool) inverted.Query {
				if len(elements) == 0 {
					return inverted.Term("").Rechecked()
				}
				return inverted.All(elements...).Rechecked()
			}),
		},
	}})
}

func arrayTerms(t *types.Type, value types.Value, terms *inverted.Terms) {
	var key []byte
	for _, element := range types.As[*types.Array](value).Values {
		if !element.IsNull() {
			key = t.Elem.AppendKey(key[:0], element)
			terms.AddBytes(key)
		}
	}
	if key == nil {
		terms.Add("")
	}
}

func byElements(operator string, query func(elements []inverted.Query, hasNull bool) inverted.Query) Search {
	return Search{Operator: operator, Query: func(_ builtin.Env, t *types.Type, operand types.Value) inverted.Query {
		var elements []inverted.Query
		values := types.As[*types.Array](operand).Values
		for _, element := range values {
			if !element.IsNull() {
				elements = append(elements, inverted.Term(string(t.Elem.AppendKey(nil, element))))
			}
		}
		return query(elements, len(elements) < len(values))
	}}
}
