package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// location is where a node begins in the text, as far as the grammar records it.
func location(node *pg.Node) int32 {
	switch n := node.GetNode().(type) {
	case nil:
		return nowhere
	case *pg.Node_AExpr:
		return leftmost(location(n.AExpr.Lexpr), n.AExpr.Location)
	case *pg.Node_TypeCast:
		return leftmost(location(n.TypeCast.Arg), leftmost(n.TypeCast.Location, n.TypeCast.TypeName.Location))
	case *pg.Node_AIndirection:
		return location(n.AIndirection.Arg)
	case *pg.Node_AConst:
		return n.AConst.Location
	case *pg.Node_ColumnRef:
		return n.ColumnRef.Location
	}
	message := node.ProtoReflect()
	inner := message.Get(message.WhichOneof(message.Descriptor().Oneofs().Get(0))).Message().Interface()
	if located, ok := inner.(interface{ GetLocation() int32 }); ok {
		return located.GetLocation()
	}
	return nowhere
}

func leftmost(a, b int32) int32 {
	if a < 0 || b < 0 {
		return max(a, b)
	}
	return min(a, b)
}

// words reads a list of String nodes. A star is the empty string.
func words(nodes []*pg.Node) []string {
	return mapped(nodes, func(node *pg.Node) string { return node.GetString_().GetSval() })
}

func isStar(nodes []*pg.Node) bool { return len(nodes) > 0 && last(nodes).GetAStar() != nil }

// bareName is the name in a reference to a column that has no qualifier.
func bareName(node *pg.Node) string {
	if fields := node.GetColumnRef().GetFields(); len(fields) == 1 {
		return fields[0].GetString_().GetSval()
	}
	return ""
}

// RelationName is the parts of a relation's name.
func RelationName(name *pg.RangeVar) []string {
	return slices.DeleteFunc([]string{name.Catalogname, name.Schemaname, name.Relname}, func(part string) bool {
		return part == ""
	})
}

func last[T any](items []T) T { return items[len(items)-1] }

func mapped[A, B any](items []A, f func(A) B) []B {
	results := make([]B, len(items))
	for i, item := range items {
		results[i] = f(item)
	}
	return results
}

func exprsOf(columns []*plan.Column) []plan.Expr {
	return mapped(columns, func(column *plan.Column) plan.Expr { return column })
}

func typesOf(exprs []plan.Expr) []*types.Type { return mapped(exprs, plan.Expr.Type) }
