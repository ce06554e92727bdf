package plan

import (
	"reflect"
	"slices"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/collation"
)

// Null is NULL of a type.
func Null(t *types.Type) *Const { return &Const{T: t} }

// Bool is TRUE or FALSE.
func Bool(value bool) *Const { return &Const{types.Of(value), types.Bool} }

// Conjuncts splits a condition, which may be nil, at its ANDs.
func Conjuncts(condition Expr) []Expr {
	if condition == nil {
		return nil
	}
	and, ok := condition.(*Logic)
	if !ok || and.Or {
		return []Expr{condition}
	}
	var conjuncts []Expr
	for _, arg := range and.Args {
		conjuncts = append(conjuncts, Conjuncts(arg)...)
	}
	return conjuncts
}

// And joins conditions, less any that are nil. With none it is nil.
func And(conditions ...Expr) Expr {
	var conjuncts []Expr
	for _, condition := range conditions {
		conjuncts = append(conjuncts, Conjuncts(condition)...)
	}
	switch len(conjuncts) {
	case 0:
		return nil
	case 1:
		return conjuncts[0]
	}
	return &Logic{Args: conjuncts}
}

// Unwrap looks through casts that leave the value and its key encoding as they are.
func Unwrap(e Expr) Expr {
	for {
		cast, ok := e.(*Cast)
		if !ok || cast.Fit != nil || !keepsKey(cast) {
			return e
		}
		e = cast.Arg
	}
}

// keepsKey holds for a relabelling, and for widening an integer or a float.
func keepsKey(cast *Cast) bool {
	from := cast.Arg.Type()
	return types.SameKeys(from, cast.T) &&
		(cast.Convert == nil || from.Category == types.CategoryNumeric && from.Size < cast.T.Size)
}

// ModOf is the type modifier that an expression's values are known to fit.
func ModOf(e Expr) types.Mod {
	switch e := e.(type) {
	case *Column:
		return e.Mod
	case *Cast:
		return e.Mod
	case *Call:
		if e.Func.Syntax != nil {
			return e.Func.Syntax.Mod
		}
	case *Let:
		return ModOf(e.Body)
	case *Subscript:
		return ModOf(e.Array)
	case *Field:
		if row := e.Arg.Type(); e.Index < len(row.Attributes) {
			return row.FieldMod(e.Index)
		}
	case *Coalesce:
		return CommonMod(e.Args)
	case *Case:
		results := []Expr{e.Else}
		for _, when := range e.Whens {
			results = append(results, when.Then)
		}
		return CommonMod(results)
	case *Subquery:
		if e.Kind == OneValue {
			return e.Plan.Output()[0].Mod
		}
	}
	return types.NoMod
}

// CommonMod is the modifier that all the expressions share, if they do.
func CommonMod(exprs []Expr) types.Mod {
	mod := ModOf(exprs[0])
	if slices.ContainsFunc(exprs[1:], func(e Expr) bool { return ModOf(e) != mod }) {
		return types.NoMod
	}
	return mod
}

// VolatilityOf is that of the least predictable part of e. Reading a subquery is at best stable.
func VolatilityOf(e Expr) (volatility builtin.Volatility) {
	Visit(e, func(e Expr) bool {
		if function := functionOf(e); function != nil {
			volatility = max(volatility, function.Volatility)
		}
		if cast, ok := e.(*Cast); ok && cast.Fit != nil {
			volatility = max(volatility, cast.Fit.Volatility)
		}
		if subquery, ok := e.(*Subquery); ok {
			volatility = max(volatility, builtin.Stable, TreeVolatility(subquery.Plan))
		}
		return true
	})
	return volatility
}

// TreeVolatility is that of the least predictable function in a tree. Writing is volatile.
func TreeVolatility(n Node) (volatility builtin.Volatility) {
	switch n := n.(type) {
	case *Insert, *Modify, *LockRows:
		return builtin.Volatile
	case *Expand:
		for _, call := range n.Calls {
			volatility = max(volatility, call.Func.Volatility)
		}
	}
	MapNode(n, func(input Node) Node {
		volatility = max(volatility, TreeVolatility(input))
		return input
	}, func(e Expr) Expr {
		volatility = max(volatility, VolatilityOf(e))
		return e
	})
	return volatility
}

func functionOf(e Expr) *builtin.Function {
	switch e := e.(type) {
	case *Call:
		return e.Func
	case *Cast:
		return e.Convert
	case *Same:
		return e.Equal
	case *Quantified:
		return e.Op
	}
	return nil
}

// Equal reports whether two expressions are written alike. Equal subqueries share their plan.
func Equal(a, b Expr) bool {
	if a == b {
		return true
	}
	if x, y := keyedValue(a), keyedValue(b); x != nil && y != nil {
		return types.SameKeys(a.Type(), b.Type()) && Equal(x, y)
	}
	if a == nil || b == nil || reflect.TypeOf(a) != reflect.TypeOf(b) || a.Type().OID != b.Type().OID ||
		!collation.Alike(a.Type().Order, b.Type().Order) {
		return false
	}
	if let, ok := a.(*Let); ok {
		other := b.(*Let)
		return Equal(let.Value, other.Value) &&
			Equal(let.Body, Substitute(other.Body, map[*Column]Expr{other.Column: let.Column}))
	}
	return sameOperation(a, b) && slices.EqualFunc(Operands(a), Operands(b), Equal)
}

// sameOperation compares two expressions of one Go type and one SQL type, operands aside.
func sameOperation(a, b Expr) bool {
	switch a := a.(type) {
	case *Column:
		return false
	case *Subquery:
		return a.Kind == b.(*Subquery).Kind && a.Plan == b.(*Subquery).Plan
	case *Const:
		return sameConstant(a, b.(*Const))
	case *Param:
		return a.Index == b.(*Param).Index
	case *Cast:
		return a.Mod == b.(*Cast).Mod && a.Collate.OID() == b.(*Cast).Collate.OID()
	case *Logic:
		return a.Or == b.(*Logic).Or
	case *Test:
		return a.Is == b.(*Test).Is && a.Negated == b.(*Test).Negated
	case *Quantified:
		return a.All == b.(*Quantified).All && a.Op.IsNamedLike(b.(*Quantified).Op)
	case *Call:
		f, g := a.Func, b.(*Call).Func
		return f.IsNamedLike(g) && (f.Syntax == nil || g.Syntax == nil || *f.Syntax == *g.Syntax)
	case *Field:
		return a.Index == b.(*Field).Index
	case *Subscript:
		open := func(x, y Expr) bool { return (x == nil) == (y == nil) }
		return slices.EqualFunc(a.Lower, b.(*Subscript).Lower, open) &&
			slices.EqualFunc(a.Upper, b.(*Subscript).Upper, open)
	}
	return true
}

func sameConstant(a, b *Const) bool {
	if a.Value == b.Value {
		return true
	}
	if a.Value.IsNull() || b.Value.IsNull() || a.T.Rep < types.RepDecimal {
		return false
	}
	return string(a.T.AppendText(types.UTC, nil, a.Value)) == string(b.T.AppendText(types.UTC, nil, b.Value))
}

// Operands lists an expression's direct operands.
func Operands(e Expr) (operands []Expr) {
	MapOperands(e, func(operand Expr) Expr {
		operands = append(operands, operand)
		return operand
	})
	return operands
}
