package system

import (
	"github.com/freshetdb/freshet/sql/builtin"
)

var operatorRelations = []relation{
	{name: "pg_operator", id: operatorCatalog, rows: operatorRows,
		columns: `oid oid, oprname name, oprnamespace oid=11, oprowner oid=10, oprkind char,
		oprcanmerge bool=f, oprcanhash bool, oprleft oid, oprright oid, oprresult oid, oprcom oid=0, oprnegate oid=0, oprcode regproc,
		oprrest regproc=0, oprjoin regproc=0`},
	{
		name: "pg_cast", id: 2605, rows: castRows,
		columns: "oid oid, castsource oid, casttarget oid, castfunc oid=0, castcontext char, castmethod char=b",
	},
}

func operatorRows(r *reader, emit func(row)) {
	for _, p := range r.builtIns().all {
		if p.IsOperator() && r.schemaOf(p) != 0 {
			isInfix := len(p.Args) == 2
			emit(row{
				"oid": number(p.id), "oprname": text(p.Name), "oprkind": text(either(isInfix, "b", "l")),
				"oprcanhash": flag(p.Comparison == builtin.Equal),
				"oprleft":    number(either(isInfix, p.Args[0].OID, 0)), "oprright": number(p.Args[len(p.Args)-1].OID),
				"oprresult": number(p.Result.OID), "oprcode": number(p.id), "oprnamespace": number(r.schemaOf(p)),
			})
		}
	}
}

var castContexts = map[builtin.CastContext]string{builtin.Implicit: "i", builtin.Assignment: "a", builtin.Explicit: "e"}

func castRows(r *reader, emit func(row)) {
	const firstCastID = 10_000 // pg_dump takes anything from 16384 on for a user's cast
	for i, cast := range builtin.Casts() {
		if r.homeOf(cast.From.Extension) == 0 || r.homeOf(cast.To.Extension) == 0 {
			continue
		}
		values := row{
			"oid": number(firstCastID + i), "castsource": number(cast.From.OID), "casttarget": number(cast.To.OID),
			"castcontext": text(castContexts[cast.Context]),
		}
		if cast.Function != nil {
			values["castfunc"], values["castmethod"] = number(newRoutine(cast.Function).id), text("f")
		}
		emit(values)
	}
}
