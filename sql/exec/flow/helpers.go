package flow

import (
	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// TypesOf lists the types of some expressions.
func TypesOf[E plan.Expr](exprs []E) []*types.Type {
	list := make([]*types.Type, len(exprs))
	for i, e := range exprs {
		list[i] = e.Type()
	}
	return list
}

// ExprsOf lists the expressions of some items.
func ExprsOf(items []plan.Item) []plan.Expr {
	exprs := make([]plan.Expr, len(items))
	for i, item := range items {
		exprs[i] = item.Expr
	}
	return exprs
}

// Pick fills chosen with the items at some positions.
func Pick[T any](chosen, items []T, positions []int) []T {
	chosen = chosen[:0]
	for _, position := range positions {
		chosen = append(chosen, items[position])
	}
	return chosen
}

// CountOr computes an optional int8.
func CountOr(e *eval.Expr, otherwise int64) (int64, error) {
	if e == nil {
		return otherwise, nil
	}
	value, err := e.Value()
	if value.IsNull() {
		return otherwise, err
	}
	return value.Int(), err
}

// Zeroed makes a slice n long and all zero, reusing its memory.
func Zeroed[T any](items []T, n int) []T {
	items = types.Resized(items, n)
	clear(items)
	return items
}

// Sequence makes positions count from zero to n-1, reusing its memory.
func Sequence(positions []int32, n int) []int32 {
	positions = Zeroed(positions, n)
	for i := range positions {
		positions[i] = int32(i)
	}
	return positions
}

// IsVolatile reports whether an expression may differ, or have an effect, each time that it is computed.
func IsVolatile(e plan.Expr) bool { return plan.VolatilityOf(e) == builtin.Volatile }

// Repeatable reports whether computing an expression once more is cheap, and changes nothing.
func Repeatable(e plan.Expr) bool { return !IsVolatile(e) && !plan.HasSubquery(e) }

// SplitPairs lists the two sides of some equalities.
func SplitPairs(pairs []plan.KeyPair) (left, right []plan.Expr) {
	for _, pair := range pairs {
		left, right = append(left, pair.Left), append(right, pair.Right)
	}
	return left, right
}

// KeepsRight reports whether a join yields the right rows that match nothing.
func KeepsRight(kind plan.JoinKind) bool { return kind == plan.RightOuter || kind == plan.FullOuter }

// NoRow is the position of the missing side of an outer join's row.
const NoRow = -1
