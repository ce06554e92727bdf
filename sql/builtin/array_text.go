package builtin

import (
	"strings"

	"github.com/freshetdb/freshet/internal/valuesize"
	"github.com/freshetdb/freshet/sql/types"
)

func init() { register(arrayTextFunctions) }

// The last argument of each is the text that stands for NULL.
var arrayTextFunctions = []Function{
	fn("array_to_string", types.Text, OnValues(joinArray), types.AnyArray, types.Text, types.Text).
		defaults(types.Null).seesNull().zoned(),
	fn("string_to_array", types.Text.Array, OnValues(func(_ *Call, args []types.Value) (types.Value, error) {
		if args[0].IsNull() {
			return types.Null, nil
		}
		values, err := splitIntoValues(args[0], args[1], args[2])
		return types.Of(types.NewArray(types.Text, values)), err
	}), types.Text, types.Text, types.Text).defaults(types.Null).seesNull(),
	rowsFn("string_to_table", types.Text, func(_ *Call, args []types.Value) (Generator, error) {
		values, err := splitIntoValues(args[0], args[1], args[2])
		return eachValue(values), err
	}, types.Text, types.Text, types.Text).defaults(types.Null).seesNull(),
}

func joinArray(call *Call, args []types.Value) (types.Value, error) {
	a, delimiter, null := arrayArg(args[0]), args[1], args[2]
	if a == nil || delimiter.IsNull() {
		return types.Null, nil
	}
	var text []byte
	before := ""
	for _, v := range a.Values {
		if !v.IsNull() {
			text, before = a.Elem.AppendText(call.Env, append(text, before...), v), delimiter.Text()
		} else if !null.IsNull() {
			text, before = append(append(text, before...), null.Text()...), delimiter.Text()
		}
		if err := checkValueLength(len(text)); err != nil {
			return types.Null, err
		}
	}
	return types.Of(string(text)), nil
}

// splitIntoValues splits into characters if the delimiter is NULL, and not at all if it is empty.
func splitIntoValues(text, delimiter, null types.Value) ([]types.Value, error) {
	if text.Text() == "" {
		return nil, nil
	}
	pieces := []string{text.Text()}
	if delimiter.IsNull() || delimiter.Text() != "" {
		if err := valuesize.Check(types.BoxBytes * strings.Count(text.Text(), delimiter.Text())); err != nil {
			return nil, err
		}
		pieces = strings.Split(text.Text(), delimiter.Text())
	}
	values := make([]types.Value, len(pieces))
	for i, piece := range pieces {
		if null.IsNull() || piece != null.Text() {
			values[i] = types.Of(piece)
		}
	}
	return values, nil
}
