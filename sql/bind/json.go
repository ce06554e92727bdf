package bind

import (
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

func (b *binder) isJSON(node *pg.JsonIsPredicate, s *scope) plan.Expr {
	arg, at := b.known(b.expr(node.Expr, s)), node.Location
	if t := arg.Type(); t.Category != types.CategoryString && t != types.JSON && t != types.JSONB {
		fail(pgerr.DatatypeMismatch, at, "cannot use type %s in IS JSON predicate", t)
	}
	kind := strings.ToLower(strings.TrimPrefix(node.ItemType.String(), "JS_TYPE_"))
	return b.callBuiltin("is_json", at, b.cast(arg, types.Text, types.NoMod, at),
		&plan.Const{Value: types.Of(kind), T: types.Text}, &plan.Const{Value: types.Of(node.UniqueKeys), T: types.Bool})
}

// jsonConstructor is JSON_OBJECT, JSON_ARRAY or one of their aggregates, as the call that it stands for.
type jsonConstructor struct {
	// name lacks the prefix json or jsonb, and the suffixes for the two options.
	name           string
	absent, unique bool
	args           []*pg.Node
	clauses        *pg.JsonAggConstructor
}

func readJSONConstructor(node *pg.Node) jsonConstructor {
	switch n := node.GetNode().(type) {
	case *pg.Node_JsonObjectAgg:
		agg := n.JsonObjectAgg
		args := []*pg.Node{agg.Arg.Key, jsonOperand(agg.Arg.Value)}
		return jsonConstructor{"_object_agg", agg.AbsentOnNull, agg.Unique, args, agg.Constructor}
	case *pg.Node_JsonArrayAgg:
		agg := n.JsonArrayAgg
		return jsonConstructor{"_agg", agg.AbsentOnNull, false, []*pg.Node{jsonOperand(agg.Arg)}, agg.Constructor}
	case *pg.Node_JsonArrayConstructor:
		array := n.JsonArrayConstructor
		args := mapped(array.Exprs, func(e *pg.Node) *pg.Node { return jsonOperand(e.GetJsonValueExpr()) })
		clauses := &pg.JsonAggConstructor{Output: array.Output, Location: array.Location}
		return jsonConstructor{"_build_array", array.AbsentOnNull, false, args, clauses}
	}
	object := node.GetJsonObjectConstructor()
	var args []*pg.Node
	for _, pair := range object.Exprs {
		args = append(args, pair.GetJsonKeyValue().Key, jsonOperand(pair.GetJsonKeyValue().Value))
	}
	clauses := &pg.JsonAggConstructor{Output: object.Output, Location: object.Location}
	return jsonConstructor{"_build_object", object.AbsentOnNull, object.Unique, args, clauses}
}

func jsonOperand(value *pg.JsonValueExpr) *pg.Node {
	if value.Format.GetFormatType() != pg.JsonFormatType_JS_FORMAT_DEFAULT {
		panic(unsupported(location(value.RawExpr), "FORMAT JSON"))
	}
	return value.RawExpr
}

func (b *binder) constructJSON(node *pg.Node, s *scope) plan.Expr {
	c := readJSONConstructor(node)
	result, mod, at := types.JSON, types.NoMod, c.clauses.Location
	if output := c.clauses.Output; output != nil {
		result, mod = b.typeName(output.TypeName)
	}
	name := types.JSON.Name + c.name
	if result == types.JSONB {
		name = types.JSONB.Name + c.name
	}
	if c.unique {
		name += "_unique"
	}
	if c.absent {
		name += "_strict"
	}
	return b.cast(b.funcCall(&pg.FuncCall{
		Funcname: mapped([]string{"pg_catalog", name}, pg.MakeStrNode), Args: c.args, Location: at,
		AggOrder: c.clauses.AggOrder, AggFilter: c.clauses.AggFilter, Over: c.clauses.Over,
	}, s), result, mod, at)
}
