package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

func (b *binder) operatorExpr(node *pg.A_Expr, s *scope) plan.Expr {
	name, at := lastWord(node.Name), node.Location
	switch node.Kind {
	case pg.A_Expr_Kind_AEXPR_OP_ANY, pg.A_Expr_Kind_AEXPR_OP_ALL:
		return b.quantified(name, b.expr(node.Lexpr, s), b.expr(node.Rexpr, s),
			node.Kind == pg.A_Expr_Kind_AEXPR_OP_ALL, at)
	case pg.A_Expr_Kind_AEXPR_DISTINCT:
		return &plan.Not{Arg: b.same(b.expr(node.Lexpr, s), b.expr(node.Rexpr, s), at)}
	case pg.A_Expr_Kind_AEXPR_NOT_DISTINCT:
		return b.same(b.expr(node.Lexpr, s), b.expr(node.Rexpr, s), at)
	case pg.A_Expr_Kind_AEXPR_NULLIF:
		return b.nullIf(b.expr(node.Lexpr, s), b.expr(node.Rexpr, s), at)
	case pg.A_Expr_Kind_AEXPR_IN:
		return b.in(name, b.expr(node.Lexpr, s), b.exprs(node.Rexpr.GetList().Items, s), at)
	case pg.A_Expr_Kind_AEXPR_BETWEEN, pg.A_Expr_Kind_AEXPR_NOT_BETWEEN, pg.A_Expr_Kind_AEXPR_BETWEEN_SYM,
		pg.A_Expr_Kind_AEXPR_NOT_BETWEEN_SYM:
		return b.between(node, s)
	}
	if node.Lexpr == nil {
		return b.writtenOperator(node, b.expr(node.Rexpr, s))
	}
	operand := b.expr
	if isComparison(name) || name == "+" || name == "-" {
		operand = b.liftable
	}
	left := operand(node.Lexpr, s)
	if test := spatialTest(name, left, node.Rexpr); test != nil {
		return test
	}
	if link := node.Rexpr.GetSubLink(); link != nil && node.Lexpr.GetRowExpr() != nil &&
		link.SubLinkType == pg.SubLinkType_EXPR_SUBLINK {
		return b.rowSubquery(link, s, func(row plan.Expr) plan.Expr { return b.compare(name, left, row, at) })
	}
	right := operand(node.Rexpr, s)
	if node.Lexpr.GetRowExpr() != nil && node.Rexpr.GetRowExpr() != nil {
		return b.compare(name, left, right, at)
	}
	return b.writtenOperator(node, left, right)
}

func (b *binder) writtenOperator(node *pg.A_Expr, operands ...plan.Expr) plan.Expr {
	call := b.operator(lastWord(node.Name), node.Location, operands...)
	b.renamer.operator(node, call.Func)
	return call
}

func isComparison(name string) bool {
	return slices.Contains([]string{"=", "<>", "<", "<=", ">", ">="}, name)
}

// spatialTest reads Kinetica's `predicate = 1` and `predicate = 0`, and gives nil for all else.
func spatialTest(operator string, left plan.Expr, right *pg.Node) plan.Expr {
	call, isCall := left.(*plan.Call)
	number := right.GetAConst().GetIval()
	if !isCall || call.T != types.Bool || !slices.Contains(call.Func.Args, types.Geometry) ||
		call.Func.Comparison != 0 ||
		operator != "=" && operator != "<>" || number == nil || number.Ival != 0 && number.Ival != 1 {
		return nil
	}
	if (number.Ival == 1) == (operator == "=") {
		return call
	}
	return &plan.Not{Arg: call}
}

// chooseOperator resolves an operator over one or two operands.
func (b *binder) chooseOperator(name string, at int32, have ...*types.Type) candidate {
	// An untyped literal is first taken to be of the other operand's type.
	assumed := slices.Clone(have)
	if i := slices.Index(have, types.Unknown); i >= 0 && len(have) == 2 {
		assumed[i] = have[1-i]
	}
	var candidates []candidate
	overloads := b.session.Functions().Lookup("", name)
	isExact := func(function *builtin.Function) bool { return slices.Equal(function.Args, assumed) }
	exact := slices.IndexFunc(overloads, isExact)
	if exact < 0 {
		overloads = append(slices.Clip(overloads), b.extensionOperators(name, have)...)
		exact = slices.IndexFunc(overloads, isExact)
	}
	if exact >= 0 {
		return candidate{function: overloads[exact], wants: overloads[exact].Args}
	}
	for _, function := range overloads {
		if len(function.Args) == len(have) {
			candidates = append(candidates, candidate{function: function, wants: function.Args})
		}
	}
	candidates = choose(candidates, have)
	if len(candidates) == 1 {
		return candidates[0]
	}
	signature := name + " " + last(have).Display
	if len(have) == 2 {
		signature = have[0].Display + " " + signature
	}
	if len(candidates) == 0 && postgresAccepts("operator", []string{name}, have) {
		panic(unsupported(at, "operator %s", signature))
	}
	if len(candidates) == 0 {
		panic(problem(pgerr.UndefinedFunction, at, "operator does not exist: %s", signature).
			hint("No operator matches the given name and argument types. You might need to add explicit type casts."))
	}
	panic(problem(pgerr.AmbiguousFunction, at, "operator is not unique: %s", signature).
		hint("Could not choose a best candidate operator. You might need to add explicit type casts."))
}

func (b *binder) operator(name string, at int32, operands ...plan.Expr) *plan.Call {
	operands = mapped(operands, bare)
	chosen := b.chooseOperator(name, at, typesOf(operands)...)
	if chosen.function.Extension != "" {
		b.noteExtension(chosen.function, []string{name})
	}
	return b.invoke(chosen, operands, at).expr()
}

// predicate is an operator that must give a boolean.
func (b *binder) predicate(name string, left, right plan.Expr, at int32) *plan.Call {
	call := b.operator(name, at, left, right)
	if call.T != types.Bool {
		fail(pgerr.DatatypeMismatch, at, "operator %s must yield type boolean, not type %s", name, call.T.Display)
	}
	return call
}

// rowPair gives the fields of two row constructors, and false for any other operands.
func rowPair(left, right plan.Expr, at int32) (lefts, rights []plan.Expr, areRows bool) {
	leftRow, isLeft := left.(*plan.MakeRow)
	rightRow, isRight := right.(*plan.MakeRow)
	if !isLeft || !isRight || leftRow.T != nil || rightRow.T != nil {
		return nil, nil, false
	}
	if len(leftRow.Args) != len(rightRow.Args) {
		fail(pgerr.SyntaxError, at, "unequal number of entries in row expressions")
	}
	if len(leftRow.Args) == 0 {
		panic(unsupported(at, "comparing rows of zero length"))
	}
	return leftRow.Args, rightRow.Args, true
}

// compare is predicate, except that row constructors are compared field by field.
func (b *binder) compare(name string, left, right plan.Expr, at int32) plan.Expr {
	lefts, rights, areRows := rowPair(left, right, at)
	if !areRows {
		return b.predicate(name, left, right, at)
	}
	field := func(name string, i int) plan.Expr { return b.predicate(name, reopen(lefts[i]), reopen(rights[i]), at) }
	if name == "=" || name == "<>" {
		all := &plan.Logic{Or: name == "<>"}
		for i := range lefts {
			all.Args = append(all.Args, field(name, i))
		}
		return all
	}
	if !isComparison(name) {
		panic(unsupported(at, "the row comparison %s", name))
	}
	// The first pair of fields that is not equal decides, be it with NULL.
	decide := &plan.Case{Else: field(name, len(lefts)-1)}
	for i := range len(lefts) - 1 {
		differ := &plan.Test{Arg: field("=", i), Is: plan.IsTrue, Negated: true}
		decide.Whens = append(decide.Whens, plan.When{If: differ, Then: field(name, i)})
	}
	if len(decide.Whens) == 0 {
		return decide.Else
	}
	// The bound on the first field is implied, and lets an index narrow the search.
	return plan.And(field(name[:1]+"=", 0), decide)
}

func (b *binder) same(left, right plan.Expr, at int32) plan.Expr {
	if lefts, rights, areRows := rowPair(left, right, at); areRows {
		all := &plan.Logic{}
		for i := range lefts {
			all.Args = append(all.Args, b.same(reopen(lefts[i]), reopen(rights[i]), at))
		}
		return all
	}
	for _, pair := range [][2]plan.Expr{{left, right}, {right, left}} {
		if null, ok := pair[1].(*plan.Const); ok && null.T == types.Unknown && null.Value.IsNull() &&
			pair[0].Type().Rep != types.RepRecord {
			return &plan.Test{Arg: pair[0]}
		}
	}
	equal := b.predicate("=", left, right, at)
	return &plan.Same{Equal: equal.Func, Left: equal.Args[0], Right: equal.Args[1]}
}

func (b *binder) nullIf(left, right plan.Expr, at int32) plan.Expr {
	equal := b.predicate("=", left, right, at)
	return b.once(plan.Unkeyed(equal.Args[0]), func(value plan.Expr) plan.Expr {
		compared := plan.Keyed(value, equal.Args[0].Type().Order)
		test := &plan.Call{Func: equal.Func, Args: []plan.Expr{compared, equal.Args[1]}, T: types.Bool}
		null := &plan.Cast{Arg: plan.Null(value.Type()), T: value.Type(), Mod: plan.ModOf(value)}
		return &plan.Case{Whens: []plan.When{{If: test, Then: null}}, Else: value}
	})
}

func (b *binder) between(node *pg.A_Expr, s *scope) plan.Expr {
	negated := node.Kind == pg.A_Expr_Kind_AEXPR_NOT_BETWEEN || node.Kind == pg.A_Expr_Kind_AEXPR_NOT_BETWEEN_SYM
	symmetric := node.Kind == pg.A_Expr_Kind_AEXPR_BETWEEN_SYM || node.Kind == pg.A_Expr_Kind_AEXPR_NOT_BETWEEN_SYM
	above, below := ">=", "<="
	if negated {
		above, below = "<", ">"
	}
	value, ends := b.expr(node.Lexpr, s), b.exprs(node.Rexpr.GetList().Items, s)
	return b.repeated(value, func(value plan.Expr) plan.Expr {
		within := func(low, high plan.Expr) plan.Expr {
			return &plan.Logic{
				Or: negated,
				Args: []plan.Expr{
					b.compare(above, value, low, node.Location), b.compare(below, value, high, node.Location),
				},
			}
		}
		if symmetric {
			return &plan.Logic{Or: !negated, Args: []plan.Expr{within(ends[0], ends[1]), within(ends[1], ends[0])}}
		}
		return within(ends[0], ends[1])
	})
}

// repeated is once for the subject of several comparisons. A small, repeatable one is left in
// each, where the optimiser can match it with an index.
func (b *binder) repeated(value plan.Expr, body func(plan.Expr) plan.Expr) plan.Expr {
	const smallExpr = 16
	size := 0
	large := plan.Contains(value, func(e plan.Expr) bool {
		_, isSubquery := e.(*plan.Subquery)
		size++
		return isSubquery || size > smallExpr
	})
	if _, isRow := value.(*plan.MakeRow); isRow || !large && plan.VolatilityOf(value) < builtin.Volatile {
		return body(value)
	}
	return b.once(value, body)
}

// in binds IN, whose operator is =, and NOT IN, whose operator is <>.
func (b *binder) in(name string, left plan.Expr, list []plan.Expr, at int32) plan.Expr {
	return b.repeated(left, func(left plan.Expr) plan.Expr {
		var fixed, others, tests []plan.Expr
		for _, e := range list {
			if plan.Contains(e, isColumn) {
				others = append(others, e)
			} else {
				fixed = append(fixed, e)
			}
		}
		if t := sharedType(typesOf(append([]plan.Expr{left}, fixed...))); len(fixed) > 1 && t != nil &&
			t.Array != nil && t != types.Row {
			elements := mapped(fixed, func(e plan.Expr) plan.Expr { return b.implicitly(e, t) })
			tests = append(tests, b.quantified(name, left, makeArray(t.Array, elements), name == "<>", at))
		} else {
			others = list
		}
		for _, e := range others {
			tests = append(tests, b.compare(name, left, e, at))
		}
		if len(tests) == 1 {
			return tests[0]
		}
		return &plan.Logic{Or: name == "=", Args: tests}
	})
}

func isColumn(e plan.Expr) bool {
	_, ok := e.(*plan.Column)
	return ok
}

func (b *binder) quantified(name string, left, array plan.Expr, all bool, at int32) plan.Expr {
	element := types.Unknown
	if array.Type() != types.Unknown {
		element = array.Type().Elem
		if element == nil {
			fail(pgerr.WrongObjectType, at, "op ANY/ALL (array) requires array on right side")
		}
	}
	var standIn plan.Expr = plan.Null(element)
	if element.Collatable() {
		standIn = resultColumn("", element, []plan.Expr{array})
	}
	test := b.predicate(name, left, standIn, at)
	if want := test.Args[1].Type().Uncollated(); want.OID != element.OID {
		array = b.cast(array, arrayOf(want, at), types.NoMod, at)
	}
	array = plan.Keyed(array, test.Args[1].Type().Order)
	return &plan.Quantified{Op: test.Func, Left: test.Args[0], Array: array, All: all}
}
