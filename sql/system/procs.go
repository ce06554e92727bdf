package system

import (
	"fmt"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/types"
)

const (
	internalLanguage = 12
	sqlLanguage      = 14
)

var routineRelations = []relation{
	{name: "pg_proc", id: procCatalog, rows: procRows,
		columns: `oid oid, proname name, pronamespace oid, proowner oid=10, prolang oid,
		procost float4=1, prorows float4=0, provariadic oid=0, prosupport regproc=0, prokind char, prosecdef bool=f, proleakproof bool=f,
		proisstrict bool, proretset bool, provolatile char, proparallel char=u, pronargs int2, pronargdefaults int2, prorettype oid,
		proargtypes oidvector, proallargtypes _oid, proargmodes _char, proargnames _text, proargdefaults pg_node_tree, protrftypes _oid,
		prosrc text, probin text, prosqlbody pg_node_tree, proconfig _text, proacl _aclitem`},
	{name: "pg_aggregate", id: 2600, rows: aggregateRows,
		columns: `aggfnoid regproc, aggkind char, aggnumdirectargs int2, aggtransfn regproc=0,
		aggfinalfn regproc=0, aggcombinefn regproc=0, aggserialfn regproc=0, aggdeserialfn regproc=0, aggmtransfn regproc=0,
		aggminvtransfn regproc=0, aggmfinalfn regproc=0, aggfinalextra bool=f, aggmfinalextra bool=f, aggfinalmodify char=r,
		aggmfinalmodify char=r, aggsortop oid=0, aggtranstype oid, aggtransspace int4=0, aggmtranstype oid=0, aggmtransspace int4=0,
		agginitval text, aggminitval text`},
	{name: "pg_language", id: 2612,
		columns: `oid oid, lanname name, lanowner oid=10, lanispl bool=f, lanpltrusted bool, lanplcallfoid oid=0,
		laninline oid=0, lanvalidator oid=0, lanacl _aclitem`, rows: listed(
			row{"oid": number(internalLanguage), "lanname": text("internal"), "lanpltrusted": flag(false)},
			row{"oid": number(sqlLanguage), "lanname": text("sql"), "lanpltrusted": flag(true)},
		)},
}

var routineFunctions = []declaration{
	aboutRoutine("pg_get_function_arguments", func(r *reader, p routine) string { return r.arguments(p, true) }),
	aboutRoutine("pg_get_function_identity_arguments", func(r *reader, p routine) string {
		return r.arguments(p, false)
	}),
	aboutRoutine("pg_get_function_result", (*reader).result),
	aboutRoutine("pg_get_functiondef", (*reader).routineDefinition),
	function("pg_get_function_sqlbody", types.Text, getReturnBody, types.Oid),
}

func aboutRoutine(name string, describe func(*reader, routine) string) declaration {
	return function(name, types.Text, func(r *reader, args []types.Value) types.Value {
		if p, found := r.routine(oidOf(args[0])); found {
			return text(describe(r, p))
		}
		return types.Null
	}, types.Oid)
}

func procRows(r *reader, emit func(row)) {
	typeID := func(t *types.Type) types.Value { return number(t.OID) }
	for _, p := range r.routines() {
		values := row{
			"oid": number(p.id), "proname": text(p.Name), "pronamespace": number(r.schemaOf(p)),
			"prolang": number(internalLanguage),
			"prokind": text(routineKind(p)), "proisstrict": flag(!p.SeesNull),
			"proretset":   flag(p.Rows != nil && !p.Procedure),
			"provolatile": text(strings.ToLower(volatilityWord(p)[:1])), "pronargs": number(len(p.Args)),
			"pronargdefaults": number(len(p.Defaults)),
			"prorettype":      typeID(p.Result), "proargtypes": vector(types.Oid, p.Args, typeID),
			"proargnames": onlyIf(strings.Join(p.ArgNames, "") != "", textArray(p.ArgNames)), "prosrc": text(p.Name),
		}
		if p.Variadic {
			values["provariadic"] = typeID(p.Args[len(p.Args)-1])
		}
		if p.object != nil {
			values["proowner"], values["prolang"] = number(p.object.Owner), number(sqlLanguage)
			values["prosrc"] = text(p.object.Body)
			values["prosqlbody"] = onlyIf(p.hasReturnBody(), nodeTree(queryNode, p.id, 0))
			values["procost"] = types.Of(100.0) // the default of CREATE FUNCTION, which pg_dump then leaves out
		}
		emit(values)
	}
}

func routineKind(p routine) string {
	switch {
	case p.Procedure:
		return "p"
	case p.Aggregate != nil:
		return "a"
	case p.Window != nil:
		return "w"
	}
	return "f"
}

func volatilityWord(p routine) string {
	return either(p.Volatility == builtin.Immutable, "IMMUTABLE",
		either(p.Volatility == builtin.Volatile, "VOLATILE", "STABLE"))
}

func aggregateRows(r *reader, emit func(row)) {
	for _, p := range r.routines() {
		if p.Aggregate != nil {
			emit(row{
				"aggfnoid": number(p.id), "aggkind": text(either(p.Hypothetical, "h", either(p.OrderedSet, "o", "n"))),
				"aggnumdirectargs": number(either(p.OrderedSet, len(p.Args)-1, 0)),
				"aggtranstype":     number(internalType.OID),
			})
		}
	}
}

func (r *reader) arguments(p routine, withDefaults bool) string {
	list := make([]string, len(p.Args))
	for i, t := range p.Args {
		list[i] = r.typeName(t.OID)
		if i < len(p.ArgNames) && p.ArgNames[i] != "" {
			list[i] = quote(p.ArgNames[i]) + " " + list[i]
		}
		if p.Variadic && i == len(p.Args)-1 {
			list[i] = "VARIADIC " + list[i] + either(t == types.Any, "", "[]")
		}
		if withDefaults && i >= len(p.Args)-len(p.Defaults) {
			value, err := bind.ParameterDefault(r.Env, p.Function, i)
			r.fail(err)
			list[i] += " DEFAULT " + r.sql(asWritten(value), false)
		}
	}
	return strings.Join(list, ", ")
}

func (r *reader) result(p routine) string {
	if len(p.Columns) > 1 {
		columns := mapped(p.Columns, func(f types.Field) string { return quote(f.Name) + " " + r.typeName(f.Type.OID) })
		return "TABLE(" + strings.Join(columns, ", ") + ")"
	}
	return either(p.Rows != nil, "SETOF ", "") + r.typeName(p.Result.OID)
}

func (p routine) hasReturnBody() bool { return p.object != nil && p.object.Return != nil }

func getReturnBody(r *reader, args []types.Value) types.Value {
	if p, found := r.routine(oidOf(args[0])); found && p.hasReturnBody() {
		return text(r.routineBody(p))
	}
	return types.Null
}

// routineBody is the clause that ends a definition.
func (r *reader) routineBody(p routine) string {
	if p.hasReturnBody() {
		return "RETURN " + r.returnedValue(p)
	}
	body, tag := p.Name, "$function"
	if p.object != nil {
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
	language := either(p.object != nil, "sql", "internal")
	traits := strings.TrimSpace(either(p.Volatility == builtin.Volatile, "", volatilityWord(p)) +
		either(p.SeesNull, "", " STRICT"))
	lines := []string{
		fmt.Sprintf("CREATE OR REPLACE FUNCTION %s(%s)", r.qualifiedName(p), r.arguments(p, true)),
		" RETURNS " + r.result(p), " LANGUAGE " + language, " " + traits, r.routineBody(p) + "\n",
	}
	return strings.Join(slices.DeleteFunc(lines, func(line string) bool { return line == " " }), "\n")
}
