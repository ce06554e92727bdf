package hstore

import (
	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/inverted"
	"github.com/freshetdb/freshet/sql/opclass"
	"github.com/freshetdb/freshet/sql/types"
)

// In the inverted index an hstore has a term for each key, and one for each pair.

func init() {
	inverter := &opclass.Inverter{Terms: addTerms, Searches: []opclass.Search{
		{Operator: "@>", Query: havingPairs},
		{Operator: "?", Operand: types.Text, Query: func(_ builtin.Env, _ *types.Type, key types.Value) inverted.Query {
			return inverted.Term(keyTerm(key.Text()))
		}},
		opclass.TextsSearch("?|", inverted.Any, keyTerm), opclass.TextsSearch("?&", inverted.All, keyTerm),
	}}
	opclass.Register(&opclass.Class{
		Method: opclass.GIN, Name: "gin_hstore_ops", Input: Type, Default: true, Extension: Type.Extension,
		Inverter: inverter,
	}, &opclass.Class{
		Method: opclass.GiST, Name: "gist_hstore_ops", Input: Type, Default: true, Extension: Type.Extension,
		Inverter: inverter, Options: opclass.SignatureLength,
	})
}

func keyTerm(key string) string { return "k" + key }

func pairTerm(key string, value types.Value) string {
	if value.IsNull() {
		return "n" + key
	}
	return "p" + key + "\x00" + value.Text()
}

func addTerms(_ *types.Type, h types.Value, terms *inverted.Terms) {
	for key, value := range Pairs(h.Text()) {
		terms.Add(keyTerm(key))
		terms.Add(pairTerm(key, value))
	}
}

func havingPairs(_ builtin.Env, _ *types.Type, h types.Value) inverted.Query {
	var pairs []inverted.Query
	for key, value := range Pairs(h.Text()) {
		pairs = append(pairs, inverted.Term(pairTerm(key, value)))
	}
	return inverted.All(pairs...)
}
