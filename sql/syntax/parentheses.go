package syntax

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// forDeparsing copies a tree, and mends it where the library would write text that means something else: it leaves
// out many parentheses, so that (a OR b) IS NULL would come back as a OR b IS NULL, and it does not quote the name of
// a window.
func forDeparsing(node *pg.Node) (*pg.Node, error) {
	node = proto.CloneOf(node)
	return node, protorange.Options{}.Range(node.ProtoReflect(), nil, func(path protopath.Values) error {
		if message, is := path.Index(-1).Value.Interface().(protoreflect.Message); is {
			mend(message.Interface())
		}
		return nil
	})
}

// rank is how tightly an expression holds together, from the loosest.
type rank uint8

const (
	byLogic rank = iota
	byIs
	byComparison
	byLike // and IN and BETWEEN
	byOperator
	bySuffix // COLLATE and AT TIME ZONE
	byItself
)

func operatorRank(name []*pg.Node) rank {
	if len(name) == 0 || len(name) == 1 &&
		slices.Contains([]string{"=", "<>", "<", "<=", ">", ">="}, name[0].GetString_().GetSval()) {
		return byComparison
	}
	return byOperator
}

// keywordCall names the function behind an operator that is written in words, such as AT TIME ZONE.
func keywordCall(call *pg.FuncCall) string {
	if call.GetFuncformat() != pg.CoercionForm_COERCE_SQL_SYNTAX {
		return ""
	}
	return call.Funcname[len(call.Funcname)-1].GetString_().GetSval()
}

func rankOf(node *pg.Node) rank {
	switch n := node.GetNode().(type) {
	case *pg.Node_BoolExpr:
		return byLogic
	case *pg.Node_NullTest, *pg.Node_BooleanTest, *pg.Node_JsonIsPredicate:
		return byIs
	case *pg.Node_CollateClause:
		return bySuffix
	case *pg.Node_AExpr:
		return operationRank(n.AExpr)
	case *pg.Node_SubLink:
		if n.SubLink.Testexpr != nil {
			return byComparison
		}
	case *pg.Node_FuncCall:
		switch keywordCall(n.FuncCall) {
		case "timezone":
			return bySuffix
		case "is_normalized", "overlaps":
			return byIs
		}
	}
	return byItself
}

func operationRank(e *pg.A_Expr) rank {
	switch e.Kind {
	case pg.A_Expr_Kind_AEXPR_OP:
		return operatorRank(e.Name)
	case pg.A_Expr_Kind_AEXPR_OP_ANY, pg.A_Expr_Kind_AEXPR_OP_ALL:
		return byComparison
	case pg.A_Expr_Kind_AEXPR_DISTINCT, pg.A_Expr_Kind_AEXPR_NOT_DISTINCT:
		return byIs
	case pg.A_Expr_Kind_AEXPR_NULLIF:
		return byItself
	}
	return byLike
}

// enclose has an expression written in parentheses, which the library puts round the subject of a subscript if
// that is an operation or has subscripts itself.
func enclose(node *pg.Node) {
	withNoSubscripts := func() {
		node.Node = &pg.Node_AIndirection{AIndirection: &pg.A_Indirection{Arg: &pg.Node{Node: node.Node}}}
	}
	if !isEnclosedBeforeSubscript(node) {
		withNoSubscripts()
	}
	withNoSubscripts()
}

func isEnclosedBeforeSubscript(node *pg.Node) bool {
	switch node.Node.(type) {
	case *pg.Node_AIndirection, *pg.Node_FuncCall, *pg.Node_AExpr, *pg.Node_TypeCast, *pg.Node_RowExpr,
		*pg.Node_AArrayExpr, *pg.Node_JsonFuncExpr:
		return true
	}
	return false
}

// encloseUpTo encloses those operands that hold together no more tightly than a rank.
func encloseUpTo(loosest rank, operands ...*pg.Node) {
	for _, operand := range operands {
		if rankOf(operand) <= loosest {
			enclose(operand)
		}
	}
}

// encloseOthers is for the operands of an operator or a cast, where the library encloses the common kinds itself.
func encloseOthers(operands ...*pg.Node) {
	for _, operand := range operands {
		switch operand.GetNode().(type) {
		case *pg.Node_BoolExpr, *pg.Node_NullTest, *pg.Node_BooleanTest, *pg.Node_AExpr:
		default:
			encloseUpTo(byOperator, operand)
		}
	}
}

func mend(message proto.Message) {
	switch n := message.(type) {
	case *pg.NullTest:
		encloseUpTo(byIs, n.Arg)
	case *pg.JsonIsPredicate:
		encloseUpTo(byIs, n.Expr)
	case *pg.BooleanTest:
		if n.Arg.GetBoolExpr() == nil {
			encloseUpTo(byIs, n.Arg)
		}
	case *pg.TypeCast:
		encloseOthers(n.Arg)
	case *pg.CollateClause:
		if n.Arg.GetAExpr() == nil {
			encloseUpTo(bySuffix, n.Arg)
		}
	case *pg.SubLink:
		encloseUpTo(max(byLike, operatorRank(n.OperName)), n.Testexpr)
	case *pg.A_Expr:
		mendOperation(n)
	case *pg.FuncCall:
		mendKeywordCall(n)
	case *pg.A_Indirection:
		isBare := n.Arg.GetColumnRef() != nil || n.Arg.GetParamRef() != nil ||
			n.Arg.GetSubLink().GetSubLinkType() == pg.SubLinkType_EXPR_SUBLINK
		if !isBare && !isEnclosedBeforeSubscript(n.Arg) {
			enclose(n.Arg)
			n.Arg = n.Arg.GetAIndirection().Arg // this subscript brings the parentheses
		}
	case *pg.WindowDef:
		if n.Name != "" {
			n.Name = QuoteName(n.Name)
		}
	}
}

func mendOperation(e *pg.A_Expr) {
	switch e.Kind {
	case pg.A_Expr_Kind_AEXPR_NULLIF:
	case pg.A_Expr_Kind_AEXPR_OP, pg.A_Expr_Kind_AEXPR_DISTINCT:
		encloseOthers(e.Lexpr, e.Rexpr)
		if e.Lexpr == nil && rankOf(e.Rexpr) == bySuffix {
			enclose(e.Rexpr)
		}
	case pg.A_Expr_Kind_AEXPR_NOT_DISTINCT:
		encloseUpTo(byIs, e.Lexpr, e.Rexpr)
	case pg.A_Expr_Kind_AEXPR_OP_ANY, pg.A_Expr_Kind_AEXPR_OP_ALL:
		encloseUpTo(max(byLike, operatorRank(e.Name)), e.Lexpr)
	case pg.A_Expr_Kind_AEXPR_IN:
		encloseUpTo(byLike, e.Lexpr)
	case pg.A_Expr_Kind_AEXPR_LIKE, pg.A_Expr_Kind_AEXPR_ILIKE:
		encloseUpTo(byLike, e.Lexpr, e.Rexpr)
	case pg.A_Expr_Kind_AEXPR_SIMILAR:
		encloseUpTo(byLike, e.Lexpr)
		encloseUpTo(byLike, e.Rexpr.GetFuncCall().GetArgs()...)
	default:
		bounds := e.Rexpr.GetList().Items
		encloseUpTo(byLike, e.Lexpr, bounds[1])
		if hasWords(bounds[0]) {
			enclose(bounds[0])
		}
	}
}

// hasWords reports whether an expression would show an operator made of words, which cannot stand between BETWEEN and
// its AND.
func hasWords(node *pg.Node) bool {
	if e := node.GetAExpr(); e.GetKind() == pg.A_Expr_Kind_AEXPR_OP {
		return rankOf(node) == byComparison || rankOf(e.Lexpr) == bySuffix || rankOf(e.Rexpr) == bySuffix
	}
	if cast := node.GetTypeCast(); cast != nil {
		return cast.Arg.GetAExpr() == nil && hasWords(cast.Arg)
	}
	return rankOf(node) < byItself
}

func mendKeywordCall(call *pg.FuncCall) {
	switch keywordCall(call) {
	case "is_normalized":
		encloseUpTo(byIs, call.Args[0])
	case "timezone":
		last := len(call.Args) - 1
		if encloseUpTo(bySuffix, call.Args[:last]...); call.Args[last].GetAExpr() == nil {
			encloseUpTo(byOperator, call.Args[last])
		}
	}
}
