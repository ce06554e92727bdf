package builtin

import (
	"cmp"
	"slices"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/jsonb"
)

func init() {
	register(jsonbOperators, jsonbEditors, jsonbDeletions("-", "#-"),
		jsonbDeletions("jsonb_delete", "jsonb_delete_path"), jsonbCasts)
}

var jsonbOperators = []Function{
	fn("@>", types.Bool, interruptible(func(stop Interruption, a, b *jsonb.Value) (bool, error) {
		return a.Contains(b, stop), stop()
	}), types.JSONB, types.JSONB),
	fn("<@", types.Bool, interruptible(func(stop Interruption, a, b *jsonb.Value) (bool, error) {
		return b.Contains(a, stop), stop()
	}), types.JSONB, types.JSONB),
	fn("?", types.Bool, pure2((*jsonb.Value).Has), types.JSONB, types.Text),
	fn("?|", types.Bool, interruptible(jsonbHasAny), types.JSONB, types.Text.Array),
	fn("?&", types.Bool, interruptible(jsonbHasAll), types.JSONB, types.Text.Array),
	// JDBC takes ? for a parameter, so its users call these by name.
	fn("jsonb_exists", types.Bool, pure2((*jsonb.Value).Has), types.JSONB, types.Text),
	fn("jsonb_exists_any", types.Bool, interruptible(jsonbHasAny), types.JSONB, types.Text.Array),
	fn("jsonb_exists_all", types.Bool, interruptible(jsonbHasAll), types.JSONB, types.Text.Array),
	fn("jsonb_pretty", types.Text, pure((*jsonb.Value).Pretty), types.JSONB),
}

func jsonbHasAny(stop Interruption, v *jsonb.Value, keys *types.Array) (bool, error) {
	return slices.ContainsFunc(presentTexts(keys.Values), func(key string) bool {
		return stop() != nil || v.Has(key)
	}), stop()
}

func jsonbHasAll(stop Interruption, v *jsonb.Value, keys *types.Array) (bool, error) {
	return !slices.ContainsFunc(presentTexts(keys.Values), func(key string) bool {
		return stop() != nil || !v.Has(key)
	}), stop()
}

var jsonbEditors = []Function{
	fn("||", types.JSONB, Binary((*jsonb.Value).Concat), types.JSONB, types.JSONB),
	fn("jsonb_set", types.JSONB, OnValues(jsonbSet), types.JSONB, types.Text.Array, types.JSONB, types.Bool).
		named("jsonb_in", "path", "replacement", "create_if_missing").defaults(types.Of(true)),
	fn("jsonb_set_lax", types.JSONB, OnValues(jsonbSetLax), types.JSONB, types.Text.Array, types.JSONB,
		types.Bool, types.Text).
		named("jsonb_in", "path", "replacement", "create_if_missing", "null_value_treatment").
		defaults(types.Of(true), types.Of("use_json_null")).seesNull(),
	fn("jsonb_assign", types.JSONB, OnValues(jsonbAssign), types.JSONB, types.Text.Array, types.JSONB).seesNull(),
	fn("jsonb_insert", types.JSONB, OnValues(jsonbInsert), types.JSONB, types.Text.Array, types.JSONB, types.Bool).
		named("jsonb_in", "path", "replacement", "insert_after").defaults(types.Of(false)),
}

// jsonbDeletions are operators, and functions too.
func jsonbDeletions(member, atPath string) []Function {
	return []Function{
		fn(member, types.JSONB, Binary(func(v *jsonb.Value, key string) (*jsonb.Value, error) {
			return v.Without(key)
		}), types.JSONB, types.Text),
		fn(member, types.JSONB, Binary(func(v *jsonb.Value, keys *types.Array) (*jsonb.Value, error) {
			return v.Without(presentTexts(keys.Values)...)
		}), types.JSONB, types.Text.Array),
		fn(member, types.JSONB, Binary((*jsonb.Value).WithoutElement), types.JSONB, types.Int4),
		fn(atPath, types.JSONB, OnValues(func(_ *Call, args []types.Value) (types.Value, error) {
			return editJSONB(args[0], args[1], jsonb.Delete, types.Null)
		}), types.JSONB, types.Text.Array),
	}
}

func editJSONB(document, path types.Value, edit jsonb.Edit, value types.Value) (types.Value, error) {
	steps := types.As[*types.Array](path)
	if len(steps.Dims) > 1 {
		return types.Null, pgerr.New(pgerr.ArraySubscriptError, "wrong number of array subscripts")
	}
	texts := make([]string, len(steps.Values))
	for i, step := range steps.Values {
		texts[i] = step.Text()
		if step.IsNull() {
			texts[i] = jsonb.NullStep
		}
	}
	edited, err := types.As[*jsonb.Value](document).Edit(texts, edit, types.As[*jsonb.Value](value))
	return types.Of(edited), err
}

func jsonbSet(_ *Call, args []types.Value) (types.Value, error) {
	if create := args[3].Bool(); create {
		return editJSONB(args[0], args[1], jsonb.Set, args[2])
	}
	return editJSONB(args[0], args[1], jsonb.Replace, args[2])
}

func jsonbInsert(_ *Call, args []types.Value) (types.Value, error) {
	if after := args[3].Bool(); after {
		return editJSONB(args[0], args[1], jsonb.InsertAfter, args[2])
	}
	return editJSONB(args[0], args[1], jsonb.InsertBefore, args[2])
}

// jsonbAssign stands behind SET document[…] = value.
func jsonbAssign(_ *Call, args []types.Value) (types.Value, error) {
	steps := types.As[*types.Array](args[1]).Values
	if slices.ContainsFunc(steps, types.Value.IsNull) {
		return types.Null, pgerr.New(pgerr.NullValueNotAllowed, "jsonb subscript in assignment must not be null")
	}
	value := cmp.Or(types.As[*jsonb.Value](args[2]), jsonb.NewNull())
	assigned, err := jsonb.Assign(types.As[*jsonb.Value](args[0]), presentTexts(steps), value)
	return types.Of(assigned), err
}

func jsonbSetLax(call *Call, args []types.Value) (types.Value, error) {
	switch treatment := args[4]; {
	case args[0].IsNull() || args[1].IsNull() || args[3].IsNull():
		return types.Null, nil
	case !args[2].IsNull() && !treatment.IsNull():
		return jsonbSet(call, args)
	case treatment.Text() == "use_json_null":
		args[2] = types.Of(jsonb.NewNull())
		return jsonbSet(call, args)
	case treatment.Text() == "delete_key":
		return editJSONB(args[0], args[1], jsonb.Delete, types.Null)
	case treatment.Text() == "return_target":
		return args[0], nil
	case treatment.Text() == "raise_exception":
		return types.Null, pgerr.New(pgerr.NullValueNotAllowed, "JSON value must not be null")
	}
	return types.Null, pgerr.New(pgerr.InvalidParameterValue,
		`null_value_treatment must be "delete_key", "return_target", "use_json_null", or "raise_exception"`)
}

var jsonbCasts = []Function{
	castFn(types.JSON, types.JSONB, Assignment, throughText),
	castFn(types.JSONB, types.JSON, Assignment, throughText),
	castFn(types.JSONB, types.Bool, Explicit, OnValues(jsonbToScalar)),
	castFn(types.JSONB, types.Numeric, Explicit, OnValues(jsonbToScalar)),
	castFn(types.JSONB, types.Int2, Explicit, OnValues(jsonbToScalar)),
	castFn(types.JSONB, types.Int4, Explicit, OnValues(jsonbToScalar)),
	castFn(types.JSONB, types.Int8, Explicit, OnValues(jsonbToScalar)),
	castFn(types.JSONB, types.Float4, Explicit, OnValues(jsonbToScalar)),
	castFn(types.JSONB, types.Float8, Explicit, OnValues(jsonbToScalar)),
}

func jsonbToScalar(call *Call, args []types.Value) (types.Value, error) {
	v, to := types.As[*jsonb.Value](args[0]), call.Result
	switch {
	case v.Kind() == jsonb.Null:
		return types.Null, nil
	case v.Kind() == jsonb.Boolean && to == types.Bool:
		return types.Of(v.Bool()), nil
	case v.Kind() != jsonb.Number || to == types.Bool:
		return types.Null, pgerr.New(pgerr.InvalidParameterValue, "cannot cast jsonb %s to type %s", v.Kind(), to)
	case to == types.Numeric:
		return types.Of(v.Number()), nil
	case to.IsInteger():
		return to.Parse(call.Env, v.Number().Round(0).String())
	}
	return to.Parse(call.Env, v.Number().String())
}
