package postgres

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/external/filter"
	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// What may run remotely. Of the operators and functions, only the immutable overloads do, so that no
// time zone is involved, and none of them gives text, so that no collation is.
var (
	aggregates = []string{"count", "sum", "avg", "min", "max", "bool_and", "bool_or", "every"}
	operators  = []string{"+", "-", "*", "/", "%"}
	functions  = []string{"abs", "ceil", "floor", "round", "date_trunc", "date_part"}
)

// exprWriter writes the keys and aggregates above a scan as SQL. It works on copies of the request
// and the scan, which gain the constants that it meets, and are dropped if it fails.
type exprWriter struct {
	request
	scan   plan.Foreign
	failed bool
}

func (r request) newExprWriter(scan *plan.Foreign) *exprWriter {
	w := &exprWriter{request: r, scan: *scan}
	w.constants, w.scan.Args = slices.Clip(r.constants), slices.Clip(scan.Args)
	return w
}

// result is the changed scan, or nil if something cannot run remotely.
func (w *exprWriter) result() plan.Node {
	if w.failed {
		return nil
	}
	return w.in(&w.scan)
}

func (w *exprWriter) require(condition bool) { w.failed = w.failed || !condition }

func (w *exprWriter) aggregate(call plan.FuncCall) string {
	w.require(slices.Contains(aggregates, call.Func.Name) && call.Filter == nil && len(call.Order) == 0)
	argument := cmp.Or(strings.Join(w.list(call.Args), ", "), "*")
	if call.Distinct {
		argument = "DISTINCT " + argument
	}
	return typed(call.Func.Name+"("+argument+")", call.Column.T)
}

func (w *exprWriter) sortKey(key plan.SortKey) string {
	sql := w.expr(key.Expr)
	if key.Descending {
		sql += " DESC"
	}
	if key.NullsFirst {
		return sql + " NULLS FIRST"
	}
	return sql + " NULLS LAST"
}

func (w *exprWriter) list(exprs []plan.Expr) (sql []string) {
	for _, e := range exprs {
		sql = append(sql, w.expr(e))
	}
	return sql
}

func (w *exprWriter) expr(e plan.Expr) string {
	w.require(filter.Comparable(e.Type()))
	if filter.IsConstant(&w.scan, e) {
		w.constants, w.scan.Args = append(w.constants, len(w.scan.Args)), append(w.scan.Args, e)
		return typed(fmt.Sprint("$", len(w.constants)), e.Type())
	}
	switch e := e.(type) {
	case *plan.Column:
		if w.computed != nil {
			return w.computed[e]
		}
		return collated(&w.table.Columns[w.table.Position(e.ID)])
	case *plan.Cast:
		return w.cast(e)
	case *plan.Call:
		return w.call(e)
	}
	w.failed = true
	return ""
}

func (w *exprWriter) cast(e *plan.Cast) string {
	if filter.IsText(e.T) && plan.Unwrap(e) != plan.Expr(e) {
		return w.expr(e.Arg)
	}
	w.require(e.Fit == nil && !filter.IsText(e.T) && e.T.Category == e.Arg.Type().Category && (e.Convert == nil || e.Convert.Volatility == builtin.Immutable))
	return typed(w.expr(e.Arg), e.T)
}

func (w *exprWriter) call(e *plan.Call) string {
	name, args := e.Func.Name, w.list(e.Args)
	w.require(e.Func.Volatility == builtin.Immutable)
	if slices.Contains(operators, name) && len(args) == 2 {
		return typed("("+args[0]+" "+name+" "+args[1]+")", e.T)
	}
	w.require(slices.Contains(functions, name))
	return typed(name+"("+strings.Join(args, ", ")+")", e.T)
}

// typed states a result's type, in which engines differ.
func typed(sql string, t *types.Type) string { return sql + "::" + castName(t, types.NoMod) }
