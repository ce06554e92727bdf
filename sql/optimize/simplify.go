package optimize

import (
	"slices"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// simplify folds constants and tidies logic in every expression.
func (o *optimizer) simplify(root plan.Node) plan.Node {
	return plan.Transform(root, func(n plan.Node) plan.Node { return plan.MapNode(n, nil, o.simplifyExpr) })
}

func (o *optimizer) simplifyExpr(e plan.Expr) plan.Expr { return plan.Rewrite(e, o.simplifyStep) }

// simplifyStep works on an expression whose operands are already simple.
func (o *optimizer) simplifyStep(e plan.Expr) plan.Expr {
	switch e := e.(type) {
	case *plan.Const, *plan.Column, *plan.Param, *plan.Subquery:
		return e
	case *plan.Logic:
		return simplifyLogic(e)
	case *plan.Not:
		return o.negate(e.Arg)
	case *plan.Case:
		return simplifyCase(e)
	case *plan.Coalesce:
		return simplifyCoalesce(e)
	case *plan.Let:
		if is[*plan.Const](e.Value) {
			return o.simplifyExpr(plan.Substitute(e.Body, map[*plan.Column]plan.Expr{e.Column: e.Value}))
		}
	case *plan.Call:
		if !e.Func.SeesNull && slices.ContainsFunc(e.Args, isNull) {
			return plan.Null(e.T)
		}
		if e.Func.ConvertsTimes {
			return e // the plan may outlive the settings
		}
	}
	return o.fold(e)
}

// fold leaves alone an expression that fails, so that it fails only if a row reaches it.
func (o *optimizer) fold(e plan.Expr) plan.Expr {
	varies := func(operand plan.Expr) bool { return !is[*plan.Const](operand) }
	if slices.ContainsFunc(plan.Operands(e), varies) || plan.VolatilityOf(e) != builtin.Immutable {
		return e
	}
	value, err := eval.Constant(o.env, e)
	if err != nil || value.Bytes() > maxFoldedBytes && !isList(e) {
		return e
	}
	return &plan.Const{Value: value, T: e.Type()}
}

// maxFoldedBytes keeps large values out of plans, where no budget would be charged for them.
const maxFoldedBytes = 64 << 10

// isList reports whether e is an array of plain values, as an IN list is, or a cast of one. Such an
// array is in proportion to the statement's text, and an index can use it only as a constant.
func isList(e plan.Expr) bool {
	if cast, ok := e.(*plan.Cast); ok {
		return cast.T.Elem != nil && cast.Fit == nil
	}
	return is[*plan.MakeArray](e) && !slices.ContainsFunc(plan.Operands(e), func(item plan.Expr) bool {
		return item.Type().Elem != nil
	})
}

func isNull(e plan.Expr) bool {
	constant, ok := e.(*plan.Const)
	return ok && constant.Value.IsNull()
}

func isBool(e plan.Expr, value bool) bool {
	constant, ok := e.(*plan.Const)
	return ok && !constant.Value.IsNull() && constant.Value.Bool() == value
}

func neverTrue(e plan.Expr) bool { return isNull(e) || isBool(e, false) }

func simplifyLogic(e *plan.Logic) plan.Expr {
	var args []plan.Expr
	for _, arg := range e.Args {
		inner, isLogic := arg.(*plan.Logic)
		switch {
		case isBool(arg, e.Or):
			return arg
		case isBool(arg, !e.Or):
		case isLogic && inner.Or == e.Or:
			args = append(args, inner.Args...)
		default:
			args = append(args, arg)
		}
	}
	switch {
	case len(args) == 0:
		return plan.Bool(!e.Or)
	case len(args) == 1 || !slices.ContainsFunc(args, func(arg plan.Expr) bool { return !isNull(arg) }):
		return args[0]
	case e.Or:
		return factor(args)
	}
	return &plan.Logic{Args: args}
}

// factor takes out of an OR what all its arms require, where a join or an index can use it.
func factor(arms []plan.Expr) plan.Expr {
	common, _ := partition(plan.Conjuncts(arms[0]), func(e plan.Expr) bool {
		return !slices.ContainsFunc(arms[1:], func(arm plan.Expr) bool {
			return !containsEqual(plan.Conjuncts(arm), e)
		}) && !isVolatile(e)
	})
	if len(common) == 0 {
		return &plan.Logic{Or: true, Args: arms}
	}
	rest := &plan.Logic{Or: true}
	for _, arm := range arms {
		_, own := partition(plan.Conjuncts(arm), func(e plan.Expr) bool { return containsEqual(common, e) })
		if len(own) == 0 {
			return plan.And(common...)
		}
		rest.Args = append(rest.Args, plan.And(own...))
	}
	return plan.And(append(common, rest)...)
}

// negate moves a NOT inwards as far as it goes.
func (o *optimizer) negate(e plan.Expr) plan.Expr {
	switch e := e.(type) {
	case *plan.Not:
		return e.Arg
	case *plan.Logic:
		opposite := &plan.Logic{Or: !e.Or}
		for _, arg := range e.Args {
			opposite.Args = append(opposite.Args, o.negate(arg))
		}
		return simplifyLogic(opposite)
	case *plan.Test:
		// A row with some NULL fields is neither NULL nor NOT NULL.
		if e.Arg.Type().Rep != types.RepRecord {
			return &plan.Test{Arg: e.Arg, Is: e.Is, Negated: !e.Negated}
		}
	case *plan.Call:
		if opposite := o.comparer(opposites[e.Func.Comparison], e.Func.Args); opposite != nil {
			return &plan.Call{Func: opposite, Args: e.Args, T: types.Bool}
		}
	}
	return o.fold(&plan.Not{Arg: e})
}

var opposites = map[builtin.Comparison]builtin.Comparison{
	builtin.Equal: builtin.NotEqual, builtin.Less: builtin.GreaterOrEqual, builtin.Greater: builtin.LessOrEqual,
	builtin.NotEqual: builtin.Equal, builtin.GreaterOrEqual: builtin.Less, builtin.LessOrEqual: builtin.Greater,
}

// comparer finds the operator that is declared for exactly these types, if there is one.
func (o *optimizer) comparer(op builtin.Comparison, args []*types.Type) *builtin.Function {
	if op == 0 {
		return nil
	}
	for _, function := range o.env.Functions().Lookup("", op.String()) {
		if function.Comparison == op && slices.Equal(function.Args, args) {
			return function
		}
	}
	return nil
}

func simplifyCase(e *plan.Case) plan.Expr {
	simple := &plan.Case{Else: e.Else}
	for _, when := range e.Whens {
		if isBool(when.If, true) {
			simple.Else = when.Then
			break
		}
		if !neverTrue(when.If) {
			simple.Whens = append(simple.Whens, when)
		}
	}
	if len(simple.Whens) == 0 {
		return simple.Else
	}
	return simple
}

func simplifyCoalesce(e *plan.Coalesce) plan.Expr {
	_, args := partition(e.Args, isNull)
	if settled := slices.IndexFunc(args, is[*plan.Const]); settled >= 0 {
		args = args[:settled+1]
	}
	switch len(args) {
	case 0:
		return e.Args[0]
	case 1:
		return args[0]
	}
	return &plan.Coalesce{Args: args}
}
