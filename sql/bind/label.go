package bind

import (
	"cmp"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
)

// Label is the name that PostgreSQL gives to a result column that has no alias.
func Label(node *pg.Node) string {
	if name, _ := label(node); name != "" {
		return name
	}
	return "?column?"
}

// label also says whether the name is firm, so that a cast or CASE around it keeps it.
func label(node *pg.Node) (name string, firm bool) {
	switch n := node.GetNode().(type) {
	case *pg.Node_ColumnRef:
		return lastWord(n.ColumnRef.Fields), true
	case *pg.Node_AIndirection:
		if name := lastWord(n.AIndirection.Indirection); name != "" {
			return name, true
		}
		return label(n.AIndirection.Arg)
	case *pg.Node_FuncCall:
		return lastWord(n.FuncCall.Funcname), true
	case *pg.Node_TypeCast:
		return labelOr(n.TypeCast.Arg, lastWord(n.TypeCast.TypeName.Names))
	case *pg.Node_CaseExpr:
		return labelOr(n.CaseExpr.Defresult, "case")
	case *pg.Node_CollateClause:
		return label(n.CollateClause.Arg)
	case *pg.Node_SubLink:
		return subqueryLabel(n.SubLink)
	}
	name = keywordLabel(node)
	return name, name != ""
}

func labelOr(node *pg.Node, fallback string) (string, bool) {
	if name, firm := label(node); firm {
		return name, true
	}
	return fallback, false
}

// keywordLabel names the constructs that look like function calls.
func keywordLabel(node *pg.Node) string {
	switch n := node.GetNode().(type) {
	case *pg.Node_AExpr:
		if n.AExpr.Kind == pg.A_Expr_Kind_AEXPR_NULLIF {
			return "nullif"
		}
	case *pg.Node_AArrayExpr:
		return "array"
	case *pg.Node_RowExpr:
		return "row"
	case *pg.Node_CoalesceExpr:
		return "coalesce"
	case *pg.Node_GroupingFunc:
		return "grouping"
	case *pg.Node_MergeSupportFunc:
		return "merge_action"
	case *pg.Node_JsonObjectConstructor:
		return "json_object"
	case *pg.Node_JsonArrayConstructor, *pg.Node_JsonArrayQueryConstructor:
		return "json_array"
	case *pg.Node_JsonParseExpr:
		return "json"
	case *pg.Node_JsonScalarExpr:
		return "json_scalar"
	case *pg.Node_JsonSerializeExpr:
		return "json_serialize"
	case *pg.Node_JsonFuncExpr:
		return strings.ToLower(string(jsonOps[n.JsonFuncExpr.Op]))
	case *pg.Node_JsonObjectAgg:
		return "json_objectagg"
	case *pg.Node_JsonArrayAgg:
		return "json_arrayagg"
	case *pg.Node_MinMaxExpr:
		return strings.ToLower(strings.TrimPrefix(n.MinMaxExpr.Op.String(), "IS_"))
	case *pg.Node_SqlvalueFunction:
		return strings.ToLower(strings.TrimSuffix(strings.TrimPrefix(n.SqlvalueFunction.Op.String(), "SVFOP_"), "_N"))
	}
	return ""
}

func subqueryLabel(link *pg.SubLink) (string, bool) {
	switch link.SubLinkType {
	case pg.SubLinkType_EXISTS_SUBLINK:
		return "exists", true
	case pg.SubLinkType_ARRAY_SUBLINK:
		return "array", true
	case pg.SubLinkType_EXPR_SUBLINK:
		query := link.Subselect.GetSelectStmt()
		for query.GetLarg() != nil {
			query = query.Larg
		}
		if len(query.GetTargetList()) == 0 {
			return "column1", true
		}
		return targetLabel(query.TargetList[0].GetResTarget()), true
	}
	return "", false
}

func targetLabel(target *pg.ResTarget) string { return cmp.Or(target.Name, Label(target.Val)) }

func lastWord(nodes []*pg.Node) string {
	for _, node := range slices.Backward(nodes) {
		if word := node.GetString_(); word != nil {
			return word.Sval
		}
	}
	return ""
}
