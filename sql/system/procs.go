package system

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/types"
)

var languages = map[string]catalog.OID{"internal": 12, "sql": 14, catalog.PLpgSQL: 13_569}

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
			row{"oid": number(languages["internal"]), "lanname": text("internal"), "lanpltrusted": flag(false)},
			row{"oid": number(languages["sql"]), "lanname": text("sql"), "lanpltrusted": flag(true)},
			row{"oid": number(languages[catalog.PLpgSQL]), "lanname": text(catalog.PLpgSQL), "lanispl": flag(true),
				"lanpltrusted": flag(true)},
		)},
}

// described is a routine's descriptor, or an empty one for a built-in.
func (p routine) described() *catalog.Routine { return cmp.Or(p.object, &catalog.Routine{}) }

func (p routine) language() string {
	if p.object == nil || p.object.Aggregate != nil {
		return "internal"
	}
	return cmp.Or(p.object.Language, "sql")
}

// signature is the types of the inputs.
func (p routine) signature() []catalog.OID {
	if p.object != nil {
		return p.object.Signature()
	}
	return mapped(p.Args, func(t *types.Type) catalog.OID { return t.OID })
}

func procRows(r *reader, emit func(row)) {
	for _, p := range r.routines() {
		names := mapped(p.params(), func(param catalog.Parameter) string { return param.Name })
		values := row{
			"oid": number(p.id), "proname": text(p.Name), "pronamespace": number(r.schemaOf(p)),
			"prolang": number(languages[p.language()]), "prokind": text(routineKind(p)), "proisstrict": flag(!p.SeesNull),
			"proretset": flag(p.Rows != nil && !p.Procedure), "provolatile": text(strings.ToLower(volatilityWord(p)[:1])),
			"pronargs": number(len(p.signature())), "pronargdefaults": number(len(p.Defaults)),
			"prorettype": number(p.Result.OID), "proargtypes": vector(types.Oid, p.signature(), number),
			"proargnames": onlyIf(strings.Join(names, "") != "", textArray(names)), "prosrc": text(p.Name),
		}
		if p.Variadic {
			last := p.Args[len(p.Args)-1]
			values["provariadic"] = number(either(p.object != nil, bind.VariadicElement(last), last).OID)
		}
		if p.object != nil {
			r.describeRoutine(p, values)
		}
		emit(values)
	}
}

// The estimates of CREATE FUNCTION, which pg_dump leaves out.
const defaultCost, defaultSetRows = 100, 1000

// describeRoutine adds what only a user's routine has to its row of pg_proc.
func (r *reader) describeRoutine(p routine, values row) {
	object := p.object
	values["proowner"], values["proacl"] = number(object.Owner), r.acl(object.Grants)
	values["prosrc"] = text(either(object.Aggregate != nil, "aggregate_dummy", object.Body))
	values["prosqlbody"] = onlyIf(p.hasBoundBody(), nodeTree(queryNode, p.id, 0))
	values["prosecdef"], values["proleakproof"] = flag(object.SecurityDefiner), flag(object.Leakproof)
	values["proparallel"] = text(cmp.Or(object.Parallel, "unsafe")[:1])
	values["procost"] = types.Of(cmp.Or(object.Cost, either(object.Aggregate != nil, 1.0, defaultCost)))
	values["prorows"] = types.Of(cmp.Or(object.Rows, either(object.Set, defaultSetRows, 0.0)))
	values["proconfig"] = textArray(mapped(object.Settings, func(s catalog.Setting) string { return s.Name + "=" + s.Value }))
	if slices.ContainsFunc(object.Params, func(param catalog.Parameter) bool { return param.Mode != catalog.In }) {
		values["proallargtypes"] = array(types.Oid, object.Params, func(param catalog.Parameter) types.Value {
			return number(param.Type)
		})
		values["proargmodes"] = array(types.Char, object.Params, func(param catalog.Parameter) types.Value {
			return text(cmp.Or(param.Mode, "i"))
		})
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
		if p.Aggregate == nil {
			continue
		}
		values := row{
			"aggfnoid": number(p.id), "aggkind": text(either(p.Hypothetical, "h", either(p.OrderedSet, "o", "n"))),
			"aggnumdirectargs": number(either(p.OrderedSet, len(p.Args)-1, 0)), "aggtranstype": number(internalType.OID),
		}
		if p.object != nil {
			describeAggregate(p.object.Aggregate, values)
		}
		emit(values)
	}
}

// aggregateColumns gives the column of pg_aggregate for each function of CREATE AGGREGATE.
var aggregateColumns = map[string]string{
	"sfunc": "aggtransfn", "finalfunc": "aggfinalfn", "combinefunc": "aggcombinefn", "msfunc": "aggmtransfn",
	"minvfunc": "aggminvtransfn", "mfinalfunc": "aggmfinalfn",
}

var modifyLetters = map[string]string{"": "r", "read_only": "r", "shareable": "s", "read_write": "w"}

func describeAggregate(aggregate *catalog.Aggregate, values row) {
	values["aggtranstype"], values["aggmtranstype"] = number(aggregate.State), number(aggregate.MovingState)
	for keyword, callee := range aggregate.Functions {
		values[aggregateColumns[keyword]] = number(cmp.Or(callee.ID, builtInID("", callee.Name, callee.Args)))
	}
	for _, m := range []string{"", "m"} {
		initial, hasInitial := aggregate.Options[m+"initcond"]
		space, _ := strconv.Atoi(aggregate.Options[m+"sspace"]) // none is zero
		values["agg"+m+"initval"], values["agg"+m+"transspace"] = onlyIf(hasInitial, text(initial)), number(space)
		values["agg"+m+"finalextra"] = flag(aggregate.Options[m+"finalfunc_extra"] != "")
		values["agg"+m+"finalmodify"] = text(modifyLetters[aggregate.Options[m+"finalfunc_modify"]])
	}
}
