package builtin

import (
	"slices"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/jsonb"
)

func init() {
	register([]Function{
		fn("jsonb_populate_record_valid", types.Bool, OnValues(canPopulate), types.AnyElement, types.JSONB).
			seesNull().stable(),
	})
}

func canPopulate(call *Call, args []types.Value) (types.Value, error) {
	maker := recordMaker{jsonType{types.JSONB}, "jsonb_populate_record", false}
	_, err := maker.records(call.Env, call.Args[0], args)
	if err == nil {
		return types.Of(true), nil
	}
	code := pgerr.From(err).Code
	if pgerr.DataException.Covers(code) || pgerr.IntegrityConstraintViolation.Covers(code) {
		return types.Of(false), nil
	}
	return types.Null, err
}

func (t jsonType) recordFunctions() []Function {
	return []Function{
		t.recordFunction("_to_record", false, types.Row, t.Type),
		t.recordFunction("_to_recordset", true, types.Row, t.Type),
		t.recordFunction("_populate_record", false, types.AnyElement, types.AnyElement, t.Type).seesNull(),
		t.recordFunction("_populate_recordset", true, types.AnyElement, types.AnyElement, t.Type).seesNull(),
	}
}

// recordFunction declares a function that makes a row of an object, or of each of an array. A row value before
// the document, if there is one, stands in for missing keys. The row's fields are those of that value's type, or
// those that the query defines.
func (t jsonType) recordFunction(suffix string, many bool, result *types.Type, args ...*types.Type) Function {
	maker := recordMaker{t, t.Name + suffix, many}
	function := rowsFn(maker.name, result, func(call *Call, args []types.Value) (Generator, error) {
		records, err := maker.records(call.Env, call.Result, args)
		return Listed(slices.Collect(slices.Chunk(records, 1))), err
	}, args...).stable()
	if !many {
		function.Rows, function.Scalar = nil, OnValues(func(call *Call, args []types.Value) (types.Value, error) {
			records, err := maker.records(call.Env, call.Result, args)
			if err != nil {
				return types.Null, err
			}
			return records[0], nil
		})
	}
	function.WithColumns = maker.spreading
	return function
}

type recordMaker struct {
	jsonType
	name string
	many bool
}

// spreading yields the rows' fields as the columns that a query has defined.
func (m recordMaker) spreading(columns []types.Field, mods []types.Mod) RowSource {
	attributes := make([]types.Attribute, len(columns))
	for i, mod := range mods {
		attributes[i] = types.Attribute{ID: i + 1, Mod: mod}
	}
	defined := types.NewComposite(types.Row.OID, types.Row.Array.OID, types.Row.Name, columns, attributes)
	return func(call *Call, args []types.Value) (Generator, error) {
		records, err := m.records(call.Env, defined, args)
		rows := make([][]types.Value, len(records))
		for i, record := range records {
			rows[i] = make([]types.Value, len(columns))
			if !record.IsNull() {
				rows[i] = types.As[*types.Record](record).Values
			}
		}
		return Listed(rows), err
	}
}

// records gives values of a row type. There is exactly one unless the function takes an array.
func (m recordMaker) records(env Env, t *types.Type, args []types.Value) (records []types.Value, err error) {
	base, document := types.Null, args[len(args)-1]
	if len(args) > 1 {
		base = args[0]
	}
	if err := m.checkBase(t, base); err != nil {
		return nil, err
	}
	if document.IsNull() {
		if m.many {
			return nil, nil
		}
		return []types.Value{base}, nil
	}
	objects, err := m.objects(document)
	if err != nil {
		return nil, err
	}
	for _, object := range objects {
		record, err := recordFromJSON(env, object.Value, t.Base(), base)
		if err == nil {
			err = conformRecord(env, t, record)
		}
		if err != nil {
			return nil, err
		}
		records = append(records, record)
	}
	return records, nil
}

func (m recordMaker) checkBase(t *types.Type, base types.Value) error {
	sameType := func(a, b types.Field) bool { return a.Type.OID == b.Type.OID }
	switch record := types.As[*types.Record](base); {
	case t.Rep != types.RepRecord:
		return pgerr.New(pgerr.DatatypeMismatch, "first argument of %s must be a row type", m.name)
	case t == types.Row && record == nil:
		return pgerr.New(pgerr.FeatureNotSupported, "could not determine row type for result of %s", m.name).
			WithHint("Provide a non-null record argument, or call the function in the FROM clause " +
				"using a column definition list.")
	case t != types.Row && record != nil && !slices.EqualFunc(record.Fields, t.Fields, sameType):
		return pgerr.New(pgerr.DatatypeMismatch, "function return row and query-specified return row do not match")
	}
	return nil
}

func (m recordMaker) objects(document types.Value) ([]jsonb.Member, error) {
	v, err := m.load(document)
	if err != nil {
		return nil, err
	}
	if !m.many {
		return []jsonb.Member{{Value: v}}, nil
	}
	return v.Members(), requireJSONKind(v, jsonb.Array, "call "+m.name+" on")
}

// conformRecord goes field by field where the type is not the catalog's.
func conformRecord(env Env, t *types.Type, value types.Value) (err error) {
	if t.OID != types.Row.OID {
		return env.Conform(t, value)
	}
	record := types.As[*types.Record](value)
	for i := 0; err == nil && i < len(record.Fields); i++ {
		err = env.Conform(record.Fields[i].Type, record.Values[i])
	}
	return err
}

// recordFromJSON replaces those fields of base, which may be NULL, for which an object has keys.
func recordFromJSON(env types.Env, object *jsonb.Value, t *types.Type, base types.Value) (types.Value, error) {
	if err := requireJSONKind(object, jsonb.Object, "make a record of"); err != nil {
		return types.Null, err
	}
	record := &types.Record{Fields: t.Fields, Values: make([]types.Value, len(t.Fields))}
	if given := types.As[*types.Record](base); given != nil {
		record.Fields, record.Values = given.Fields, slices.Clone(given.Values)
	}
	for i, field := range record.Fields {
		member := object.Field(field.Name)
		if member == nil {
			continue
		}
		value, err := fromJSON(env, member, field.Type, record.Values[i])
		if err == nil && i < len(t.Attributes) {
			value, err = field.Type.Fit(value, t.FieldMod(i), false)
		}
		if err != nil {
			return types.Null, err
		}
		record.Values[i] = value
	}
	return types.Of(record), nil
}

// FromJSON fills an array or a row from a document, as json_populate_record fills a field. It checks no domain.
func FromJSON(env types.Env, v *jsonb.Value, t *types.Type) (types.Value, error) {
	return fromJSON(env, v, t, types.Null)
}

// fromJSON converts a value. base matters only to a row, whose missing keys it stands in for.
func fromJSON(env types.Env, v *jsonb.Value, t *types.Type, base types.Value) (types.Value, error) {
	switch {
	case v.Kind() == jsonb.Null:
		return types.Null, nil
	case t.Base() == types.JSON || t.Base() == types.JSONB:
		return t.Parse(env, v.String())
	case t.Elem != nil && v.Kind() == jsonb.Array:
		array, err := arrayFromJSON(env, v, t.Elem)
		if err != nil {
			return types.Null, err
		}
		return t.Base().Fit(array, t.BaseMod(types.NoMod), false)
	case t.Rep == types.RepRecord && v.Kind() != jsonb.String && (t != types.Row || !base.IsNull()):
		return recordFromJSON(env, v, t.Base(), base)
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
		value, err := fromJSON(env, element.Value, elem, types.Null)
		if err != nil {
			return types.Null, err
		}
		array.Values = append(array.Values, value)
	}
	return types.Of(array), nil
}
