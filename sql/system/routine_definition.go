package system

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/settings"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
)

var routineFunctions = []declaration{
	aboutRoutine("pg_get_function_arguments", func(r *reader, p routine) types.Value { return text(r.arguments(p, true)) }),
	aboutRoutine("pg_get_function_identity_arguments", func(r *reader, p routine) types.Value {
		return text(r.arguments(p, false))
	}),
	aboutRoutine("pg_get_function_result", func(r *reader, p routine) types.Value {
		return onlyIf(!p.Procedure, text(r.result(p)))
	}),
	aboutRoutine("pg_get_functiondef", func(r *reader, p routine) types.Value {
		if p.Aggregate != nil {
			return r.fail(pgerr.New(pgerr.WrongObjectType, `"%s" is an aggregate function`, p.Name))
		}
		return text(r.routineDefinition(p))
	}),
	aboutRoutine("pg_get_function_sqlbody", func(r *reader, p routine) types.Value {
		return onlyIf(p.hasBoundBody(), text(r.routineBody(p)))
	}),
	function("pg_get_function_arg_default", types.Text, getArgumentDefault, types.Oid, types.Int4),
}

func aboutRoutine(name string, describe func(*reader, routine) types.Value) declaration {
	return function(name, types.Text, func(r *reader, args []types.Value) types.Value {
		if p, found := r.routine(oidOf(args[0])); found {
			return describe(r, p)
		}
		return types.Null
	}, types.Oid)
}

// params describes a built-in function's parameters as a descriptor does.
func (p routine) params() []catalog.Parameter {
	if p.object != nil {
		return p.object.Params
	}
	params := make([]catalog.Parameter, len(p.Args))
	for i, t := range p.Args {
		params[i] = catalog.Parameter{Type: t.OID, HasDefault: i >= len(p.Args)-len(p.Defaults)}
		if i < len(p.ArgNames) {
			params[i].Name = p.ArgNames[i]
		}
		if p.Variadic && i == len(p.Args)-1 {
			params[i].Mode, params[i].Type = catalog.Variadic, cmp.Or(t.Array, t).OID
		}
	}
	return params
}

var modeWords = map[catalog.Mode]string{catalog.Out: "OUT ", catalog.InOut: "INOUT ", catalog.Variadic: "VARIADIC "}

func (r *reader) arguments(p routine, withDefaults bool) string {
	var list []string
	for i, param := range p.params() {
		if param.Mode == catalog.TableColumn {
			continue
		}
		written := cmp.Or(modeWords[param.Mode], either(p.Procedure && p.object != nil, "IN ", "")) +
			either(param.Name != "", quote(param.Name)+" ", "") + r.typeName(param.Type)
		if withDefaults && param.HasDefault {
			written += " DEFAULT " + r.parameterDefault(p, i)
		}
		list = append(list, written)
	}
	return strings.Join(list, ", ")
}

// parameterDefault is that of the parameter at a position among all of them.
func (r *reader) parameterDefault(p routine, position int) string {
	slot := 0
	for _, earlier := range p.params()[:position] {
		slot += either(earlier.IsInput() || p.Procedure, 1, 0)
	}
	value, err := bind.ParameterDefault(r.Env, p.Function, slot)
	if err != nil {
		r.fail(err)
		return ""
	}
	return r.sql(asWritten(value), false)
}

func getArgumentDefault(r *reader, args []types.Value) types.Value {
	p, found := r.routine(oidOf(args[0]))
	if position := int(args[1].Int()) - 1; found && position >= 0 && position < len(p.params()) &&
		p.params()[position].HasDefault {
		return text(r.parameterDefault(p, position))
	}
	return types.Null
}

func (r *reader) result(p routine) string {
	var columns []string
	for _, param := range p.params() {
		if param.Mode == catalog.TableColumn {
			columns = append(columns, quote(param.Name)+" "+r.typeName(param.Type))
		}
	}
	if p.object == nil && len(p.Columns) > 1 {
		columns = mapped(p.Columns, func(f types.Field) string { return quote(f.Name) + " " + r.typeName(f.Type.OID) })
	}
	if columns != nil {
		return "TABLE(" + strings.Join(columns, ", ") + ")"
	}
	return either(p.Rows != nil, "SETOF ", "") + r.typeName(p.Result.OID)
}

func (p routine) hasBoundBody() bool {
	return p.object != nil && (p.object.Return != nil || p.object.Atomic != nil)
}

// routineBody is the clause that ends a definition.
func (r *reader) routineBody(p routine) string {
	body, tag := p.Name, either(p.Procedure, "$procedure", "$function")
	switch {
	case p.object == nil:
	case p.object.Return != nil:
		return "RETURN " + r.returnedValue(p)
	case p.object.Atomic != nil:
		statements, err := bind.RenderAtomic(r.Env, p.Function, p.object.Atomic)
		r.fail(err)
		return "BEGIN ATOMIC\n" + strings.Join(mapped(statements, func(s string) string { return " " + s + ";\n" }), "") + "END"
	default:
		body = p.object.Body
	}
	for strings.Contains(body, tag) {
		tag += "x"
	}
	return "AS " + tag + "$" + body + tag + "$"
}

// returnedValue writes an expression as pg_get_expr does, and one with a subquery as pg_get_viewdef does.
func (r *reader) returnedValue(p routine) string {
	if value, err := bind.ReturnValue(r.Env, p.Function, *p.object.Return); err == nil {
		return r.sql(value, false)
	}
	sql, err := bind.RenderReturn(r.Env, p.Function, *p.object.Return)
	r.fail(err)
	return sql
}

func (r *reader) routineDefinition(p routine) string {
	lines := []string{
		fmt.Sprintf("CREATE OR REPLACE %s %s(%s)", either(p.Procedure, "PROCEDURE", "FUNCTION"), r.qualifiedName(p),
			r.arguments(p, true)),
		either(p.Procedure, "", " RETURNS "+r.result(p)), " LANGUAGE " + p.language(), routineTraits(p),
	}
	for _, setting := range p.described().Settings {
		lines = append(lines, " SET "+quote(setting.Name)+" TO "+settingValue(setting))
	}
	lines = append(lines, r.routineBody(p)+"\n")
	return strings.Join(slices.DeleteFunc(lines, func(line string) bool { return line == "" }), "\n")
}

func routineTraits(p routine) string {
	object := p.described()
	return either(p.Volatility == builtin.Volatile, "", " "+volatilityWord(p)) +
		either(object.Parallel == "", "", " PARALLEL "+strings.ToUpper(object.Parallel)) +
		either(p.SeesNull, "", " STRICT") + either(object.SecurityDefiner, " SECURITY DEFINER", "") +
		either(object.Leakproof, " LEAKPROOF", "") +
		either(object.Cost == 0 || object.Cost == defaultCost, "", fmt.Sprintf(" COST %g", float32(object.Cost))) +
		either(object.Rows == 0 || object.Rows == defaultSetRows, "", fmt.Sprintf(" ROWS %g", float32(object.Rows)))
}

// settingValue quotes each name of a list by itself, which is how SET reads them back.
func settingValue(given catalog.Setting) string {
	if setting := settings.Lookup(given.Name); setting != nil && setting.NameList {
		if names := catalog.SplitNames(given.Value); names != nil {
			return strings.Join(mapped(names, syntax.QuoteLiteral), ", ")
		}
		return "''"
	}
	return syntax.QuoteLiteral(given.Value)
}
