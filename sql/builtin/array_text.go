package builtin

import (
	"strings"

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
		return types.Of(types.NewArray(types.Text, splitIntoValues(args[0], args[1], args[2]))), nil
	}), types.Text, types.Text, types.Text).defaults(types.Null).seesNull(),
	rowsFn("string_to_table", types.Text, func(_ *Call, args []types.Value) (Generator, error) {
		return eachValue(splitIntoValues(args[0], args[1], args[2])), nil
	}, types.Text, types.Text, types.Text).defaults(types.Null).seesNull(),
}

func joinArray(call *Call, args []types.Value) (types.Value, error) {
	a, delimiter, null := arrayArg(args[0]), args[1], args[2]
	if a == nil || delimiter.IsNull() {
		return types.Null, nil
	}
	texts := make([]string, 0, len(a.Values))
	for _, v := range a.Values {
		if !v.IsNull() {
			texts = append(texts, a.Elem.Text(call.Env, v))
		} else if !null.IsNull() {
			texts = append(texts, null.Text())
		}
	}
	return types.Of(strings.Join(texts, delimiter.Text())), nil
}

// splitIntoValues splits into characters if the delimiter is NULL, and not at all if it is empty.
func splitIntoValues(text, delimiter, null types.Value) []types.Value {
	if text.Text() == "" {
		return nil
	}
	pieces := []string{text.Text()}
	if delimiter.IsNull() || delimiter.Text() != "" {
		pieces = strings.Split(text.Text(), delimiter.Text())
	}
	values := make([]types.Value, len(pieces))
	for i, piece := range pieces {
		if null.IsNull() || piece != null.Text() {
			values[i] = types.Of(piece)
		}
	}
	return values
}
