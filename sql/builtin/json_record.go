package builtin

import (
	"slices"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/jsonb"
)

func (t jsonType) recordFunctions() []Function {
	return []Function{
		t.recordFunction("_to_record", false, t.Type),
		t.recordFunction("_to_recordset", true, t.Type),
		t.recordFunction("_populate_record", false, types.AnyElement, t.Type).seesNull(),
		t.recordFunction("_populate_recordset", true, types.AnyElement, t.Type).seesNull(),
	}
}

// recordFunction declares a function that spreads an object, or each of an array, over columns. A
// row value before the document, if there is one, names the keys and stands in for missing ones.
func (t jsonType) recordFunction(suffix string, many bool, args ...*types.Type) Function {
	name := t.Name + suffix
	function := rowsFn(name, types.Row, func(*Call, []types.Value) (Generator, error) {
		return nil, pgerr.Unsupported("%s without a column definition list", name)
	}, args...).stable()
	function.WithColumns = func(columns []types.Field, mods []types.Mod) RowSource {
		return func(call *Call, args []types.Value) (Generator, error) {
			objects, err := t.recordSources(args[len(args)-1], many, "call "+name+" on")
			if err != nil {
				return nil, err
			}
			base, err := baseRow(args[:len(args)-1], columns)
			rows := make([][]types.Value, len(objects))
			for i := 0; i < len(rows) && err == nil; i++ {
				rows[i] = slices.Clone(base.Values)
				err = fillRow(call.Env, rows[i], objects[i].Value, base.Fields, mods)
			}
			return Listed(rows), err
		}
	}
	return function
}

func (t jsonType) recordSources(document types.Value, many bool, action string) ([]jsonb.Member, error) {
	if document.IsNull() {
		return nil, nil
	}
	v, err := t.load(document)
	if err != nil {
		return nil, err
	}
	if !many {
		return []jsonb.Member{{Value: v}}, nil
	}
	return v.Members(), requireJSONKind(v, jsonb.Array, action)
}

func baseRow(given []types.Value, columns []types.Field) (*types.Record, error) {
	if len(given) == 0 || given[0].IsNull() {
		return &types.Record{Fields: columns, Values: make([]types.Value, len(columns))}, nil
	}
	base := types.As[*types.Record](given[0])
	if base == nil ||
		!slices.EqualFunc(base.Fields, columns, func(a, b types.Field) bool { return a.Type.OID == b.Type.OID }) {
		return nil, pgerr.New(pgerr.DatatypeMismatch, "function return row and query-specified return row do not match")
	}
	return base, nil
}

func fillRow(env types.Env, row []types.Value, object *jsonb.Value, columns []types.Field, mods []types.Mod) error {
	if err := requireJSONKind(object, jsonb.Object, "make a record of"); err != nil {
		return err
	}
	for i, column := range columns {
		field := object.Field(column.Name)
		if field == nil {
			continue
		}
		v, err := fromJSON(env, field, column.Type)
		if err != nil {
			return err
		}
		if row[i], err = column.Type.Fit(v, mods[i], false); err != nil {
			return err
		}
	}
	return nil
}

func fromJSON(env types.Env, v *jsonb.Value, t *types.Type) (types.Value, error) {
	switch {
	case v.Kind() == jsonb.Null:
		return types.Null, nil
	case t == types.JSON || t == types.JSONB:
		return t.Parse(env, v.String())
	case t.Elem != nil && v.Kind() == jsonb.Array:
		return arrayFromJSON(env, v, t.Elem)
	}
	return t.Parse(env, v.Text())
}

// arrayFromJSON unpacks level after level, for as long as the first element is an array.
func arrayFromJSON(env types.Env, v *jsonb.Value, elem *types.Type) (types.Value, error) {
	array, level := &types.Array{Elem: elem}, []jsonb.Member{{Value: v}}
	for len(level) > 0 && level[0].Value.Kind() == jsonb.Array {
		length := len(level[0].Value.Members())
		var next []jsonb.Member
		for _, row := range level {
			if row.Value.Kind() != jsonb.Array || len(row.Value.Members()) != length ||
				len(array.Dims) == types.MaxArrayDims {
				return types.Null, pgerr.New(pgerr.InvalidTextRepresentation, "malformed JSON array")
			}
			next = append(next, row.Value.Members()...)
		}
		array.Dims, level = append(array.Dims, types.Dim{Lower: 1, Len: length}), next
	}
	if len(level) == 0 {
		array.Dims = nil
	}
	for _, element := range level {
		value, err := fromJSON(env, element.Value, elem)
		if err != nil {
			return types.Null, err
		}
		array.Values = append(array.Values, value)
	}
	return types.Of(array), nil
}
