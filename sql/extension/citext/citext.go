// Package citext is the extension citext: text that keeps its case, and ignores it wherever it is compared.
//
// Values compare as their lower case does, by Unicode's simple mapping whatever the database's locale.
package citext

import (
	"slices"
	"strings"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/datatype/inet"
	"github.com/freshetdb/freshet/sql/types"
)

// Type is citext.
var Type = types.Declare(&types.Type{
	OID: types.FirstExtensionOID, Name: "citext", Extension: "citext", Category: types.CategoryString,
	Rep: types.RepText, Size: types.Varying, Comparand: strings.ToLower,
}, types.FirstExtensionOID+1)

func init() {
	types.Define(Type, codec())
	builtin.RegisterExtension(builtin.Extension{
		Name: "citext", Version: "1.8", Trusted: true, Comment: "data type for case-insensitive character strings",
		Lacks: []string{"citext_hash", "citext_hash_extended"},
	}, builtin.Comparisons(Type), builtin.MinMax(Type), casts(), orderFunctions(), patternFunctions(), stringFunctions)
}

func compare(a, b string) int { return strings.Compare(strings.ToLower(a), strings.ToLower(b)) }

func codec() types.Codec[string] {
	c := types.TextCodec()
	appendKey := c.AppendKey
	c.Compare = compare
	c.AppendKey = func(buf []byte, s string) []byte { return appendKey(buf, strings.ToLower(s)) }
	return c
}

// casts include those to text that are not by the text form.
func casts() []builtin.Function {
	list := []builtin.Function{
		builtin.CastFn(Type, types.Text, builtin.Implicit, nil),
		builtin.CastFn(Type, types.Varchar, builtin.Implicit, nil),
		builtin.CastFn(Type, types.Bpchar, builtin.Assignment, nil),
		builtin.CastFn(types.Text, Type, builtin.Assignment, nil),
	}
	for _, toText := range builtin.Declared(types.Text.Name) {
		if slices.Contains([]*types.Type{types.Varchar, types.Bpchar, types.Bool, inet.Inet}, toText.Args[0]) {
			list = append(list, builtin.CastFn(toText.Args[0], Type, builtin.Assignment, toText.Scalar))
		}
	}
	return list
}

// orderFunctions are the comparisons under their other names.
func orderFunctions() []builtin.Function {
	functions := slices.Concat(builtin.NamedComparisons("citext_", Type), builtin.NamedComparisons("citext_pattern_", Type))
	for _, operator := range builtin.Comparisons(Type) {
		if operator.Comparison >= builtin.Less {
			operator.Name, operator.Comparison = "~"+operator.Name+"~", 0
			functions = append(functions, operator)
		}
	}
	return append(functions, builtin.Fn("citext_smaller", Type, picking(builtin.Less), Type, Type),
		builtin.Fn("citext_larger", Type, picking(builtin.Greater), Type, Type))
}

func picking(beats builtin.Comparison) builtin.Scalar {
	return builtin.Pure2(func(a, b string) string {
		if beats.Holds(compare(a, b)) {
			return a
		}
		return b
	})
}
