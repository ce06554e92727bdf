package builtin

import (
	"slices"

	"github.com/freshetdb/freshet/internal/valuesize"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
)

// Everything here writes json, with PostgreSQL's spacing. For jsonb, that text is then parsed.

func init() { register(jsonWriters) }

var jsonWriters = []Function{
	fn("row_to_json", types.JSON, linedJSON((*types.Record).AppendJSON), types.Row, types.Bool).
		defaults(types.Of(false)).zoned(),
	fn("array_to_json", types.JSON, linedJSON((*types.Array).AppendJSON), types.AnyArray, types.Bool).
		defaults(types.Of(false)).zoned(),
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

// jsonBuilder writes arrays and objects. Strict skips NULL values; unique refuses a repeated key.
// The variants, named by suffix, also serve SQL's ABSENT ON NULL and WITH UNIQUE KEYS.
type jsonBuilder struct {
	jsonType
	suffix         string
	strict, unique bool
}

// jsonMembers is the text between the brackets.
type jsonMembers struct {
	text    []byte
	keys    map[string]bool
	started bool
}

func (t jsonType) builders() []Function {
	plain, strict := jsonBuilder{jsonType: t}, jsonBuilder{jsonType: t, suffix: "_strict", strict: true}
	unique := jsonBuilder{jsonType: t, suffix: "_unique", unique: true}
	both := jsonBuilder{jsonType: t, suffix: "_unique_strict", strict: true, unique: true}
	return slices.Concat(
		plain.arrayFunctions(), strict.arrayFunctions(),
		plain.objectFunctions(), strict.objectFunctions(), unique.objectFunctions(), both.objectFunctions(),
		[]Function{
			fn("to_"+t.Name, t.Type, OnValues(func(call *Call, args []types.Value) (types.Value, error) {
				return t.fromText(call.Args[0].AppendJSON(call.Env, make([]byte, 0, 128), args[0]))
			}), types.AnyElement).zoned(),
			fn(t.Name+"_object", t.Type, OnValues(t.objectFromPairs), types.Text.Array),
			fn(t.Name+"_object", t.Type, OnValues(t.objectFromLists), types.Text.Array, types.Text.Array),
		})
}

func (b jsonBuilder) arrayFunctions() []Function {
	name := b.Name + "_build_array" + b.suffix
	add := func(call *Call, m *jsonMembers, args []types.Value) error {
		separator := ", "
		if t := call.Args[0]; !args[0].IsNull() && (t.Rep == types.RepArray || t.Rep == types.RepRecord) {
			separator = ", \n "
		}
		return b.addElement(call.Env, m, call.Args[0], args[0], separator)
	}
	return []Function{
		fn(name, b.Type, OnValues(b.buildArray)),
		fn(name, b.Type, OnValues(b.buildArray), types.Any).variadic().seesNull().zoned(),
		aggregateFn(b.Name+"_agg"+b.suffix, b.Type, Fold(add, b.finisher("[", "]")), types.AnyElement).
			seesNull().zoned(),
	}
}

func (b jsonBuilder) objectFunctions() []Function {
	name := b.Name + "_build_object" + b.suffix
	add := func(call *Call, m *jsonMembers, args []types.Value) error {
		return b.addMember(call.Env, m, call.Args, args)
	}
	return []Function{
		fn(name, b.Type, OnValues(b.buildObject)),
		fn(name, b.Type, OnValues(b.buildObject), types.Any).variadic().seesNull().zoned(),
		aggregateFn(b.Name+"_object_agg"+b.suffix, b.Type, Fold(add, b.finisher("{ ", " }")), types.Any, types.Any).
			seesNull().zoned(),
	}
}

func (b jsonBuilder) buildArray(call *Call, args []types.Value) (types.Value, error) {
	var m jsonMembers
	for i, arg := range args {
		if err := b.addElement(call.Env, &m, call.Args[i], arg, ", "); err != nil {
			return types.Null, err
		}
	}
	return b.enclose("[", &m, "]")
}

func (b jsonBuilder) buildObject(call *Call, args []types.Value) (types.Value, error) {
	return b.objectOf(call.Env, call.Args, args)
}

func (b jsonBuilder) objectOf(env types.Env, argTypes []*types.Type, args []types.Value) (types.Value, error) {
	if len(args)%2 != 0 {
		return types.Null, pgerr.New(pgerr.InvalidParameterValue, "argument list must have even number of elements").
			WithHint("The arguments of %s_build_object() must consist of alternating keys and values.", b.Name)
	}
	var m jsonMembers
	for i := 0; i < len(args); i += 2 {
		if err := b.addMember(env, &m, argTypes[i:], args[i:]); err != nil {
			return types.Null, err
		}
	}
	return b.enclose("{", &m, "}")
}

func (b jsonBuilder) addElement(env types.Env, m *jsonMembers, t *types.Type, v types.Value, separator string) error {
	m.started = true
	if b.strict && v.IsNull() {
		return nil
	}
	if len(m.text) > 0 {
		m.text = append(m.text, separator...)
	}
	m.text = t.AppendJSON(env, m.text, v)
	return m.checkSize()
}

// addMember takes a key and a value from the front of args.
func (b jsonBuilder) addMember(env types.Env, m *jsonMembers, argTypes []*types.Type, args []types.Value) error {
	m.started = true
	text := m.text
	if len(text) > 0 {
		text = append(text, ", "...)
	}
	start := len(text)
	text, err := b.appendKey(env, text, argTypes[0], args[0])
	if err == nil && b.unique {
		err = m.claim(string(text[start:]))
	}
	if err != nil || b.strict && args[1].IsNull() {
		return err
	}
	m.text = argTypes[1].AppendJSON(env, text, args[1])
	return m.checkSize()
}

func (m *jsonMembers) claim(key string) error {
	if m.keys[key] {
		return pgerr.New(pgerr.DuplicateJSONObjectKeyValue, "duplicate JSON object key value")
	}
	if m.keys == nil {
		m.keys = map[string]bool{}
	}
	m.keys[key] = true
	return nil
}

func (m *jsonMembers) checkSize() error {
	const limit = 1<<30 - 1
	if len(m.text) > limit {
		return pgerr.New(pgerr.ProgramLimitExceeded, "JSON text exceeds the maximum of %d bytes", limit)
	}
	return valuesize.Check(len(m.text))
}

func (b jsonBuilder) enclose(opening string, m *jsonMembers, closing string) (types.Value, error) {
	return b.fromText(slices.Concat([]byte(opening), m.text, []byte(closing)))
}

// finisher gives NULL for a group without rows.
func (b jsonBuilder) finisher(opening, closing string) func(*Call, *jsonMembers) (types.Value, error) {
	return func(_ *Call, m *jsonMembers) (types.Value, error) {
		if !m.started {
			return types.Null, nil
		}
		return b.enclose(opening, m, closing)
	}
}

// appendKey writes any scalar as a member's key, and the colon.
func (t jsonType) appendKey(env types.Env, buf []byte, keyType *types.Type, key types.Value) ([]byte, error) {
	switch {
	case key.IsNull() && t.Type == types.JSON:
		return nil, pgerr.New(pgerr.NullValueNotAllowed, "null value not allowed for object key")
	case key.IsNull():
		return nil, pgerr.New(pgerr.InvalidParameterValue, "key must not be null")
	case keyType.Rep == types.RepArray || keyType.Rep == types.RepRecord || keyType == types.JSON || keyType == types.JSONB:
		return nil, pgerr.New(pgerr.InvalidParameterValue, "key value must be scalar, not array, composite, or json")
	}
	start := len(buf)
	buf = keyType.AppendJSON(env, buf, key)
	if buf[start] != '"' {
		buf = append(slices.Insert(buf, start, '"'), '"')
	}
	return append(buf, " : "...), nil
}

func (t jsonType) objectFromPairs(_ *Call, args []types.Value) (types.Value, error) {
	list := types.As[*types.Array](args[0])
	switch {
	case len(list.Dims) > 2:
		return types.Null, pgerr.New(pgerr.ArraySubscriptError, "wrong number of array subscripts")
	case len(list.Dims) == 2 && list.Dims[1].Len != 2:
		return types.Null, pgerr.New(pgerr.ArraySubscriptError, "array must have two columns")
	case len(list.Values)%2 != 0:
		return types.Null, pgerr.New(pgerr.ArraySubscriptError, "array must have even number of elements")
	}
	return t.objectOfTexts(list.Values)
}

func (t jsonType) objectFromLists(_ *Call, args []types.Value) (types.Value, error) {
	keys, values := types.As[*types.Array](args[0]), types.As[*types.Array](args[1])
	if len(keys.Dims) > 1 || len(values.Dims) > 1 || len(keys.Values) != len(values.Values) {
		return types.Null, pgerr.New(pgerr.ArraySubscriptError, "mismatched array dimensions")
	}
	var alternating []types.Value
	for i, key := range keys.Values {
		alternating = append(alternating, key, values.Values[i])
	}
	return t.objectOfTexts(alternating)
}

func (t jsonType) objectOfTexts(alternating []types.Value) (types.Value, error) {
	texts := slices.Repeat([]*types.Type{types.Text}, len(alternating))
	text, err := jsonBuilder{jsonType: jsonType{types.JSON}}.objectOf(types.UTC, texts, alternating)
	if err != nil {
		return types.Null, err
	}
	return t.fromText([]byte(text.Text()))
}
