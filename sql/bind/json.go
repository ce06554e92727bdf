package bind

import (
	"fmt"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// This file binds SQL's syntax for testing and building JSON, as calls of the functions that do the same.

// jsonSyntax gives nil for an expression that is none of SQL/JSON's.
func (b *binder) jsonSyntax(node *pg.Node, s *scope) plan.Expr {
	switch n := node.GetNode().(type) {
	case *pg.Node_JsonIsPredicate:
		return b.isJSON(n.JsonIsPredicate, s)
	case *pg.Node_JsonValueExpr:
		return b.jsonOperand(n.JsonValueExpr, s)
	case *pg.Node_JsonParseExpr:
		return b.parseJSON(n.JsonParseExpr, s)
	case *pg.Node_JsonScalarExpr:
		return b.jsonScalar(n.JsonScalarExpr, s)
	case *pg.Node_JsonSerializeExpr:
		return b.serializeJSON(n.JsonSerializeExpr, s)
	case *pg.Node_JsonObjectConstructor:
		return b.jsonObject(n.JsonObjectConstructor, s)
	case *pg.Node_JsonArrayConstructor:
		return b.jsonArray(n.JsonArrayConstructor, s)
	case *pg.Node_JsonArrayQueryConstructor:
		return b.jsonArrayOfQuery(n.JsonArrayQueryConstructor, s)
	case *pg.Node_JsonObjectAgg:
		return b.jsonObjectAgg(n.JsonObjectAgg, s)
	case *pg.Node_JsonArrayAgg:
		return b.jsonArrayAgg(n.JsonArrayAgg, s)
	case *pg.Node_JsonFuncExpr:
		return b.jsonFunction(n.JsonFuncExpr, s)
	}
	return nil
}

// spelled has a call written back as the syntax that it stands for.
func spelled(e plan.Expr, format string) *plan.Call {
	call := *e.(*plan.Call)
	function := *call.Func
	function.Syntax, call.Func = &builtin.Syntax{Format: format, Mod: types.NoMod}, &function
	return &call
}

// building is spelled for a function that writes JSON, which depends on the settings only if an argument's text does.
func building(e plan.Expr, format string) *plan.Call {
	call := spelled(e, format)
	if !slices.ContainsFunc(typesOf(call.Args), textVaries) {
		call.Func.Volatility = builtin.Immutable
	}
	return call
}

// textVaries reports whether a type's text depends on the session.
func textVaries(t *types.Type) bool {
	cast, _ := builtin.FindCast(t, types.Text)
	return cast.Function != nil && cast.Function.Volatility != builtin.Immutable
}

// slot stands for an argument, counted from zero, in the format of a [builtin.Syntax].
func slot(arg int) string { return fmt.Sprintf("%%[%d]s", arg+2) }

func textConstant(text string) plan.Expr { return &plan.Const{Value: types.Of(text), T: types.Text} }

func isJSONType(t *types.Type) bool { return t == types.JSON || t == types.JSONB }

func hasFormat(format *pg.JsonFormat) bool {
	return format.GetFormatType() > pg.JsonFormatType_JS_FORMAT_DEFAULT
}

// decoded reads a bytea as UTF-8, and leaves any other value as it is.
func (b *binder) decoded(e plan.Expr, at int32) plan.Expr {
	if e.Type() != types.Bytea {
		return e
	}
	return b.callBuiltin("convert_from", at, e, textConstant("UTF8"))
}

func (b *binder) isJSON(node *pg.JsonIsPredicate, s *scope) plan.Expr {
	at := node.Location
	arg := b.decoded(bare(b.known(b.expr(node.Expr, s))), at)
	if t := arg.Type(); t.Category != types.CategoryString && !isJSONType(t) {
		fail(pgerr.DatatypeMismatch, at, "cannot use type %s in IS JSON predicate", t)
	}
	kind := strings.TrimPrefix(node.ItemType.String(), "JS_TYPE_")
	test := b.callBuiltin("is_json", at, b.cast(arg, types.Text, types.NoMod, at),
		textConstant(strings.ToLower(kind)), plan.Bool(node.UniqueKeys))
	return spelled(test,
		"("+slot(0)+" IS JSON"+only(kind != "ANY", " "+kind)+only(node.UniqueKeys, " WITH UNIQUE KEYS")+")")
}

func only(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

// jsonOperand binds a value that goes into a document.
func (b *binder) jsonOperand(value *pg.JsonValueExpr, s *scope) plan.Expr {
	return b.formatted(b.known(b.expr(value.RawExpr, s)), value.Format, types.JSON)
}

// formatted applies FORMAT JSON, if it is written: a text is then a document, and not a string.
func (b *binder) formatted(e plan.Expr, format *pg.JsonFormat, as *types.Type) plan.Expr {
	if !hasFormat(format) {
		return e
	}
	e = bare(e)
	switch t, at := e.Type(), format.Location; {
	case format.Encoding > pg.JsonEncoding_JS_ENC_DEFAULT && t != types.Bytea:
		fail(pgerr.DatatypeMismatch, at, "JSON ENCODING clause is only allowed for bytea input type")
	case format.Encoding > pg.JsonEncoding_JS_ENC_UTF8:
		panic(unsupported(at, "a JSON encoding other than UTF8"))
	case isJSONType(t):
		return e
	case t != types.Bytea && t.Category != types.CategoryString:
		fail(pgerr.DatatypeMismatch, at, "cannot use non-string types with explicit FORMAT JSON clause")
	}
	return b.cast(b.decoded(e, format.Location), as, types.NoMod, format.Location)
}

// jsonDocument binds a value that is a document whether or not it says FORMAT JSON.
func (b *binder) jsonDocument(value *pg.JsonValueExpr, as *types.Type, s *scope) plan.Expr {
	e, at := b.expr(value.RawExpr, s), location(value.RawExpr)
	if _, isLiteral := e.(*plan.Const); !isLiteral || hasFormat(value.Format) {
		e = b.formatted(b.known(e), value.Format, as)
	}
	return b.cast(b.decoded(e, at), as, types.NoMod, at)
}

func (b *binder) parseJSON(node *pg.JsonParseExpr, s *scope) plan.Expr {
	document := b.jsonDocument(node.Expr, types.JSON, s)
	if !node.UniqueKeys {
		return document
	}
	return spelled(&plan.Call{Func: builtin.WithUniqueKeys, Args: []plan.Expr{document}, T: types.JSON},
		"JSON(("+slot(0)+")::text WITH UNIQUE KEYS)")
}

func (b *binder) jsonScalar(node *pg.JsonScalarExpr, s *scope) plan.Expr {
	return building(b.callBuiltin("to_json", node.Location, b.known(b.expr(node.Expr, s))), "JSON_SCALAR("+slot(0)+")")
}

func (b *binder) serializeJSON(node *pg.JsonSerializeExpr, s *scope) plan.Expr {
	document := b.jsonDocument(node.Expr, types.JSON, s)
	t, mod := b.jsonOutput(node.Output, types.Text)
	if t.Category != types.CategoryString && t != types.Bytea {
		panic(problem(pgerr.DatatypeMismatch, node.Location,
			"cannot use type %s in RETURNING clause of JSON_SERIALIZE()", t).
			hint("Try returning a string type or bytea."))
	}
	return b.returned(document, t, mod, node.Location)
}

// jsonOutput reads RETURNING, which may be absent.
func (b *binder) jsonOutput(output *pg.JsonOutput, usual *types.Type) (*types.Type, types.Mod) {
	if output == nil {
		return usual, types.NoMod
	}
	t, mod := b.typeName(output.TypeName)
	format, at := output.Returning.GetFormat(), output.TypeName.Location
	switch {
	case t.Category == types.CategoryPseudo:
		panic(unsupported(at, "returning a pseudo-type from a SQL/JSON function"))
	case format.GetEncoding() > pg.JsonEncoding_JS_ENC_DEFAULT && t != types.Bytea:
		fail(pgerr.FeatureNotSupported, at, "cannot set JSON encoding for non-bytea output types")
	case format.GetEncoding() > pg.JsonEncoding_JS_ENC_UTF8:
		panic(unsupported(at, "a JSON encoding other than UTF8"))
	case hasFormat(format) && t != types.Bytea && t.Category != types.CategoryString && !isJSONType(t):
		fail(pgerr.FeatureNotSupported, at, "cannot use JSON format with non-string output types")
	}
	return t, mod
}

// returned converts a document that has been built to the type of RETURNING.
func (b *binder) returned(document plan.Expr, t *types.Type, mod types.Mod, at int32) plan.Expr {
	if t == types.Bytea {
		return b.callBuiltin("convert_to", at, b.cast(document, types.Text, types.NoMod, at), textConstant("UTF8"))
	}
	converted := b.coerce(document, t, mod, builtin.Assignment)
	if converted == nil {
		fail(pgerr.CannotCoerce, at, "cannot cast type %s to %s", document.Type(), t)
	}
	return converted
}

// builderName names the function for a constructor or an aggregate, such as jsonb_object_agg_unique.
func builderName(result *types.Type, kind string, unique, absent bool) string {
	return only(result != types.JSONB, "json") + only(result == types.JSONB, "jsonb") + kind +
		only(unique, "_unique") + only(absent, "_strict")
}

// usualJSON is the type of a constructor without RETURNING.
func usualJSON(args []plan.Expr) *types.Type {
	if slices.Contains(typesOf(args), types.JSONB) {
		return types.JSONB
	}
	return types.JSON
}

func (b *binder) jsonObject(node *pg.JsonObjectConstructor, s *scope) plan.Expr {
	var args []plan.Expr
	var pairs []string
	for _, entry := range node.Exprs {
		pairs = append(pairs, slot(len(args))+" : "+slot(len(args)+1))
		pair := entry.GetJsonKeyValue()
		args = append(args, b.known(b.expr(pair.Key, s)), b.jsonOperand(pair.Value, s))
	}
	t, mod := b.jsonOutput(node.Output, usualJSON(args))
	object := b.callBuiltin(builderName(t, "_build_object", node.Unique, node.AbsentOnNull), node.Location, args...)
	format := "JSON_OBJECT(" + strings.Join(pairs, ", ") + only(node.AbsentOnNull, " ABSENT ON NULL") +
		only(node.Unique, " WITH UNIQUE KEYS") + " RETURNING %[1]s)"
	return b.returned(building(object, format), t, mod, node.Location)
}

func (b *binder) jsonArray(node *pg.JsonArrayConstructor, s *scope) plan.Expr {
	var args []plan.Expr
	var slots []string
	for i, element := range node.Exprs {
		args, slots = append(args, b.jsonOperand(element.GetJsonValueExpr(), s)), append(slots, slot(i))
	}
	t, mod := b.jsonOutput(node.Output, usualJSON(args))
	array := b.callBuiltin(builderName(t, "_build_array", false, node.AbsentOnNull), node.Location, args...)
	format := "JSON_ARRAY(" + strings.Join(slots, ", ") + only(!node.AbsentOnNull, " NULL ON NULL") +
		" RETURNING %[1]s)"
	return b.returned(building(array, format), t, mod, node.Location)
}

func (b *binder) jsonArrayOfQuery(node *pg.JsonArrayQueryConstructor, s *scope) plan.Expr {
	at := node.Location
	inner := b.innerQuery(&pg.SubLink{Subselect: node.Query, Location: at}, s)
	if len(inner.columns) != 1 {
		fail(pgerr.SyntaxError, at, "subquery must return only one column")
	}
	args := []plan.Expr{b.formatted(inner.columns[0], node.Format, types.JSON)}
	t, mod := b.jsonOutput(node.Output, usualJSON(args))
	call := b.resolve([]string{"pg_catalog", builderName(t, "_agg", false, true)}, args, nil, at)
	array := plan.FuncCall{Column: plan.NewColumn("json_array", call.result), Func: call.function, Args: call.args}
	rows := &plan.Aggregate{Input: inner.node, Calls: []plan.FuncCall{array}}
	return b.returned(&plan.Subquery{Kind: plan.OneValue, Plan: rows, T: call.result}, t, mod, at)
}

func (b *binder) jsonObjectAgg(node *pg.JsonObjectAgg, s *scope) plan.Expr {
	name := func(t *types.Type) string { return builderName(t, "_object_agg", node.Unique, node.AbsentOnNull) }
	return b.jsonAggregate(node.Constructor, name, []*pg.Node{node.Arg.Key}, node.Arg.Value, s)
}

func (b *binder) jsonArrayAgg(node *pg.JsonArrayAgg, s *scope) plan.Expr {
	name := func(t *types.Type) string { return builderName(t, "_agg", false, node.AbsentOnNull) }
	return b.jsonAggregate(node.Constructor, name, nil, node.Arg, s)
}

// jsonAggregate must choose its function before the arguments are bound. So where a value of jsonb turns out to
// ask for jsonb, it converts the result.
func (b *binder) jsonAggregate(
	node *pg.JsonAggConstructor, name func(*types.Type) string, key []*pg.Node, value *pg.JsonValueExpr, s *scope,
) plan.Expr {
	t, mod := b.jsonOutput(node.Output, types.JSON)
	result := b.funcCall(&pg.FuncCall{
		Funcname: mapped([]string{"pg_catalog", name(t)}, pg.MakeStrNode), Location: node.Location,
		Args:     append(key, &pg.Node{Node: &pg.Node_JsonValueExpr{JsonValueExpr: value}}),
		AggOrder: node.AggOrder, AggFilter: node.AggFilter, Over: node.Over,
	}, s)
	if node.Output == nil {
		t = usualJSON(s.argumentsOf(result))
	}
	return b.returned(result, t, mod, node.Location)
}

// argumentsOf finds the arguments of the aggregate or window function that gives a result.
func (s *scope) argumentsOf(result plan.Expr) []plan.Expr {
	for ; s != nil; s = s.parent {
		calls := slices.Clip(s.level.aggregates)
		for _, window := range s.level.windows {
			calls = append(calls, window.Calls...)
		}
		if i := slices.IndexFunc(calls, func(call plan.FuncCall) bool { return call.Column == result }); i >= 0 {
			return calls[i].Args
		}
	}
	return nil
}
