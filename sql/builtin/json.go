package builtin

import (
	"slices"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/jsonb"
)

func init() {
	for _, t := range []jsonType{{types.JSON}, {types.JSONB}} {
		register(t.accessors(), t.expanders(), t.builders(), t.recordFunctions())
	}
	register(jsonTests)
}

// jsonType is json or jsonb. The functions that both have are written once, over a parsed document.
type jsonType struct{ *types.Type }

func (t jsonType) load(v types.Value) (*jsonb.Value, error) {
	if t.Type == types.JSON {
		return jsonb.ParseVerbatim(v.Text())
	}
	return types.As[*jsonb.Value](v), nil
}

// jsonAs gives a part of a document as json, jsonb or text. A missing part is NULL, and so is null as text.
func jsonAs(t *types.Type, v *jsonb.Value) types.Value {
	switch {
	case v == nil, t == types.Text && v.Kind() == jsonb.Null:
		return types.Null
	case t == types.Text:
		return types.Of(v.Text())
	case t == types.JSON:
		return types.Of(v.String())
	}
	return types.Of(v)
}

// fromText wraps text that is known to be JSON.
func (t jsonType) fromText(text []byte) (types.Value, error) {
	if t.Type == types.JSON {
		return types.Of(string(text)), nil
	}
	return t.Parse(types.UTC, string(text))
}

// onDocument lifts a function whose first argument is a document.
func (t jsonType) onDocument(f func(call *Call, document *jsonb.Value, rest []types.Value) (types.Value, error)) Scalar {
	return OnValues(func(call *Call, args []types.Value) (types.Value, error) {
		document, err := t.load(args[0])
		if err != nil {
			return types.Null, err
		}
		return f(call, document, args[1:])
	})
}

func (t jsonType) selecting(find func(document *jsonb.Value, by []types.Value) *jsonb.Value) Scalar {
	return t.onDocument(func(call *Call, document *jsonb.Value, by []types.Value) (types.Value, error) {
		return jsonAs(call.Result, find(document, by)), nil
	})
}

func (t jsonType) accessors() []Function {
	field := t.selecting(func(v *jsonb.Value, key []types.Value) *jsonb.Value { return v.Field(key[0].Text()) })
	fieldText := field
	if t.Type == types.JSONB {
		fieldText = func(*Call) Kernel { return jsonbFieldTexts }
	}
	element := t.selecting(func(v *jsonb.Value, index []types.Value) *jsonb.Value {
		if i := index[0].Int(); t.Type == types.JSONB && v.IsScalar() && (i == 0 || i == -1) {
			return v // PostgreSQL holds a jsonb scalar as an array of one
		}
		return v.Element(index[0].Int())
	})
	steps := t.selecting(followPath)
	path := t.selecting(func(v *jsonb.Value, path []types.Value) *jsonb.Value {
		return followPath(v, types.As[*types.Array](path[0]).Values)
	})
	return []Function{
		fn("->", t.Type, field, t.Type, types.Text),
		fn("->>", types.Text, fieldText, t.Type, types.Text),
		fn("->", t.Type, element, t.Type, types.Int4),
		fn("->>", types.Text, element, t.Type, types.Int4),
		fn("#>", t.Type, path, t.Type, types.Text.Array),
		fn("#>>", types.Text, path, t.Type, types.Text.Array),
		fn(t.Name+"_extract_path", t.Type, steps, t.Type, types.Text).variadic(),
		fn(t.Name+"_extract_path_text", types.Text, steps, t.Type, types.Text).variadic(),
		fn(t.Name+"_array_length", types.Int4, t.onDocument(jsonArrayLength), t.Type),
		fn(t.Name+"_typeof", types.Text,
			t.onDocument(func(_ *Call, v *jsonb.Value, _ []types.Value) (types.Value, error) {
				return types.Of(v.Kind().String()), nil
			}), t.Type),
		fn(t.Name+"_strip_nulls", t.Type,
			t.onDocument(func(_ *Call, v *jsonb.Value, inArrays []types.Value) (types.Value, error) {
				return t.fromText(v.AppendWithoutNulls(nil, inArrays[0].Bool()))
			}), t.Type, types.Bool).named("target", "strip_in_arrays").defaults(types.Of(false)),
	}
}

// jsonbFieldTexts is ->>, by which reports read most of their JSON.
func jsonbFieldTexts(args []*types.Vector, rows types.Selection, out *types.Vector) error {
	documents, keys, texts := types.Data[*jsonb.Value](args[0]), types.Data[string](args[1]), types.Data[string](out)
	for _, i := range rows {
		text, kind := documents[i].FieldText(keys[i])
		texts[i], out.Nulls[i] = text, kind == jsonb.Null
	}
	return nil
}

// jsonTests stand behind IS JSON, which gives the kind wanted and whether keys must be unique.
var jsonTests = []Function{
	fn("is_json", types.Bool, Ternary(isJSON), types.Text, types.Text, types.Bool),
}

// WithUniqueKeys stands behind JSON(… WITH UNIQUE KEYS).
var WithUniqueKeys = new(fn("json", types.JSON, Unary(func(text string) (string, error) {
	unique, err := isJSON(text, "any", true)
	if err == nil && !unique {
		err = pgerr.New(pgerr.DuplicateJSONObjectKeyValue, "duplicate JSON object key value")
	}
	return text, err
}), types.JSON))

func isJSON(text, kind string, uniqueKeys bool) (bool, error) {
	v, err := jsonb.ParseVerbatim(text)
	if pgerr.Is(err, pgerr.InvalidTextRepresentation) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	isKind := kind == "any" || kind == "scalar" && v.IsScalar() || kind == v.Kind().String()
	return isKind && (!uniqueKeys || v.HasUniqueKeys()), nil
}

func followPath(v *jsonb.Value, steps []types.Value) *jsonb.Value {
	if slices.ContainsFunc(steps, types.Value.IsNull) {
		return nil
	}
	return v.At(presentTexts(steps))
}

// presentTexts unwraps the values that are not NULL.
func presentTexts(values []types.Value) []string {
	texts := make([]string, 0, len(values))
	for _, v := range values {
		if !v.IsNull() {
			texts = append(texts, v.Text())
		}
	}
	return texts
}

func jsonArrayLength(_ *Call, v *jsonb.Value, _ []types.Value) (types.Value, error) {
	return types.Int(len(v.Members())), requireJSONKind(v, jsonb.Array, "get array length of")
}

func requireJSONKind(v *jsonb.Value, kind jsonb.Kind, action string) error {
	switch {
	case v.Kind() == kind:
		return nil
	case v.IsScalar():
		return pgerr.New(pgerr.InvalidParameterValue, "cannot %s a scalar", action)
	}
	return pgerr.New(pgerr.InvalidParameterValue, "cannot %s a non-%s", action, kind)
}

func (t jsonType) expanders() []Function {
	key := types.Field{Name: "key", Type: types.Text}
	value, text := types.Field{Name: "value", Type: t.Type}, types.Field{Name: "value", Type: types.Text}
	return []Function{
		t.expander("_each", jsonb.Object, key, value),
		t.expander("_each_text", jsonb.Object, key, text),
		t.expander("_array_elements", jsonb.Array, value),
		t.expander("_array_elements_text", jsonb.Array, text),
		rowsFn(t.Name+"_object_keys", types.Text,
			t.eachMember("_object_keys", jsonb.Object, []types.Field{key}), t.Type),
	}
}

func (t jsonType) expander(suffix string, kind jsonb.Kind, columns ...types.Field) Function {
	function := rowsFn(t.Name+suffix, columns[0].Type, t.eachMember(suffix, kind, columns), t.Type)
	function.Columns = columns
	if len(columns) > 1 {
		function.Result = types.Row
	}
	return function
}

// eachMember yields a row for each member. The columns are named key or value.
func (t jsonType) eachMember(suffix string, kind jsonb.Kind, columns []types.Field) RowSource {
	action := "call " + t.Name + suffix + " on"
	return func(_ *Call, args []types.Value) (Generator, error) {
		document, err := t.load(args[0])
		if err != nil {
			return nil, err
		}
		return EachOf(document.Members(), func(out []*types.Vector, member jsonb.Member) {
			for i, column := range columns {
				if column.Name == "key" {
					out[i].Append(types.Of(member.Key))
				} else {
					out[i].Append(jsonAs(column.Type, member.Value))
				}
			}
		}), requireJSONKind(document, kind, action)
	}
}

// EachOf yields a row for each item.
func EachOf[T any](items []T, emit func(out []*types.Vector, item T)) Generator {
	return func(out []*types.Vector, limit int) (int, error) {
		n := min(limit, len(items))
		for _, item := range items[:n] {
			emit(out, item)
		}
		items = items[n:]
		return n, nil
	}
}
