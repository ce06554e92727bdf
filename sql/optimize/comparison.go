package optimize

import (
	"strings"
	"unicode"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// keyPair reads a condition as an equality between the two sides of a join.
func keyPair(condition plan.Expr, left, right plan.ColumnSet) (plan.KeyPair, bool) {
	same, nullsMatch := condition.(*plan.Same)
	if nullsMatch {
		condition = &plan.Call{Func: same.Equal, Args: []plan.Expr{same.Left, same.Right}, T: types.Bool}
	}
	for _, c := range plan.Comparisons(condition) {
		if c.Op == builtin.Equal && !c.List && within(c.Subject, left, right) && within(c.Value, right, left) &&
			!isVolatile(condition) {
			return plan.KeyPair{Left: c.Subject, Right: c.Value, NullsMatch: nullsMatch}, true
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
func prefixRange(condition plan.Expr) []plan.Comparison {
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
	bound := func(op builtin.Comparison, text string) plan.Comparison {
		return plan.Comparison{
			Subject: plan.Unwrap(call.Args[0]), Value: &plan.Const{Value: types.Of(text), T: types.Text}, Op: op,
		}
	}
	bounds := []plan.Comparison{bound(builtin.GreaterOrEqual, prefix)}
	if end := len(prefix) - 1; prefix[end] < unicode.MaxASCII {
		bounds = append(bounds, bound(builtin.Less, prefix[:end]+string(prefix[end]+1)))
	}
	return bounds
}
