// Package ranges declares the built-in range and multirange types, and the functions of all such types, users' too.
// Their values are [types.Range]'s: each is a list of spans, so one implementation serves both kinds in any pairing.
package ranges

import (
	"slices"
	"strings"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/calendar"
)

func init() {
	declare("int4", types.Int4, nextInteger(types.Int4), 3904, 4451, 6150)
	declare("num", types.Numeric, nil, 3906, 4532, 6151)
	declare("ts", types.Timestamp, nil, 3908, 4533, 6152)
	declare("tstz", types.Timestamptz, nil, 3910, 4534, 6153)
	declare("date", types.Date, nextDate, 3912, 4535, 6155)
	declare("int8", types.Int8, nextInteger(types.Int8), 3926, 4536, 6157)
	builtin.Register(predicates(), setOperators(), conversions, aggregates)
	for _, t := range kinds {
		builtin.Register(builtin.Comparisons(t), accessors(t))
	}
}

var kinds = []*types.Type{types.AnyRange, types.AnyMultirange}

// declare adds a range type, whose array has the next OID, and its multirange type.
func declare(prefix string, subtype *types.Type, next types.Successor, oid, multiOID, multiArrayOID types.OID) {
	single := types.Declare(types.NewRange(oid, oid+1, prefix+"range", subtype, next), oid+1)
	multi := types.Declare(types.NewMultirange(multiOID, multiArrayOID, prefix+"multirange", single), multiArrayOID)
	builtin.Register(Constructors(single), Constructors(multi),
		[]builtin.Function{builtin.CastFn(single, multi, builtin.Explicit, nil)})
}

func nextInteger(t *types.Type) types.Successor {
	_, greatest := t.Limits()
	return func(n types.Value) (types.Value, error) {
		if n.Int() == greatest {
			return types.Null, pgerr.New(pgerr.NumericValueOutOfRange, "%s out of range", t)
		}
		return types.Int(n.Int() + 1), nil
	}
}

func nextDate(date types.Value) (types.Value, error) {
	if !calendar.IsFinite(date.Int()) {
		return types.Null, nil
	}
	next, err := calendar.CheckDate(date.Int() + 1)
	return types.Int(next), err
}

// Constructors are the functions that have the name of a range or multirange type, and make its values.
func Constructors(t *types.Type) []builtin.Function {
	if t.IsMultirange() {
		some := builtin.Fn(t.Name, t, builtin.OnValues(makeMultirange), t.Range.Single).CalledOnNull()
		some.Variadic = true
		return []builtin.Function{some, builtin.Fn(t.Name, t, some.Scalar)}
	}
	bound := t.Range.Subtype
	return []builtin.Function{
		builtin.Fn(t.Name, t, builtin.OnValues(makeRange), bound, bound).CalledOnNull(),
		builtin.Fn(t.Name, t, builtin.OnValues(makeRange), bound, bound, types.Text).CalledOnNull(),
	}
}

func makeRange(call *builtin.Call, args []types.Value) (types.Value, error) {
	ends := "[)"
	if len(args) > 2 {
		if args[2].IsNull() {
			return types.Null, pgerr.New(pgerr.DataException, "range constructor flags argument must not be null")
		}
		ends = args[2].Text()
	}
	if len(ends) != 2 || ends[0] != '[' && ends[0] != '(' || ends[1] != ']' && ends[1] != ')' {
		return types.Null, pgerr.New(pgerr.SyntaxError, "invalid range bound flags").
			WithHint(`Valid values are "[]", "[)", "(]", and "()".`)
	}
	held, err := call.Result.Range.Between(args[0], args[1], ends[0] == '[', ends[1] == ']')
	return types.Of(held), err
}

func makeMultirange(call *builtin.Call, args []types.Value) (types.Value, error) {
	switch {
	case len(args) == 1:
		return args[0], nil
	case slices.ContainsFunc(args, types.Value.IsNull):
		return types.Null, pgerr.New(pgerr.NullValueNotAllowed, "multirange values cannot contain null members")
	}
	var joined strings.Builder
	for _, arg := range args {
		joined.WriteString(arg.Text())
	}
	held, err := call.Result.Range.Unite(joined.String())
	return types.Of(held), err
}
