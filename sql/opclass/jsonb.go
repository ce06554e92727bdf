package opclass

import (
	"encoding/binary"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/datatype/jsonpath"
	"github.com/freshetdb/freshet/sql/inverted"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/jsonb"
)

// A document has a term for each scalar: a hash of the scalar and of the keys that lead to it. jsonb_ops adds one for
// each text that the operator ? would find.

func init() {
	contains := Search{Operator: "@>", Query: jsonbContains}
	exists, matches := pathSearch("@?", jsonpath.LeafQuery.ToExist), pathSearch("@@", jsonpath.LeafQuery.ToMatch)
	Register(&Class{Method: GIN, Name: "jsonb_path_ops", Input: types.JSONB, Inverter: &Inverter{
		Terms: leafTerms, Searches: []Search{contains, exists, matches},
	}}, &Class{Method: GIN, Name: "jsonb_ops", Input: types.JSONB, Default: true, Inverter: &Inverter{
		Terms: leafAndKeyTerms,
		Searches: []Search{
			contains, exists, matches,
			TextsSearch("?|", inverted.Any, keyTerm), TextsSearch("?&", inverted.All, keyTerm),
			{"?", types.Text, func(_ builtin.Env, _ *types.Type, key types.Value) inverted.Query {
				return inverted.Term(keyTerm(key.Text()))
			}},
		},
	}})
}

func keyTerm(key string) string { return "k" + key }

// pathHash is 64-bit FNV-1a. Unlike hash/fnv's it is a value, so that all the members of an object go on from one.
type pathHash uint64

const emptyPath pathHash = 14695981039346656037

func (h pathHash) with(text string) pathHash {
	for i := range len(text) {
		h = (h ^ pathHash(text[i])) * 1099511628211
	}
	return h
}

// eachLeaf visits the term of each scalar in v, to which path leads.
func eachLeaf(v *jsonb.Value, path pathHash, visit func(term []byte)) {
	var room [32]byte
	switch v.Kind() {
	case jsonb.Object:
		for _, member := range v.Members() {
			eachLeaf(member.Value, path.with(member.Key).with("\x00"), visit)
		}
		return
	case jsonb.Array:
		for _, member := range v.Members() {
			eachLeaf(member.Value, path, visit)
		}
		return
	case jsonb.Number:
		path = path.with(string(v.Number().AppendKey(room[:0])))
	default:
		path = path.with(v.Text())
	}
	visit(binary.BigEndian.AppendUint64(append(room[:0], byte(v.Kind())), uint64(path)))
}

func leafTerms(_ *types.Type, value types.Value, terms *inverted.Terms) {
	eachLeaf(types.As[*jsonb.Value](value), emptyPath, terms.AddBytes)
}

func leafAndKeyTerms(t *types.Type, value types.Value, terms *inverted.Terms) {
	leafTerms(t, value, terms)
	document := types.As[*jsonb.Value](value)
	if document.Kind() == jsonb.String {
		terms.Add(keyTerm(document.Text()))
	}
	for _, member := range document.Members() {
		if document.Kind() == jsonb.Object {
			terms.Add(keyTerm(member.Key))
		} else if member.Value.Kind() == jsonb.String {
			terms.Add(keyTerm(member.Value.Text()))
		}
	}
}

func jsonbContains(_ builtin.Env, _ *types.Type, operand types.Value) inverted.Query {
	var leaves []inverted.Query
	eachLeaf(types.As[*jsonb.Value](operand), emptyPath, func(term []byte) {
		leaves = append(leaves, inverted.Term(string(term)))
	})
	return inverted.All(leaves...).Rechecked()
}

func pathSearch(operator string, query func(jsonpath.LeafQuery, *jsonpath.Path) inverted.Query) Search {
	return Search{operator, jsonpath.Type, func(_ builtin.Env, _ *types.Type, operand types.Value) inverted.Query {
		path, err := jsonpath.Load(operand.Text())
		if err != nil {
			return inverted.Everything // and the operator itself reports it
		}
		return query(leafQuery, path)
	}}
}

func leafQuery(keys []string, scalar *jsonb.Value) (query inverted.Query) {
	path := emptyPath
	for _, key := range keys {
		path = path.with(key).with("\x00")
	}
	eachLeaf(scalar, path, func(term []byte) { query = inverted.Term(string(term)) })
	return query
}
