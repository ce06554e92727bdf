package builtin

import (
	"slices"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
)

// Everything here writes json, with PostgreSQL's spacing. For jsonb, that text is then parsed.

func init() { register(jsonWriters) }

var jsonWriters = []Function{
	fn("row_to_json", types.JSON, linedJSON((*types.Record).AppendJSON), types.Row, types.Bool).defaults(types.Of(false)).zoned(),
	fn("array_to_json", types.JSON, linedJSON((*types.Array).AppendJSON), types.AnyArray, types.Bool).defaults(types.Of(false)).zoned(),
}

// linedJSON puts each outermost member on a line of its own if the second argument is true.
func linedJSON[T types.Native](write func(v T, env types.Env, buf []byte, separator string) []byte) Scalar {
	return PerCall(func(call *Call) Scalar {
		return pure2(func(v T, lined bool) string {
			if lined {
				return string(write(v, call.Env, nil, ",\n "))
			}
			return string(write(v, call.Env, nil, ","))
		})
	})
}

// writing lifts a function that appends JSON text.
func (t jsonType) writing(write func(call *Call, buf []byte, args []types.Value) ([]byte, error)) Scalar {
	return PerCall(func(*Call) Scalar {
		var buf []byte
		return OnValues(func(call *Call, args []types.Value) (_ types.Value, err error) {
			if buf, err = write(call, buf[:0], args); err != nil {
				return types.Null, err
			}
			return t.fromText(buf)
		})
	})
}

func (t jsonType) builders() []Function {
	array, object := t.writing(buildJSONArray), t.writing(t.buildObject)
	return []Function{
		fn("to_"+t.Name, t.Type, t.writing(func(call *Call, buf []byte, args []types.Value) ([]byte, error) {
			return call.Args[0].AppendJSON(call.Env, buf, args[0]), nil
		}), types.AnyElement).zoned(),
		fn(t.Name+"_build_array", t.Type, array),
		fn(t.Name+"_build_array", t.Type, array, types.Any).variadic().seesNull().zoned(),
		fn(t.Name+"_build_object", t.Type, object),
		fn(t.Name+"_build_object", t.Type, object, types.Any).variadic().seesNull().zoned(),
		fn(t.Name+"_object", t.Type, t.writing(jsonObjectFromPairs), types.Text.Array),
		fn(t.Name+"_object", t.Type, t.writing(jsonObjectFromLists), types.Text.Array, types.Text.Array),
	}
}

func buildJSONArray(call *Call, buf []byte, args []types.Value) ([]byte, error) {
	buf = append(buf, '[')
	for i, arg := range args {
		if i > 0 {
			buf = append(buf, ", "...)
		}
		buf = call.Args[i].AppendJSON(call.Env, buf, arg)
	}
	return append(buf, ']'), nil
}

func (t jsonType) buildObject(call *Call, buf []byte, args []types.Value) (_ []byte, err error) {
	if len(args)%2 != 0 {
		return nil, pgerr.New(pgerr.InvalidParameterValue, "argument list must have even number of elements").
			WithHint("The arguments of %s_build_object() must consist of alternating keys and values.", t.Name)
	}
	buf = append(buf, '{')
	for i := 0; i < len(args); i += 2 {
		if i > 0 {
			buf = append(buf, ", "...)
		}
		if buf, err = t.appendKey(call.Env, buf, call.Args[i], args[i]); err != nil {
			return nil, err
		}
		buf = call.Args[i+1].AppendJSON(call.Env, buf, args[i+1])
	}
	return append(buf, '}'), nil
}

// appendKey writes any scalar as a member's key, and the colon.
func (t jsonType) appendKey(env types.Env, buf []byte, keyType *types.Type, key types.Value) ([]byte, error) {
	switch {
	case key.IsNull() && t.Type == types.JSON:
		return nil, pgerr.New(pgerr.NullValueNotAllowed, "null value not allowed for object key")
	case key.IsNull():
		return nil, pgerr.New(pgerr.InvalidParameterValue, "key must not be null")
	case keyType.Rep == types.RepArray || keyType == types.Row || keyType == types.JSON || keyType == types.JSONB:
		return nil, pgerr.New(pgerr.InvalidParameterValue, "key value must be scalar, not array, composite, or json")
	}
	start := len(buf)
	if buf = keyType.AppendJSON(env, buf, key); buf[start] != '"' {
		buf = append(slices.Insert(buf, start, '"'), '"')
	}
	return append(buf, " : "...), nil
}

func jsonObjectFromPairs(_ *Call, buf []byte, args []types.Value) ([]byte, error) {
	list := types.As[*types.Array](args[0])
	switch {
	case len(list.Dims) > 2:
		return nil, pgerr.New(pgerr.ArraySubscriptError, "wrong number of array subscripts")
	case len(list.Dims) == 2 && list.Dims[1].Len != 2:
		return nil, pgerr.New(pgerr.ArraySubscriptError, "array must have two columns")
	case len(list.Values)%2 != 0:
		return nil, pgerr.New(pgerr.ArraySubscriptError, "array must have even number of elements")
	}
	return jsonObjectOfTexts(buf, list.Values)
}

func jsonObjectFromLists(_ *Call, buf []byte, args []types.Value) ([]byte, error) {
	keys, values := types.As[*types.Array](args[0]), types.As[*types.Array](args[1])
	if len(keys.Dims) > 1 || len(values.Dims) > 1 || len(keys.Values) != len(values.Values) {
		return nil, pgerr.New(pgerr.ArraySubscriptError, "mismatched array dimensions")
	}
	var alternating []types.Value
	for i, key := range keys.Values {
		alternating = append(alternating, key, values.Values[i])
	}
	return jsonObjectOfTexts(buf, alternating)
}

func jsonObjectOfTexts(buf []byte, alternating []types.Value) ([]byte, error) {
	call := Call{Args: slices.Repeat([]*types.Type{types.Text}, len(alternating)), Env: types.UTC}
	return jsonType{types.JSON}.buildObject(&call, buf, alternating)
}

// jsonAggregate is one of the aggregates. Strict skips NULL values; unique refuses a repeated key.
type jsonAggregate struct {
	jsonType
	strict, unique bool
}

// jsonGathering is one group's members, as text without the brackets.
type jsonGathering struct {
	members []byte
	keys    map[string]bool
	hasRows bool
}

func (t jsonType) aggregates() []Function {
	array := func(suffix string, a jsonAggregate) Function {
		return aggregateFn(t.Name+suffix, t.Type, Fold(a.addElement, a.enclose("[", "]")), types.AnyElement).seesNull().zoned()
	}
	object := func(suffix string, a jsonAggregate) Function {
		return aggregateFn(t.Name+suffix, t.Type, Fold(a.addMember, a.enclose("{ ", " }")), types.Any, types.Any).seesNull().zoned()
	}
	return []Function{
		array("_agg", jsonAggregate{jsonType: t}),
		array("_agg_strict", jsonAggregate{jsonType: t, strict: true}),
		object("_object_agg", jsonAggregate{jsonType: t}),
		object("_object_agg_strict", jsonAggregate{jsonType: t, strict: true}),
		object("_object_agg_unique", jsonAggregate{jsonType: t, unique: true}),
		object("_object_agg_unique_strict", jsonAggregate{jsonType: t, strict: true, unique: true}),
	}
}

func (a jsonAggregate) addElement(call *Call, g *jsonGathering, args []types.Value) error {
	if g.hasRows = true; a.strict && args[0].IsNull() {
		return nil
	}
	t := call.Args[0]
	if len(g.members) > 0 {
		g.members = append(g.members, ", "...)
		if !args[0].IsNull() && (t.Rep == types.RepArray || t == types.Row) {
			g.members = append(g.members, "\n "...)
		}
	}
	g.members = t.AppendJSON(call.Env, g.members, args[0])
	return checkJSONSize(g.members)
}

func (a jsonAggregate) addMember(call *Call, g *jsonGathering, args []types.Value) error {
	g.hasRows = true
	members := g.members
	if len(members) > 0 {
		members = append(members, ", "...)
	}
	start := len(members)
	members, err := a.appendKey(call.Env, members, call.Args[0], args[0])
	if err == nil && a.unique {
		err = g.claim(string(members[start:]))
	}
	if err != nil || a.strict && args[1].IsNull() {
		return err
	}
	g.members = call.Args[1].AppendJSON(call.Env, members, args[1])
	return checkJSONSize(g.members)
}

func (g *jsonGathering) claim(key string) error {
	if g.keys[key] {
		return pgerr.New(pgerr.DuplicateJSONObjectKeyValue, "duplicate JSON object key value")
	}
	if g.keys == nil {
		g.keys = map[string]bool{}
	}
	g.keys[key] = true
	return nil
}

func checkJSONSize(text []byte) error {
	const limit = 1<<30 - 1
	if len(text) > limit {
		return pgerr.New(pgerr.ProgramLimitExceeded, "JSON text exceeds the maximum of %d bytes", limit)
	}
	return nil
}

func (a jsonAggregate) enclose(opening, closing string) func(*Call, *jsonGathering) (types.Value, error) {
	return func(_ *Call, g *jsonGathering) (types.Value, error) {
		if !g.hasRows {
			return types.Null, nil
		}
		return a.fromText(slices.Concat([]byte(opening), g.members, []byte(closing)))
	}
}
