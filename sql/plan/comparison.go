package plan

import (
	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/types"
)

// Comparison is a condition read as `Subject Op Value`, where both sides share a key encoding.
type Comparison struct {
	Subject, Value Expr
	Op             builtin.Comparison
	// List makes Value an array, of which the subject must equal some element.
	List bool
}

var mirrored = map[builtin.Comparison]builtin.Comparison{
	builtin.Equal: builtin.Equal, builtin.Less: builtin.Greater, builtin.LessOrEqual: builtin.GreaterOrEqual,
	builtin.NotEqual: builtin.NotEqual, builtin.Greater: builtin.Less, builtin.GreaterOrEqual: builtin.LessOrEqual,
}

// Comparisons gives each way in which a condition is a comparison.
func Comparisons(condition Expr) []Comparison {
	switch e := condition.(type) {
	case *Call:
		if op := e.Func.Comparison; op != 0 && SameKeys(e.Args[0].Type(), e.Args[1].Type()) {
			left, right := Unwrap(e.Args[0]), Unwrap(e.Args[1])
			return []Comparison{{Subject: left, Value: right, Op: op}, {Subject: right, Value: left, Op: mirrored[op]}}
		}
	case *Quantified:
		if !e.All && e.Op.Comparison == builtin.Equal && SameKeys(e.Left.Type(), e.Array.Type().Elem) {
			return []Comparison{{Subject: Unwrap(e.Left), Value: e.Array, Op: builtin.Equal, List: true}}
		}
	}
	return nil
}

// Expr undoes [Comparisons].
func (c Comparison) Expr() Expr {
	op := builtin.Comparer(c.Op, c.Subject.Type())
	if c.List {
		return &Quantified{Op: op, Left: c.Subject, Array: c.Value}
	}
	return &Call{Func: op, Args: []Expr{c.Subject, c.Value}, T: types.Bool}
}

// SameKeys leaves out row values, whose fields' types are not known until they are compared.
func SameKeys(a, b *types.Type) bool { return a != types.Row && types.SameKeys(a, b) }

// HasSubquery reports whether an expression, which may be nil, has one.
func HasSubquery(e Expr) bool {
	return Contains(e, func(e Expr) bool {
		_, is := e.(*Subquery)
		return is
	})
}
