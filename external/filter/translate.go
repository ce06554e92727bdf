package filter

import (
	"slices"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// translator turns one conjunct of a plan into an Expr. Its methods give nil for what cannot be pushed.
type translator struct {
	scan *plan.Foreign
	// args are the scan's Args, and then the constant parts of the conjunct.
	args []plan.Expr
	// enums allows tests of an enum for equality.
	enums bool
}

var comparisons = map[Operator]builtin.Comparison{
	"=": builtin.Equal, "<>": builtin.NotEqual, "<": builtin.Less,
	"<=": builtin.LessOrEqual, ">": builtin.Greater, ">=": builtin.GreaterOrEqual,
}

// condition translates a boolean.
func (t *translator) condition(e plan.Expr) Expr {
	if t.isConstant(e) {
		return t.operand(e)
	}
	switch e := e.(type) {
	case *plan.Column:
		return t.operation(Equal, e, plan.Bool(true))
	case *plan.Not:
		return negation(t.condition(e.Arg))
	case *plan.Logic:
		return t.logic(e)
	case *plan.Test:
		return t.nullTest(e)
	case *plan.Call:
		return t.call(e)
	case *plan.Quantified:
		return t.quantified(e)
	case *plan.Let:
		if _, plain := t.column(e.Value); plain || t.isConstant(e.Value) {
			return t.condition(plan.Substitute(e.Body, map[*plan.Column]plan.Expr{e.Column: e.Value}))
		}
	}
	return nil
}

func negation(inner Expr) Expr {
	if inner == nil {
		return nil
	}
	return Apply(Not, inner)
}

func (t *translator) logic(e *plan.Logic) Expr {
	logic := Apply(And)
	if e.Or {
		logic.Op = Or
	}
	for _, arg := range e.Args {
		condition := t.condition(arg)
		if condition == nil {
			return nil
		}
		logic.Args = append(logic.Args, condition)
	}
	if !e.Or && len(logic.Args) == 2 {
		if between := asRange(logic.Args[0], logic.Args[1]); between != nil {
			return between
		}
	}
	return logic
}

func (t *translator) nullTest(e *plan.Test) Expr {
	column, ok := t.column(e.Arg)
	switch {
	case !ok || e.Is != plan.IsNull:
		return nil
	case e.Negated:
		return Apply(IsNotNull, column)
	}
	return Apply(IsNull, column)
}

func (t *translator) call(e *plan.Call) Expr {
	switch op := Operator(e.Func.Name); {
	case len(e.Args) != 2:
		return nil
	case comparisons[op] != 0:
		left, right := t.widened(e.Args[0], e.Args[1].Type()), t.widened(e.Args[1], e.Args[0].Type())
		return t.operation(op, left, right)
	case !t.isConstant(e.Args[1]) || !types.SameKeys(e.Args[0].Type(), types.Text):
		return nil
	case op == "~~":
		return t.operation(Like, e.Args...)
	case op == "!~~":
		return negation(t.operation(Like, e.Args...))
	}
	return nil
}

// widened casts a constant date or timestamp to the wider type that it is compared with.
func (t *translator) widened(e plan.Expr, to *types.Type) plan.Expr {
	cast, found := builtin.FindCast(e.Type(), to)
	if !found || cast.Context != builtin.Implicit || cast.Function == nil || to.Category != types.CategoryDateTime ||
		!t.isConstant(e) {
		return e
	}
	return &plan.Cast{Arg: e, T: to, Mod: types.NoMod, Convert: cast.Function}
}

func (t *translator) quantified(e *plan.Quantified) Expr {
	switch {
	case !t.isConstant(e.Array) || e.Array.Type().Elem == nil:
		return nil
	case e.Op.Comparison == builtin.Equal && !e.All:
		return t.operation(In, e.Left, e.Array)
	case e.Op.Comparison == builtin.NotEqual && e.All:
		return negation(t.operation(In, e.Left, e.Array))
	}
	return nil
}

// operation translates an operator over two operands of one kind.
func (t *translator) operation(op Operator, args ...plan.Expr) Expr {
	subject, other := args[0].Type(), args[1].Type()
	if op == In {
		other = other.Elem
	}
	isLabelTest := t.enums && subject.Category == types.CategoryEnum && (op == Equal || op == "<>" || op == In)
	if !types.SameKeys(subject, other) || !Comparable(subject) && !isLabelTest {
		return nil
	}
	left, right := t.operand(args[0]), t.operand(args[1])
	if left == nil || right == nil {
		return nil
	}
	return Apply(op, left, right)
}

// Comparable reports whether values of a type can be written as plain literals that sources order
// as Freshet does, collations and time zones aside.
func Comparable(t *types.Type) bool {
	return isNumber(t) || isMoment(t) || IsText(t) || t == types.Bool || t == types.Time || t == types.UUID
}

// IsText reports whether a collation bears on a type.
func IsText(t *types.Type) bool { return t == types.Text || t == types.Varchar || t == types.Bpchar }

func (t *translator) operand(e plan.Expr) Expr {
	if t.isConstant(e) {
		t.args = append(t.args, e)
		return parameter{len(t.args) - 1, e.Type()}
	}
	// An integer keeps its value as a numeric, and all but a bigint do as a float.
	if cast, ok := e.(*plan.Cast); ok && cast.Fit == nil && cast.Arg.Type().IsInteger() {
		if cast.T == types.Numeric || cast.T == types.Float8 && cast.Arg.Type() != types.Int8 {
			e = cast.Arg
		}
	}
	if column, ok := t.column(e); ok {
		return column
	}
	return nil
}

// column recognises a column of one of the scan's tables, perhaps under a cast that changes nothing.
func (t *translator) column(e plan.Expr) (Column, bool) {
	column, ok := plan.Unwrap(e).(*plan.Column)
	if !ok || !slices.Contains(t.scan.Columns, column) || column.ID <= 0 {
		return Column{}, false
	}
	return Column{column.Name, column.T, column}, true
}

func (t *translator) isConstant(e plan.Expr) bool { return IsConstant(t.scan, e) }

// IsConstant holds for what keeps one value throughout a scan, and so can be one of its Args.
func IsConstant(scan *plan.Foreign, e plan.Expr) bool {
	return !plan.Uses(e).Meets(plan.SetOf(scan.Columns...)) && plan.VolatilityOf(e) != builtin.Volatile
}
