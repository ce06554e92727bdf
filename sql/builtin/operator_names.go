package builtin

import (
	"cmp"
	"strings"

	"github.com/freshetdb/freshet/sql/types"
)

// PostgreSQL has a function behind each operator, and CREATE AGGREGATE is commonly built on those.

func init() {
	counter := rangeOf(types.Int8)
	increment := Unary(func(n int64) (int64, error) { return counter.add(n, 1) })
	register([]Function{
		fn("int8inc", types.Int8, increment, types.Int8),
		fn("int8inc_any", types.Int8, increment, types.Int8, types.Any),
		fn("booland_statefunc", types.Bool, pure2(func(a, b bool) bool { return a && b }), types.Bool, types.Bool),
		fn("boolor_statefunc", types.Bool, pure2(func(a, b bool) bool { return a || b }), types.Bool, types.Bool),
	})
	for _, t := range []*types.Type{
		types.Int2, types.Int4, types.Int8, types.Float4, types.Float8, types.Numeric, types.Text, types.Date,
		types.Time, types.Timestamp, types.Timestamptz, types.Interval, types.AnyArray,
	} {
		prefix := strings.TrimPrefix(t.Name, "any") + "_"
		if t.IsInteger() || t.IsFloat() {
			prefix = t.Name
		}
		register([]Function{
			fn(prefix+"larger", t, extreme(Greater), t, t), fn(prefix+"smaller", t, extreme(Less), t, t),
		})
	}
}

var (
	arithmeticSuffixes = map[string]string{"+": "pl", "-": "mi", "*": "mul", "/": "div"}
	comparisonSuffixes = map[string]string{"=": "eq", "<>": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
	otherOperatorNames = map[string]string{
		"numeric+": "numeric_add", "numeric-": "numeric_sub", "numeric*": "numeric_mul", "numeric/": "numeric_div",
		"interval+": "interval_pl", "interval-": "interval_mi", "text||": "textcat", "bytea||": "byteacat",
		"jsonb||": "jsonb_concat", "jsonb@>": "jsonb_contains", "jsonb<@": "jsonb_contained", "text=": "texteq",
		"text<>": "textne",
	}
)

// underOwnName gives an operator on two values of one type as the function that is behind it, if that has a name here.
func underOwnName(operator Function) (_ Function, isNamed bool) {
	if len(operator.Args) != 2 || operator.Args[0] != operator.Args[1] {
		return operator, false
	}
	t := operator.Args[0]
	name := otherOperatorNames[t.Name+operator.Name]
	if suffix := cmp.Or(arithmeticSuffixes[operator.Name], comparisonSuffixes[operator.Name]); suffix != "" &&
		(t.IsInteger() || t.IsFloat() || t == types.Bool) {
		name = t.Name + suffix
	}
	operator.Name, operator.Comparison = name, 0
	return operator, name != ""
}
