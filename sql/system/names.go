package system

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
)

var nameFunctions = []declaration{
	toReg(types.Regclass), toReg(types.Regtype), toReg(types.Regnamespace), toReg(types.Regrole), toReg(types.Regproc),
	toReg(types.Regprocedure), function("to_regtypemod", types.Int4, toTypeModifier, types.Text),
	function("pg_table_is_visible", types.Bool, isTableVisible, types.Oid),
	function("pg_type_is_visible", types.Bool, isTypeVisible, types.Oid),
	function("pg_function_is_visible", types.Bool, isFunctionVisible, types.Oid),
	function("pg_operator_is_visible", types.Bool, isFunctionVisible, types.Oid),
	// These exist only in pg_catalog, which is always on the path.
	toReg(types.Regcollation),
	function("pg_opclass_is_visible", types.Bool, constant(flag(true)), types.Oid),
	function("pg_opfamily_is_visible", types.Bool, constant(flag(true)), types.Oid),
	setFunction("pg_get_keywords", []types.Field{
		field("word", types.Text), field("catcode", types.Char), field("barelabel", types.Bool),
		field("catdesc", types.Text), field("baredesc", types.Text),
	}, keywordRows),
}

// notFound are the errors of a name that is well formed and means nothing.
var notFound = []pgerr.Code{
	pgerr.UndefinedTable, pgerr.UndefinedObject, pgerr.UndefinedFunction, pgerr.AmbiguousFunction,
	pgerr.InvalidSchemaName, pgerr.InvalidCatalogName, pgerr.InvalidName,
}

func toReg(regType *types.Type) declaration {
	return function("to_"+regType.Name, regType, func(r *reader, args []types.Value) types.Value {
		value, err := regType.Parse(r.Env, args[0].Text())
		if err == nil {
			return value
		}
		if code := pgerr.From(err).Code; slices.Contains(notFound, code) ||
			code == pgerr.FeatureNotSupported && regType == types.Regtype {
			return types.Null
		}
		return r.fail(err)
	}, types.Text)
}

func isTableVisible(r *reader, args []types.Value) types.Value {
	id := oidOf(args[0])
	name := r.nameOf(id)
	if _, index := r.cat.Index(id); index != nil {
		name = text(index.Name)
	} else if r.cat.Relation(id) == nil {
		return types.Null
	}
	found, _ := r.cat.FindRelationID(r.Path(), []string{name.Text()})
	return flag(found == id)
}

func isTypeVisible(r *reader, args []types.Value) types.Value {
	t := r.cat.Type(oidOf(args[0]))
	if t == nil {
		return types.Null
	}
	found, _ := r.cat.FindType(r.Path(), []string{t.Name})
	return flag(found != nil && found.OID == t.OID)
}

func isFunctionVisible(r *reader, args []types.Value) types.Value {
	p, found := r.routine(oidOf(args[0]))
	return onlyIf(found, flag(found && r.isRoutineVisible(p)))
}

var keywordCategories = map[syntax.KeywordCategory][2]string{
	syntax.Unreserved:       {"U", "unreserved"},
	syntax.ColumnName:       {"C", "unreserved (cannot be function or type name)"},
	syntax.TypeFunctionName: {"T", "reserved (can be function or type name)"},
	syntax.Reserved:         {"R", "reserved"},
}

func keywordRows(*reader, []types.Value) [][]types.Value {
	return mapped(syntax.Keywords(), func(k syntax.Keyword) []types.Value {
		category := keywordCategories[k.Category]
		return []types.Value{
			text(k.Word), text(category[0]), flag(k.BareLabel), text(category[1]),
			text(either(k.BareLabel, "can be bare label", "requires AS")),
		}
	})
}

// routineName prints a regproc or a regprocedure.
func (r *reader) routineName(regType *types.Type, id catalog.OID) (string, bool) {
	p, found := r.routine(id)
	if !found {
		return "", false
	}
	isClear := r.isRoutineVisible(p) && (regType == types.Regprocedure || len(r.routinesNamed([]string{p.Name})) == 1)
	name := either(isClear, quote(p.Name), r.qualifiedName(p))
	if regType == types.Regprocedure {
		name += "(" + strings.Join(mapped(p.signature(), r.typeName), ",") + ")"
	}
	return name, true
}

// routineID reads a regproc, which is a name, or a regprocedure, which also has argument types.
func (r *reader) routineID(regType *types.Type, written string) (catalog.OID, error) {
	found := either(regType == types.Regproc, r.withName, r.withSignature)(written)
	switch {
	case r.err != nil:
		return 0, r.err
	case len(found) == 0:
		return 0, pgerr.New(pgerr.UndefinedFunction, `function "%s" does not exist`, written)
	case len(found) > 1 && regType == types.Regproc:
		return 0, pgerr.New(pgerr.AmbiguousFunction, `more than one function named "%s"`, written)
	}
	return found[0].id, nil
}

func (r *reader) withName(written string) []routine {
	name, err := syntax.ParseName(written)
	if err != nil {
		r.fail(err)
		return nil
	}
	return r.routinesNamed(name)
}

func (r *reader) argumentType(name *pg.TypeName) (*types.Type, error) {
	for _, t := range signingTypes {
		if name.Names[len(name.Names)-1].GetString_().GetSval() == t.Name {
			return t, nil
		}
	}
	t, _, err := bind.TypeName(r.Env, name)
	return t, err
}

func toTypeModifier(r *reader, args []types.Value) types.Value {
	if toReg(types.Regtype).scalar(r, args).IsNull() {
		return types.Null
	}
	name, err := syntax.ParseTypeName(args[0].Text())
	if err != nil {
		return r.fail(err)
	}
	_, mod, err := bind.TypeName(r.Env, name)
	if err != nil {
		return r.fail(err)
	}
	return number(mod)
}

// withSignature borrows the grammar of DROP FUNCTION.
func (r *reader) withSignature(written string) []routine {
	statement, _ := syntax.ParseQuery("DROP FUNCTION " + written)
	objects := statement.GetDropStmt().GetObjects()
	if len(objects) != 1 || !strings.HasSuffix(strings.TrimSpace(written), ")") {
		r.fail(pgerr.New(pgerr.InvalidTextRepresentation, `invalid function signature "%s"`, written))
		return nil
	}
	signature := objects[0].GetObjectWithArgs()
	var name []string
	for _, part := range signature.Objname {
		name = append(name, part.GetString_().GetSval())
	}
	var args []catalog.OID
	for _, arg := range signature.Objargs {
		t, err := r.argumentType(arg.GetTypeName())
		if err != nil {
			r.fail(err)
			return nil
		}
		args = append(args, t.OID)
	}
	return slices.DeleteFunc(r.routinesNamed(name), func(p routine) bool { return !slices.Equal(p.signature(), args) })
}
