package system

import (
	"slices"
	"strings"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/explain"
	"github.com/freshetdb/freshet/sql/types"
)

var typeRelations = []relation{
	{name: "pg_type", id: typeCatalog, rows: typeRows,
		columns: `oid oid, typname name, typnamespace oid=11, typowner oid=10, typlen int2,
		typbyval bool, typtype char, typcategory char, typispreferred bool, typisdefined bool=t, typdelim char, typrelid oid=0,
		typsubscript regproc=0, typelem oid=0, typarray oid=0, typinput regproc, typoutput regproc, typreceive regproc, typsend regproc,
		typmodin regproc=0, typmodout regproc=0, typanalyze regproc=0, typalign char, typstorage char, typnotnull bool=f,
		typbasetype oid=0, typtypmod int4=-1, typndims int4=0, typcollation oid, typdefaultbin pg_node_tree, typdefault text, typacl _aclitem`},
	rangeRelation,
	{
		name: "pg_enum", id: 3501, rows: enumRows,
		columns: "oid oid, enumtypid oid, enumsortorder float4, enumlabel name",
	},
}

var typeFunctions = []declaration{
	seesNull(function("format_type", types.Text, formatType, types.Oid, types.Int4)),
	function("pg_basetype", types.Regtype, func(r *reader, args []types.Value) types.Value {
		if t := r.cat.Type(oidOf(args[0])); t != nil {
			return number(t.Base().OID)
		}
		return types.Null
	}, types.Regtype),
	function("oidvectortypes", types.Text, func(r *reader, args []types.Value) types.Value {
		names := mapped(types.As[*types.Array](args[0]).Values, func(id types.Value) string {
			return r.typeName(oidOf(id))
		})
		return text(strings.Join(names, ", "))
	}, types.OidVector),
}

func seesNull(f declaration) declaration {
	f.SeesNull = true
	return f
}

// These types stand only in the signatures that pg_proc gives for reading and writing values.
var (
	cstringType  = &types.Type{OID: 2275, Name: "cstring", Display: "cstring", Category: types.CategoryPseudo, Size: -2}
	internalType = &types.Type{
		OID: 2281, Name: "internal", Display: "internal", Category: types.CategoryPseudo, Size: 8,
	}
	signingTypes = []*types.Type{cstringType, internalType}
)

func typeRows(r *reader, emit func(row)) {
	for _, t := range slices.Concat(types.Builtins(), signingTypes) {
		emit(typeRow(t))
	}
	for _, t := range r.extensionTypes() {
		values := typeRow(t)
		values["typnamespace"] = number(r.homeOf(t.Extension))
		emit(values)
	}
	for definer := range all[catalog.Definer](r) {
		if relation, ok := definer.(*catalog.Relation); ok {
			r.part(relation, func(r *reader) { definedTypeRows(r, definer, emit) })
		} else {
			definedTypeRows(r, definer, emit)
		}
	}
}

// definedTypeRows describes a user's type, or a relation's, and its array.
func definedTypeRows(r *reader, definer catalog.Definer, emit func(row)) {
	head, t := definer.Head(), definer.DefinedType()
	if t == nil {
		return
	}
	own, array := typeRow(t), typeRow(t.Array)
	own["typacl"] = onlyIf(catalog.ClassOf(definer) == catalog.TypeClass && !t.IsMultirange(), r.acl(head.Grants))
	own["typrelid"] = number(either(t.IsComposite(), head.ID, 0))
	if domain, ok := definer.(*catalog.Domain); ok {
		r.describeDomain(domain, own)
	}
	for _, values := range []row{own, array} {
		values["typnamespace"], values["typowner"] = number(head.Parent), number(head.Owner)
		emit(values)
	}
}

func typeRow(t *types.Type) row {
	values := row{
		"oid": number(t.OID), "typname": text(t.Name), "typlen": number(t.Size), "typbyval": flag(isByValue(t)),
		"typtype":     text(typeKind(t)),
		"typcategory": text(string(rune(t.Category))), "typispreferred": flag(t.Preferred), "typdelim": text(","),
		"typalign": text(alignment(t)), "typstorage": text(storageMode(t)), "typcollation": number(collationOf(t, nil)),
	}
	if t.Elem != nil && !t.IsDomain() {
		values["typelem"], values["typsubscript"] = number(t.Elem.OID), number(subscriptHandler.id)
	}
	if t.Array != nil {
		values["typarray"] = number(t.Array.OID)
	}
	if t == types.Row.Array {
		values["typcategory"] = text("P")
	}
	io := ioRoutines(t)
	for i, column := range []string{"typinput", "typoutput", "typreceive", "typsend"} {
		values[column] = number(io[i].id)
	}
	return values
}

func typeKind(t *types.Type) string {
	switch {
	case t.IsDomain():
		return "d"
	case t.IsComposite():
		return "c"
	case t.IsRange():
		return "r"
	case t.IsMultirange():
		return "m"
	case t.Category == types.CategoryEnum:
		return "e"
	case t.Category == types.CategoryPseudo || t == types.Unknown || t == types.Row.Array:
		return "p"
	}
	return "b"
}

// isByValue, alignment and storageMode say how PostgreSQL would lay a value out. Freshet has no use
// for them, but psql shows them and pg_dump compares them.
func isByValue(t *types.Type) bool {
	return t.Size > 0 && t.Size <= 8 && (t.Rep != types.RepText || t.Size <= 4)
}

func alignment(t *types.Type) string {
	switch t = t.Base(); {
	case t.Elem != nil:
		return either(alignment(t.Elem) == "d", "d", "i")
	case t.Range != nil:
		return either(alignment(t.Range.Subtype) == "d", "d", "i")
	case t.Size == 1 || t.Size == -2 || t == types.Name || t == types.UUID:
		return "c"
	case t.Size == 2:
		return "s"
	case t.Size >= 8 || t.Rep == types.RepRecord || t == types.AnyArray || t == types.AnyCompatibleArray:
		return "d"
	}
	return "i"
}

func storageMode(t *types.Type) string {
	switch t = t.Base(); {
	case t == types.Numeric || t.Category == types.CategoryNetwork:
		return "m"
	case t.Size != -1 || t.Elem != nil && !t.IsArray():
		return "p"
	}
	return "x"
}

func enumRows(r *reader, emit func(row)) {
	for enum := range all[*catalog.Enum](r) {
		for _, label := range enum.Labels {
			emit(row{
				"oid": number(label.OID), "enumtypid": number(enum.ID), "enumlabel": text(label.Name),
				"enumsortorder": float4(label.Order),
			})
		}
	}
}

func formatType(r *reader, args []types.Value) types.Value {
	t := r.cat.Type(oidOf(args[0]))
	switch {
	case args[0].IsNull():
		return types.Null
	case t == nil || args[1].IsNull():
		return text(r.typeName(oidOf(args[0])))
	}
	return text(explain.TypeName(r.Env, t, types.Mod(args[1].Int())))
}

func (r *reader) typeName(id catalog.OID) string {
	if name, found := r.ObjectName(types.Regtype, id); found {
		return name
	}
	if i := slices.IndexFunc(signingTypes, func(t *types.Type) bool { return t.OID == id }); i >= 0 {
		return signingTypes[i].Name
	}
	return either(id == 0, "-", "???")
}
