package system

import (
	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/types"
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
	{name: "pg_opclass", id: 2616, rows: operatorClassRows,
		columns: `oid oid, opcmethod oid, opcname name, opcnamespace oid=11, opcowner oid=10,
		opcfamily oid, opcintype oid, opcdefault bool=t, opckeytype oid=0`},
	{
		name: "pg_opfamily", id: 2753, rows: operatorFamilyRows,
		columns: "oid oid, opfmethod oid, opfname name, opfnamespace oid=11, opfowner oid=10",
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

// operatorClass names the one way in which an index orders a type, and the type that it is declared for.
func operatorClass(t *types.Type) (name string, over *types.Type) {
	switch {
	case t.IsArray() || t == types.AnyArray:
		return "array_ops", types.AnyArray
	case t.Category == types.CategoryEnum || t == types.AnyEnum:
		return "enum_ops", types.AnyEnum
	case t == types.Varchar:
		t = types.Text
	}
	return t.Name + "_ops", t
}

// operatorClassID is also the OID of the class's family.
func operatorClassID(t *types.Type) catalog.OID {
	name, _ := operatorClass(t)
	return catalog.SystemViewID("pg_catalog", name, 0)
}

func orderedTypes() []*types.Type {
	list := []*types.Type{types.AnyArray, types.AnyEnum}
	for _, t := range types.Builtins() {
		if _, over := operatorClass(t); over == t && typeKind(t) == "b" && builtin.Comparer(builtin.Less, t) != nil {
			list = append(list, t)
		}
	}
	return list
}

func operatorClassRows(_ *reader, emit func(row)) {
	for _, t := range orderedTypes() {
		name, _ := operatorClass(t)
		id := number(operatorClassID(t))
		emit(row{
			"oid": id, "opcmethod": number(btreeMethod), "opcname": text(name), "opcfamily": id,
			"opcintype": number(t.OID),
		})
	}
}

func operatorFamilyRows(_ *reader, emit func(row)) {
	for _, t := range orderedTypes() {
		name, _ := operatorClass(t)
		emit(row{"oid": number(operatorClassID(t)), "opfmethod": number(btreeMethod), "opfname": text(name)})
	}
}
