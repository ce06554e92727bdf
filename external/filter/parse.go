package filter

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"
	"github.com/pingcap/tidb/pkg/parser/mysql"
	"github.com/pingcap/tidb/pkg/parser/opcode"
	driver "github.com/pingcap/tidb/pkg/parser/test_driver"

	"github.com/freshetdb/freshet/internal/mysqltext"
	"github.com/freshetdb/freshet/sql/types"
)

const (
	// MaxTextBytes bounds a filter's text.
	MaxTextBytes = 1 << 20
	maxDepth     = 2000
)

var binaryOperators = map[opcode.Op]Operator{
	opcode.EQ: "=", opcode.NE: "<>", opcode.LT: "<", opcode.LE: "<=", opcode.GT: ">", opcode.GE: ">=",
	opcode.LogicAnd: And, opcode.LogicOr: Or,
}

// Parse reads a filter's MySQL text, and refuses anything but the pushable forms. An empty filter
// gives nil.
func Parse(text string) (Expr, error) {
	if strings.TrimSpace(text) == "" {
		return nil, nil
	}
	if len(text) > MaxTextBytes {
		return nil, fmt.Errorf("invalid filter: longer than %d bytes", MaxTextBytes)
	}
	node, err := mysqltext.ParseCondition(text)
	if err != nil {
		return nil, fmt.Errorf("invalid filter: %w", err)
	}
	var reader treeReader
	if expr := reader.read(node); reader.err == nil {
		return expr, nil
	}
	return nil, fmt.Errorf("invalid filter: %w", reader.err)
}

// treeReader converts TiDB's tree. After an error its results mean nothing.
type treeReader struct {
	depth int
	err   error
}

var errNotPushable = errors.New(
	"only comparisons, AND, OR, NOT, IN, BETWEEN, IS NULL and LIKE over columns and constants are allowed")

func (r *treeReader) read(node ast.ExprNode) Expr {
	defer func() { r.depth-- }()
	r.depth++
	if r.depth > maxDepth {
		r.err = fmt.Errorf("nested more than %d levels deep", maxDepth)
	}
	if r.err != nil {
		return nil
	}
	expr := r.convert(node)
	if expr == nil && r.err == nil {
		r.err = errNotPushable
	}
	return expr
}

func (r *treeReader) convert(node ast.ExprNode) Expr {
	switch node := withoutParentheses(node).(type) {
	case *ast.ColumnNameExpr:
		if node.Name.Table.O == "" {
			return Column{Name: node.Name.Name.O}
		}
	case *driver.ValueExpr:
		return literal(node, "")
	case *ast.UnaryOperationExpr:
		if node.Op == opcode.Not || node.Op == opcode.Not2 {
			return r.apply(Not, node.V)
		} else if value, ok := node.V.(*driver.ValueExpr); ok && node.Op == opcode.Minus {
			return literal(value, "-")
		}
	case *ast.BinaryOperationExpr:
		if op := binaryOperators[node.Op]; op != "" {
			return r.apply(op, operands(node)...)
		}
	case *ast.IsNullExpr:
		if node.Not {
			return r.apply(IsNotNull, node.Expr)
		}
		return r.apply(IsNull, node.Expr)
	case *ast.BetweenExpr:
		return negatedIf(node.Not, r.apply(Between, node.Expr, node.Left, node.Right))
	case *ast.PatternInExpr:
		if node.Sel == nil {
			return negatedIf(node.Not, r.apply(In, append([]ast.ExprNode{node.Expr}, node.List...)...))
		}
	case *ast.PatternLikeOrIlikeExpr:
		if node.IsLike && node.Escape == '\\' {
			return negatedIf(node.Not, r.apply(Like, node.Expr, node.Pattern))
		}
	}
	return nil
}

func withoutParentheses(node ast.ExprNode) ast.ExprNode {
	for {
		parentheses, ok := node.(*ast.ParenthesesExpr)
		if !ok {
			return node
		}
		node = parentheses.Expr
	}
}

// operands flattens a chain of ANDs or of ORs, whose length is not nesting.
func operands(node *ast.BinaryOperationExpr) []ast.ExprNode {
	var reversed []ast.ExprNode
	for {
		reversed = append(reversed, node.R)
		left, ok := node.L.(*ast.BinaryOperationExpr)
		if !ok || left.Op != node.Op || node.Op != opcode.LogicAnd && node.Op != opcode.LogicOr {
			reversed = append(reversed, node.L)
			slices.Reverse(reversed)
			return reversed
		}
		node = left
	}
}

func (r *treeReader) apply(op Operator, nodes ...ast.ExprNode) Expr {
	operation := Apply(op)
	for _, node := range nodes {
		operation.Args = append(operation.Args, r.read(node))
	}
	return operation
}

// literal converts a constant that follows a sign, which may be empty.
func literal(node *driver.ValueExpr, sign string) Expr {
	switch kind := node.Kind(); {
	case kind == driver.KindInt64 && mysql.HasIsBooleanFlag(node.Type.GetFlag()) && sign == "":
		return Literal{types.Of(node.GetInt64() != 0), types.Bool}
	case kind == driver.KindInt64:
		return number(types.Int8, sign+strconv.FormatInt(node.GetInt64(), 10))
	case kind == driver.KindUint64:
		return number(types.Numeric, sign+strconv.FormatUint(node.GetUint64(), 10))
	case kind == driver.KindMysqlDecimal:
		return number(types.Numeric, sign+node.GetMysqlDecimal().String())
	case kind == driver.KindFloat64:
		return number(types.Float8, sign+strconv.FormatFloat(node.GetFloat64(), 'g', -1, 64))
	case kind == driver.KindNull:
		return Literal{Type: types.Unknown}
	case kind == driver.KindString && sign == "" && types.CheckText(node.GetString()) == nil:
		return Literal{types.Of(node.GetString()), types.Unknown}
	}
	return nil
}

func number(t *types.Type, text string) Expr {
	value, err := t.Parse(types.UTC, text)
	if err != nil {
		return nil
	}
	return Literal{value, t}
}
