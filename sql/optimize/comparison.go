package optimize

import (
	"strings"
	"unicode"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// comparison is a condition read as `subject op value`, where both sides share a key encoding.
type comparison struct {
	subject, value plan.Expr
	op             builtin.Comparison
	// list makes value an array, of which the subject must equal some element.
	list bool
}

var mirrored = map[builtin.Comparison]builtin.Comparison{
	builtin.Equal: builtin.Equal, builtin.Less: builtin.Greater, builtin.LessOrEqual: builtin.GreaterOrEqual,
	builtin.NotEqual: builtin.NotEqual, builtin.Greater: builtin.Less, builtin.GreaterOrEqual: builtin.LessOrEqual,
}

// comparisons gives each way in which a condition is a comparison.
func comparisons(condition plan.Expr) []comparison {
	switch e := condition.(type) {
	case *plan.Call:
		if op := e.Func.Comparison; op != 0 && sameKeys(e.Args[0].Type(), e.Args[1].Type()) {
			left, right := plan.Unwrap(e.Args[0]), plan.Unwrap(e.Args[1])
			return []comparison{{subject: left, value: right, op: op}, {subject: right, value: left, op: mirrored[op]}}
		}
	case *plan.Quantified:
		if !e.All && e.Op.Comparison == builtin.Equal && sameKeys(e.Left.Type(), e.Array.Type().Elem) {
			return []comparison{{subject: plan.Unwrap(e.Left), value: e.Array, op: builtin.Equal, list: true}}
		}
	}
	return nil
}

// sameKeys leaves out row values, whose fields' types are not known until they are compared.
func sameKeys(a, b *types.Type) bool { return a != types.Row && types.SameKeys(a, b) }

// keyPair reads a condition as an equality between the two sides of a join.
func keyPair(condition plan.Expr, left, right plan.ColumnSet) (plan.KeyPair, bool) {
	same, nullsMatch := condition.(*plan.Same)
	if nullsMatch {
		condition = &plan.Call{Func: same.Equal, Args: []plan.Expr{same.Left, same.Right}, T: types.Bool}
	}
	for _, c := range comparisons(condition) {
		if c.op == builtin.Equal && !c.list && within(c.subject, left, right) && within(c.value, right, left) && !isVolatile(condition) {
			return plan.KeyPair{Left: c.subject, Right: c.value, NullsMatch: nullsMatch}, true
		}
	}
	return plan.KeyPair{}, false
}

// spatialKey reads a condition as a test of a point of the left side against a shape of the right.
func spatialKey(condition plan.Expr, left, right plan.ColumnSet) *plan.SpatialKey {
	call, ok := condition.(*plan.Call)
	if !ok || call.Func.Spatial == nil || isVolatile(call) {
		return nil
	}
	at := call.Func.Spatial
	key := &plan.SpatialKey{X: call.Args[at.X], Y: call.Args[at.Y], Shape: call.Args[at.Shape]}
	if plan.Uses(key.X, key.Y).Meets(right) || !within(key.Shape, right, left) {
		return nil
	}
	return key
}

// within reports whether an expression uses one side of a join and not the other.
func within(e plan.Expr, side, other plan.ColumnSet) bool {
	uses := plan.Uses(e)
	return uses.Meets(side) && !uses.Meets(other)
}

// prefixRange gives the bounds that a LIKE with a constant start implies.
func prefixRange(condition plan.Expr) []comparison {
	call, ok := condition.(*plan.Call)
	if !ok || call.Func.Name != "~~" || !types.SameKeys(call.Args[0].Type(), types.Text) {
		return nil
	}
	pattern, ok := call.Args[1].(*plan.Const)
	if !ok {
		return nil
	}
	prefix := pattern.Value.Text()
	if end := strings.IndexAny(prefix, `%_\`); end >= 0 {
		prefix = prefix[:end]
	}
	if prefix == "" {
		return nil
	}
	bound := func(op builtin.Comparison, text string) comparison {
		return comparison{subject: plan.Unwrap(call.Args[0]), value: &plan.Const{Value: types.Of(text), T: types.Text}, op: op}
	}
	bounds := []comparison{bound(builtin.GreaterOrEqual, prefix)}
	if end := len(prefix) - 1; prefix[end] < unicode.MaxASCII {
		bounds = append(bounds, bound(builtin.Less, prefix[:end]+string(prefix[end]+1)))
	}
	return bounds
}
