package sqljson

import (
	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/datatype/jsonpath"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/jsonb"
)

// This file converts to the type of RETURNING. What does not fit that is a mismatch, for ON ERROR to handle.

func (a *answerer) fromText(text string) (types.Value, error) {
	return a.fit(a.Result.Parse(a.search.Env, text))
}

func (a *answerer) fromBool(truth bool) (types.Value, error) {
	switch a.Result.Base() {
	case types.Bool:
		return a.fit(types.Of(truth), nil)
	case types.Int4:
		return a.fit(types.Int(types.Of(truth).Int()), nil)
	}
	return a.fromJSON(jsonb.NewBool(truth))
}

// fromJSON takes nil for NULL. It fills an array or a row from its parts, and reads any other type from the text.
func (a *answerer) fromJSON(v *jsonb.Value) (types.Value, error) {
	switch base := a.Result.Base(); {
	case v == nil:
		return a.fit(types.Null, nil)
	case a.OmitQuotes:
		return a.fromText(v.Text())
	case base == types.JSONB:
		return a.fit(types.Of(v), nil)
	case base.IsArray() && v.Kind() != jsonb.Array:
		return types.Null, jsonpath.Mismatch(pgerr.InvalidTextRepresentation, "expected JSON array")
	case base.IsComposite() && v.Kind() != jsonb.Object:
		return types.Null, jsonpath.Mismatch(pgerr.InvalidParameterValue, "cannot make a record of a JSON %s", v.Kind())
	case base.IsArray() || base.IsComposite():
		return a.fit(builtin.FromJSON(a.search.Env, v, a.Result))
	}
	return a.fromText(v.String())
}

func (a *answerer) fromDefault(arg int, row int32) (types.Value, error) {
	switch v, err := a.call.Deferred(arg, row); {
	case err != nil && a.Result.IsDomain():
		return v, jsonpath.AsMismatch(err)
	case err != nil || a.call.Args[arg].OID == a.Result.OID:
		return v, err
	default:
		return a.fromJSON(types.As[*jsonb.Value](v))
	}
}

// fit holds the outcome of a conversion to the type's modifier, and to the constraints of its domains.
func (a *answerer) fit(v types.Value, err error) (types.Value, error) {
	if err == nil {
		v, err = a.Result.Fit(v, a.Mod, false)
	}
	if err != nil || a.checker == nil {
		return v, jsonpath.AsMismatch(err)
	}
	err = a.checker.CheckValue(v)
	if pgerr.Is(err, pgerr.CheckViolation) || pgerr.Is(err, pgerr.NotNullViolation) {
		err = jsonpath.AsMismatch(err)
	}
	return v, err
}
