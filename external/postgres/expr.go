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

// fragment is a piece of SQL, which can be written once the table's layout is known.
type fragment func(*layout) string

func (l *layout) write(fragments []fragment) (sql []string) {
	for _, f := range fragments {
		sql = append(sql, f(l))
	}
	return sql
}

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

func (w *exprWriter) aggregate(call plan.FuncCall) fragment {
	// The remote would not pad the least or greatest of a char(n).
	w.require(slices.Contains(aggregates, call.Func.Name) && call.Column.T != types.Bpchar)
	w.require(call.Filter == nil && len(call.Order) == 0)
	opening, args := call.Func.Name+"(", w.list(call.Args)
	if call.Distinct {
		opening += "DISTINCT "
	}
	return func(l *layout) string {
		return typed(opening+cmp.Or(strings.Join(l.write(args), ", "), "*")+")", call.Column.T)
	}
}

// groupKey also takes an enum, whose labels are equal when its values are, though not in the same order.
func (w *exprWriter) groupKey(e plan.Expr) fragment {
	if column, ok := e.(*plan.Column); ok && column.T.Category == types.CategoryEnum && !filter.IsConstant(&w.scan, e) {
		return w.column(column)
	}
	return w.expr(e)
}

func (w *exprWriter) sortKey(key plan.SortKey) fragment {
	sorted, order := w.expr(key.Expr), " NULLS LAST"
	if key.NullsFirst {
		order = " NULLS FIRST"
	}
	if key.Descending {
		order = " DESC" + order
	}
	return func(l *layout) string { return sorted(l) + order }
}

func (w *exprWriter) list(exprs []plan.Expr) (fragments []fragment) {
	for _, e := range exprs {
		fragments = append(fragments, w.expr(e))
	}
	return fragments
}

// expr gives text only as a column's key, or as the least or greatest of one.
func (w *exprWriter) expr(e plan.Expr) fragment {
	w.require(filter.Comparable(e.Type()))
	if filter.IsConstant(&w.scan, e) {
		w.require(!filter.IsText(e.Type()))
		return w.constant(e)
	}
	switch e := e.(type) {
	case *plan.Column:
		return w.column(e)
	case *plan.Cast:
		return w.cast(e)
	case *plan.Call:
		return w.call(e)
	}
	w.failed = true
	return nil
}

func (w *exprWriter) constant(e plan.Expr) fragment {
	w.constants, w.scan.Args = append(w.constants, len(w.scan.Args)), append(w.scan.Args, e)
	sql := typed(fmt.Sprint("$", len(w.constants)), e.Type())
	return func(*layout) string { return sql }
}

func (w *exprWriter) column(e *plan.Column) fragment {
	if w.computed != nil {
		return w.computed[e]
	}
	declared := &w.table.Columns[w.table.Position(e.ID)]
	return func(l *layout) string { return l.key(declared) }
}

func (w *exprWriter) cast(e *plan.Cast) fragment {
	arg := w.expr(e.Arg)
	if filter.IsText(e.T) && plan.Unwrap(e) != plan.Expr(e) {
		return arg
	}
	w.require(e.Fit == nil && !filter.IsText(e.T) && e.T.Category == e.Arg.Type().Category)
	w.require(e.Convert == nil || e.Convert.Volatility == builtin.Immutable)
	return func(l *layout) string { return typed(arg(l), e.T) }
}

func (w *exprWriter) call(e *plan.Call) fragment {
	name := e.Func.Name
	var args []fragment
	for _, arg := range e.Args {
		if filter.IsText(arg.Type()) {
			// It names a unit of time.
			w.require(filter.IsConstant(&w.scan, arg))
			args = append(args, w.constant(arg))
		} else {
			args = append(args, w.expr(arg))
		}
	}
	w.require(e.Func.Volatility == builtin.Immutable)
	if slices.Contains(operators, name) && len(args) == 2 {
		return func(l *layout) string { return typed("("+strings.Join(l.write(args), " "+name+" ")+")", e.T) }
	}
	w.require(slices.Contains(functions, name))
	return func(l *layout) string { return typed(name+"("+strings.Join(l.write(args), ", ")+")", e.T) }
}

// typed states a result's type, in which engines differ.
func typed(sql string, t *types.Type) string { return sql + "::" + castName(t, types.NoMod) }
