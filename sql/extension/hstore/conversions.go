package hstore

import (
	"regexp"
	"slices"
	"strconv"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/jsonb"
)

var constructors = slices.Concat([]builtin.Function{
	builtin.CastFn(types.Text.Array, Type, builtin.Explicit, builtin.Unary(fromArray)),
	builtin.Fn("hstore", Type, builtin.OnValues(fromArrays), types.Text.Array, types.Text.Array).CalledOnNull(),
	builtin.Fn("hstore", Type, builtin.OnValues(fromRow), types.Row).CalledOnNull(),
}, builtin.Aliases(builtin.Fn("hstore", Type, builtin.OnValues(fromPair), types.Text, types.Text).CalledOnNull(),
	"tconvert"))

func boxed(h string, err error) (types.Value, error) { return types.Of(h), err }

func fromPair(_ *builtin.Call, args []types.Value) (types.Value, error) {
	if args[0].IsNull() {
		return types.Null, nil
	}
	return boxed(fromAlternating(args))
}

// fromAlternating takes a key, its value, the next key and so on.
func fromAlternating(parts []types.Value) (string, error) {
	pairs := make([]pair, len(parts)/2)
	for i := range pairs {
		if parts[2*i].IsNull() {
			return "", pgerr.New(pgerr.NullValueNotAllowed, "null value not allowed for hstore key")
		}
		pairs[i] = pair{parts[2*i].Text(), parts[2*i+1]}
	}
	return pack(pairs)
}

func errShape(message string) error { return pgerr.New(pgerr.ArraySubscriptError, "%s", message) }

func fromArray(a *types.Array) (string, error) {
	switch {
	case len(a.Dims) > 2:
		return "", errShape("wrong number of array subscripts")
	case len(a.Dims) == 2 && a.Dims[1].Len != 2:
		return "", errShape("array must have two columns")
	case len(a.Values)%2 != 0:
		return "", errShape("array must have even number of elements")
	}
	return fromAlternating(a.Values)
}

func fromArrays(_ *builtin.Call, args []types.Value) (types.Value, error) {
	keys, values := types.As[*types.Array](args[0]), types.As[*types.Array](args[1])
	switch {
	case keys == nil:
		return types.Null, nil
	case len(keys.Dims) > 1 || values != nil && len(values.Dims) > 1:
		return types.Null, errShape("wrong number of array subscripts")
	case values != nil && !slices.Equal(keys.Dims, values.Dims):
		return types.Null, errShape("arrays must have same bounds")
	}
	parts := make([]types.Value, 2*len(keys.Values))
	for i, key := range keys.Values {
		if parts[2*i] = key; values != nil {
			parts[2*i+1] = values.Values[i]
		}
	}
	return boxed(fromAlternating(parts))
}

// rowOf has NULL fields in place of a NULL row.
func rowOf(t *types.Type, value types.Value) *types.Record {
	if value.IsNull() {
		return &types.Record{Fields: t.Fields, Values: make([]types.Value, len(t.Fields))}
	}
	return types.As[*types.Record](value)
}

func fromRow(call *builtin.Call, args []types.Value) (types.Value, error) {
	row := rowOf(call.Args[0], args[0])
	pairs := make([]pair, len(row.Fields))
	for i, field := range row.Fields {
		if pairs[i].key = field.Name; !row.Values[i].IsNull() {
			pairs[i].value = types.Of(field.Type.Text(call.Env, row.Values[i]))
		}
	}
	return boxed(pack(pairs))
}

// populate replaces the fields of a row that an hstore names.
func populate(call *builtin.Call, args []types.Value) (_ types.Value, err error) {
	t := call.Result.Base()
	switch {
	case t.Rep != types.RepRecord:
		return types.Null, pgerr.New(pgerr.DatatypeMismatch, "first argument must be a rowtype")
	case args[1].IsNull():
		return args[0], nil
	}
	row, pairs := new(*rowOf(t, args[0])), index(unpack(args[1].Text()))
	row.Values = slices.Clone(row.Values)
	for i, field := range row.Fields {
		text, named := pairs.find(field.Name)
		if !named {
			continue
		}
		if row.Values[i] = text; !text.IsNull() {
			row.Values[i], err = field.Type.Parse(call.Env, text.Text())
		}
		if err == nil && t.IsComposite() {
			row.Values[i], err = field.Type.Fit(row.Values[i], t.FieldMod(i), false)
		}
		if err != nil {
			return types.Null, err
		}
	}
	return types.Of(row), call.Env.Conform(call.Result, types.Of(row))
}

// listings give the keys, the values or both, as an array or as rows.
func listings() []builtin.Function {
	keys := func(p pair) []types.Value { return []types.Value{types.Of(p.key)} }
	values := func(p pair) []types.Value { return []types.Value{p.value} }
	both := func(p pair) []types.Value { return []types.Value{types.Of(p.key), p.value} }
	each := asRows("each", types.Row, both)
	each.Columns = []types.Field{{Name: "key", Type: types.Text}, {Name: "value", Type: types.Text}}
	return slices.Concat(
		[]builtin.Function{
			asArray("akeys", keys, false), asArray("avals", values, false),
			asRows("skeys", types.Text, keys), asRows("svals", types.Text, values), each,
		},
		builtin.Aliases(asArray("%%", both, false), "hstore_to_array"),
		builtin.Aliases(asArray("%#", both, true), "hstore_to_matrix"))
}

func rowsOf(h string, pick func(pair) []types.Value) (rows [][]types.Value) {
	for _, p := range unpack(h) {
		rows = append(rows, pick(p))
	}
	return rows
}

func asArray(name string, pick func(pair) []types.Value, isMatrix bool) builtin.Function {
	return builtin.Fn(name, types.Text.Array, builtin.Pure(func(h string) *types.Array {
		array := types.NewArray(types.Text, slices.Concat(rowsOf(h, pick)...))
		if isMatrix && h != "" {
			array.Dims = []types.Dim{{Lower: 1, Len: len(array.Values) / 2}, {Lower: 1, Len: 2}}
		}
		return array
	}), Type)
}

func asRows(name string, result *types.Type, pick func(pair) []types.Value) builtin.Function {
	return builtin.RowsFn(name, result, func(_ *builtin.Call, args []types.Value) (builtin.Generator, error) {
		return builtin.Listed(rowsOf(args[0].Text(), pick)), nil
	}, Type)
}

var jsonFunctions = []builtin.Function{
	builtin.CastFn(Type, types.JSON, builtin.Explicit, toJSON(quoted)),
	builtin.CastFn(Type, types.JSONB, builtin.Explicit, toJSON(quoted)),
	builtin.Fn("hstore_to_json", types.JSON, toJSON(quoted), Type),
	builtin.Fn("hstore_to_jsonb", types.JSONB, toJSON(quoted), Type),
	builtin.Fn("hstore_to_json_loose", types.JSON, toJSON(guessed), Type),
	builtin.Fn("hstore_to_jsonb_loose", types.JSONB, toJSON(guessed), Type),
}

// spelling appends a value as JSON.
type spelling func(buf []byte, text string) []byte

func quoted(buf []byte, text string) []byte { return jsonb.AppendString(buf, text) }

var jsonNumber = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$`)

func guessed(buf []byte, text string) []byte {
	switch {
	case text == "t" || text == "f":
		return strconv.AppendBool(buf, text == "t")
	case jsonNumber.MatchString(text):
		return append(buf, text...)
	}
	return quoted(buf, text)
}

func toJSON(spell spelling) builtin.Scalar {
	return builtin.OnValues(func(call *builtin.Call, args []types.Value) (types.Value, error) {
		return call.Result.Parse(call.Env, string(appendJSON(nil, args[0].Text(), spell)))
	})
}

func appendJSON(buf []byte, h string, spell spelling) []byte {
	buf = append(buf, '{')
	for i, p := range unpack(h) {
		if i > 0 {
			buf = append(buf, ", "...)
		}
		if buf = append(quoted(buf, p.key), ": "...); p.value.IsNull() {
			buf = append(buf, "null"...)
		} else {
			buf = spell(buf, p.value.Text())
		}
	}
	return append(buf, '}')
}
