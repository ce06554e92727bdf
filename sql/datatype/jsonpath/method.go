package jsonpath

import (
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/decimal"
	"github.com/freshetdb/freshet/sql/types/jsonb"
)

// conversions are the methods that make one item of another, by nothing else.
var conversions = map[string]func(n *node, it Item) (Item, error){
	"type":    func(_ *node, it Item) (Item, error) { return text(typeName(it)), nil },
	"abs":     onNumber(decimal.Decimal.Abs),
	"floor":   onNumber(decimal.Decimal.Floor),
	"ceiling": onNumber(decimal.Decimal.Ceil),
	"bigint":  toInteger(types.Int8),
	"integer": toInteger(types.Int4),
	"double":  toDouble,
	"number":  toDecimal,
	"decimal": toDecimal,
	"boolean": toBoolean,
	"string":  toString,
}

func isMethod(name string) bool {
	_, readsTime := timeMethods[name]
	return readsTime || conversions[name] != nil || name == "size" || name == "keyvalue"
}

func (r *run) method(n *node, it Item, out *sequence) (err error) {
	switch convert := conversions[n.text]; {
	case convert != nil:
		it, err = convert(n, it)
	case n.text == "keyvalue":
		return r.keyValues(n, it, out)
	case n.text != "size":
		it, err = r.readTime(n, it)
	case it.is(jsonb.Array):
		it = integer(int64(len(it.JSON.Members())))
	case r.lax:
		it = integer(1)
	default:
		return r.structural(pgerr.SQLJSONArrayNotFound, "jsonpath item method .size() can only be applied to an array")
	}
	if err != nil {
		return err
	}
	return r.apply(n.next, it, out)
}

func typeName(it Item) string {
	if it.stamp != nil {
		return it.stamp.TypeName()
	}
	return it.JSON.Kind().String()
}

func notApplicable(code pgerr.Code, n *node, wanted string) error {
	return Mismatch(code, "jsonpath item method .%s() can only be applied to %s", n.text, wanted)
}

func onNumber(f func(decimal.Decimal) decimal.Decimal) func(*node, Item) (Item, error) {
	return func(n *node, it Item) (Item, error) {
		if !it.is(jsonb.Number) {
			return it, notApplicable(pgerr.NonNumericSQLJSONItem, n, "a numeric value")
		}
		return number(f(it.JSON.Number())), nil
	}
}

func invalidFor(n *node, it Item, t *types.Type) error {
	return Mismatch(pgerr.NonNumericSQLJSONItem, `argument "%s" of jsonpath item method .%s() is invalid for type %s`,
		it.JSON.Text(), n.text, t)
}

// readAs reads the text of a number or a string as a SQL type.
func readAs(t *types.Type, n *node, it Item) (types.Value, error) {
	if !it.is(jsonb.Number) && !it.is(jsonb.String) {
		return types.Null, notApplicable(pgerr.NonNumericSQLJSONItem, n, "a string or numeric value")
	}
	value, err := t.Parse(types.UTC, it.JSON.Text())
	if err != nil {
		return value, invalidFor(n, it, t)
	}
	return value, nil
}

func toInteger(t *types.Type) func(*node, Item) (Item, error) {
	return func(n *node, it Item) (Item, error) {
		if it.is(jsonb.Number) {
			it = number(it.JSON.Number().Round(0))
		}
		value, err := readAs(t, n, it)
		return integer(value.Int()), err
	}
}

func finite(n *node, result decimal.Decimal) (Item, error) {
	if !result.IsFinite() {
		return Item{}, Mismatch(pgerr.NonNumericSQLJSONItem,
			"NaN or Infinity is not allowed for jsonpath item method .%s()", n.text)
	}
	return number(result), nil
}

// toDouble only checks the range of what is a number already.
func toDouble(n *node, it Item) (Item, error) {
	value, err := readAs(types.Float8, n, it)
	if err != nil || it.is(jsonb.Number) {
		return it, err
	}
	return finite(n, decimal.FromFloat(value.Float()))
}

func toDecimal(n *node, it Item) (Item, error) {
	value, err := readAs(types.Numeric, n, it)
	if err != nil {
		return it, err
	}
	if result := types.As[decimal.Decimal](value); len(n.operands) == 0 || !result.IsFinite() {
		return finite(n, result)
	}
	args := make([]int, len(n.operands))
	for i := range args {
		if args[i], err = integerArgument(n, i, pgerr.NonNumericSQLJSONItem); err != nil {
			return it, err
		}
	}
	mod, err := types.Numeric.ParseMod(args)
	if err != nil {
		return it, AsMismatch(err)
	}
	if value, err = types.Numeric.Fit(value, mod, false); err != nil {
		return it, invalidFor(n, it, types.Numeric)
	}
	return number(types.As[decimal.Decimal](value)), nil
}

func integerArgument(n *node, i int, code pgerr.Code) (int, error) {
	arg, fits := asInt32(n.operands[i].value.Number())
	if !fits {
		return 0, Mismatch(code, "argument of jsonpath item method .%s() is out of range for type integer", n.text)
	}
	return int(arg), nil
}

func toBoolean(n *node, it Item) (Item, error) {
	var truth, valid bool
	switch {
	case it.is(jsonb.Boolean):
		return it, nil
	case it.is(jsonb.Number):
		whole, err := types.Int4.Parse(types.UTC, it.JSON.Text())
		truth, valid = whole.Int() != 0, err == nil
	case it.is(jsonb.String):
		truth, valid = types.ParseBool(it.JSON.Text())
	default:
		return it, notApplicable(pgerr.NonNumericSQLJSONItem, n, "a boolean, string, or numeric value")
	}
	if !valid {
		return it, invalidFor(n, it, types.Bool)
	}
	return Item{JSON: jsonb.NewBool(truth)}, nil
}

func toString(n *node, it Item) (Item, error) {
	if it.is(jsonb.Null) || !it.JSON.IsScalar() {
		return it, notApplicable(pgerr.NonNumericSQLJSONItem, n, "a boolean, string, numeric, or datetime value")
	}
	return text(it.JSON.Text()), nil
}

// keyValues gives an object for each member. Its id tells the members of one object from those of another.
func (r *run) keyValues(n *node, it Item, out *sequence) error {
	if !it.is(jsonb.Object) {
		return notApplicable(pgerr.SQLJSONObjectNotFound, n, "an object")
	}
	id := integer(r.objects).JSON
	r.objects++
	for _, member := range it.JSON.Members() {
		pair, err := jsonb.NewObject([]jsonb.Member{
			{Key: "id", Value: id}, {Key: "key", Value: jsonb.NewString(member.Key)},
			{Key: "value", Value: member.Value},
		})
		if err == nil {
			err = r.apply(n.next, Item{JSON: pair}, out)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
