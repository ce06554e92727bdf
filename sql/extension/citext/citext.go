// Package citext is the extension citext: text that keeps its case, and ignores it wherever it is compared.
//
// Values compare as their lower case does, by Unicode's simple mapping whatever the database's locale.
package citext

import (
	"strconv"
	"strings"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/types"
)

// Type is citext.
var Type = types.Declare(&types.Type{
	OID: types.FirstExtensionOID, Name: "citext", Extension: "citext", Category: types.CategoryString,
	Rep: types.RepText, Size: types.Varying,
}, types.FirstExtensionOID+1)

func init() {
	types.Define(Type, codec())
	builtin.RegisterExtension(builtin.Extension{
		Name: "citext", Version: "1.8", Trusted: true, Comment: "data type for case-insensitive character strings",
	}, builtin.Comparisons(Type), builtin.MinMax(Type), casts, orderFunctions(), patternFunctions(), stringFunctions)
}

func compare(a, b string) int { return strings.Compare(strings.ToLower(a), strings.ToLower(b)) }

func codec() types.Codec[string] {
	c := types.TextCodec()
	appendKey := c.AppendKey
	c.Compare = compare
	c.AppendKey = func(buf []byte, s string) []byte { return appendKey(buf, strings.ToLower(s)) }
	return c
}

var casts = []builtin.Function{
	builtin.CastFn(Type, types.Text, builtin.Implicit, nil),
	builtin.CastFn(Type, types.Varchar, builtin.Implicit, nil),
	builtin.CastFn(Type, types.Bpchar, builtin.Assignment, nil),
	builtin.CastFn(types.Text, Type, builtin.Assignment, nil),
	builtin.CastFn(types.Varchar, Type, builtin.Assignment, nil),
	builtin.CastFn(types.Bpchar, Type, builtin.Assignment, builtin.Pure(types.TrimPadding)),
	builtin.CastFn(types.Bool, Type, builtin.Assignment, builtin.Pure(strconv.FormatBool)),
}

// orderFunctions are the comparisons under their other names.
func orderFunctions() []builtin.Function {
	order := builtin.Pure2(func(a, b string) int64 { return int64(compare(a, b)) })
	functions := []builtin.Function{
		builtin.Fn("citext_cmp", types.Int4, order, Type, Type),
		builtin.Fn("citext_pattern_cmp", types.Int4, order, Type, Type),
		builtin.Fn("citext_smaller", Type, picking(builtin.Less), Type, Type),
		builtin.Fn("citext_larger", Type, picking(builtin.Greater), Type, Type),
	}
	for i, suffix := range []string{"eq", "ne", "lt", "le", "gt", "ge"} {
		op := builtin.Equal + builtin.Comparison(i)
		holds := builtin.Pure2(func(a, b string) bool { return op.Holds(compare(a, b)) })
		functions = append(functions, builtin.Fn("citext_"+suffix, types.Bool, holds, Type, Type))
		if op >= builtin.Less {
			functions = append(functions, builtin.Fn("citext_pattern_"+suffix, types.Bool, holds, Type, Type),
				builtin.Fn("~"+op.String()+"~", types.Bool, holds, Type, Type))
		}
	}
	return functions
}

func picking(beats builtin.Comparison) builtin.Scalar {
	return builtin.Pure2(func(a, b string) string {
		if beats.Holds(compare(a, b)) {
			return a
		}
		return b
	})
}
