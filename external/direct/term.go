package direct

import (
	"slices"

	"github.com/freshetdb/freshet/external/filter"
	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// Term is an expression that a server may be asked to compute. Its functions are immutable, so that no time zone is
// involved. Text is only ever a column, the least or greatest of one, or a function's constant argument.
type Term struct {
	Kind TermKind
	Type *types.Type
	// Column is that of a ColumnTerm: see [Query.Source]. Arg is that of a ConstantTerm: see [Query.Args].
	Column *plan.Column
	Arg    int
	// Name is that of a function, an operator or an aggregate.
	Name     string
	Args     []Term
	Distinct bool
}

// TermKind says which of a term's fields count.
type TermKind uint8

// The kinds. A cast stays within a category of types.
const (
	ColumnTerm TermKind = iota
	ConstantTerm
	CastTerm
	CallTerm
	AggregateTerm
)

// SortKey is a term of an ORDER BY.
type SortKey struct {
	Term
	Descending, NullsFirst bool
}

// translator makes terms of the keys and aggregates above a scan. Its copy of the scan gains the constants that it
// meets.
type translator struct {
	computed map[*plan.Column]Term
	scan     plan.Foreign
	failed   bool
}

func (s Select) newTranslator(scan *plan.Foreign) *translator {
	t := &translator{computed: s.computed, scan: *scan}
	t.scan.Args = slices.Clip(scan.Args)
	return t
}

// result is the changed scan, or nil if something has no term.
func (t *translator) result() *plan.Foreign {
	if t.failed {
		return nil
	}
	return &t.scan
}

func (t *translator) require(condition bool) { t.failed = t.failed || !condition }

// isBuiltIn keeps a user's function from being taken for the server's of the same name.
func isBuiltIn(function *builtin.Function) bool { return function.Schema == "" && function.ID == 0 }

func (t *translator) aggregate(call plan.FuncCall) Term {
	t.require(call.Filter == nil && len(call.Order) == 0 && isBuiltIn(call.Func))
	term := Term{Kind: AggregateTerm, Type: call.Column.T, Name: call.Func.Name, Distinct: call.Distinct}
	for _, arg := range call.Args {
		term.Args = append(term.Args, t.term(arg))
	}
	return term
}

// groupKey also takes an enum, whose labels are equal when its values are, though not in the same order.
func (t *translator) groupKey(e plan.Expr) Term {
	if column, ok := e.(*plan.Column); ok && column.T.Category == types.CategoryEnum && !filter.IsConstant(&t.scan, e) {
		return t.column(column)
	}
	return t.term(e)
}

func (t *translator) term(e plan.Expr) Term {
	t.require(filter.Comparable(e.Type()))
	if filter.IsConstant(&t.scan, e) {
		t.require(!filter.IsText(e.Type()))
		return t.constant(e)
	}
	switch e := e.(type) {
	case *plan.Column:
		return t.column(e)
	case *plan.Cast:
		return t.cast(e)
	case *plan.Call:
		return t.call(e)
	}
	t.failed = true
	return Term{}
}

func (t *translator) constant(e plan.Expr) Term {
	t.scan.Args = append(t.scan.Args, e)
	return Term{Kind: ConstantTerm, Type: e.Type(), Arg: len(t.scan.Args) - 1}
}

func (t *translator) column(e *plan.Column) Term {
	if t.computed != nil {
		return t.computed[e]
	}
	return Term{Kind: ColumnTerm, Type: e.T, Column: e}
}

func (t *translator) cast(e *plan.Cast) Term {
	arg := t.term(e.Arg)
	if filter.IsText(e.T) && plan.Unwrap(e) != plan.Expr(e) {
		return arg
	}
	t.require(e.Fit == nil && !filter.IsText(e.T) && e.T.Category == e.Arg.Type().Category)
	t.require(e.Convert == nil || e.Convert.Volatility == builtin.Immutable)
	return Term{Kind: CastTerm, Type: e.T, Args: []Term{arg}}
}

func (t *translator) call(e *plan.Call) Term {
	t.require(e.Func.Volatility == builtin.Immutable && !filter.IsText(e.T) && isBuiltIn(e.Func))
	term := Term{Kind: CallTerm, Type: e.T, Name: e.Func.Name}
	for _, arg := range e.Args {
		if filter.IsText(arg.Type()) {
			// It names a unit of time.
			t.require(filter.IsConstant(&t.scan, arg))
			term.Args = append(term.Args, t.constant(arg))
		} else {
			term.Args = append(term.Args, t.term(arg))
		}
	}
	return term
}
