package textsearch

import (
	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/types"
)

var queryFunctions = []builtin.Function{
	joining("&&", and), joining("tsquery_and", and), joining("||", or), joining("tsquery_or", or),
	joining("<->", followedBy), joining("tsquery_phrase", followedBy),
	builtin.Fn("tsquery_phrase", Query, builtin.Ternary(func(a, b string, distance int64) (string, error) {
		if distance < 0 || distance > maxDistance {
			return "", errDistance()
		}
		return join(followedBy, int(distance), unpack(a), unpack(b)).pack()
	}), Query, Query, types.Int4),
	builtin.Fn("!!", Query, builtin.Unary(negate), Query),
	builtin.Fn("tsquery_not", Query, builtin.Unary(negate), Query),
	builtin.Fn("@>", types.Bool, builtin.Pure2(hasLexemesOf), Query, Query),
	builtin.Fn("<@", types.Bool, builtin.Pure2(func(a, b string) bool { return hasLexemesOf(b, a) }), Query, Query),
	builtin.Fn("numnode", types.Int4, builtin.Pure(func(packed string) int64 {
		return int64((&binaryReader{rest: packed}).number(4))
	}), Query),
	builtin.Fn("querytree", types.Text, builtin.Pure(indexablePart), Query),
	builtin.Fn("ts_rewrite", Query, builtin.Ternary(Rewrite), Query, Query, Query),
}

func joining(name string, op operator) builtin.Function {
	return builtin.Fn(name, Query, builtin.Binary(func(a, b string) (string, error) {
		return join(op, 1, unpack(a), unpack(b)).pack()
	}), Query, Query)
}

func negate(packed string) (string, error) {
	if n := unpack(packed); n != nil {
		return (&node{op: not, right: n}).pack()
	}
	return packed, nil
}

func hasLexemesOf(a, b string) bool {
	has := map[string]bool{}
	for _, operand := range unpack(a).operands() {
		has[operand.lexeme] = true
	}
	for _, operand := range unpack(b).operands() {
		if !has[operand.lexeme] {
			return false
		}
	}
	return true
}

// indexablePart is T for a query of which an index can use nothing.
func indexablePart(packed string) string {
	n := unpack(packed)
	if n == nil {
		return ""
	}
	if n = n.withoutNegations(); n == nil {
		return "T"
	}
	return string(n.appendText(nil, 0))
}

func (n *node) withoutNegations() *node {
	switch n.op {
	case operand:
		return n
	case not:
		return nil
	}
	left, right := n.left.withoutNegations(), n.right.withoutNegations()
	if n.op == or && (left == nil || right == nil) {
		return nil
	}
	return join(n.op, n.distance, left, right)
}
