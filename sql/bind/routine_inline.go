package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
)

// maxInlinedRoutines bounds how deep bodies are put into one another.
const maxInlinedRoutines = 16

// callValue is a scalar call, or in a statement the expression that is the function's whole body.
func (b *binder) callValue(call invocation) plan.Expr {
	function := call.function
	// An index is matched with a call as it is written.
	isIndexable := function.Volatility == builtin.Immutable && b.seesComputedIndex
	if function.ID == 0 || isIndexable || function.Result.Rep == types.RepRecord {
		return call.expr()
	}
	params := mapped(call.args, func(arg plan.Expr) *plan.Column { return b.columnFor("argument", arg) })
	var body plan.Expr
	b.tryInlining(function, exprsOf(params), func(inner *binder, query *pg.Node) bool {
		value := loneValue(query.GetSelectStmt())
		if value == nil {
			return false
		}
		e := inner.expr(value, newScope(nil).in("an inlined function", forbidSubqueries))
		if e = inner.resultValue(function, []plan.Expr{e}); plan.VolatilityOf(e) <= function.Volatility {
			body = e
		}
		return body != nil
	})
	if body == nil {
		return call.expr()
	}
	if given := whenGiven(function, exprsOf(params)); given != nil {
		body = &plan.Case{Whens: []plan.When{{If: given, Then: body}}, Else: plan.Null(function.Result)}
	}
	for i, arg := range slices.Backward(call.args) {
		body = b.once(arg, func(value plan.Expr) plan.Expr {
			return plan.Substitute(body, map[*plan.Column]plan.Expr{params[i]: value})
		})
	}
	if _, isColumn := body.(*plan.Column); isColumn || plan.ModOf(body) != types.NoMod {
		body = &plan.Cast{Arg: body, T: body.Type(), Mod: types.NoMod, Implicit: true}
	}
	return body
}

// loneValue is the expression of a query that has nothing else, or nil.
func loneValue(query *pg.SelectStmt) *pg.Node {
	if len(query.TargetList) != 1 {
		return nil
	}
	value := query.TargetList[0].GetResTarget().Val
	bare := syntax.SelectOf(value).GetSelectStmt()
	bare.TargetList = query.TargetList
	if !proto.Equal(query, bare) || isStar(value.GetColumnRef().GetFields()) {
		return nil
	}
	return value
}

// whenGiven is the condition under which a function runs at all, or nil if it always does.
func whenGiven(function *builtin.Function, args []plan.Expr) plan.Expr {
	if function.SeesNull {
		return nil
	}
	return plan.And(mapped(args, func(arg plan.Expr) plan.Expr { return &plan.Test{Arg: arg, Negated: true} })...)
}

// inlinedRows is the query that is a set-returning function's whole body, with the function's value over its rows.
// It gives a nil node if the function must be called.
func (b *binder) inlinedRows(call invocation) (rows plan.Node, value plan.Expr) {
	function := call.function
	if function.Rows == nil || function.Volatility == builtin.Volatile || slices.ContainsFunc(call.args,
		func(arg plan.Expr) bool { return plan.VolatilityOf(arg) == builtin.Volatile || plan.HasSubquery(arg) }) {
		return nil, nil
	}
	b.tryInlining(function, call.args, func(inner *binder, query *pg.Node) bool {
		node, e := inner.finalQuery(query, function)
		// The fields of a bare record are checked only when the function runs.
		_, isSpelled := e.(*plan.MakeRow)
		if inner.writes || function.Result == types.Row && !isSpelled {
			return false
		}
		rows, value = plan.Where(node, whenGiven(function, call.args)), e
		return true
	})
	return rows, value
}

// tryInlining offers attempt the one query of a function's body, with a binder for it. What attempt declines, or
// fails on, leaves no trace: the function is then called, and reports its own errors.
func (b *binder) tryInlining(function *builtin.Function, args []plan.Expr, attempt func(*binder, *pg.Node) bool) {
	routine := b.session.Catalog().Routine(function.ID)
	if !b.inlines || len(b.openRoutines) == maxInlinedRoutines || slices.Contains(b.openRoutines, function.ID) ||
		!mayInline(routine, function) {
		return
	}
	body, text := Body{Variables: Arguments{function, args}}, routine.Body
	if routine.Return != nil || routine.Atomic != nil {
		body.Frozen = &FrozenStatements(routine)[0]
		text = body.Frozen.SQL
	}
	query, err := syntax.ParseQuery(text)
	if err != nil || query.GetSelectStmt() == nil {
		return
	}
	trial := *b.progress
	trial.writes, trial.defersDenial, trial.locks = false, false, slices.Clip(b.locks)
	trial.openRoutines = append(slices.Clip(b.openRoutines), function.ID)
	inner := (&binder{progress: &trial, role: b.session.Role(), openViews: b.openViews}).inBody(body)
	err = func() (err error) {
		defer catch(&err)
		if attempt(inner, query) {
			b.locks, b.readClock, b.seesComputedIndex = trial.locks, trial.readClock, trial.seesComputedIndex
		}
		return nil
	}()
	b.steps = trial.steps
	if err != nil && !slices.Contains([]pgerr.Code{"0A", "22", "3F", "42"}, pgerr.From(err).Code[:2]) {
		check(err, nowhere) // such as a cancel, which is no fault of the body
	}
}

func mayInline(routine *catalog.Routine, function *builtin.Function) bool {
	// IS NOT NULL asks more of a row than STRICT does.
	testsRow := !function.SeesNull &&
		slices.ContainsFunc(function.Args, func(t *types.Type) bool { return t.Rep == types.RepRecord })
	return routine != nil && routine.Language == "" && !routine.SecurityDefiner && len(routine.Settings) == 0 &&
		(routine.Atomic == nil || len(routine.Atomic.Statements) == 1) && function.Result != types.Void && !testsRow
}
