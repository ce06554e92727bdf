package bind

import (
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/datatype/timetz"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// expr binds an expression. A string literal, NULL or parameter may come back of unknown type,
// for the caller to coerce.
func (b *binder) expr(node *pg.Node, s *scope) plan.Expr {
	b.descend()
	defer b.ascend()
	switch n := node.GetNode().(type) {
	case *pg.Node_ColumnRef:
		return b.columnRef(n.ColumnRef, s)
	case *pg.Node_AConst:
		return b.constant(n.AConst)
	case *pg.Node_ParamRef:
		return b.param(n.ParamRef)
	case *pg.Node_AExpr:
		return b.operatorExpr(n.AExpr, s)
	case *pg.Node_BoolExpr:
		return b.logic(n.BoolExpr, s)
	case *pg.Node_FuncCall:
		return b.funcCall(n.FuncCall, s)
	case *pg.Node_TypeCast:
		return b.typeCast(n.TypeCast, s)
	case *pg.Node_NullTest:
		return &plan.Test{
			Arg: b.expr(n.NullTest.Arg, s), Negated: n.NullTest.Nulltesttype == pg.NullTestType_IS_NOT_NULL,
		}
	case *pg.Node_BooleanTest:
		return b.booleanTest(n.BooleanTest, s)
	case *pg.Node_CaseExpr:
		return b.caseExpr(n.CaseExpr, s)
	case *pg.Node_CoalesceExpr:
		return &plan.Coalesce{
			Args: b.unify(b.setFree(n.CoalesceExpr.Args, s, "COALESCE"), "COALESCE", n.CoalesceExpr.Location),
		}
	case *pg.Node_MinMaxExpr:
		name, at := keywordLabel(node), n.MinMaxExpr.Location
		return b.callBuiltin(name, at, b.unify(b.exprs(n.MinMaxExpr.Args, s), strings.ToUpper(name), at)...)
	case *pg.Node_SubLink:
		return b.subquery(n.SubLink, s)
	case *pg.Node_AArrayExpr:
		return b.array(n.AArrayExpr, s, nil)
	case *pg.Node_RowExpr:
		return b.rowExpr(n.RowExpr, s)
	case *pg.Node_AIndirection:
		return b.indirection(b.expr(n.AIndirection.Arg, s), n.AIndirection.Indirection, s, location(node))
	case *pg.Node_CollateClause:
		return b.collate(n.CollateClause, s)
	case *pg.Node_SqlvalueFunction:
		return b.valueFunction(keywordLabel(node), n.SqlvalueFunction)
	case *pg.Node_GroupingFunc:
		return b.grouping(n.GroupingFunc, s)
	case *pg.Node_MergeSupportFunc:
		return mergeAction(s, n.MergeSupportFunc.Location)
	case *pg.Node_SetToDefault:
		panic(problem(pgerr.SyntaxError, n.SetToDefault.Location, "DEFAULT is not allowed in this context"))
	}
	if e := b.jsonSyntax(node, s); e != nil {
		return e
	}
	panic(unbuiltSyntax(node))
}

func (b *binder) exprs(nodes []*pg.Node, s *scope) []plan.Expr {
	return mapped(nodes, func(node *pg.Node) plan.Expr { return b.expr(node, s) })
}

// setFree binds operands that are evaluated conditionally, and so cannot return sets.
func (b *binder) setFree(nodes []*pg.Node, s *scope, construct string) []plan.Expr {
	return b.exprs(nodes, s.withoutSets(construct))
}

func (s *scope) withoutSets(construct string) *scope {
	if s.permits&permitSets == 0 {
		return s
	}
	return s.in(construct, s.permits&^permitSets)
}

// condition binds a boolean clause, which may be absent.
func (b *binder) condition(node *pg.Node, s *scope, construct string) plan.Expr {
	if node == nil {
		return nil
	}
	e := b.expr(node, s)
	if e.Type() == types.Bool {
		return e
	}
	return b.require(e, types.Bool, construct, location(node))
}

func (b *binder) logic(node *pg.BoolExpr, s *scope) plan.Expr {
	construct := strings.TrimSuffix(node.Boolop.String(), "_EXPR")
	args := mapped(node.Args, func(arg *pg.Node) plan.Expr { return b.condition(arg, s, construct) })
	if node.Boolop == pg.BoolExprType_NOT_EXPR {
		return &plan.Not{Arg: args[0]}
	}
	return &plan.Logic{Or: node.Boolop == pg.BoolExprType_OR_EXPR, Args: args}
}

func (b *binder) booleanTest(node *pg.BooleanTest, s *scope) plan.Expr {
	construct := strings.ReplaceAll(node.Booltesttype.String(), "_", " ")
	test := &plan.Test{Arg: b.condition(node.Arg, s, construct), Negated: strings.Contains(construct, " NOT ")}
	switch node.Booltesttype {
	case pg.BoolTestType_IS_TRUE, pg.BoolTestType_IS_NOT_TRUE:
		test.Is = plan.IsTrue
	case pg.BoolTestType_IS_FALSE, pg.BoolTestType_IS_NOT_FALSE:
		test.Is = plan.IsFalse
	}
	return test
}

func (b *binder) caseExpr(node *pg.CaseExpr, s *scope) plan.Expr {
	s = s.withoutSets("CASE")
	if node.Arg == nil {
		return b.branches(node, s, func(when *pg.CaseWhen) plan.Expr { return b.condition(when.Expr, s, "CASE/WHEN") })
	}
	return b.once(b.known(b.expr(node.Arg, s)), func(subject plan.Expr) plan.Expr {
		return b.branches(node, s, func(when *pg.CaseWhen) plan.Expr {
			return b.compare("=", subject, b.expr(when.Expr, s), when.Location)
		})
	})
}

func (b *binder) branches(node *pg.CaseExpr, s *scope, test func(*pg.CaseWhen) plan.Expr) plan.Expr {
	whens := make([]plan.When, len(node.Args))
	// ELSE comes first, as it does when PostgreSQL chooses the result's type.
	results := []plan.Expr{plan.Null(types.Unknown)}
	for i, arg := range node.Args {
		whens[i].If = test(arg.GetCaseWhen())
		results = append(results, b.expr(arg.GetCaseWhen().Result, s))
	}
	if node.Defresult != nil {
		results[0] = b.expr(node.Defresult, s)
	}
	results = b.unify(results, "CASE", node.Location)
	for i := range whens {
		whens[i].Then = results[i+1]
	}
	return &plan.Case{Whens: whens, Else: results[0]}
}

// once lets body use a value many times without computing it again.
func (b *binder) once(value plan.Expr, body func(plan.Expr) plan.Expr) plan.Expr {
	switch plan.Unwrap(value).(type) {
	case *plan.Column, *plan.Const, *plan.Param:
		return body(value)
	}
	column := b.columnFor("value", value)
	return &plan.Let{Column: column, Value: value, Body: body(column)}
}

func (b *binder) typeCast(node *pg.TypeCast, s *scope) plan.Expr {
	t, mod := b.typeName(node.TypeName)
	var e plan.Expr
	if array := node.Arg.GetAArrayExpr(); array != nil && t.Category == types.CategoryArray {
		e = b.array(array, s, t.Elem)
	} else if node.Arg.GetAConst().GetSval() != nil && t == types.Interval {
		// The fields in INTERVAL '3' DAY say how to read a bare number.
		e = b.readLiteral(node.Arg.GetAConst(), t, func(env types.Env, text string) (types.Value, error) {
			return types.ParseInterval(env, text, mod)
		})
	} else {
		e = b.expr(node.Arg, s)
	}
	if t == types.Unknown && e.Type() == t {
		return e
	}
	e = b.cast(e, t, mod, node.Location)
	b.spellRow(node.Arg, t)
	return e
}

// valueFunction binds CURRENT_DATE, CURRENT_USER and their kin.
func (b *binder) valueFunction(name string, node *pg.SQLValueFunction) plan.Expr {
	at := node.Location
	clock := map[string]*types.Type{
		"current_date": types.Date, "current_timestamp": types.Timestamptz, "localtime": types.Time,
		"localtimestamp": types.Timestamp, "current_time": timetz.Type,
	}
	if t, found := clock[name]; found {
		now, mod := b.callBuiltin("now", at), types.Mod(min(node.Typmod, 6))
		cast, converts := b.cast(now, t, mod, at).(*plan.Cast)
		if !converts {
			cast = &plan.Cast{Arg: now, T: t, Mod: mod}
		}
		cast.Keyword = strings.ToUpper(name)
		return cast
	}
	switch name {
	case "user", "current_role":
		name = "current_user"
	case "current_catalog":
		name = "current_database"
	}
	return b.callBuiltin(name, at)
}

func mergeAction(s *scope, at int32) plan.Expr {
	for ; s != nil; s = s.parent {
		if s.level.mergeAction != nil {
			return s.level.mergeAction
		}
	}
	panic(problem(pgerr.SyntaxError, at, "MERGE_ACTION() can only be used in the RETURNING list of a MERGE command"))
}
