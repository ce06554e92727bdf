package system

import (
	"cmp"

	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
)

var inputFunctions = []declaration{
	function("pg_input_is_valid", types.Bool, func(r *reader, args []types.Value) types.Value {
		return flag(r.inputError(args[0].Text(), args[1].Text()) == nil)
	}, types.Text, types.Text),
	setFunction("pg_input_error_info", []types.Field{
		field("message", types.Text), field("detail", types.Text), field("hint", types.Text),
		field("sql_error_code", types.Text),
	}, inputErrorRows, types.Text, types.Text),
}

func inputErrorRows(r *reader, args []types.Value) [][]types.Value {
	refusal := cmp.Or(r.inputError(args[0].Text(), args[1].Text()), &pgerr.Error{})
	parts := []string{refusal.Message, refusal.Detail, refusal.Hint, string(refusal.Code)}
	return [][]types.Value{mapped(parts, func(part string) types.Value { return onlyIf(part != "", text(part)) })}
}

// inputError says why a text is no value of a type, or gives nil. Any other error fails the statement.
func (r *reader) inputError(input, typeName string) *pgerr.Error {
	name, err := syntax.ParseTypeName(typeName)
	if err != nil {
		r.fail(err)
		return nil
	}
	t, mod, err := bind.TypeName(r.Env, name)
	if err != nil {
		r.fail(run.WithoutPosition(err))
		return nil
	}
	value, err := t.Parse(r.Env, input)
	if err == nil {
		value, err = t.Fit(value, mod, false)
	}
	if err != nil {
		return pgerr.From(err)
	}
	if err = r.Conform(t, value); pgerr.Is(err, pgerr.CheckViolation) || pgerr.Is(err, pgerr.NotNullViolation) {
		return pgerr.From(err)
	}
	r.fail(err)
	return nil
}
